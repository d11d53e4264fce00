"""WordNet's taxonomy as a baseline for word similarity, through NLTK."""

from collections.abc import Iterable
from typing import Any, Literal, get_args

import numpy as np

from w2vjax.errors import UserError
from w2vjax.evaluation.benchmarks import bundled
from w2vjax.evaluation.datasets import Benchmark, WordPairs
from w2vjax.evaluation.report import Report, Rules
from w2vjax.evaluation.scores import SimilarityScore
from w2vjax.vectors.spelling import fold_case

Measure = Literal["path", "lch", "wup"]

# Adjectives and adverbs have no taxonomy.
PARTS_OF_SPEECH = "nv"


def similarity(first: str, second: str, measure: Measure = "path") -> float | None:
    """Compute the highest similarity between a sense of one word and a sense of another.

    Args:
        first: A word.
        second: Another word.
        measure: "path" (path length), "lch" (Leacock-Chodorow) or "wup" (Wu-Palmer).

    Returns:
        The similarity, or None unless both words can be nouns or both can be verbs.

    Raises:
        UserError: `measure` is unknown, or NLTK or its WordNet data is not installed.
    """
    if measure not in get_args(Measure):
        raise UserError(f"the WordNet measure must be path, lch or wup, not {measure!r}")
    wordnet = _load_wordnet()
    scores = [
        getattr(first_sense, f"{measure}_similarity")(second_sense)
        for tag in PARTS_OF_SPEECH
        for first_sense in wordnet.synsets(fold_case(first), tag)
        for second_sense in wordnet.synsets(fold_case(second), tag)
    ]
    return max((score for score in scores if score is not None), default=None)


def evaluate_wordnet(measure: Measure, benchmarks: Iterable[Benchmark] | None = None) -> Report:
    """Score WordNet on word similarity.

    Args:
        measure: "path", "lch" or "wup", as in `similarity`.
        benchmarks: The benchmarks, by default the bundled ones. Only word pairs are scored.

    Returns:
        A report with only similarity scores.

    Raises:
        UserError: No benchmark has word pairs, or NLTK or its WordNet data is not installed.
    """
    words = {word for tag in PARTS_OF_SPEECH for word in _load_wordnet().all_lemma_names(tag)}
    report = Report({}, {}, {}, Rules(words=len(words), candidates=0))
    for benchmark in bundled() if benchmarks is None else benchmarks:
        if isinstance(benchmark, WordPairs):
            values = np.array([similarity(*pair, measure) for pair in benchmark.pairs], float)
            score = SimilarityScore(~np.isnan(values), np.array(benchmark.ratings), values)
            report.similarity[benchmark.name] = score
    if not report.similarity:
        raise UserError("WordNet scores only word pairs: add --similarity or --with-bundled")
    return report


def _load_wordnet() -> Any:
    try:
        from nltk.corpus import wordnet

        wordnet.ensure_loaded()
    except ModuleNotFoundError as error:
        raise UserError(
            f"WordNet needs {error.name}: run `pip install '.[wordnet]'` in the source directory"
        ) from None
    except LookupError:
        raise UserError(
            "NLTK has no WordNet data: run `python -m nltk.downloader wordnet`, "
            "or set NLTK_DATA to a directory that contains corpora/wordnet"
        ) from None
    return wordnet

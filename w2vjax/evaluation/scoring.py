"""`evaluate`: look up each benchmark's words, and score the items that the model covers."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import accumulate, chain, pairwise
from typing import TYPE_CHECKING, get_args
from unicodedata import normalize

import numpy as np

from w2vjax.errors import UserError
from w2vjax.evaluation.analogy import Method, find_correct_answers
from w2vjax.evaluation.benchmarks import bundled
from w2vjax.evaluation.cosines import TIE_TOLERANCE, Cosines, SparseCosines
from w2vjax.evaluation.datasets import Analogies, Benchmark, Outliers, Sections, WordPairs
from w2vjax.evaluation.report import Report, Rules
from w2vjax.evaluation.scores import Accuracy, OutlierScore, SimilarityScore
from w2vjax.vectors.keyed_vectors import Vectors
from w2vjax.vectors.spelling import FoldedIndex
from w2vjax.vectors.subwords import Subwords

if TYPE_CHECKING:
    from w2vjax.counts import LabeledMatrix

CANDIDATES = 30_000

WordLookup = Callable[[list[str]], tuple[Cosines, np.ndarray]]
"""Returns a matrix, and each word's row in it or -1."""


def evaluate(
    vectors: Vectors | LabeledMatrix,
    benchmarks: Iterable[Benchmark] | None = None,
    *,
    candidates: int = CANDIDATES,
    method: Method = "3CosAdd",
    vocabulary_only: bool = False,
) -> Report:
    """Score a model on word similarity, analogies and outlier detection.

    Args:
        vectors: Word vectors, or a sparse matrix with a row for each word.
        benchmarks: The benchmarks, by default the bundled ones.
        candidates: Analogies use only this many of the most frequent words. 0 means all words.
        method: The scoring function for analogies, "3CosAdd" or "3CosMul".
        vocabulary_only: Skip word pairs and outlier sets with an unknown word, even if fastText's
            n-grams give it a vector.

    Returns:
        The score and the coverage on each benchmark.

    Raises:
        UserError: `candidates` or `method` is invalid, or two benchmarks have the same name.
    """
    if candidates < 0:
        raise UserError(f"--candidates must be positive, or 0 for every word, not {candidates}")
    if method not in get_args(Method):
        raise UserError(f"--method must be 3CosAdd or 3CosMul, not {method!r}")
    if isinstance(vectors, Vectors):
        cosines, key_to_index = Cosines(vectors.vectors), vectors.key_to_index
    else:
        cosines = SparseCosines(vectors.matrix)
        key_to_index = {word: row for row, word in enumerate(vectors.rows)}
    index = FoldedIndex(key_to_index)
    rules = Rules(len(key_to_index), len(index.first_rows[: candidates or None]), method)
    look_up_words = _make_vocabulary_lookup(cosines, index)
    if isinstance(vectors, Vectors) and vectors.subwords and not vocabulary_only:
        rules = replace(rules, unknown_words="scored by its n-grams, except in analogies")
        look_up_words = _make_subword_lookup(vectors, vectors.subwords, index)

    report = Report({}, {}, {}, rules)
    for benchmark in bundled() if benchmarks is None else benchmarks:
        if benchmark.name in report.scores:
            raise UserError(f"two benchmarks are named {benchmark.name!r}")
        if isinstance(benchmark, WordPairs):
            report.similarity[benchmark.name] = _score_pairs(benchmark, look_up_words)
        elif isinstance(benchmark, Analogies):
            report.analogy[benchmark.name] = _score_analogies(
                benchmark, cosines, index, rules.candidates, method
            )
        else:
            report.outliers[benchmark.name] = _score_outliers(benchmark, look_up_words)
    return report


def _make_vocabulary_lookup(cosines: Cosines, index: FoldedIndex) -> WordLookup:
    return lambda words: (cosines, index.find_rows(words))


def _make_subword_lookup(vectors: Vectors, subwords: Subwords, index: FoldedIndex) -> WordLookup:
    # A model of lowercase text has no n-grams with uppercase letters.
    is_lowercase = "".join(vectors.index_to_key).islower()

    def normalize_word(word: str) -> str:
        return normalize("NFC", word.lower() if is_lowercase else word).replace(" ", "_")

    def look_up_words(words: list[str]) -> tuple[Cosines, np.ndarray]:
        rows = index.find_rows(words)
        unknown = np.flatnonzero(rows < 0)
        matrix = vectors.vectors[rows]
        matrix[unknown] = subwords.compose_vectors([normalize_word(words[i]) for i in unknown])
        # A word with no trained n-gram stays unknown.
        has_vector = (rows >= 0) | matrix.any(axis=1)
        return Cosines(matrix), np.where(has_vector, np.arange(len(words)), -1)

    return look_up_words


def _score_pairs(benchmark: WordPairs, look_up_words: WordLookup) -> SimilarityScore:
    cosines, rows = look_up_words(list(chain.from_iterable(benchmark.pairs)))
    rows = rows.reshape(-1, 2)
    is_covered = rows.min(axis=1) >= 0
    similarities = np.zeros(len(rows))
    similarities[is_covered] = cosines.compute_pairs(*rows[is_covered].T)
    return SimilarityScore(is_covered, np.array(benchmark.ratings), similarities)


def _score_analogies(
    benchmark: Analogies, cosines: Cosines, index: FoldedIndex, candidates: int, method: Method
) -> Accuracy:
    words, word_ids, question_starts = benchmark.encoded
    rows = index.find_rows(words)[word_ids]
    is_covered = ((rows >= 0) & (rows < candidates)).all(axis=1)
    is_correct = np.zeros_like(is_covered)
    if is_covered.any():
        is_correct[is_covered] = find_correct_answers(
            cosines, index.first_rows[:candidates], rows[is_covered], method
        )
    # Any one of a question's answers makes it covered, or correct.
    is_covered, is_correct = np.logical_or.reduceat([is_covered, is_correct], question_starts, 1)
    # The results of questions with the same c and d are correlated.
    group_ids = word_ids[question_starts, 2] * len(words) + word_ids[question_starts, 3]
    return Accuracy(is_covered, is_correct, group_ids, _get_spans(benchmark.sections))


def _score_outliers(benchmark: Outliers, look_up_words: WordLookup) -> OutlierScore:
    word_sets = list(chain.from_iterable(benchmark.sections.values()))
    cosines, flat_rows = look_up_words(list(chain.from_iterable(word_sets)))
    bounds = pairwise(accumulate(map(len, word_sets), initial=0))
    row_sets = [flat_rows[start:stop] for start, stop in bounds]
    is_covered = np.array([(rows >= 0).all() for rows in row_sets], bool)
    positions = np.zeros(len(row_sets))
    for index in np.flatnonzero(is_covered):
        # The lower a word's similarity to the others, the more compact the set is without it.
        left, right = np.meshgrid(row_sets[index], row_sets[index], indexing="ij")
        matrix = cosines.compute_pairs(left.ravel(), right.ravel()).reshape(left.shape)
        similarity_sums = matrix.astype(float).sum(axis=1) - matrix.diagonal()
        positions[index] = np.mean(similarity_sums[:-1] > similarity_sums[-1] + TIE_TOLERANCE)
    group_ids, spans = np.arange(len(row_sets)), _get_spans(benchmark.sections)
    return OutlierScore(is_covered, positions == 1, group_ids, spans, positions=positions)


def _get_spans(sections: Sections) -> dict[str, slice]:
    bounds = pairwise(accumulate(map(len, sections.values()), initial=0))
    return {name: slice(*bound) for name, bound in zip(sections, bounds, strict=True)}

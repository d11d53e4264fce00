"""`w2vjax one-hot`, `bag-of-words` and `cooccur`."""

from pathlib import Path

import tyro

from w2vjax import counts
from w2vjax.cli.files import check_corpus, check_output
from w2vjax.cli.flags import CorpusFlags, TermFlags
from w2vjax.config import CorpusConfig
from w2vjax.config.counts import WindowWeights
from w2vjax.counts.cooccurrence import COUNT_MEMORY
from w2vjax.counts.weighting import TfidfScheme
from w2vjax.errors import UserError


def one_hot(
    corpus: tyro.conf.Positional[list[Path]],
    out: Path | None = None,
    overwrite: bool = False,
    *,
    text: CorpusFlags,
) -> None:
    """Encode each token as a row with a 1 in the column of its word.

    Args:
        corpus: Files, directories, globs, tfds:NAME, or a prepared corpus.
        out: The directory for matrix.npz and labels.json. Without it, a preview is printed.
        overwrite: Replace the output if it exists.
    """
    _check_paths(corpus, out, overwrite)
    _save_or_print(counts.one_hot(corpus, text=CorpusConfig(**text)), out)


def bag_of_words(
    corpus: tyro.conf.Positional[list[Path]],
    out: Path | None = None,
    binary: bool = False,
    tfidf: TfidfScheme | None = None,
    stop_words: str | None = None,
    overwrite: bool = False,
    *,
    terms: TermFlags,
    text: CorpusFlags,
) -> None:
    """Count the words or n-grams of each document, or weight them by TF-IDF.

    Args:
        corpus: Files, directories, globs, tfds:NAME, or a prepared corpus.
        out: The directory for matrix.npz and labels.json. Without it, a preview is printed.
        binary: Count a term at most once in a row.
        tfidf: Weight the counts as scikit-learn does, or by relative frequency times ln(N/n).
        stop_words: Words to remove: `english` for scikit-learn's list, or a file.
        overwrite: Replace the output if it exists.
    """
    _check_paths(corpus, out, overwrite)
    term_counts = counts.bag_of_words(
        corpus, binary=binary, stop_words=stop_words, text=CorpusConfig(**text), **terms
    )
    if tfidf and len(term_counts.rows) == 1:
        raise UserError(
            "--tfidf compares rows, and there is only one. A plain text file is one document: "
            "give several files, --documents lines or --per sentence"
        )
    _save_or_print(counts.tfidf(term_counts, tfidf) if tfidf else term_counts, out)


def cooccur(
    corpus: tyro.conf.Positional[list[Path]],
    out: Path | None = None,
    window: int = 5,
    window_weights: WindowWeights = "flat",
    min_count: int = 1,
    max_vocab: int | None = None,
    ppmi: bool = False,
    count_memory: float = COUNT_MEMORY,
    overwrite: bool = False,
    *,
    text: CorpusFlags,
) -> None:
    """Count how often each two words occur near each other in a sentence.

    Args:
        corpus: Files, directories, globs, tfds:NAME, or a prepared corpus, which caches them.
        out: The directory for matrix.npz and labels.json. Without it, a preview is printed.
        window: The maximum distance w between the words of a pair.
        window_weights: A pair at distance d counts 1, (w - d + 1)/w or 1/d.
        min_count: Words that occur less often are removed.
        max_vocab: Keep only this many of the most frequent words.
        ppmi: Weight by positive pointwise mutual information, with context smoothing of 0.75.
        count_memory: Gigabytes for counting. A corpus that needs more is counted in parts.
        overwrite: Replace the output if it exists.
    """
    _check_paths(corpus, out, overwrite)
    pairs = counts.cooccurrences(
        corpus,
        window=window,
        window_weights=window_weights,
        min_count=min_count,
        max_vocab=max_vocab,
        count_memory=count_memory,
        text=CorpusConfig(**text),
    )
    _save_or_print(counts.ppmi(pairs) if ppmi else pairs, out)


def _check_paths(corpus: list[Path], out: Path | None, overwrite: bool) -> None:
    check_corpus(corpus)
    if out:
        check_output(out, overwrite, directory=True)


def _save_or_print(matrix: counts.LabeledMatrix, out: Path | None) -> None:
    if out:
        matrix.save(out)
    print(f"{out}: {matrix.describe_size()}" if out else matrix)

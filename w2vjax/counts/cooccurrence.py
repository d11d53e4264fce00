"""Count co-occurrences within a memory budget, and cache them in the prepared corpus."""

import logging
import os
import shutil
from pathlib import Path

import numpy as np
from filelock import FileLock

from w2vjax.config import CorpusConfig, TrainConfig
from w2vjax.config.counts import WindowWeights
from w2vjax.corpus import Corpus, PreparedCorpus
from w2vjax.corpus.vocabulary import get_vocabulary_counts
from w2vjax.counts import windows
from w2vjax.counts.count_file import FORMAT_VERSION, CountFile, compute_checksum, merge_files
from w2vjax.counts.labeled_matrix import LabeledMatrix
from w2vjax.counts.tokens import open_corpus
from w2vjax.errors import UserError

log = logging.getLogger(__name__)

COUNT_MEMORY = 1.0
BYTES_PER_TOKEN = 32
"""The peak, which is reached while a chunk is sorted by word."""
MAX_CHUNK_TOKENS = 1 << 30
"""A position in a chunk must fit in 32 bits."""
MAX_PARTS = 16


def cooccurrences(
    corpus: Corpus | PreparedCorpus,
    *,
    window: int = 5,
    window_weights: WindowWeights = "flat",
    min_count: int = 1,
    max_vocab: int | None = None,
    count_memory: float = COUNT_MEMORY,
    text: CorpusConfig | None = None,
) -> LabeledMatrix:
    """Count how often each two words occur near each other in a sentence.

    Args:
        corpus: Any corpus that `train` takes. A prepared corpus caches the counts.
        window: The maximum distance w between the words of a pair.
        window_weights: A pair at distance d counts 1 (`flat`), (w - d + 1)/w (`linear`) or 1/d
            (`harmonic`).
        min_count: Words that occur less often are removed before windows are taken.
        max_vocab: Keep only this many of the most frequent words.
        count_memory: Gigabytes for counting. A corpus that needs more is counted in parts.
        text: How to read and tokenize `corpus`.

    Returns:
        A symmetric float32 matrix, with rows and columns in descending order of frequency.

    Raises:
        UserError: An option is invalid, the corpus cannot be read, or it has no pair of words.
    """
    config = TrainConfig(
        window=window,
        window_weights=window_weights,
        min_count=min_count,
        max_vocab=max_vocab,
        count_memory=count_memory,
    )
    with open_corpus(corpus, text) as prepared:
        return load_labeled_counts(prepared, config)


def load_labeled_counts(corpus: PreparedCorpus, config: TrainConfig) -> LabeledMatrix:
    """Return the result of `load_or_count_pairs` in memory, labeled with its words."""
    counts = load_or_count_pairs(corpus, config)
    words = corpus.words(counts.vocabulary_size)
    return LabeledMatrix(counts.read_matrix(), words, words)


def load_or_count_pairs(corpus: PreparedCorpus, config: TrainConfig) -> CountFile:
    """Return the co-occurrence counts for `config`, counting unless `corpus` has a valid cache.

    Raises:
        UserError: There is no pair of words, or no valid cache in a read-only `corpus`.
    """
    word_counts = get_vocabulary_counts(corpus, config)
    settings = [f"{len(word_counts)}-words", f"window-{config.window}", config.window_weights]
    if config.subsample:
        settings += [f"subsample-{config.subsample:g}", f"seed-{config.seed}"]
    name = "-".join(["cooccurrences", f"v{FORMAT_VERSION}", corpus.fingerprint[:8], *settings])
    path, checksum_path = corpus.path / f"{name}.counts", corpus.path / f"{name}.checksum"
    cache_key, is_writable = f"{corpus.fingerprint} {name}", os.access(corpus.path, os.W_OK)

    def is_cached() -> bool:
        if path.exists() and checksum_path.exists():
            return checksum_path.read_bytes() == compute_checksum(path, cache_key)
        # Release 0.1.0 wrote no checksum. Its files are replaced, unless that is impossible.
        return path.exists() and not is_writable

    if not is_cached():
        if not is_writable:
            raise UserError(
                f"{corpus.name} is read-only, and has no valid {path.name}: use a writable copy"
            )
        # Of the processes that start together, only the first counts.
        with FileLock(corpus.path / f".{name}.lock"):
            if not is_cached():
                if path.exists() and checksum_path.exists():
                    log.warning("%s is corrupt or stale, and will be replaced", path)
                log.info("counting pairs of words, with --window %d", config.window)
                _count_pairs(corpus, word_counts, config, path)
                checksum_path.write_bytes(compute_checksum(path, cache_key))
    counts = CountFile(path, len(word_counts))
    if not len(counts.entries):
        raise UserError(
            "no sentence has two words of the vocabulary, so there is no pair to count: "
            "lower --min-count, or give more text"
        )
    return counts


def _count_pairs(
    corpus: PreparedCorpus, word_counts: np.ndarray, config: TrainConfig, output_path: Path
) -> None:
    keep_probabilities = np.ones(len(word_counts))
    if config.subsample:
        # This module imports JAX, which counting without subsampling does not need.
        from w2vjax.pipeline.sampling import compute_keep_probabilities

        keep_probabilities = compute_keep_probabilities(word_counts, config.subsample)
    weights = windows.compute_distance_weights(corpus, config.window, config.window_weights)
    chunk_size = min(int(config.count_memory * 1e9 / BYTES_PER_TOKEN), MAX_CHUNK_TOKENS)
    chunks = windows.read_padded_chunks(
        corpus, keep_probabilities, config.seed, len(weights), max(chunk_size, 2 * len(weights))
    )

    work_directory = output_path.with_name(f".{output_path.name}")
    shutil.rmtree(work_directory, ignore_errors=True)  # A killed process may have left it.
    work_directory.mkdir()
    try:
        parts: list[CountFile] = []
        for index, chunk in enumerate(chunks):
            blocks = windows.count_chunk(chunk, len(word_counts), weights)
            parts.append(CountFile.write_blocks(work_directory / str(index), blocks))
            if len(parts) == MAX_PARTS:
                parts = [merge_files(parts)]
        merge_files(parts).path.replace(output_path)
    finally:
        shutil.rmtree(work_directory, ignore_errors=True)

"""Count the word pairs in windows, one chunk of the corpus and one block of rows at a time.

Sorting a chunk by word lists each word's positions. The windows around those positions make up the
word's row, so rows are produced complete and in order, and no list of all pairs is built.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from jaxtyping import Float, Int32
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse

from w2vjax.corpus import PreparedCorpus
from w2vjax.counts.tokens import find_unit_offsets, read_token_blocks
from w2vjax.system import map_in_threads

BLOCK_PAIRS = 1 << 19
POSITION_MASK = 0xFFFFFFFF
"""An occurrence is an int64, with its word id in the high 32 bits and its position in the low."""


def compute_distance_weights(
    corpus: PreparedCorpus, window: int, scheme: str
) -> Float[np.ndarray, "radius"]:
    """Return a pair's weight at each distance up to `window` or the longest sentence's length."""
    max_sentence_length = np.diff(find_unit_offsets(corpus, "sentence")).max()
    distances = np.arange(1, min(window, max_sentence_length) + 1)
    linear = 1 - (distances - 1) / window
    return {"flat": np.ones(len(distances)), "linear": linear, "harmonic": 1 / distances}[scheme]


def read_padded_chunks(
    corpus: PreparedCorpus,
    keep_probabilities: Float[np.ndarray, "words"],
    seed: int,
    radius: int,
    chunk_size: int,
) -> Iterator[Int32[np.ndarray, "tokens"]]:
    """Yield `corpus`, subsampled, in chunks of about `chunk_size` ids plus `radius` per side.

    Ids beyond `keep_probabilities` are dropped. Sentences are separated by `radius` padding ids,
    and the padding id is the vocabulary size.
    """
    padding_id, rng = len(keep_probabilities), np.random.default_rng(seed)
    margin = np.full(radius, padding_id, np.int32)
    probabilities, is_subsampled = np.append(keep_probabilities, 0), keep_probabilities.min() < 1
    buffer, buffered_count = [margin], 0
    for ids, is_sentence_start in read_token_blocks(corpus, chunk_size // radius + 1):
        if buffered_count >= chunk_size:
            chunk = np.concatenate(buffer)
            buffer, buffered_count = [chunk[-2 * radius :].copy()], 0
            yield chunk
        if is_subsampled:
            is_kept = rng.random(len(ids)) < probabilities.take(ids, mode="clip")
        else:
            is_kept = ids < padding_id
        ids, padding_counts = ids[is_kept], radius * is_sentence_start.cumsum()
        padded = np.full(len(ids) + padding_counts[-1], padding_id, np.int32)
        padded[np.arange(len(ids)) + padding_counts[is_kept]] = ids
        buffer.append(padded)
        buffered_count += len(padded)
    chunk = np.concatenate([*buffer, margin])
    buffer.clear()
    yield chunk


def split_rows(offsets: np.ndarray, max_entries: int) -> Iterator[range]:
    """Yield blocks of rows with at most `max_entries` each. A longer row is a block of its own."""
    start = 0
    while start < len(offsets) - 1:
        stop = max(int(offsets.searchsorted(offsets[start] + max_entries, "right")) - 1, start + 1)
        yield range(start, stop)
        start = stop


def count_chunk(
    chunk: np.ndarray, vocabulary_size: int, distance_weights: np.ndarray
) -> Iterator[sparse.csr_array]:
    """Yield the co-occurrence matrix of a padded `chunk`, in blocks of rows."""
    radius = len(distance_weights)
    occurrences = np.flatnonzero(chunk[radius:-radius] < vocabulary_size)
    if not len(occurrences):
        return iter([sparse.csr_array((vocabulary_size, vocabulary_size))])
    occurrences |= chunk[radius:][occurrences].astype(np.int64) << 32
    occurrences.sort()
    offsets = occurrences.searchsorted(np.arange(vocabulary_size + 1) << 32)
    block_windows = max(BLOCK_PAIRS // (2 * radius), 1)
    windows = sliding_window_view(chunk, 2 * radius + 1)
    weights = np.concatenate([distance_weights[::-1], [0], distance_weights])
    count_block = partial(
        _count_rows, windows, occurrences, offsets, np.tile(weights, (block_windows, 1))
    )
    return map_in_threads(count_block, split_rows(offsets, block_windows))


def _count_rows(
    windows: Int32[np.ndarray, "tokens width"],
    occurrences: np.ndarray,
    offsets: np.ndarray,
    tiled_weights: Float[np.ndarray, "block_windows width"],
    rows: range,
) -> sparse.csr_array:
    """Sum the weighted `windows` around each occurrence of the words in `rows`."""
    vocabulary_size, (block_windows, width) = len(offsets) - 1, tiled_weights.shape
    occurrences = occurrences[offsets[rows.start] : offsets[rows.stop]]
    if len(rows) == 1:
        # A frequent word has so many contexts that a dense row is faster than a sort.
        totals = np.zeros(vocabulary_size + 1)
        for start in range(0, len(occurrences), block_windows):
            contexts = windows[occurrences[start : start + block_windows] & POSITION_MASK]
            weights = tiled_weights[: len(contexts)]
            totals += np.bincount(contexts.ravel(), weights.ravel(), vocabulary_size + 1)
        return sparse.csr_array(totals[None, :vocabulary_size])

    # A key packs (row, column, slot in the window), so one sort groups the pairs of each cell.
    slot_bits, column_bits = width.bit_length(), vocabulary_size.bit_length()
    slot_mask, column_mask = (1 << slot_bits) - 1, (1 << column_bits) - 1
    dtype = np.uint32 if len(rows) << (column_bits + slot_bits) < 2**32 else np.uint64
    keys = windows[occurrences & POSITION_MASK].astype(dtype)
    keys[:, width // 2] = vocabulary_size
    keys |= (((occurrences >> 32) - rows.start) << column_bits).astype(dtype)[:, None]
    keys <<= slot_bits
    keys |= np.arange(width, dtype=dtype)
    keys = np.sort(keys, axis=None)
    cells = keys >> slot_bits
    cell_ends = np.flatnonzero(np.append(cells[1:] != cells[:-1], len(cells) > 0))
    values = np.diff(tiled_weights[0].take(keys & slot_mask).cumsum()[cell_ends], prepend=0)
    cells = cells[cell_ends]
    is_word = cells & column_mask < vocabulary_size
    cells = cells[is_word]
    indptr = cells.searchsorted((np.arange(len(rows) + 1) << column_bits).astype(dtype))
    columns = (cells & column_mask).astype(np.int32)
    return sparse.csr_array((values[is_word], columns, indptr), shape=(len(rows), vocabulary_size))

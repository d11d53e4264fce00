"""Assign tokens to batches, as a pure function of the seed and the batch index."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
from jaxtyping import Int32, Int64

from w2vjax.corpus import PreparedCorpus
from w2vjax.corpus.chunks import unmark_tokens

PADDING = np.iinfo(np.int32).max
"""A token beyond every vocabulary, which the device drops as it drops rare words."""
CHUNK_SPANS = 1 << 15
"""The spans whose order is computed in one call. For one batch, NumPy's overhead would dominate."""
SPAN_TOKENS = 256
"""For each 8 words of the window. A window stops at a span's end, which loses 1% of the pairs."""


def choose_span_tokens(window: int) -> int:
    """Return the length of a span for windows of up to `window` words on each side."""
    return SPAN_TOKENS * -(-window // 8)


def permute_indices(
    indices: Int64[np.ndarray, "n"], size: int, keys: np.ndarray
) -> Int64[np.ndarray, "n"]:
    """Apply a keyed permutation of `range(size)` to `indices`, in memory independent of `size`.

    A Feistel network permutes the next power of four, with one round for each of `keys`. Values
    beyond `size` pass through it again (cycle walking; Black and Rogaway 2002).
    """
    half_bits = ((size - 1).bit_length() + 1) // 2 or 1

    def hash_halves(key: np.uint64, halves: np.ndarray) -> np.ndarray:
        mixed = (halves.view(np.uint64) + key) * 0x9E3779B97F4A7C15
        mixed = (mixed ^ (mixed >> 32)) * 0xD6E8FEB86659FD93
        return (mixed >> (64 - half_bits)).view(np.int64)

    rounds: list[Callable[[np.ndarray], np.ndarray]] = [partial(hash_halves, key) for key in keys]
    if 1 << half_bits < len(indices):  # A table of each round's function is then faster.
        rounds = [function(np.arange(1 << half_bits)).take for function in rounds]

    def apply_network(values: np.ndarray) -> np.ndarray:
        left, right = values >> half_bits, values & ((1 << half_bits) - 1)
        for function in rounds:
            left, right = right, left ^ function(right)
        return (left << half_bits) | right

    values = apply_network(indices.astype(np.int64))
    pending = np.flatnonzero(values >= size)
    while len(pending):
        values[pending] = walked = apply_network(values[pending])
        pending = pending.compress(walked >= size)
    return values


@lru_cache(maxsize=8)
def _shuffle_spans(
    seed: int, token_count: int, span_tokens: int, is_aligned: bool, chunk_index: int
) -> Int64[np.ndarray, "2 spans"]:
    """Return the start and the maximum length of each span in one chunk of a run's sequence."""
    epoch_spans = -(-token_count // span_tokens)
    chunk_spans = min(CHUNK_SPANS, epoch_spans)
    epochs, indices = np.divmod(chunk_index * chunk_spans + np.arange(chunk_spans), epoch_spans)
    spans = np.empty((2, chunk_spans), np.int64)
    for epoch in range(epochs[0], epochs[-1] + 1):
        random, in_epoch = np.random.default_rng([seed, epoch]), epochs == epoch
        keys = random.integers(2**64, size=4, dtype=np.uint64)
        offsets = permute_indices(indices[in_epoch], epoch_spans, keys) * span_tokens
        shift = 0 if is_aligned else random.integers(span_tokens)
        spans[:, in_epoch] = offsets + shift, token_count - offsets
    return spans


@dataclass(frozen=True)
class SpanBatches:
    """Batches of `span_count` spans of `span_tokens` tokens each.

    Each epoch cuts the corpus into spans at a new offset and shuffles them, so every token is in
    exactly one. Epochs follow each other without a gap. Spans beyond the last epoch are padding.
    """

    corpus: PreparedCorpus
    epochs: int
    seed: int
    span_count: int
    span_tokens: int
    is_aligned: bool = False
    """Whether every epoch cuts at offset 0, so that a span can be one fixed-width record."""

    @property
    def words(self) -> int:
        """The corpus tokens times the epochs."""
        return self.corpus.num_tokens * self.epochs

    @property
    def _epoch_spans(self) -> int:
        return -(-self.corpus.num_tokens // self.span_tokens)

    def __len__(self) -> int:
        return -(-self.epochs * self._epoch_spans // self.span_count)

    def __call__(self, batch_index: int) -> Int32[np.ndarray, "spans span_tokens"]:
        """Return a batch's tokens: ids, or `~id` at the start of a sentence."""
        return self.read_spans(batch_index)[1]

    def read_spans(self, batch_index: int) -> tuple[Int64[np.ndarray, "spans"], np.ndarray]:
        """Return the corpus offset of each span of a batch, and the batch's tokens."""
        chunk_spans, first = min(CHUNK_SPANS, self._epoch_spans), batch_index * self.span_count
        stop = min(first + self.span_count, self.epochs * self._epoch_spans)
        starts, lengths = spans = np.zeros((2, self.span_count), np.int64)
        position = first
        while position < stop:
            chunk_index, offset = divmod(position, chunk_spans)
            chunk = _shuffle_spans(
                self.seed, self.corpus.num_tokens, self.span_tokens, self.is_aligned, chunk_index
            )
            count = min(chunk_spans - offset, stop - position)
            spans[:, position - first :][:, :count] = chunk[:, offset : offset + count]
            position += count
        tokens = self.corpus.read(starts, self.span_tokens)
        short = np.flatnonzero(lengths < self.span_tokens)
        is_padding = np.arange(self.span_tokens) >= lengths[short, None]
        tokens[short] = np.where(is_padding, PADDING, tokens[short])
        return starts, tokens


def has_word_pair(corpus: PreparedCorpus, word_count: int) -> bool:
    """Return whether a sentence of `corpus` has two tokens with ids below `word_count`."""
    chunk_tokens, sentence_count, last_sentence = min(1 << 16, corpus.num_tokens), 0, -1
    for start in range(0, corpus.num_tokens, chunk_tokens):
        tokens = corpus.read(np.array([start]), chunk_tokens)[0, : corpus.num_tokens - start]
        sentences = sentence_count + np.cumsum(tokens < 0)
        kept_sentences = np.append(last_sentence, sentences[unmark_tokens(tokens) < word_count])
        if not np.diff(kept_sentences).all():
            return True
        sentence_count, last_sentence = sentences[-1], kept_sentences[-1]
    return False

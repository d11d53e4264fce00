"""fastText's character n-grams, which give a vector to a word outside the vocabulary."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

# 32-bit FNV-1a.
FNV_OFFSET, FNV_PRIME = np.uint32(2166136261), np.uint32(16777619)
WORD_BATCH_SIZE = 1024


def hash_ngrams(
    words: Sequence[str], min_n: int, max_n: int, buckets: int
) -> tuple[np.ndarray, np.ndarray]:
    """Hash the n-grams of `min_n` to `max_n` characters of each "<word>", as fastText does.

    Returns:
        For each n-gram, the index of its word in `words`, and its bucket in `range(buckets)`.
    """
    encoded = "".join([f"<{word}>" for word in words]).encode(errors="surrogatepass")
    # fastText hashes signed chars, so bytes above 127 are sign-extended.
    data = np.frombuffer(encoded, np.int8).astype(np.uint32)
    # Every array below but `lengths` has an entry for each character.
    byte_offsets = np.flatnonzero(data & 0xC0 != 0x80)
    byte_counts = np.diff(byte_offsets, append=len(data))
    lengths = np.array([len(word) + 2 for word in words], int)
    word_ids = np.repeat(np.arange(len(words)), lengths)
    remaining = lengths.cumsum()[word_ids] - np.arange(len(word_ids))

    # An n-gram starts at each character. Each iteration extends those that fit by one character.
    starts, hashes = np.arange(len(word_ids)), np.full(len(word_ids), FNV_OFFSET)
    ngram_word_ids, ngram_buckets = [word_ids[:0]], [word_ids[:0]]
    for n in range(1, min(max_n, lengths.max(initial=0)) + 1):
        fits = remaining[starts] >= n
        starts, hashes = starts[fits], hashes[fits]
        ends = starts + n - 1
        for byte in range(byte_counts.max()):
            active = byte_counts[ends] > byte
            hashes[active] = (hashes[active] ^ data[byte_offsets[ends[active]] + byte]) * FNV_PRIME
        if n >= min_n:
            # "<" and ">" alone are not n-grams.
            is_inner = (remaining[starts] > 1) & (remaining[starts] < lengths[word_ids[starts]])
            kept = (n > 1) | is_inner
            ngram_word_ids.append(word_ids[starts[kept]])
            ngram_buckets.append(hashes[kept].astype(np.int64) % buckets)
    return np.concatenate(ngram_word_ids), np.concatenate(ngram_buckets)


@dataclass(frozen=True, eq=False)
class Subwords:
    """Vectors of hashed character n-grams.

    Attributes:
        table: A row for each bucket, or for each of `used`.
        min_n: The length of the shortest n-gram, in characters.
        max_n: The length of the longest n-gram.
        buckets: The number of buckets. None means `len(table)`.
        used: The buckets that have a row, in ascending order. None means all.
    """

    table: np.ndarray
    min_n: int
    max_n: int
    buckets: int | None = None
    used: np.ndarray | None = None

    @property
    def hashing(self) -> tuple[int, int, int]:
        """`min_n`, `max_n` and `buckets`, for `hash_ngrams`."""
        return self.min_n, self.max_n, self.buckets or len(self.table)

    def has_vector(self, word: str) -> bool:
        """Return whether any n-gram of `word` has a vector."""
        return bool(word and (self.find_ngram_rows([word])[1] >= 0).any())

    def find_bucket_rows(self, buckets: np.ndarray) -> np.ndarray:
        """Return the row of `table` for each of `buckets`, or -1."""
        if self.used is None:
            return buckets
        rows = self.used.searchsorted(buckets).clip(max=len(self.used) - 1)
        return np.where(self.used[rows] == buckets, rows, -1)

    def find_ngram_rows(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return, for each n-gram of `words`, its word's index and its row of `table` or -1."""
        word_ids, buckets = hash_ngrams(words, *self.hashing)
        return word_ids, self.find_bucket_rows(buckets)

    def add_pretrained(self, pretrained: Subwords | None) -> Subwords:
        """Return the sum of these vectors and `pretrained`'s, over the union of their buckets."""
        if pretrained is None or self.used is None:
            return self
        pretrained_buckets = pretrained.used
        if pretrained_buckets is None:
            pretrained_buckets = np.arange(len(pretrained.table))
        used = np.union1d(pretrained_buckets, self.used)
        table = np.zeros((len(used), self.table.shape[1]), np.float32)
        table[used.searchsorted(pretrained_buckets)] = pretrained.table
        table[used.searchsorted(self.used)] += self.table
        return Subwords(table, *self.hashing, used)

    def compose_vectors(
        self, words: Sequence[str], word_rows: np.ndarray | None = None
    ) -> np.ndarray:
        """Return, for each of `words`, the mean of its n-grams' rows and its row of `word_rows`."""
        means = np.zeros((len(words), self.table.shape[1]), np.float32)
        for start in range(0, len(words), WORD_BATCH_SIZE):
            batch = slice(start, start + WORD_BATCH_SIZE)
            sums = means[batch]
            word_ids, rows = self.find_ngram_rows(words[batch])
            term_counts = np.bincount(word_ids, minlength=len(sums)) + (word_rows is not None)
            # A bucket without a row counts as a zero vector.
            word_ids, rows = word_ids[rows >= 0], rows[rows >= 0]
            row_counts = np.bincount(word_ids, minlength=len(sums))
            rows = rows[np.argsort(word_ids, kind="stable")]
            offsets = row_counts.cumsum() - row_counts
            if word_rows is not None:
                sums += word_rows[batch]
            for index in range(row_counts.max()):
                active = np.flatnonzero(row_counts > index)
                sums[active] += self.table[rows[offsets[active] + index]]
            sums /= np.maximum(term_counts, 1)[:, None].astype(np.float32)
        return means

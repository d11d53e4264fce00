"""Map each character n-gram to a row of fastText's table.

Buckets that occur in exactly the same words, as "<zeb" and "<zebr" may, always get the same update.
They start at zero, so they stay equal and can share one row. That halves the table.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from jaxtyping import Int32, Int64

from w2vjax.vectors.subwords import hash_ngrams


class NgramRows(NamedTuple):
    """The mapping between words, hash buckets and table rows."""

    buckets: Int64[np.ndarray, "buckets"]
    """The buckets in use, in ascending order. Bucket 0 is always included."""
    bucket_rows: Int32[np.ndarray, "buckets"]
    bucket_counts: Int32[np.ndarray, "rows"]
    """The number of buckets that share each row. Row 0 has none, and serves empty slots."""
    owners: Int32[np.ndarray, "n"]
    owner_rows: Int32[np.ndarray, "n"]
    """Word `owners[i]` has the buckets of row `owner_rows[i]`."""


@lru_cache(maxsize=1)
def assign_ngram_rows(
    words: tuple[str, ...], min_n: int, max_n: int, bucket_count: int
) -> NgramRows:
    """Return the rows for `words`, sorted by first word, so that a word's rows are adjacent."""
    owners, hashes = hash_ngrams(words, min_n, max_n, bucket_count)
    buckets, indices = np.unique(np.append(0, hashes), return_inverse=True)
    indices = indices[1:]
    # A bucket's set of words is identified by its first word and a sum of random word hashes.
    first_words, set_hashes = np.full(len(buckets), len(words)), np.zeros(len(buckets), np.int64)
    np.minimum.at(first_words, indices, owners)
    word_hashes = np.random.default_rng(0).integers(2**63, size=len(words))
    np.add.at(set_hashes, indices, word_hashes[owners])
    order = np.lexsort([set_hashes, first_words])
    starts_row = np.append(True, np.diff(set_hashes[order]) != 0)
    rows, is_representative = np.empty(len(buckets), np.int32), np.empty(len(buckets), bool)
    rows[order], is_representative[order] = starts_row.cumsum(), starts_row
    is_kept, bucket_counts = is_representative[indices], np.bincount(rows).astype(np.int32)
    kept_owners = owners[is_kept].astype(np.int32)
    return NgramRows(buckets, rows, bucket_counts, kept_owners, rows[indices[is_kept]])

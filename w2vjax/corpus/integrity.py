"""The fingerprint of a prepared corpus, and a cheap test for corrupt shards."""

import hashlib
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from w2vjax.corpus.chunks import unmark_tokens

MAX_HASHED_TOKENS = 1 << 26
"""A larger corpus is hashed only if a sample of its pages looks corrupt."""
PAGE_TOKENS, PAGES_PER_SHARD = 1024, 128


def compute_fingerprint(
    document_bounds: NDArray[np.int64], words: pa.Array, tokens: Iterable[NDArray[np.int32]]
) -> str:
    """Return the SHA-256 digest of `document_bounds`, the large strings `words`, and `tokens`."""
    digest = hashlib.sha256(document_bounds.data)
    _, offset_buffer, data_buffer = words.buffers()
    offsets = np.frombuffer(offset_buffer, "<i8", len(words) + 1)
    digest.update(offsets.data)
    digest.update(data_buffer[: offsets[-1]])
    for array in tokens:
        digest.update(array.data)
    return digest.hexdigest()


def has_suspect_page(shard: NDArray[np.int32], word_count: int) -> bool:
    """Return whether one of some evenly spaced pages of `shard` is constant or has an invalid id.

    An interrupted copy or a crash leaves such pages, which text almost never has.
    """
    last_start = max(len(shard) - PAGE_TOKENS, 0)
    starts = np.linspace(0, last_start, PAGES_PER_SHARD).astype(np.int64)
    pages = (shard[start : start + PAGE_TOKENS] for start in starts)
    return any(
        (len(page) == PAGE_TOKENS and page.min() == page.max())
        or unmark_tokens(page).max() >= word_count
        for page in pages
    )

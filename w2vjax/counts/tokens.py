"""Open any corpus for counting, and read its tokens in order."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from jaxtyping import Bool, Int32, Int64

from w2vjax.config import CorpusConfig
from w2vjax.config.counts import Unit
from w2vjax.corpus import Corpus, PreparedCorpus, prepare
from w2vjax.corpus.chunks import concatenate_chunks, unmark_tokens

Tokens = tuple[Int32[np.ndarray, "tokens"], Bool[np.ndarray, "tokens"]]
"""Word ids, and whether each starts a sentence."""


@contextmanager
def open_corpus(
    corpus: Corpus | PreparedCorpus, config: CorpusConfig | None
) -> Iterator[PreparedCorpus]:
    """Yield `corpus` if it is prepared, or else a temporary preparation with `config`."""
    with tempfile.TemporaryDirectory(prefix="w2vjax-", ignore_cleanup_errors=True) as directory:
        yield prepare(corpus, directory, config or CorpusConfig())  # type: ignore[arg-type]


def read_token_blocks(corpus: PreparedCorpus, max_tokens: int) -> Iterator[Tokens]:
    """Yield all of `corpus`, at most `max_tokens` at a time."""
    for tokens, _ in corpus.iterate_chunks():
        for start in range(0, len(tokens), max_tokens):
            yield _decode_tokens(tokens[start : start + max_tokens])


def read_all_tokens(corpus: PreparedCorpus) -> Tokens:
    """Return all of `corpus` in memory."""
    return _decode_tokens(concatenate_chunks(corpus.iterate_chunks()).tokens)


def find_unit_offsets(corpus: PreparedCorpus, unit: Unit) -> Int64[np.ndarray, "units+1"]:
    """Return the token offset of each document or sentence, followed by the token count."""
    if unit == "document":
        return corpus.document_bounds
    sentence_starts, token_count = [], 0
    for tokens, _ in corpus.iterate_chunks():
        sentence_starts.append(token_count + np.flatnonzero(tokens < 0))
        token_count += len(tokens)
    return np.concatenate([*sentence_starts, [token_count]])


def _decode_tokens(tokens: Int32[np.ndarray, "tokens"]) -> Tokens:
    return unmark_tokens(tokens), tokens < 0

"""A corpus as a stream of chunks of token ids."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from w2vjax.corpus.encoder import EncodedBlock

CHUNK_TOKENS = 1 << 20


class Chunk(NamedTuple):
    """Consecutive tokens of a corpus."""

    tokens: NDArray[np.int32]
    """Each is its word's id, or `~id` if it begins a sentence."""
    document_starts: NDArray[np.int64]
    """Offsets from the first token. They may equal the number of tokens."""


def unmark_tokens(tokens: NDArray[np.int32]) -> NDArray[np.int32]:
    """Return the word id of each of `tokens`."""
    return tokens ^ (tokens >> 31)


def mark_sentences(blocks: Iterable[EncodedBlock]) -> Iterator[Chunk]:
    """Yield a chunk for each of `blocks`, marking the first token of each sentence in place."""
    sentence_ended = True
    for ids, sentence_starts, document_starts in blocks:
        # The extra element carries a sentence end at the end of a block over to the next block.
        is_start = np.zeros(len(ids) + 1, bool)
        is_start[0] = sentence_ended
        is_start[sentence_starts] = True
        sentence_ended = bool(is_start[-1])
        starts = np.flatnonzero(is_start[:-1])
        ids[starts] = ~ids[starts]
        yield Chunk(ids, document_starts)


def split_shards(
    shards: Sequence[NDArray[np.int32]], document_starts: NDArray[np.int64]
) -> Iterator[Chunk]:
    """Yield non-empty views of `shards`. `document_starts` count from the first shard's start."""
    token_count, start, first_document = sum(map(len, shards)), 0, 0
    for shard in shards:
        for offset in range(0, len(shard), CHUNK_TOKENS):
            tokens = shard[offset : offset + CHUNK_TOKENS]
            stop = start + len(tokens)
            # The last chunk also has any empty documents at the end.
            next_document = int(np.searchsorted(document_starts, stop + (stop == token_count)))
            yield Chunk(tokens, document_starts[first_document:next_document] - start)
            start, first_document = stop, next_document


def truncate_chunks(chunks: Iterable[Chunk], max_tokens: int | None) -> Iterator[Chunk]:
    """Yield the first `max_tokens` tokens of `chunks`, or all if it is None."""
    for tokens, starts in chunks:
        if max_tokens is not None and len(tokens) >= max_tokens:
            yield Chunk(tokens[:max_tokens], starts[starts < max_tokens])
            return
        yield Chunk(tokens, starts)
        max_tokens = max_tokens and max_tokens - len(tokens)


def concatenate_chunks(chunks: Iterable[Chunk]) -> Chunk:
    """Return `chunks` as one chunk."""
    tokens, starts, token_count = [np.zeros(0, np.int32)], [np.zeros(0, np.int64)], 0
    for chunk in chunks:
        tokens.append(chunk.tokens)
        starts.append(chunk.document_starts + token_count)
        token_count += len(chunk.tokens)
    return Chunk(np.concatenate(tokens), np.concatenate(starts))

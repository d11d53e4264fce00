"""Find the pairs of words that are phrases, and join each into one token.

A pair is one int64 key, so counting is sorting. The scores and the joining follow gensim's rules.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from w2vjax.config import CorpusConfig
from w2vjax.corpus.chunks import Chunk, unmark_tokens
from w2vjax.corpus.encoder import Encoder
from w2vjax.system import map_in_threads

PHRASE_DELIMITER = "_"
CHUNKS_PER_SORT = 8

Keys = NDArray[np.int64]
Counts = NDArray[np.int64]
PairCounts = tuple[Keys, Counts]
ChunkWithLookahead = tuple[Chunk, int]
"""A chunk, and the token that follows it."""


def find_phrases(
    chunks: Iterable[Chunk], words: list[str], counts: Counts, config: CorpusConfig
) -> list[tuple[str, str, float]]:
    """Return the two words and the score of each phrase in `chunks`, best first.

    `words` and their `counts` in `chunks` are in order of id.
    """
    token_count, min_count = int(counts.sum()), config.phrase_min_count
    keys, pair_counts = _count_pairs(chunks)
    word_counts = np.pad(counts, (0, len(words) - len(counts)))
    spellings = pa.array(words, pa.large_string())
    type_count = _merge_same_spellings(spellings, word_counts, keys, pair_counts)

    frequent = np.flatnonzero(pair_counts >= min_count)
    (first, second), pair_counts = _unpack_keys(keys[frequent]), pair_counts[frequent]
    if config.phrase_score == "npmi":
        # Bouma 2009: PMI over the pair's self-information.
        expected = (word_counts[first] / token_count) * (word_counts[second] / token_count)
        observed = pair_counts / token_count
        scores = np.log(observed / expected) / -np.log(observed)
    else:
        # Mikolov et al. 2013b, equation 6, times the number of distinct words and pairs.
        count_products = word_counts[first] * word_counts[second].astype(float)
        scores = (pair_counts - min_count) / count_products * type_count
    selected = np.flatnonzero(scores > config.phrase_threshold)
    columns = spellings.take(first[selected]), spellings.take(second[selected]), scores[selected]
    table = pa.table(columns, ["a", "b", "score"])
    table = table.sort_by([("score", "descending"), ("a", "ascending"), ("b", "ascending")])
    return list(zip(*table.to_pydict().values(), strict=True))


def join_phrases(
    chunks: Iterable[Chunk], phrases: Sequence[Sequence[Any]], encoder: Encoder
) -> Iterator[Chunk]:
    """Yield `chunks` with each of `phrases` as one token. Of two that overlap, the first is joined.

    No chunk may be empty. A phrase's first two items are its words, which `encoder` gives ids.
    """
    firsts, seconds = ([phrase[side] for phrase in phrases] for side in (0, 1))
    phrase_keys = pa.array(_pack_keys(encoder.encode_words(firsts), encoder.encode_words(seconds)))
    phrase_ids = encoder.encode_words([PHRASE_DELIMITER.join(phrase[:2]) for phrase in phrases])

    def find_matches(item: ChunkWithLookahead) -> tuple[Chunk, NDArray, NDArray]:
        matches = pc.index_in(_get_pair_keys(item), phrase_keys)
        offsets = np.flatnonzero(matches.is_valid().to_numpy(zero_copy_only=False))
        return item[0], offsets, phrase_ids[matches.drop_null().to_numpy()]

    skip_first = False  # Whether the previous chunk's last phrase included this one's first token.
    for (tokens, starts), offsets, ids in map_in_threads(find_matches, _add_lookahead(chunks)):
        if skip_first:
            tokens, starts = tokens[1:], starts - 1
            offsets, ids = offsets[offsets > 0] - 1, ids[offsets > 0]
        # In a run of overlapping phrases, every second one is joined.
        run_starts = np.maximum.accumulate(np.where(np.diff(offsets, prepend=-2) > 1, offsets, 0))
        is_joined = (offsets - run_starts) % 2 == 0
        offsets, ids = offsets[is_joined], ids[is_joined]
        is_kept = np.ones(len(tokens) + 1, bool)
        is_kept[offsets + 1] = False
        skip_first = not is_kept[-1]
        new_tokens = tokens[is_kept[:-1]]
        new_tokens[offsets - np.arange(len(offsets))] = ids ^ (tokens[offsets] >> 31)
        yield Chunk(new_tokens, starts - np.searchsorted(offsets, starts))


def _pack_keys(first: NDArray, second: NDArray) -> Keys:
    keys = np.left_shift(first, 32, dtype=np.int64)
    keys |= second
    return keys


def _unpack_keys(keys: Keys) -> tuple[Keys, Keys]:
    return keys >> 32, keys & 0xFFFFFFFF


def _add_lookahead(chunks: Iterable[Chunk]) -> Iterator[ChunkWithLookahead]:
    sentinel = Chunk(np.array([-1], np.int32), np.array([], np.int64))
    pairs = pairwise(chain(chunks, [sentinel]))
    return ((chunk, next_chunk.tokens[0]) for chunk, next_chunk in pairs)


def _get_pair_keys(item: ChunkWithLookahead) -> Keys:
    """Return the key of each token and the next. It is negative if the next begins a sentence."""
    (tokens, _), next_token = item
    return _pack_keys(unmark_tokens(tokens), np.append(tokens, np.int32(next_token))[1:])


def _count_pairs(chunks: Iterable[Chunk]) -> PairCounts:
    """Return the distinct pairs inside sentences, in order of key, and their counts."""
    items = _add_lookahead(chunks)
    batches = iter(lambda: list(islice(items, CHUNKS_PER_SORT)), [])
    partial_counts: list[PairCounts] = []
    for batch_counts in map_in_threads(_count_batch, batches):
        partial_counts.append(batch_counts)
        # Merging only when the total is a multiple of the first bounds both time and memory.
        if sum(len(keys) for keys, _ in partial_counts) > 3 * len(partial_counts[0][0]):
            partial_counts = [_merge_counts(partial_counts)]
    return _merge_counts(partial_counts)


def _count_batch(items: list[ChunkWithLookahead]) -> PairCounts:
    keys = np.concatenate(list(map(_get_pair_keys, items)))
    keys.sort()
    keys = keys[np.searchsorted(keys, 0) :]
    bounds = _find_run_bounds(keys)
    return keys[bounds[:-1]], np.diff(bounds)


def _merge_counts(partial_counts: list[PairCounts]) -> PairCounts:
    keys, counts = map(np.concatenate, zip(*partial_counts, strict=True))
    order = np.argsort(keys, kind="stable")  # Timsort, which merges the sorted runs.
    keys = keys[order]
    starts = _find_run_bounds(keys)[:-1]
    return keys[starts], np.add.reduceat(counts[order], starts)


def _find_run_bounds(keys: Keys) -> NDArray[np.int64]:
    """Return the bounds of the runs of equal `keys`."""
    is_boundary = np.ones(len(keys) + 1, bool)
    np.not_equal(keys[1:], keys[:-1], out=is_boundary[1:-1])
    return np.flatnonzero(is_boundary)


def _merge_same_spellings(
    words: pa.Array, word_counts: Counts, keys: Keys, pair_counts: Counts
) -> int:
    """Give words and pairs of one spelling their total count in place. Return the spelling count.

    As in gensim, `new york_times`, `new_york times` and `new_york_times` count together.
    """
    type_count = np.count_nonzero(word_counts) + len(keys)
    has_delimiter = pc.match_substring(words, PHRASE_DELIMITER).to_numpy(zero_copy_only=False)
    is_compound = has_delimiter & (word_counts > 0)
    compounds = np.flatnonzero(is_compound)
    if not len(compounds):
        return int(type_count)
    halves = pc.split_pattern(words.take(compounds), PHRASE_DELIMITER, max_splits=1).flatten()
    left, right = pc.index_in(halves, words).fill_null(-1).to_numpy().reshape(-1, 2).T
    first, second = _unpack_keys(keys)
    spells_word = pc.is_in(keys, pa.array(_pack_keys(left, right))).to_numpy(zero_copy_only=False)
    pairs = np.flatnonzero(is_compound[first] | is_compound[second] | spells_word)

    pair_spellings = pc.binary_join_element_wise(
        words.take(first[pairs]), words.take(second[pairs]), pa.scalar(PHRASE_DELIMITER, words.type)
    )
    spellings = pa.concat_arrays([words.take(compounds), pair_spellings])
    groups = spellings.dictionary_encode().indices.to_numpy()
    totals = np.bincount(groups, np.concatenate([word_counts[compounds], pair_counts[pairs]]))
    word_counts[compounds], pair_counts[pairs] = np.split(totals[groups], [len(compounds)])
    return int(type_count - len(groups) + len(totals))

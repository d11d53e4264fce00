"""One-hot vectors and bags of words or n-grams, equal to scikit-learn's on the same tokens."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from w2vjax.config import CorpusConfig
from w2vjax.config.counts import TermConfig
from w2vjax.corpus import Corpus, PreparedCorpus
from w2vjax.counts.labeled_matrix import LabeledMatrix
from w2vjax.counts.stop_words import StopWords, normalize_stop_words, read_stop_words
from w2vjax.counts.tokens import find_unit_offsets, open_corpus, read_all_tokens
from w2vjax.errors import UserError


class _Ngrams(NamedTuple):
    """The n-grams of one length. The one at token `positions[i]` is `labels[ids[i]]`."""

    positions: np.ndarray
    ids: np.ndarray
    labels: pa.Array


def one_hot(corpus: Corpus | PreparedCorpus, *, text: CorpusConfig | None = None) -> LabeledMatrix:
    """Encode each token as a one-hot vector.

    Args:
        corpus: Any corpus that `train` takes.
        text: How to read and tokenize `corpus`.

    Returns:
        A row for each token, with a 1 in its word's column. Columns are in alphabetical order.

    Raises:
        UserError: The corpus cannot be read, or is empty.
    """
    with open_corpus(corpus, text) as prepared:
        ids, words = read_all_tokens(prepared)[0], prepared.words()
    ranks, columns = _sort_labels(pa.array(words, pa.large_string()))
    matrix = count_occurrences(ranks[ids], np.arange(len(ids) + 1), len(columns))
    return LabeledMatrix(matrix, np.array(words, object)[ids].tolist(), columns.to_pylist())


def bag_of_words(
    corpus: Corpus | PreparedCorpus,
    *,
    binary: bool = False,
    stop_words: StopWords = None,
    text: CorpusConfig | None = None,
    **options: Any,
) -> LabeledMatrix:
    """Count the words or n-grams of each document. An n-gram never crosses a sentence's end.

    Args:
        corpus: Any corpus that `train` takes.
        binary: Count a term at most once in a row.
        stop_words: Words to remove before n-grams are formed: "english" for scikit-learn's list,
            a file, or an iterable.
        text: How to read and tokenize `corpus`.
        **options: `per` is the unit of a row, "document" or "sentence". `shortest_ngram` and
            `longest_ngram` bound a term's length in words. `top` keeps the most frequent terms.

    Returns:
        An integer matrix with a column for each term, in alphabetical order.

    Raises:
        UserError: An option is invalid, the corpus cannot be read, or no term remains.
    """
    config = TermConfig(**options)
    lengths = range(config.shortest_ngram, (config.longest_ngram or config.shortest_ngram) + 1)
    if not lengths:
        raise UserError(f"--longest-ngram must be at least --shortest-ngram {lengths.start}")
    stop_list = read_stop_words(stop_words, (text or CorpusConfig()).encoding)
    with open_corpus(corpus, text) as prepared:
        words, stop_set = prepared.words(), normalize_stop_words(stop_list, prepared)
        ids, is_sentence_start = read_all_tokens(prepared)
        kept = np.flatnonzero(np.array([word not in stop_set for word in words])[ids])
        offsets = kept.searchsorted(find_unit_offsets(prepared, config.per))
        if config.per == "document":
            rows = prepared.get_document_names()
        else:
            rows = list(map(str, range(1, len(offsets))))

    ngram_sets = _find_ngrams(ids[kept], is_sentence_start.cumsum()[kept], words, lengths)
    if not any(len(ngrams.positions) for ngrams in ngram_sets):
        raise UserError("no term is left: use fewer --stop-words, or a lower --shortest-ngram")
    ranks, columns = _sort_labels(pa.concat_arrays([ngrams.labels for ngrams in ngram_sets]))
    matrix = sparse.csr_array((len(rows), len(columns)), dtype=np.int64)
    for positions, ngram_ids, labels in ngram_sets:
        column_indices, ranks = np.split(ranks, [len(labels)])
        row_offsets = positions.searchsorted(offsets)
        matrix += count_occurrences(column_indices[ngram_ids], row_offsets, len(columns))
    if binary:
        matrix.data[:] = 1
    totals = matrix.sum(axis=0)
    selected = np.flatnonzero(totals)
    if config.top:
        # An unstable sort of the negated totals breaks ties as scikit-learn does.
        selected = np.sort(selected[(-totals[selected]).argsort()[: config.top]])
    return LabeledMatrix(matrix[:, selected], rows, columns.take(selected).to_pylist())


def count_occurrences(ids: np.ndarray, offsets: np.ndarray, column_count: int) -> sparse.csr_array:
    """Return a matrix whose row i counts each id in `ids[offsets[i] : offsets[i + 1]]`."""
    # Most of scikit-learn rejects 64-bit indices, and SciPy keeps the dtype that it is given.
    index_dtype = sparse.get_index_dtype(maxval=max(len(ids), column_count))
    arrays = np.ones(len(ids), np.int64), ids.astype(index_dtype), offsets.astype(index_dtype)
    matrix = sparse.csr_array(arrays, shape=(len(offsets) - 1, column_count))
    matrix.sum_duplicates()
    return matrix


def _find_ngrams(
    word_ids: np.ndarray, sentence_ids: np.ndarray, words: list[str], lengths: range
) -> list[_Ngrams]:
    """Return the n-grams of each of `lengths`, extending those of one length to get the next."""
    word_labels = pa.array(words, pa.large_string())
    separator = pa.scalar(" ", word_labels.type)
    ngram_sets = [_Ngrams(np.arange(len(word_ids)), word_ids, word_labels)]
    sentence_ids = np.append(sentence_ids, -1)
    for prefix_length in range(1, lengths[-1]):
        positions, prefix_ids, prefix_labels = ngram_sets[-1]
        is_extensible = sentence_ids[positions + prefix_length] == sentence_ids[positions]
        positions = positions[is_extensible]
        if not len(positions):
            break
        keys = prefix_ids[is_extensible].astype(np.int64) * len(words)
        encoded = pa.array(keys + word_ids[positions + prefix_length]).dictionary_encode()
        prefixes, last_words = np.divmod(encoded.dictionary.to_numpy(), len(words))
        labels = pc.binary_join_element_wise(
            prefix_labels.take(prefixes), word_labels.take(last_words), separator
        )
        ngram_sets.append(_Ngrams(positions, encoded.indices.to_numpy(), labels))
    return ngram_sets[lengths[0] - 1 :]


def _sort_labels(labels: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """Return each label's rank among the distinct `labels`, and those sorted by code point."""
    ranks = pc.rank(labels, tiebreaker="dense").to_numpy().astype(np.int64) - 1
    order = np.zeros(ranks.max(initial=-1) + 1, np.int64)
    order[ranks] = np.arange(len(ranks))
    return ranks, labels.take(order)

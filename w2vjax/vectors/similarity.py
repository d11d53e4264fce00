"""The methods of `Vectors` that compare given words by cosine."""

import logging
from collections.abc import Iterable

import numpy as np

from w2vjax.vectors.norms import normalize_rows
from w2vjax.vectors.spelling import Key, UnknownWordError, to_key_string
from w2vjax.vectors.table import Term, VectorTable

log = logging.getLogger(__name__)


class SimilarityMethods(VectorTable):
    """Base class of `Vectors`."""

    def similarity(self, w1: Key, w2: Key) -> float:
        """Return the cosine between the words `w1` and `w2`.

        Raises:
            UnknownWordError: A word has no vector.
        """
        return float(self.get_vector(w1, norm=True) @ self.get_vector(w2, norm=True))

    def distance(self, w1: Key, w2: Key) -> float:
        """Return 1 minus the cosine between the words `w1` and `w2`.

        Raises:
            UnknownWordError: A word has no vector.
        """
        return 1 - self.similarity(w1, w2)

    def distances(self, word_or_vector: Term, other_words: Iterable[Key] = ()) -> np.ndarray:
        """Return the cosine distances from a word or vector to other words.

        Args:
            word_or_vector: The origin.
            other_words: The words to measure. If empty, the whole vocabulary, in row order.

        Raises:
            UnknownWordError: A word has no vector.
        """
        direction = normalize_rows(self._get_term_vector(word_or_vector))
        rows = self[other_words].reshape(-1, self.vector_size)
        if len(rows):
            return 1 - normalize_rows(rows) @ direction
        return 1 - self.vectors @ direction / self._norms

    def closer_than(self, key1: Key, key2: Key) -> list[str]:
        """Return the other words that are closer to `key1` than `key2` is, in row order.

        Raises:
            UnknownWordError: `key1` has no vector, or `key2` is not in the vocabulary.
        """
        distances, own_row = self.distances(key1), self.get_index(key1, -1)
        rows = np.flatnonzero(distances < distances[self.get_index(key2)])
        return [self.index_to_key[row] for row in rows.tolist() if row != own_row]

    def rank(self, key1: Key, key2: Key) -> int:
        """Return the rank of `key2` among the neighbors of `key1`. The nearest has rank 1.

        Raises:
            UnknownWordError: `key1` has no vector, or `key2` is not in the vocabulary.
        """
        return len(self.closer_than(key1, key2)) + 1

    def most_similar_to_given[T: Key](self, key1: Key, keys_list: Iterable[T]) -> T:
        """Return the element of `keys_list` that has the highest cosine to the word `key1`.

        Raises:
            UnknownWordError: A word has no vector.
            UserError: `keys_list` is empty or one string.
        """
        candidates = self._check_word_list(keys_list, "most_similar_to_given")
        return candidates[self.distances(key1, candidates).argmin()]

    def n_similarity(self, ws1: Iterable[Key], ws2: Iterable[Key]) -> float:
        """Return the cosine between the mean vectors of the word lists `ws1` and `ws2`.

        Unknown words are logged and skipped.

        Raises:
            UnknownWordError: No word of a list has a vector.
            UserError: A list is empty or one string.
        """
        first_mean, second_mean = (
            self[self._drop_unknown(words, "n_similarity")].mean(axis=0) for words in (ws1, ws2)
        )
        return float(normalize_rows(first_mean) @ normalize_rows(second_mean))

    def rank_by_centrality(self, words: Iterable[Key]) -> list[tuple[float, str]]:
        """Return `(cosine to the mean of words, word)` pairs, highest first.

        Unknown words are logged and skipped.

        Raises:
            UnknownWordError: None of `words` has a vector.
            UserError: `words` is empty or one string.
        """
        known_words = self._drop_unknown(words, "rank_by_centrality")
        rows = normalize_rows(self[known_words])
        cosines = (rows @ normalize_rows(rows.mean(axis=0))).tolist()
        return sorted(zip(cosines, known_words, strict=True), reverse=True)

    def doesnt_match(self, words: Iterable[Key]) -> str:
        """Return the one of `words` that is farthest from their mean.

        Unknown words are logged and skipped.

        Raises:
            UnknownWordError: None of `words` has a vector.
            UserError: `words` is empty or one string.
        """
        return self.rank_by_centrality(self._check_word_list(words, "doesnt_match"))[-1][1]

    def _drop_unknown(self, words: Iterable[Key], method_name: str) -> list[str]:
        word_list = self._check_word_list(words, method_name)
        known_words = [to_key_string(word) for word in word_list if self._has_vector(word)]
        if not known_words:
            raise UnknownWordError(word_list[0], self.index_to_key)
        if unknown_words := [word for word in word_list if not self._has_vector(word)]:
            log.warning("Skipped unknown words: %s", ", ".join(map(repr, unknown_words)))
        return known_words

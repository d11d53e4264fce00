"""The matrix of `Vectors`: look up, average and add vectors."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from w2vjax.errors import UserError
from w2vjax.vectors.key_index import KeyIndex
from w2vjax.vectors.norms import compute_safe_norms, normalize_rows
from w2vjax.vectors.spelling import Key, UnknownWordError
from w2vjax.vectors.subwords import Subwords

Term = Key | np.ndarray
"""A word, or a vector."""


class VectorTable(KeyIndex):
    """A vector for each key. Base class of `Vectors`, which documents the arguments."""

    def __init__(
        self,
        index_to_key: Iterable[Key],
        vectors: ArrayLike,
        counts: ArrayLike | None = None,
        subwords: Subwords | None = None,
    ) -> None:
        super().__init__(index_to_key)
        self.vectors = vectors
        self.counts = None if counts is None else np.asarray(counts, np.int64)
        self.subwords = subwords
        self.documents: Self | None = None
        """A Doc2Vec run's document vectors, by name, in corpus order."""
        self.contexts: Self | None = None
        """The context vectors of a run of `--model pairs`, which have their own keys."""
        size, shape = len(self), self.vectors.shape
        if len(shape) != 2 or shape[0] != size:
            raise UserError(f"{size} keys need a matrix of {size} rows, not shape {shape}")
        if self.counts is not None and self.counts.shape != (size,):
            raise UserError(f"{size} keys need {size} counts, not shape {self.counts.shape}")

    @property
    def vectors(self) -> np.ndarray:
        """The float32 matrix. Assigning to it, even with `-=`, clears the cached row norms."""
        return self._vectors

    @vectors.setter
    def vectors(self, matrix: ArrayLike) -> None:
        self._vectors = np.asarray(matrix, np.float32)
        vars(self).pop("_norms", None)

    @property
    def vector_size(self) -> int:
        """The number of dimensions."""
        return self.vectors.shape[1]

    def __getitem__(self, keys: Key | Iterable[Key]) -> np.ndarray:
        """Return a copy of one word's vector, or a matrix with a row for each of several words."""
        if isinstance(keys, str) or not isinstance(keys, Iterable):
            return self.get_vector(keys)
        return np.array([self.get_vector(k) for k in keys], np.float32).reshape(
            -1, self.vector_size
        )

    def get_vector(self, key: Key, norm: bool = False) -> np.ndarray:
        """Return a copy of a word's vector, which n-grams compose for an unseen word if they can.

        Args:
            key: The word.
            norm: Scale the vector to unit norm.

        Raises:
            UnknownWordError: `key` has no vector.
        """
        if (row := self.key_to_index.get(word := self.resolve_key(key))) is not None:
            vector = self._vectors[row].copy()
        elif self.subwords and self.subwords.has_vector(word):
            vector = self.subwords.compose_vectors([word])[0]
        else:
            raise UnknownWordError(key, self.index_to_key)
        return normalize_rows(vector) if norm else vector

    def get_normed_vectors(self) -> np.ndarray:
        """Return a new matrix whose rows have unit norm. Zero rows stay zero."""
        return normalize_rows(self.vectors)

    def get_mean_vector(
        self,
        keys: Iterable[Term],
        weights: ArrayLike | None = None,
        pre_normalize: bool = True,
        post_normalize: bool = False,
        ignore_missing: bool = True,
    ) -> np.ndarray:
        """Return the weighted sum of some vectors, divided by the sum of the absolute weights.

        Args:
            keys: Words or vectors.
            weights: A weight for each of `keys`. None weights them equally.
            pre_normalize: Scale each word's vector to unit norm first.
            post_normalize: Scale the result to unit norm.
            ignore_missing: Skip unknown words. If all are unknown, the result is zero.

        Raises:
            UnknownWordError: A word has no vector, and `ignore_missing` is false.
            UserError: `keys` is empty or one string, or `weights` has another length.
        """
        terms = self._check_word_list(keys, "get_mean_vector")
        factors = np.asarray(np.ones(len(terms)) if weights is None else weights, np.float32)
        if factors.shape != (len(terms),):
            raise UserError(f"{len(terms)} keys need as many weights, not shape {factors.shape}")
        total, weight_sum = np.zeros(self.vector_size, np.float32), 0.0
        for term, factor in zip(terms, factors.tolist(), strict=True):
            if not (ignore_missing and isinstance(term, Key) and not self._has_vector(term)):
                total += factor * self._get_term_vector(term, pre_normalize)
                weight_sum += abs(factor)
        return normalize_rows(total) if post_normalize else total / (weight_sum or 1)

    def get_vecattr(self, key: Key, attr: str) -> int:
        """Return how often the word `key` occurs in the corpus. `attr` must be `"count"`.

        Raises:
            UnknownWordError: `key` is not in the vocabulary.
            UserError: `attr` is another name, or the vectors have no counts.
        """
        if attr != "count":
            raise UserError(f"the only attribute of a key is 'count', not {attr!r}")
        if self.counts is None:
            raise UserError("these vectors have no counts: load a run or its model.safetensors")
        return int(self.counts[self.get_index(key)])

    def add_vectors(
        self,
        keys: Key | Iterable[Key],
        weights: ArrayLike,
        extras: Mapping[str, ArrayLike] | None = None,
        replace: bool = False,
    ) -> None:
        """Append words in place. Each call copies the matrix, so add many words at once.

        Args:
            keys: A word, or distinct words.
            weights: A vector for each word.
            extras: `{"count": counts}`. Without it, a new word has the count 0.
            replace: Overwrite the vectors of words that are present, instead of keeping them.

        Raises:
            UserError: A key is repeated, a shape is wrong, or `extras` has another attribute.
        """
        if unknown := set(extras or ()) - {"count"}:
            raise UserError(f"the only attribute of a key is 'count', not {min(unknown)!r}")
        counts = np.atleast_1d(extras["count"]) if extras else None
        added = VectorTable(
            [keys] if isinstance(keys, Key) else keys, np.atleast_2d(weights), counts
        )
        if added.vector_size != self.vector_size:
            raise UserError(f"weights need {self.vector_size} columns, not {added.vector_size}")

        old_size = len(self)
        self._set_keys([*self, *(key for key in added if key not in self.key_to_index)])
        rows = np.array([self.key_to_index[key] for key in added], int)
        is_written = (rows >= old_size) | replace
        self.vectors = np.pad(self.vectors, ((0, len(self) - old_size), (0, 0)))
        self.vectors[rows[is_written]] = added.vectors[is_written]
        if self.counts is not None or counts is not None:
            old_counts = np.zeros(0, np.int64) if self.counts is None else self.counts
            self.counts = np.pad(old_counts, (0, len(self) - len(old_counts)))
            if counts is not None:
                self.counts[rows[is_written]] = counts[is_written]

    @cached_property
    def _norms(self) -> np.ndarray:
        return compute_safe_norms(self.vectors)

    def _has_vector(self, key: Key) -> bool:
        word = self.resolve_key(key)
        return word in self.key_to_index or bool(self.subwords and self.subwords.has_vector(word))

    def _get_term_vector(self, term: Term, norm: bool = True) -> np.ndarray:
        """Return a word's vector, at unit norm if `norm`, or a vector unchanged."""
        if isinstance(term, Key):
            return self.get_vector(term, norm)
        array = np.asarray(term)
        if array.dtype.kind not in "fiub" or (
            array.dtype.kind in "iu" and array.ndim == 1 and all(key in self for key in array)
        ):
            raise UserError(
                "an array is read as a vector: pass keys as a list (.tolist()), "
                "or a vector as floats (.astype(float))"
            )
        if array.shape != (self.vector_size,):
            raise UserError(f"a query vector needs shape ({self.vector_size},), not {array.shape}")
        return array.astype(np.float32, copy=False)

    def _check_word_list[T](self, words: Iterable[T], method_name: str) -> list[T]:
        """Return `words` as a list. Raise `UserError` if it is empty or a single key."""
        if isinstance(words, Key):
            raise UserError(f"{method_name} takes a list of words, not the one word {words!r:.40}")
        if not (word_list := list(words)):
            raise UserError(f"{method_name} needs at least one word")
        return word_list

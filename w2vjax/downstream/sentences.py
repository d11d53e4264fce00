"""A vector for each sentence or document: a weighted mean of its words' vectors."""

import logging
import math
import os
from collections import Counter
from itertools import compress
from typing import Any, Literal, NamedTuple, Self, get_args

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from w2vjax.corpus.new_text import Texts
from w2vjax.counts.terms import count_occurrences
from w2vjax.downstream.tokens import Tokenizer, tokenize_texts
from w2vjax.errors import UserError
from w2vjax.vectors import Vectors, load
from w2vjax.vectors.spelling import FoldedIndex

log = logging.getLogger(__name__)

Weighting = Literal["mean", "tfidf", "sif"]

SIF_SMOOTHING = 1e-3
MAX_REPORTED_TEXTS = 5


class _WordCounts(NamedTuple):
    """A row for each text, and a column for each of their words that has a vector."""

    matrix: sparse.csr_array
    words: list[str]
    vector_indices: np.ndarray
    """Each word's index in the vectors, or −1 if its vector is composed of n-grams."""
    token_count: int
    """The number of tokens, including those without a vector."""


class SentenceVectorizer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A scikit-learn transformer from texts or token lists to weighted means of word vectors.

    Args:
        vectors: `Vectors`, a run directory or a vector file. They are never modified.
        weighting: `mean` weights all words equally. `tfidf` weights each by its inverse document
            frequency in the fitted texts. `sif` (Arora, Liang and Ma, 2017) weights a word of
            frequency p by a / (a + p), and removes the fitted texts' first singular vector.
        sif_smoothing: SIF's a.
        tokenizer: Overrides the tokenizer that `vectors` were trained with.
    """

    def __init__(
        self,
        vectors: Vectors | str | os.PathLike[str],
        weighting: Weighting = "mean",
        *,
        sif_smoothing: float = SIF_SMOOTHING,
        tokenizer: Tokenizer | None = None,
    ) -> None:
        self.vectors = vectors
        self.weighting = weighting
        self.sif_smoothing = sif_smoothing
        self.tokenizer = tokenizer

    def __sklearn_clone__(self) -> Self:
        # The default implementation would copy the vectors for each fold.
        return type(self)(**self.get_params())

    def fit(self, texts: Texts, y: Any = None) -> Self:
        """Learn the document frequencies for `tfidf`, or the common component for `sif`.

        Args:
            texts: Strings or token lists.
            y: Ignored.

        Returns:
            This transformer.

        Raises:
            UserError: A parameter or a text is invalid, or `vectors` cannot be loaded.
        """
        self._fit_and_average(texts)
        return self

    def transform(self, texts: Texts) -> np.ndarray:
        """Compute a vector for each text.

        Args:
            texts: Strings or token lists. None, NaN and `pandas.NA` are empty texts.

        Returns:
            A float32 array of shape (len(texts), dim), in the order of `texts`. A text with no
            known word gets a zero vector, and is logged.

        Raises:
            UserError: A text is invalid.
        """
        check_is_fitted(self)
        counts = self._count_words(texts)
        _log_coverage(counts)
        return self._remove_common_component(self._average_vectors(counts))

    def fit_transform(self, texts: Texts, y: Any = None) -> np.ndarray:
        """Return `fit(texts).transform(texts)`, reading `texts` only once."""
        counts, means = self._fit_and_average(texts)
        _log_coverage(counts)
        return self._remove_common_component(means)

    def _fit_and_average(self, texts: Texts) -> tuple[_WordCounts, np.ndarray]:
        if self.weighting not in get_args(Weighting):
            raise UserError(f"--weighting must be mean, tfidf or sif, not {self.weighting!r}")
        if not 0 < self.sif_smoothing < math.inf:
            raise UserError(f"--sif-smoothing must be above 0, not {self.sif_smoothing}")
        source = self.vectors
        self.vectors_ = source if isinstance(source, Vectors) else load(os.fspath(source))
        self._folded_index = FoldedIndex(self.vectors_.key_to_index)
        self._n_features_out = self.vectors_.vector_size
        counts = self._count_words(texts)
        self.text_count_ = counts.matrix.shape[0]
        frequencies = counts.matrix.count_nonzero(axis=0).tolist()
        self.document_frequencies_ = Counter(dict(zip(counts.words, frequencies, strict=True)))
        self.common_component_ = np.zeros(self.vectors_.vector_size, np.float32)
        means = self._average_vectors(counts)
        if self.weighting == "sif":
            means64 = means.astype(float)
            eigenvalues, eigenvectors = np.linalg.eigh(means64.T @ means64)
            # If the means have rank 1, removing the component would make them all zero.
            if eigenvalues[:-1].sum() > 1e-9 * eigenvalues[-1]:
                self.common_component_[:] = eigenvectors[:, -1]
            else:
                log.warning("SIF needs several distinct texts to remove a common component")
        return counts, means

    def _count_words(self, texts: Texts) -> _WordCounts:
        vectors = self.vectors_
        words, ids, offsets = tokenize_texts(texts, vectors, self.tokenizer)
        # Try the exact spelling, then the most frequent one in another case, then n-grams.
        indices = np.array([vectors.key_to_index.get(word, -1) for word in words], int)
        indices[indices < 0] = self._folded_index.find_rows(compress(words, indices < 0))
        composed = {}
        if subwords := vectors.subwords:
            unknown = list(compress(words, indices < 0))
            composable = sorted(filter(subwords.has_vector, set(unknown)))
            composed = {word: index for index, word in enumerate(composable, len(vectors))}
            indices[indices < 0] = [composed.get(word, -1) for word in unknown]
        # Column 0 collects the tokens without a vector, and is dropped.
        unique, columns = np.unique(np.append(indices, -1), return_inverse=True)
        matrix = count_occurrences(columns.astype(np.int32)[ids], offsets, len(unique))[:, 1:]
        indices = np.where(unique < len(vectors), unique, -1)[1:]
        in_vocabulary = [vectors.index_to_key[index] for index in indices[indices >= 0].tolist()]
        return _WordCounts(matrix, [*in_vocabulary, *composed], indices, len(ids))

    def _compute_weights(self, counts: _WordCounts) -> np.ndarray:
        if self.weighting == "tfidf":
            frequencies = np.array([self.document_frequencies_[word] for word in counts.words])
            return 1 + np.log((1 + self.text_count_) / (1 + frequencies))
        if self.weighting == "sif":
            # A file without counts is sorted by frequency, so Zipf's law estimates them.
            corpus_counts: np.ndarray | None = self.vectors_.counts
            indices = counts.vector_indices
            if corpus_counts is None:
                corpus_counts = 1 / np.arange(1, len(self.vectors_) + 1)
            probabilities = (indices >= 0) * corpus_counts[indices] / corpus_counts.sum()
            return self.sif_smoothing / (self.sif_smoothing + probabilities)
        return np.ones(len(counts.words))

    def _average_vectors(self, counts: _WordCounts) -> np.ndarray:
        table, weights = self.vectors_.vectors[counts.vector_indices], self._compute_weights(counts)
        if subwords := self.vectors_.subwords:
            composed = np.flatnonzero(counts.vector_indices < 0)
            table[composed] = subwords.compose_vectors([counts.words[index] for index in composed])
        totals = counts.matrix.sum(axis=1) if self.weighting == "sif" else counts.matrix @ weights
        sums = counts.matrix @ (table * weights[:, None])
        return (sums / np.where(totals > 0, totals, 1)[:, None]).astype(np.float32)

    def _remove_common_component(self, means: np.ndarray) -> np.ndarray:
        return means - np.outer(means @ self.common_component_, self.common_component_)


def _log_coverage(counts: _WordCounts) -> None:
    known_counts = counts.matrix.sum(axis=1)
    log.info("%s of %s tokens have a vector", f"{known_counts.sum():,}", f"{counts.token_count:,}")
    if len(empty_rows := np.flatnonzero(known_counts == 0) + 1):
        log.warning(
            "%d of %d texts have no known word, and get a zero vector: number %s%s",
            len(empty_rows),
            len(known_counts),
            ", ".join(map(str, empty_rows[:MAX_REPORTED_TEXTS])),
            " and others" if len(empty_rows) > MAX_REPORTED_TEXTS else "",
        )

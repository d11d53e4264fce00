"""Cosine similarities between the rows of a dense or sparse matrix."""

from collections.abc import Callable
from typing import Any, override

import numpy as np

from w2vjax.vectors.keyed_vectors import normalize_rows

PAIR_BATCH_SIZE = 1024
TIE_TOLERANCE = 1e-6
"""Scores that differ by less are tied, so that rounding error never makes an answer correct."""


class Cosines:
    """The cosines between the rows of a dense `matrix`. A zero row has the cosine 0."""

    def __init__(self, matrix: Any) -> None:
        self._matrix = matrix

    def compute_pairs(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Return the cosine of row `left[i]` with row `right[i]`, for each i."""
        row_count = self._matrix.shape[0]
        pairs, inverse = np.unique(left * row_count + right, return_inverse=True)
        batches = np.array_split(pairs, 1 + len(pairs) // PAIR_BATCH_SIZE)
        cosines = [self._compute_batch(*np.divmod(batch, row_count)) for batch in batches]
        return np.concatenate(cosines)[inverse]

    def _compute_batch(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return np.vecdot(normalize_rows(self._matrix[left]), normalize_rows(self._matrix[right]))

    def bind_queries(self, rows: np.ndarray) -> Callable[[slice], np.ndarray]:
        """Return a function from a slice of rows to cosines of shape (len(rows), slice length)."""
        queries = normalize_rows(self._matrix[rows])
        return lambda chunk: queries @ normalize_rows(self._matrix[chunk]).T


class SparseCosines(Cosines):
    """The cosines between the rows of `matrix`, a SciPy CSR array."""

    def __init__(self, matrix: Any) -> None:
        super().__init__(matrix.astype(np.float32))
        norms = np.sqrt(self._matrix.power(2).sum(axis=1))
        self._matrix.data /= np.repeat(np.where(norms > 0, norms, 1), np.diff(matrix.indptr))

    @override
    def _compute_batch(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return self._matrix[left].multiply(self._matrix[right]).sum(axis=1)

    @override
    def bind_queries(self, rows: np.ndarray) -> Callable[[slice], np.ndarray]:
        queries = self._matrix[rows].T.tocsr()
        return lambda chunk: (self._matrix[chunk] @ queries).toarray().T.copy()

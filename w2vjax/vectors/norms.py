"""Euclidean norms of rows. A zero row stays zero, so its cosines are 0 and never NaN."""

import numpy as np


def compute_safe_norms(rows: np.ndarray) -> np.ndarray:
    """Return the norms of `rows` along the last axis, with 1 for a zero vector."""
    # Unlike np.linalg.norm, vecdot allocates no temporary as large as the matrix.
    norms = np.sqrt(np.vecdot(rows, rows))
    return np.where(norms > 0, norms, 1)


def normalize_rows(rows: np.ndarray) -> np.ndarray:
    """Return `rows` scaled to unit norm along the last axis."""
    return rows / compute_safe_norms(rows)[..., None]

"""Weight a count matrix by TF-IDF, or by positive pointwise mutual information (PPMI)."""

from dataclasses import replace
from typing import Literal

import numpy as np
from scipy import sparse

from w2vjax.config import TrainConfig
from w2vjax.counts.labeled_matrix import LabeledMatrix
from w2vjax.errors import UserError

CONTEXT_SMOOTHING = 0.75

TfidfScheme = Literal["standard", "textbook"]


def tfidf(counts: LabeledMatrix, scheme: TfidfScheme = "standard") -> LabeledMatrix:
    """Weight the terms of N documents by TF-IDF, where n documents contain a term.

    Args:
        counts: A row for each document, as `bag_of_words` returns.
        scheme: `standard` is scikit-learn's count · (1 + ln((1 + N) / (1 + n))), in rows of unit
            length. `textbook` is the term's fraction of its row's counts, times ln(N / n).

    Returns:
        The weighted matrix, with the same labels.

    Raises:
        UserError: `scheme` is unknown.
    """
    if scheme == "standard":
        # Importing scikit-learn takes a second.
        from sklearn.feature_extraction.text import TfidfTransformer

        weighted = TfidfTransformer().fit_transform(counts.matrix)
        return replace(counts, matrix=sparse.csr_array(weighted))
    if scheme != "textbook":
        raise UserError(f"the TF-IDF scheme must be standard or textbook, not {scheme!r}")
    matrix = counts.matrix.astype(float)
    document_frequencies = np.bincount(matrix.indices)
    _divide_rows(matrix, matrix.sum(axis=1))
    matrix.data *= np.log(matrix.shape[0] / document_frequencies[matrix.indices])
    matrix.eliminate_zeros()
    return replace(counts, matrix=matrix)


def ppmi(
    counts: LabeledMatrix, *, context_smoothing: float = CONTEXT_SMOOTHING, shift: float = 1
) -> LabeledMatrix:
    """Weight counts by max(0, ln(P(c | w) / P(c)) − ln(shift)) (Levy, Goldberg and Dagan, 2015).

    Args:
        counts: A row for each word w and a column for each context c, as `cooccurrences` returns.
        context_smoothing: P(c) is proportional to the context's count to this power.
        shift: The logarithm of this is subtracted from each PMI.

    Returns:
        The float32 weighted matrix, with the same labels.

    Raises:
        UserError: `context_smoothing` is negative, or `shift` is not positive.
    """
    TrainConfig(context_smoothing=context_smoothing, shift=shift)  # Validates the values.
    matrix = counts.matrix.astype(np.float32)
    word_totals = counts.matrix @ np.ones(matrix.shape[1])
    context_totals = np.ones(matrix.shape[0]) @ counts.matrix
    smoothed = (context_totals / (context_totals.max() or 1)) ** context_smoothing
    smoothed *= context_totals > 0  # With an exponent of 0, an absent context would weigh 1.
    _divide_rows(matrix, word_totals)
    matrix.data /= (shift * smoothed / (smoothed.sum() or 1)).astype(np.float32)[matrix.indices]
    np.log(np.maximum(matrix.data, 1, out=matrix.data), out=matrix.data)
    matrix.eliminate_zeros()
    return replace(counts, matrix=matrix)


def _divide_rows(matrix: sparse.csr_array, divisors: np.ndarray) -> None:
    matrix.data /= np.repeat(divisors.astype(matrix.dtype), np.diff(matrix.indptr))

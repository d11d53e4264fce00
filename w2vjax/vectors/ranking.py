"""Top-k selection for many queries, without storing or sorting all their scores."""

from collections.abc import Callable

import numpy as np

from w2vjax.errors import UserError

# Small enough that a block's scores stay in the cache between the product and the comparison.
BLOCK_SCORES = 1 << 19
SAMPLE_ROWS = 4096
_NOT_FINITE_MESSAGE = "the query or the vectors contain NaN or infinity"

Candidates = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Parallel arrays of query indices, row indices and scores."""


def select_top_rows(
    score_rows: Callable[[slice], np.ndarray], row_count: int, query_count: int, k: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return each query's `k` best rows and their scores, both of shape (query_count, k).

    `score_rows(block)` returns float32 scores of shape (rows in block, query_count). Each query
    has a threshold, its k-th best score so far, and only scores above it are kept. Ties go to the
    lower row index.
    """
    k = min(k, row_count)
    if k < 1:
        return np.empty((query_count, 0), int), np.empty((query_count, 0), np.float32)
    if query_count == 1:
        return _select_for_single_query(score_rows(slice(row_count)).ravel(), k)
    candidates: list[Candidates] = []
    candidate_count, block_size = 0, max(BLOCK_SCORES // query_count, k)
    for start in range(0, row_count, block_size):
        stop = min(start + block_size, row_count)
        scores = score_rows(slice(start, stop))
        if not start:
            thresholds = np.sort(scores[: max(SAMPLE_ROWS, k)].T.copy())[:, -k]
        indices = np.flatnonzero(scores > thresholds if start else scores >= thresholds)
        candidates.append(
            (indices % query_count, indices // query_count + start, scores.ravel()[indices])
        )
        candidate_count += len(indices)
        if candidate_count > 2 * k * query_count and stop < row_count:
            thresholds, pruned = _prune_candidates(candidates, query_count, k)
            candidates, candidate_count = [pruned], k * query_count
    queries, rows, scores = _prune_candidates(candidates, query_count, k)[1]
    order = np.lexsort((rows, -scores, queries))
    top = order[np.searchsorted(queries[order], np.arange(query_count))[:, None] + np.arange(k)]
    return rows[top], scores[top]


def _select_for_single_query(scores: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Select from all the `scores` at once: for one query, blocks cost more than they save."""
    rows = np.flatnonzero(scores >= np.partition(scores[: max(SAMPLE_ROWS, k)], -k)[-k])
    if len(rows) < k:
        raise UserError(_NOT_FINITE_MESSAGE)
    top_rows = rows[np.argsort(-scores[rows], kind="stable")[None, :k]]
    return top_rows, scores[top_rows]


def _prune_candidates(
    candidates: list[Candidates], query_count: int, k: int
) -> tuple[np.ndarray, Candidates]:
    """Return each query's k-th best score, and the `candidates` that reach it."""
    queries, rows, scores = map(np.concatenate, zip(*candidates, strict=True))
    counts = np.bincount(queries, minlength=query_count)
    if counts.min() < k:
        raise UserError(_NOT_FINITE_MESSAGE)
    # One integer sort orders by query, then by score: a float's bits, with the lower 31 flipped if
    # it is negative, sort as the float does.
    bits = scores.view(np.int32)
    order = np.argsort((queries << 32) + (bits ^ (bits >> 31 & 0x7FFFFFFF)))
    thresholds = scores[order[counts.cumsum() - k]]
    kept = np.flatnonzero(scores >= thresholds[queries])
    return thresholds, (queries[kept], rows[kept], scores[kept])

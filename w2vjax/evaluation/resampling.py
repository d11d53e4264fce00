"""Bootstrap intervals and a paired permutation test, over the items of a benchmark."""

from collections.abc import Callable

import numpy as np

RESAMPLE_COUNT, PERMUTATION_COUNT = 1000, 9999
CONFIDENCE = 95
DRAWS_PER_BATCH = 1 << 16

Interval = tuple[float, float]


def run_bootstrap(statistic: Callable[[np.ndarray], np.ndarray], unit_count: int) -> np.ndarray:
    """Return `statistic` for each resample of `unit_count` units, or NaN if there are under two.

    `statistic` receives how often each unit was drawn, with shape (batch_size, unit_count). The
    seed is fixed, so two scores on the same units get the same resamples.
    """
    if unit_count < 2:
        return np.full(RESAMPLE_COUNT, np.nan)
    rng = np.random.default_rng(0)
    batches = (
        rng.integers(unit_count, size=(batch_size, unit_count))
        for batch_size in _split_into_batches(RESAMPLE_COUNT, unit_count)
    )
    return np.concatenate([statistic(bincount_rows(draws, unit_count)) for draws in batches])


def compute_interval(resampled: np.ndarray) -> Interval | None:
    """Return the percentile interval of the values of `resampled` that are not NaN, if any."""
    values = resampled[~np.isnan(resampled)]
    if not len(values):
        return None
    low, high = np.percentile(values, [50 - CONFIDENCE / 2, 50 + CONFIDENCE / 2])
    return float(low), float(high)


def compute_p_value(differences: np.ndarray) -> float:
    """Return the two-sided p-value of the sum of paired `differences`, by random sign flips."""
    rng = np.random.default_rng(0)
    differences, extreme_count = differences[differences != 0], 0
    observed = differences.sum()
    for batch_size in _split_into_batches(PERMUTATION_COUNT, len(differences)):
        is_flipped = rng.integers(2, size=(batch_size, len(differences)), dtype=bool)
        sums = observed - 2 * dot_rows(is_flipped.astype(float), differences)
        extreme_count += (abs(sums) >= abs(observed) - 1e-9).sum()
    return float(extreme_count + 1) / (PERMUTATION_COUNT + 1)


def dot_rows(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return the dot products of `left` and `right` along their last axis, in this thread.

    `np.vecdot` and `@` call BLAS, which synchronizes its threads for each of the thousands of
    short products. On a busy machine, that waiting takes many times longer than the arithmetic.
    """
    return np.einsum("...i,...i->...", left, right)


def bincount_rows(
    bins: np.ndarray, bin_count: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """Return `np.bincount` of each row of `bins`, with shape (len(bins), bin_count)."""
    flat_bins = (bins + bin_count * np.arange(len(bins))[:, None]).ravel()
    flat_weights = None if weights is None else weights.ravel()
    return np.bincount(flat_bins, flat_weights, len(bins) * bin_count).reshape(-1, bin_count)


def _split_into_batches(total: int, unit_count: int) -> list[int]:
    batch_size = 1 + DRAWS_PER_BATCH // max(unit_count, 1)
    return [min(batch_size, total - start) for start in range(0, total, batch_size)]

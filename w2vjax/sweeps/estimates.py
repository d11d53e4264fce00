"""Means over seeds with Student's t intervals, and their differences with Welch's."""

import warnings
from collections.abc import Iterable
from statistics import fmean
from typing import NamedTuple, Self

from w2vjax.evaluation.resampling import CONFIDENCE

Sample = Iterable[float | None]
"""A value for each seed. None is a missing value."""


class Estimate(NamedTuple):
    """A mean, and half the width of its 95% interval. A single seed gives no `margin`."""

    mean: float | None
    margin: float | None = None

    @classmethod
    def from_sample(cls, sample: Sample) -> Self:
        """Return the mean of the values of `sample` that are not None, with its t interval."""
        values = _drop_missing(sample)
        return cls(fmean(values), _compute_margin(values)) if values else cls(None)

    @property
    def is_significant(self) -> bool | None:
        """Whether the interval excludes 0. None if there is no interval."""
        return None if self.mean is None or self.margin is None else abs(self.mean) > self.margin

    def to_text(self, decimals: int, *, signed: bool = False) -> str:
        """Return text such as `4.0 ± 0.8`. With `signed`, a positive mean has a plus sign."""
        if self.mean is None:
            return "-"
        mean = f"{self.mean:{'+' * signed}z,.{decimals}f}".replace("-", "−")
        return mean if self.margin is None else f"{mean} ± {self.margin:,.{decimals}f}"


def compute_mean(sample: Sample) -> float | None:
    """Return the mean of the values of `sample` that are not None, or None if there are none."""
    values = _drop_missing(sample)
    return fmean(values) if values else None


def estimate_difference(sample: Sample, baseline: Sample) -> Estimate:
    """Return the mean of `sample` minus that of `baseline`, with Welch's interval."""
    values, baseline_values = _drop_missing(sample), _drop_missing(baseline)
    if not (values and baseline_values):
        return Estimate(None)
    difference = fmean(values) - fmean(baseline_values)
    return Estimate(difference, _compute_margin(values, baseline_values))


def choose_decimals(sample: Sample) -> int:
    """Return 3 if `sample` is in the range of a correlation, and 1 for percentages."""
    return 3 if all(abs(value) <= 1 for value in _drop_missing(sample)) else 1


def _drop_missing(sample: Sample) -> list[float]:
    return [value for value in sample if value is not None]


def _compute_margin(*samples: list[float]) -> float | None:
    """Return the margin of one sample's mean, or of the difference between two samples' means."""
    if min(map(len, samples)) < 2:
        return None
    if all(min(sample) == max(sample) for sample in samples):
        return 0.0
    # Imported here, since it would add half a second to the start of every worker.
    from scipy import stats

    # SciPy warns of precision loss if one sample is constant, although the interval is exact.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        test = (
            stats.ttest_ind(*samples, equal_var=False)
            if len(samples) == 2
            else stats.ttest_1samp(samples[0], 0)
        )
        low, high = test.confidence_interval(CONFIDENCE / 100)
    return float(high - low) / 2

"""Scores. Each keeps the result of every item, for its interval and for comparisons."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self, override

import numpy as np

from w2vjax.evaluation.resampling import (
    Interval,
    bincount_rows,
    compute_interval,
    dot_rows,
    run_bootstrap,
)


@dataclass(frozen=True, eq=False)
class Score(ABC):
    """A statistic of the items that a model covers. Each array has an entry for every item."""

    is_covered: np.ndarray

    METRIC: ClassVar[str]
    FORMAT: ClassVar[str]
    UNIT: ClassVar[str] = ""

    @property
    def total(self) -> int:
        """The number of items."""
        return len(self.is_covered)

    @property
    def covered(self) -> int:
        """The number of items that were scored."""
        return int(self.is_covered.sum())

    @property
    def coverage(self) -> float:
        """The percentage of items that were scored."""
        return 100 * self.covered / max(self.total, 1)

    @cached_property
    def value(self) -> float | None:
        """The score, or None if it is undefined."""
        if not self.covered:
            return None
        [value] = self._compute_statistic(np.ones((1, self._unit_count)))
        return None if np.isnan(value) else float(value)

    @cached_property
    def resampled(self) -> np.ndarray:
        """The score in each bootstrap resample, or NaN where it is undefined."""
        return run_bootstrap(self._compute_statistic, self._unit_count)

    @property
    def interval(self) -> Interval | None:
        """The 95% bootstrap interval, which is computed on first access."""
        return compute_interval(self.resampled)

    def select_items(self, mask: np.ndarray) -> Self:
        """Return the score on only the items for which the boolean array `mask` is true."""
        return replace(self, is_covered=self.is_covered & mask)

    def as_dict(self) -> dict[str, Any]:
        """Return the score, its interval and its coverage, for `json.dumps`."""
        return {name: getattr(self, name) for name in ("interval", "covered", "total", "coverage")}

    @abstractmethod
    def compute_contributions(self) -> np.ndarray:
        """Return each independent unit's term of the score, up to a constant, for paired tests."""

    @property
    @abstractmethod
    def _unit_count(self) -> int:
        """The number of independently resampled units among the covered items."""

    @abstractmethod
    def _compute_statistic(self, draw_counts: np.ndarray) -> np.ndarray:
        """Return the score for each row of `draw_counts`, of shape (batch_size, unit_count)."""

    def __repr__(self) -> str:
        value = None if self.value is None else f"{self.value:{self.FORMAT}}{self.UNIT}"
        return f"{type(self).__name__}({value}, covered={self.covered}, total={self.total})"


@dataclass(frozen=True, eq=False, repr=False)
class SimilarityScore(Score):
    """Spearman's rho between the `ratings` and the `cosines` of the covered word pairs."""

    ratings: np.ndarray
    cosines: np.ndarray

    METRIC, FORMAT = "Spearman", ".3f"

    @property
    def rho(self) -> float | None:
        """The score, or None if the ratings or the cosines have under two distinct values."""
        return self.value

    @override
    def as_dict(self) -> dict[str, Any]:
        return {"rho": self.rho} | super().as_dict()

    @override
    def compute_contributions(self) -> np.ndarray:
        x, y = (
            ranks[0] / np.sqrt(dot_rows(ranks, ranks))
            for ranks in self._compute_ranks(np.ones((1, self.covered)))
        )
        return -((x - y) ** 2) / 2  # rho is 1 plus their sum.

    @property
    @override
    def _unit_count(self) -> int:
        return self.covered

    @override
    def _compute_statistic(self, draw_counts: np.ndarray) -> np.ndarray:
        x, y = self._compute_ranks(draw_counts)
        weighted_x, weighted_y = draw_counts * x, draw_counts * y
        variance_product = dot_rows(weighted_x, x) * dot_rows(weighted_y, y)
        with np.errstate(invalid="ignore"):
            return dot_rows(weighted_x, y) / np.sqrt(variance_product)

    @cached_property
    def _dense_ranks(self) -> list[np.ndarray]:
        """The index of each rating, and of each cosine, among the sorted distinct values."""
        columns = self.ratings, self.cosines
        return [np.unique(values[self.is_covered], return_inverse=True)[1] for values in columns]

    def _compute_ranks(self, draw_counts: np.ndarray) -> list[np.ndarray]:
        """Return centered ranks in each resample, by counting sort. Ties get their mean rank."""
        ranks = []
        for dense_ranks in self._dense_ranks:
            bins = np.broadcast_to(dense_ranks, draw_counts.shape)
            counts = bincount_rows(bins, dense_ranks.max() + 1, draw_counts)
            mean_ranks = counts.cumsum(axis=1) - (counts + self.covered) / 2
            ranks.append(mean_ranks.take(dense_ranks, axis=1))
        return ranks


@dataclass(frozen=True, eq=False, repr=False)
class Percentage(Score):
    """The mean of `item_scores`, which are from 0 to 1. Items are resampled by `group_ids`."""

    item_scores: np.ndarray
    group_ids: np.ndarray

    METRIC, FORMAT, UNIT = "Percentage", ".1f", "%"

    @override
    def compute_contributions(self) -> np.ndarray:
        return 100 * self._group_totals[0] / self.covered

    @property
    @override
    def _unit_count(self) -> int:
        return len(self._group_totals[0])

    @override
    def _compute_statistic(self, draw_counts: np.ndarray) -> np.ndarray:
        score_sums, sizes = self._group_totals
        return 100 * dot_rows(draw_counts, score_sums) / dot_rows(draw_counts, sizes)

    @cached_property
    def _group_totals(self) -> tuple[np.ndarray, np.ndarray]:
        """The sum of the scores, and the number of covered items, in each group."""
        groups = np.unique(self.group_ids[self.is_covered], return_inverse=True)[1]
        return np.bincount(groups, self.item_scores[self.is_covered]), np.bincount(groups)


@dataclass(frozen=True, eq=False, repr=False)
class Accuracy(Percentage):
    """The percentage of the covered questions that were answered correctly."""

    spans: dict[str, slice] = field(default_factory=dict)
    """The items of each section."""

    METRIC = "Accuracy"

    @property
    def accuracy(self) -> float | None:
        """The score, or None if no question is covered."""
        return self.value

    @property
    def correct(self) -> int:
        """The number of correct answers."""
        return int(self.item_scores[self.is_covered].sum())

    @cached_property
    def sections(self) -> dict[str, Accuracy]:
        """The accuracy of each section, by name."""
        return {
            name: Accuracy(self.is_covered[span], self.item_scores[span], self.group_ids[span])
            for name, span in self.spans.items()
        }

    @override
    def as_dict(self) -> dict[str, Any]:
        sections = {name: score.as_dict() for name, score in self.sections.items()}
        fields = {"accuracy": self.accuracy, "correct": self.correct} | super().as_dict()
        return fields | ({"sections": sections} if sections else {})


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class OutlierScore(Accuracy):
    """The percentage of word sets whose outlier ranks last."""

    positions: np.ndarray
    """The fraction of each set's other words that rank above its outlier."""

    @cached_property
    def position(self) -> Percentage:
        """The outlier position percentage (OPP), which is the mean of `positions`."""
        return Percentage(self.is_covered, self.positions, self.group_ids)

    @override
    def as_dict(self) -> dict[str, Any]:
        opp = {"opp": self.position.value, "opp_interval": self.position.interval}
        return opp | super().as_dict()

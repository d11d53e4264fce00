"""Compare models with a baseline, on the items that all of them cover."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from w2vjax.errors import UserError
from w2vjax.evaluation.report import (
    INTERVAL_HEADER,
    Report,
    format_interval,
    format_value,
    format_with_notes,
)
from w2vjax.evaluation.resampling import (
    PERMUTATION_COUNT,
    Interval,
    compute_interval,
    compute_p_value,
)
from w2vjax.evaluation.scores import Score

_NOTES = [
    "Each model minus the first, on the items that every model covers.",
    f"p: two-sided paired permutation test, {PERMUTATION_COUNT:,} draws, "
    "not corrected for multiple comparisons.",
]


@dataclass(frozen=True)
class Difference:
    """The `baseline` model's score and another model's `score`, on the same items."""

    baseline: Score
    score: Score

    @property
    def difference(self) -> float | None:
        """The score minus the baseline's, or None if either is undefined."""
        if self.score.value is None or self.baseline.value is None:
            return None
        return self.score.value - self.baseline.value

    @property
    def interval(self) -> Interval | None:
        """The 95% interval of the difference, with both models scored on the same resamples."""
        return compute_interval(self.score.resampled - self.baseline.resampled)

    @cached_property
    def p(self) -> float | None:
        """The probability of so large a difference if the two models were exchangeable."""
        if self.difference is None:
            return None
        return compute_p_value(
            self.score.compute_contributions() - self.baseline.compute_contributions()
        )

    def as_dict(self) -> dict[str, Any]:
        """Return both scores, the difference and its test, for `json.dumps`."""
        return {
            "covered": self.score.covered,
            "total": self.score.total,
            "baseline": self.baseline.value,
            "score": self.score.value,
            **{name: getattr(self, name) for name in ("difference", "interval", "p")},
        }


class Comparison(list[dict[str, Difference]]):
    """For each model after the first, its `Difference` by benchmark name.

    A notebook displays it as a table, in which `names` labels the models.
    """

    names: Sequence[str] = ()

    def __repr__(self) -> str:
        return f"Comparison({list(self.names)}, benchmarks={list(self[0])})"

    def _repr_markdown_(self) -> str:
        return format_comparison(self.names, self, "markdown")


def compare(reports: Sequence[Report], names: Sequence[str] | None = None) -> Comparison:
    """Compare each report with the first, on the items that all of them cover.

    Args:
        reports: Two or more results of `evaluate`, on the same benchmarks.
        names: A label for each report. By default they are numbered.

    Returns:
        A list with an entry for each report after the first: its `Difference` by benchmark name.

    Raises:
        UserError: There are under two reports, their benchmarks differ, or a name is missing.
    """
    if len(reports) < 2:
        raise UserError("a comparison needs at least two reports")
    if names is not None and len(names) != len(reports):
        raise UserError(f"names has {len(names)} entries, but there are {len(reports)} reports")
    models = [report.scores for report in reports]
    sizes = [{name: score.total for name, score in scores.items()} for scores in models]
    if any(size != sizes[0] for size in sizes):
        raise UserError("only reports on the same benchmarks can be compared")
    masks = {name: np.all([model[name].is_covered for model in models], 0) for name in models[0]}
    baseline, *others = (
        {name: model[name].select_items(mask) for name, mask in masks.items()} for model in models
    )
    comparison = Comparison(
        {name: Difference(baseline[name], model[name]) for name in masks} for model in others
    )
    comparison.names = names or [f"Model {index + 1}" for index in range(len(reports))]
    return comparison


def format_comparison(
    names: Sequence[str], comparison: Sequence[dict[str, Difference]], style: str = "terminal"
) -> str:
    """Format a comparison as a table.

    Args:
        names: The name of each model, starting with the baseline.
        comparison: The result of `compare`.
        style: "terminal", "markdown" or "latex".

    Returns:
        A table of differences, intervals and p-values, followed by notes on the method.
    """
    rows: list[tuple[str, ...]] = [
        ("Benchmark", "Shared items", "Model", "Score", "Difference", INTERVAL_HEADER, "p")
    ]
    for benchmark, first in comparison[0].items():
        item_counts = f"{first.baseline.covered:,}/{first.baseline.total:,}"
        rows.append((benchmark, item_counts, names[0], format_value(first.baseline), "", "", ""))
        for name, differences in zip(names[1:], comparison, strict=True):
            rows.append(("", "", name, *_format_difference(differences[benchmark])))
    return format_with_notes(rows, "<><>>>>", _NOTES, style)


def _format_difference(result: Difference) -> tuple[str, ...]:
    value, format_spec = format_value(result.score), "+" + result.score.FORMAT
    if result.difference is None:
        return value, "-", "-", "-"
    interval = format_interval(result.interval, format_spec)
    return value, format(result.difference, format_spec), interval, f"{result.p:.4f}"

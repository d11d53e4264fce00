"""Build the rows of a report's tables."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from w2vjax.sweeps.estimates import Estimate, choose_decimals, compute_mean
from w2vjax.sweeps.settings import format_value
from w2vjax.sweeps.summary import Setting, list_scores
from w2vjax.table_formats import BoldCell

Column = Literal["seeds", "coverage", "stability", "seconds", "speed", "differences"]
METRIC_SIGNIFICANT_DIGITS = 3
_TITLES = {
    "analogy": "Analogy",
    "mean_rho": "Mean ρ",
    "semantic": "Semantic",
    "syntactic": "Syntactic",
}
_SIGNIFICANCE_CELLS = {True: "yes", False: "no", None: "?"}


class Table(NamedTuple):
    """The header and the body rows, and "<" or ">" for each column."""

    rows: list[list[str]]
    align: str


@dataclass(frozen=True)
class ScoreColumn:
    """A score that a report shows."""

    name: str
    kind: Literal["correlation", "accuracy", "metric"]
    direction: int
    """1 if the highest value is the best, −1 if the lowest is, and 0 if that is not known."""

    @property
    def title(self) -> str:
        """The column's header."""
        return _TITLES.get(self.name, self.name)

    def choose_decimals(self, settings: Sequence[Setting]) -> int:
        """Return the number of decimals for this score's values in `settings`."""
        values = [value for setting in settings for value in setting.get_values(self.name)]
        if self.kind != "metric":
            return choose_decimals(values)
        magnitude = max((abs(value) for value in values if value), default=1)
        return max(METRIC_SIGNIFICANT_DIGITS - 1 - math.floor(math.log10(magnitude)), 0)


def build_means_table(
    settings: Sequence[Setting], scores: Sequence[ScoreColumn], columns: Collection[Column]
) -> Table:
    """Return a row for each of `settings`, with `scores` and the optional `columns`."""
    cells = []
    if "seeds" in columns:
        cells.append(["Seeds", *map(_format_seed_count, settings)])
    for score in scores:
        cells.append([score.title, *_format_scores(settings, score)])
        if "coverage" in columns and score.kind != "metric":
            coverages = (setting.get_coverage(score.name) for setting in settings)
            cells.append(["Coverage", *map(_format_percentage, coverages)])
    if "stability" in columns:
        cells.append(["Stability", *(_format_percentage(x.stability) for x in settings)])
    if "seconds" in columns:
        cells.append(["Seconds", *(Estimate(x.seconds).to_text(1) for x in settings)])
    if "speed" in columns:
        cells.append(["Words/s", *(Estimate(x.words_per_second).to_text(0) for x in settings)])
    return _build_table(settings, cells)


def build_differences_table(settings: Sequence[Setting], scores: Sequence[ScoreColumn]) -> Table:
    """Return a row for each of `settings` that has a baseline and results, with its differences."""
    compared = [setting for setting in settings if setting.baseline and setting.results]
    cells = []
    for score in scores:
        decimals = score.choose_decimals(settings)
        differences = [setting.estimate_difference(score.name) for setting in compared]
        cells.append([f"Δ {score.title}", *(x.to_text(decimals, signed=True) for x in differences)])
        cells.append(
            ["Beyond noise", *(_SIGNIFICANCE_CELLS[x.is_significant] for x in differences)]
        )
    baseline_names = [setting.baseline.name for setting in compared if setting.baseline]
    if len(set(baseline_names)) > 1:
        cells.append(["Baseline", *baseline_names])
    return _build_table(compared, cells)


def build_csv_rows(settings: Sequence[Setting]) -> list[list[Any]]:
    """Return a header and a row for each of `settings`, with every score unrounded."""
    names, rows = list_scores(settings), []
    for setting in settings:
        cells = [
            *setting.options.items(),
            ("seeds", len(setting.results)),
            ("planned", len(setting.runs)),
            ("failed", sum(bool(run.error) for run in setting.runs)),
            ("stability", setting.stability),
            ("seconds", setting.seconds),
            ("words_per_second", setting.words_per_second),
            ("baseline", setting.baseline and setting.baseline.name),
        ]
        for name in names:
            estimate, difference = setting.estimate_score(name), setting.estimate_difference(name)
            cells += [
                (name, estimate.mean),
                (f"{name} margin", estimate.margin),
                (f"{name} coverage", setting.get_coverage(name)),
                (f"{name} difference", difference.mean),
                (f"{name} difference margin", difference.margin),
                (f"{name} beyond noise", difference.is_significant),
            ]
        rows.append(cells)
    return [[title for title, _ in rows[0]], *([value for _, value in row] for row in rows)]


def _format_scores(settings: Sequence[Setting], score: ScoreColumn) -> list[str]:
    """Return a cell for each setting. Those that round to the best mean are bold."""
    decimals = score.choose_decimals(settings)
    cells = [setting.estimate_score(score.name).to_text(decimals) for setting in settings]
    means = enumerate(compute_mean(setting.get_values(score.name)) for setting in settings)
    ranks = {row: score.direction * round(x, decimals) for row, x in means if x is not None}
    best_rank = max(ranks.values()) if score.direction and len(ranks) > 1 else math.nan
    return [BoldCell(x) if ranks.get(row) == best_rank else x for row, x in enumerate(cells)]


def _format_seed_count(setting: Setting) -> str:
    finished_count, run_count = len(setting.results), len(setting.runs)
    return str(run_count) if finished_count == run_count else f"{finished_count}/{run_count}"


def _format_percentage(value: float | None) -> str:
    return "-" if value is None else f"{value:.1f}%"


def _build_table(settings: Sequence[Setting], value_columns: list[list[str]]) -> Table:
    """Return a column for each option that varies, followed by `value_columns`."""
    option_columns = [
        [
            name,
            *("-" if x.options[name] is None else format_value(x.options[name]) for x in settings),
        ]
        for name in settings[0].options
    ]
    rows = [list(row) for row in zip(*option_columns, *value_columns, strict=True)]
    return Table(rows, "<" * len(option_columns) + ">" * len(value_columns))

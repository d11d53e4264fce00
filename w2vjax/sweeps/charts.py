"""Plot a sweep's scores against each option, against training time, and during training."""

import io
import math
from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from w2vjax.errors import UserError
from w2vjax.plots.figure import DPI, REPRODUCIBLE_METADATA, STYLE
from w2vjax.sweeps.settings import format_label, format_value
from w2vjax.sweeps.summary import Setting
from w2vjax.sweeps.tables import ScoreColumn
from w2vjax.terminal import escape_control_characters
from w2vjax.training.run_directory import read_metrics

FILE_FORMATS = ("png", "svg", "pdf")
MIN_LOG_SCALE_RATIO = 8
"""An axis is logarithmic if its largest value is at least this multiple of its smallest."""
MIN_TICK_GAP = 0.08
"""An axis has evenly spaced values if two would be closer than this fraction of its range."""
SERIES_OFFSET = 0.025
"""The distance between the error bars of two series, as a fraction of the axis's range."""
OPTION_UNITS = {
    "dim": "dimensions",
    "hidden": "dimensions",
    "window": "words",
    "max_vocab": "words",
    "epochs": "passes",
    "phrases": "passes",
    "min_count": "occurrences",
    "phrase_min_count": "occurrences",
    "negatives": "words per pair",
    "shared_negatives": "words per block",
    "max_tokens": "tokens",
    "step_tokens": "tokens",
    "batch_tokens": "tokens",
    "min_ngram": "characters",
    "max_ngram": "characters",
    "buckets": "rows",
}
_SCORE_UNITS = {"correlation": " (Spearman)", "accuracy": " (% correct)", "metric": ""}
_TRAINING_SCORES = [
    ScoreColumn("analogy", "accuracy", 1),
    ScoreColumn("mean_rho", "correlation", 1),
]


class ReportFigure(Figure):
    """A Matplotlib figure that a notebook displays without pyplot."""

    def to_bytes(self, file_format: str) -> bytes:
        """Return the figure as a file of one of `FILE_FORMATS`, or raise `UserError`."""
        if file_format not in FILE_FORMATS:
            raise UserError(f"--plots must be {' or '.join(FILE_FORMATS)}, not {file_format!r}")
        buffer, metadata = io.BytesIO(), REPRODUCIBLE_METADATA.get(file_format)
        with matplotlib.rc_context(STYLE):
            self.savefig(buffer, format=file_format, metadata=metadata, bbox_inches="tight")
        return buffer.getvalue()

    def _repr_png_(self) -> bytes:
        return self.to_bytes("png")


def create_figures(
    settings: Sequence[Setting], scores: Sequence[ScoreColumn]
) -> dict[str, ReportFigure]:
    """Return each figure that has data by its name, with a panel for each of `scores`."""
    finished = [setting for setting in settings if setting.results]
    with matplotlib.rc_context(STYLE):
        figures = {
            f"by-{option}": _plot_by_option(finished, scores, option)
            for option in settings[0].options
            if len({setting.options[option] for setting in finished}) > 1
        }
        figures["by-time"] = _plot_by_time(finished, scores)
        figures["curves"] = _plot_learning_curves(settings, scores)
        for figure in figures.values():
            _add_legend(figure)
    return {name: figure for name, figure in figures.items() if any(x.lines for x in figure.axes)}


def _plot_by_option(
    settings: list[Setting], scores: Sequence[ScoreColumn], option: str
) -> ReportFigure:
    """Plot a series for each group of `settings` that differ only in `option`."""
    series: dict[str, list[Setting]] = {}
    for setting in settings:
        series.setdefault(format_label(setting.options | {option: None}), []).append(setting)
    values = list(dict.fromkeys(setting.options[option] for setting in settings))
    numbers = sorted(value for value in values if isinstance(value, int | float))
    values = [*numbers, *(value for value in values if value not in numbers)]
    ticks, is_log = _choose_ticks(values)
    # The series share each tick, so they are offset to keep their error bars apart.
    step = min(SERIES_OFFSET * np.ptp(ticks), 0.7 * np.diff(ticks).min() / len(series))
    offsets = step * (np.arange(len(series)) - (len(series) - 1) / 2)
    to_position = np.exp if is_log else np.asarray

    unit = f" ({OPTION_UNITS[option]})" if option in OPTION_UNITS else ""
    figure, panels = _create_panels(scores, option + unit)
    for panel, score in zip(panels, scores, strict=True):
        for name, offset, style in zip(series, offsets, _generate_styles(), strict=False):
            points = sorted(series[name], key=lambda x: values.index(x.options[option]))
            indices = [values.index(setting.options[option]) for setting in points]
            style["linestyle"] = "-" if numbers else ":"
            _plot_series(panel, to_position(ticks[indices] + offset), points, score, name, style)
        panel.set_xscale("log" if is_log else "linear")
        labels = [_format_tick(value) for value in values]
        is_crowded = sum(map(len, labels)) > 40
        panel.set_xticks(to_position(ticks), labels, rotation=30 * is_crowded, parse_math=False)
        panel.minorticks_off()
        panel.margins(x=0.1)
    return figure


def _choose_ticks(values: list[Any]) -> tuple[np.ndarray, bool]:
    """Return the coordinate of each of the sorted `values`, and whether they are logarithms."""
    if all(isinstance(value, int | float) and value > 0 for value in values):
        is_log = values[-1] >= MIN_LOG_SCALE_RATIO * values[0]
        ticks = np.log(values) if is_log else np.array(values, float)
        if np.diff(ticks).min() >= MIN_TICK_GAP * np.ptp(ticks):
            return ticks, is_log
    return np.arange(len(values), dtype=float), False


def _plot_by_time(settings: list[Setting], scores: Sequence[ScoreColumn]) -> ReportFigure:
    timed = [setting for setting in settings if setting.seconds is not None]
    seconds = np.array([setting.seconds for setting in timed], float)
    # Equal times are separated, by at most a tenth of the axis in all.
    min_gap = seconds.max(initial=0) * min(SERIES_OFFSET / 2, 0.1 / max(len(timed), 1))
    order, gaps = seconds.argsort(stable=True), min_gap * np.arange(len(timed))
    seconds[order] = np.maximum.accumulate(seconds[order] - gaps) + gaps

    figure, panels = _create_panels(scores, "Training time (seconds)")
    for panel, score in zip(panels, scores, strict=True):
        for setting, position, style in zip(timed, seconds, _generate_styles(), strict=False):
            _plot_series(panel, [position], [setting], score, setting.name, style)
        panel.set_xlim(0, 1.1 * seconds.max(initial=0) or 1)
    return figure


def _plot_learning_curves(
    settings: Sequence[Setting], scores: Sequence[ScoreColumn]
) -> ReportFigure:
    """Plot a line for each run that was scored during training, even an unfinished one."""
    curves = [
        (setting.name, style, read_metrics(run.path))
        for setting, style in zip(settings, _generate_styles(), strict=False)
        for run in setting.runs
    ]
    keys = {key for *_, records in curves for record in records for key in record}
    recorded_scores = [score for score in scores if score.name in keys] or _TRAINING_SCORES
    figure, panels = _create_panels(recorded_scores, "Training progress (words)")
    for panel, score in zip(panels, recorded_scores, strict=True):
        panel.xaxis.set_major_formatter(EngFormatter(sep=""))
        for name, style, records in curves:
            points = [(x["words"], x[score.name]) for x in records if x.get(score.name) is not None]
            if points:
                panel.plot(*zip(*points, strict=True), label=name, **style)
    return figure


def _create_panels(scores: Sequence[ScoreColumn], x_label: str) -> tuple[ReportFigure, list[Axes]]:
    figure = ReportFigure((4.2 * len(scores), 3.4), DPI, layout="constrained")
    panels = list(figure.subplots(1, len(scores), squeeze=False)[0])
    for panel, score in zip(panels, scores, strict=True):
        y_label = escape_control_characters(score.title) + _SCORE_UNITS[score.kind]
        panel.set(xlabel=x_label, ylabel=y_label)
        panel.grid(color="#eeeeee")
    return figure, panels


def _plot_series(
    panel: Axes, positions: Any, settings: list[Setting], score: ScoreColumn, name: str, style: Any
) -> None:
    means, margins = np.array([x.estimate_score(score.name) for x in settings], float).T
    if not all(map(math.isnan, means)):
        color = style["color"]
        panel.errorbar(positions, means, margins, fmt="none", ecolor=color, alpha=0.6, capsize=2)
        panel.plot(positions, means, label=name, **style)


def _generate_styles() -> Iterator[dict[str, Any]]:
    """Yield line styles. Ten colors and seven markers give seventy distinct ones."""
    for color, marker in zip(cycle(range(10)), cycle("os^DvPX")):
        yield {"color": f"C{color}", "marker": marker, "markersize": 4, "linewidth": 1}


def _format_tick(value: Any) -> str:
    if isinstance(value, int) and value >= 100_000:
        return EngFormatter(sep="")(value)
    return escape_control_characters(format_value(value))


def _add_legend(figure: Figure) -> None:
    lines = {
        escape_control_characters(label): line
        for panel in figure.axes
        for line, label in zip(*panel.get_legend_handles_labels(), strict=True)
    }
    if len(lines) > 1:
        column_count = 1 + len(lines) // 20
        figure.legend(
            lines.values(), lines, loc="outside right upper", ncols=column_count, frameon=False
        )
        # The legend takes its width from the panels, so the figure grows by as much.
        legend_inches = figure.legends[0].get_window_extent().width / figure.dpi
        figure.set_figwidth(figure.get_figwidth() + legend_inches)

"""Format the reports of one or more models, and their comparison, as one document."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, Literal, get_args

from w2vjax.errors import UserError
from w2vjax.evaluation.comparison import Difference, format_comparison
from w2vjax.evaluation.report import (
    SUMMARY_ALIGNMENT,
    SUMMARY_HEADER,
    Report,
    build_summary_rows,
    describe_rules,
    format_report,
    format_with_notes,
)
from w2vjax.evaluation.scores import Accuracy, OutlierScore, Score
from w2vjax.table_formats import format_csv
from w2vjax.terminal import escape_control_characters

OutputFormat = Literal["terminal", "json", "csv", "markdown", "latex"]

_SCORE_COLUMNS = (
    *("vectors", "benchmark", "section", "metric"),
    *("score", "low", "high", "covered", "total", "coverage"),
    *("analogy_method", "candidates", "unknown_words"),
)
_COMPARISON_COLUMNS = (
    *("shared_items", "shared_baseline", "shared_score"),
    *("difference", "difference_low", "difference_high", "p"),
)


def format_results(
    names: Sequence[str],
    reports: Sequence[Report],
    comparison: Sequence[dict[str, Difference]] = (),
    format: OutputFormat = "terminal",
) -> str:
    """Format several models' scores, as `w2vjax eval` does.

    Args:
        names: The name of each model.
        reports: The result of `evaluate` for each model.
        comparison: The result of `compare(reports)`, to include it.
        format: "terminal", "json", "csv", "markdown" or "latex". The last two omit sections.

    Returns:
        The text, without a final newline.

    Raises:
        UserError: `format` is unknown.
    """
    if format not in get_args(OutputFormat):
        raise UserError(f"format must be one of {', '.join(get_args(OutputFormat))}: {format!r}")
    models = list(zip(names, reports, strict=True))
    if format == "json":
        return _format_json(models, comparison)
    if format == "csv":
        return _format_csv(models, comparison)
    if format == "terminal":
        tables = [
            f"{escape_control_characters(name)}\n\n{format_report(report)}"
            for name, report in models
        ]
    else:
        tables = [_format_summary(models, format)]
    if comparison:
        tables.append(format_comparison(names, comparison, format))
    return "\n\n".join(tables)


def _format_json(
    models: list[tuple[str, Report]], comparison: Sequence[dict[str, Difference]]
) -> str:
    results = [{"vectors": name, **report.as_dict()} for name, report in models]
    for result, differences in zip(results[1:], comparison, strict=False):
        result["comparison"] = {name: value.as_dict() for name, value in differences.items()}
    return json.dumps(results, indent=2)


def _format_summary(models: list[tuple[str, Report]], style: str) -> str:
    """Return one table, in which the models' rows for a benchmark are adjacent."""
    groups: dict[tuple[str, ...], list[tuple[str, ...]]] = {}
    for name, report in models:
        for row in build_summary_rows(report):
            groups.setdefault(row[:2], []).append((name, *row[2:]))
    rows: list[tuple[str, ...]] = [(*SUMMARY_HEADER[:2], "Model", *SUMMARY_HEADER[2:])]
    for key, group in groups.items():
        rows += [(*(("", "") if index else key), *row) for index, row in enumerate(group)]
    notes = [f"{name}: {' '.join(describe_rules(report))}" for name, report in models]
    return format_with_notes(rows, "<" + SUMMARY_ALIGNMENT, notes, style)


def _format_csv(
    models: list[tuple[str, Report]], comparison: Sequence[dict[str, Difference]]
) -> str:
    header = _SCORE_COLUMNS + (_COMPARISON_COLUMNS if comparison else ())
    rows: list[Sequence[Any]] = [header]
    for index, (name, report) in enumerate(models):
        differences = comparison[index - 1] if index and comparison else {}
        rules = report.rules.analogy_method, report.rules.candidates, report.rules.unknown_words
        for benchmark, section, metric, score in _iterate_scores(report):
            row = [name, benchmark, section, metric, score.value, *(score.interval or [None] * 2)]
            row += [score.covered, score.total, score.coverage, *rules]
            if score is report.scores[benchmark] and (result := differences.get(benchmark)):
                row += [result.score.covered, result.baseline.value, result.score.value]
                row += [result.difference, *(result.interval or [None] * 2), result.p]
            rows.append(row)
        if report.mean_rho is not None:
            estimate = report.mean_rho, *(report.mean_rho_interval or [None] * 2)
            rows.append([name, "mean_rho", None, "Spearman", *estimate, *[None] * 3, *rules])
    return format_csv([[*row, *[None] * (len(header) - len(row))] for row in rows])


def _iterate_scores(report: Report) -> Iterator[tuple[str, str | None, str, Score]]:
    """Yield the benchmark, section, metric and score of every score in `report`."""
    for benchmark, score in report.scores.items():
        yield benchmark, None, score.METRIC, score
        if isinstance(score, OutlierScore):
            yield benchmark, None, "OPP", score.position
        if isinstance(score, Accuracy) and len(score.sections) > 1:
            for section, section_score in score.sections.items():
                yield benchmark, section, section_score.METRIC, section_score

"""A model's scores with their intervals, coverage and rules."""

from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

import numpy as np

from w2vjax.evaluation.benchmarks import HEADLINE_ANALOGIES, HEADLINE_WORD_PAIRS
from w2vjax.evaluation.resampling import CONFIDENCE, RESAMPLE_COUNT, Interval, compute_interval
from w2vjax.evaluation.scores import Accuracy, OutlierScore, Score, SimilarityScore
from w2vjax.table_formats import STYLES
from w2vjax.terminal import format_table

INTERVAL_HEADER = f"{CONFIDENCE}% interval"
SUMMARY_HEADER = ("Benchmark", "Metric", "Score", INTERVAL_HEADER, "Items", "Coverage")
SUMMARY_ALIGNMENT = "<<>>>>"


@dataclass(frozen=True)
class Rules:
    """The settings that must be equal for two scores to be comparable."""

    words: int
    """The vocabulary size. Word pairs and outliers use the whole vocabulary."""
    candidates: int
    """Analogies use only this many of the most frequent words."""
    analogy_method: str = "3CosAdd"
    case: str = "folded"
    unknown_words: str = "skipped"
    intervals: str = f"{CONFIDENCE}% percentile bootstrap, {RESAMPLE_COUNT:,} resamples"


@dataclass(frozen=True, repr=False)
class Report:
    """A model's scores, by kind and then by benchmark name. A notebook displays it as a table."""

    similarity: dict[str, SimilarityScore]
    analogy: dict[str, Accuracy]
    outliers: dict[str, OutlierScore]
    rules: Rules

    @property
    def scores(self) -> dict[str, Score]:
        """The scores of all three kinds, by benchmark name."""
        return {**self.similarity, **self.analogy, **self.outliers}

    @property
    def analogy_accuracy(self) -> float | None:
        """The accuracy in percent on Google's analogies, if they have a score."""
        score = self.analogy.get(HEADLINE_ANALOGIES)
        return score.accuracy if score else None

    @property
    def mean_rho(self) -> float | None:
        """The mean over WordSim-353, SimLex-999, MEN and Rare Words, if all four have a score."""
        scores = [self.similarity.get(name) for name in HEADLINE_WORD_PAIRS]
        rhos = [score.rho for score in scores if score and score.rho is not None]
        return fmean(rhos) if len(rhos) == len(scores) else None

    @property
    def mean_rho_interval(self) -> Interval | None:
        """The 95% interval of `mean_rho`, with the four benchmarks resampled independently."""
        if self.mean_rho is None:
            return None
        resampled = np.array([self.similarity[name].resampled for name in HEADLINE_WORD_PAIRS])
        # The benchmarks' resamples share a seed, so shuffle each to make them independent.
        return compute_interval(np.random.default_rng(0).permuted(resampled, axis=1).mean(0))

    def as_dict(self) -> dict[str, Any]:
        """Return every score, interval and rule, for `json.dumps`."""
        headlines = ("analogy_accuracy", "mean_rho", "mean_rho_interval")
        return {
            **{name: getattr(self, name) for name in headlines},
            **{
                kind: {name: score.as_dict() for name, score in getattr(self, kind).items()}
                for kind in ("similarity", "analogy", "outliers")
            },
            "rules": asdict(self.rules),
        }

    def __repr__(self) -> str:
        scores = (f"{name!r}: {format_value(score)}" for name, score in self.scores.items())
        return f"Report({', '.join(scores)})"

    def _repr_markdown_(self) -> str:
        rows = [SUMMARY_HEADER, *build_summary_rows(self)]
        return format_with_notes(rows, SUMMARY_ALIGNMENT, describe_rules(self), "markdown")


def format_report(report: Report, *, sections: bool = True) -> str:
    """Format a report for the terminal.

    Args:
        report: The result of `evaluate`.
        sections: Include a row for each section of an analogy or outlier benchmark.

    Returns:
        A table of scores, intervals and coverage, followed by the rules.
    """
    rows: list[tuple[str, ...]] = []
    if report.similarity:
        rows.append(("Similarity", "Spearman", INTERVAL_HEADER, "Pairs", "Coverage"))
        for name, similarity in report.similarity.items():
            is_in_mean = report.mean_rho is not None and name in HEADLINE_WORD_PAIRS
            rows.append(format_score_row(name + " *" * is_in_mean, similarity))
        if report.mean_rho is not None:
            rows.append(("Mean of the four marked *", *_format_mean_rho(report)))
        rows.append(())
    for kind, scores in ("Analogy", report.analogy), ("Outliers", report.outliers):
        if scores:
            rows.append((kind, "Accuracy", INTERVAL_HEADER, "Questions", "Coverage"))
            for name, score in scores.items():
                rows.append(format_score_row(name, score))
                if sections and len(score.sections) > 1:
                    rows += [format_score_row(f"  {k}", v) for k, v in score.sections.items()]
                if isinstance(score, OutlierScore):
                    rows.append(format_score_row(f"{name}, position (OPP)", score.position))
            rows.append(())
    return "\n".join([format_table(rows, "<>>>>"), *describe_rules(report)])


def build_summary_rows(report: Report) -> list[tuple[str, ...]]:
    """Return a row under `SUMMARY_HEADER` for each benchmark of `report`, and for the mean rho."""
    rows = []
    for name, score in report.scores.items():
        rows.append((name, *format_score_row(score.METRIC, score)))
        if isinstance(score, OutlierScore):
            rows.append((name, *format_score_row("OPP", score.position)))
    if report.mean_rho is not None:
        rows.append(("Mean ρ", SimilarityScore.METRIC, *_format_mean_rho(report), "", ""))
    return rows


def describe_rules(report: Report) -> list[str]:
    """Return the rules of `report` as sentences."""
    rules = report.rules
    analogy_rule = (
        f"Analogies: {rules.analogy_method} among the top {rules.candidates:,} "
        f"of {rules.words:,} words."
    )
    return [
        f"Case is {rules.case}; items with an unknown word are {rules.unknown_words}.",
        f"Intervals: {rules.intervals}.",
        *([analogy_rule] if report.analogy else []),
    ]


def format_with_notes(
    rows: list[tuple[str, ...]], alignment: str, notes: list[str], style: str
) -> str:
    """Return `rows` as a table in `style`, a key of `STYLES`, with `notes` below it."""
    format_rows, format_note = STYLES[style]
    return "\n".join([format_rows(rows, alignment), "", *map(format_note, notes)])


def format_value(score: Score) -> str:
    """Return the rounded value of `score` with its unit, or `-` if it has none."""
    return "-" if score.value is None else f"{score.value:{score.FORMAT}}{score.UNIT}"


def format_interval(interval: Interval | None, format_spec: str) -> str:
    """Return the bounds of `interval` in `format_spec`, or `-` for None."""
    return "-" if interval is None else " to ".join(format(x, format_spec) for x in interval)


def format_score_row(name: str, score: Score) -> tuple[str, ...]:
    """Return the cells `name`, value, interval, item counts and coverage for `score`."""
    estimate = format_value(score), format_interval(score.interval, score.FORMAT)
    return name, *estimate, f"{score.covered:,}/{score.total:,}", f"{score.coverage:.1f}%"


def _format_mean_rho(report: Report) -> tuple[str, str]:
    format_spec = SimilarityScore.FORMAT
    interval = format_interval(report.mean_rho_interval, format_spec)
    return format(report.mean_rho, format_spec), interval

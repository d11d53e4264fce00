"""`w2vjax.report`: a sweep's results as tables and plots."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from w2vjax.config import JobConfig
from w2vjax.errors import UserError
from w2vjax.evaluation import Benchmark, WordPairs
from w2vjax.evaluation.analogy import Method
from w2vjax.evaluation.benchmarks import WORD_PAIRS
from w2vjax.evaluation.resampling import CONFIDENCE
from w2vjax.io.atomic import write_atomically
from w2vjax.plots.extras import import_optional
from w2vjax.sweeps import scoring, tables
from w2vjax.sweeps.directory import REPORT_DIRECTORY, Run, SweepDirectory
from w2vjax.sweeps.scoring import DEFAULT_RULES, DEFAULT_SCORES, NEIGHBOR_COUNT, ScoringRules
from w2vjax.sweeps.summary import Setting, assign_baselines, group_runs, list_scores
from w2vjax.sweeps.tables import Column, ScoreColumn, Table
from w2vjax.table_formats import STYLES, escape_html, format_csv, format_html
from w2vjax.vectors import Vectors, load

if TYPE_CHECKING:
    from w2vjax.sweeps.charts import ReportFigure

TABLE_FILES = {"csv": "table.csv", "markdown": "table.md", "latex": "table.tex"}
COLUMNS: tuple[Column, ...] = get_args(Column)


@dataclass(frozen=True, repr=False)
class Report:
    """A sweep's results. `print` gives its tables, and a notebook displays them as HTML."""

    settings: list[Setting]
    scores: list[ScoreColumn]
    """The scores that the tables and plots show. The CSV table has all scores."""
    columns: Sequence[Column]
    rules: ScoringRules
    stale_count: int
    """The number of runs that are left out because their user code or warm start has changed."""

    def __str__(self) -> str:
        return self.table()

    def __repr__(self) -> str:
        names = [score.name for score in self.scores]
        return f"<Report of {len(self.settings)} settings, with scores {names}>"

    def _repr_html_(self) -> str:
        notes = "<br>".join(map(escape_html, self._list_notes()))
        return "".join(format_html(*table) for table in self._build_tables()) + f"<p>{notes}</p>"

    def table(self, format: str = "terminal") -> str:
        """Format the results.

        Args:
            format: `terminal`, `markdown`, `latex` or `csv`.

        Returns:
            The tables of means and of differences with their notes, or one CSV table.

        Raises:
            UserError: The format is unknown.
        """
        if format == "csv":
            return format_csv(tables.build_csv_rows(self.settings))
        if format not in STYLES:
            raise UserError(f"--format must be csv, {' or '.join(STYLES)}, not {format!r}")
        format_table, format_note = STYLES[format]
        notes = "\n".join(map(format_note, self._list_notes()))
        return "\n\n".join([*(format_table(*table) for table in self._build_tables()), notes])

    @cached_property
    def figures(self) -> dict[str, "ReportFigure"]:
        """The Matplotlib figures `by-OPTION`, `by-time` and `curves`, of those that have data."""
        charts = import_optional("w2vjax.sweeps.charts", "plotting")
        return charts.create_figures(self.settings, self.scores)

    def save(
        self, out: str | os.PathLike[str], *, plots: str | None = "png", overwrite: bool = False
    ) -> list[Path]:
        """Write the tables as CSV, Markdown and LaTeX, and the plots.

        Args:
            out: The output directory.
            plots: `png`, `svg`, `pdf`, or None for no plots.
            overwrite: Replace existing files. Those in the sweep's `report/` are always replaced.

        Returns:
            The paths of the files.

        Raises:
            UserError: One of the files exists, `plots` is invalid, or Matplotlib is not installed.
        """
        directory = Path(out).expanduser()
        files = {directory / v: (self.table(k) + "\n").encode() for k, v in TABLE_FILES.items()}
        if plots:
            files |= {
                directory / f"{k}.{plots}": v.to_bytes(plots) for k, v in self.figures.items()
            }
        sweep_path = self.settings[0].runs[0].path.parents[1]
        if not (overwrite or directory.resolve() == (sweep_path / REPORT_DIRECTORY).resolve()):
            for path in filter(Path.exists, files):
                raise UserError(f"{path} exists; give --overwrite to replace it")
        directory.mkdir(parents=True, exist_ok=True)
        for path, content in files.items():
            with write_atomically(path) as temporary_path:
                temporary_path.write_bytes(content)
        return list(files)

    @property
    def _baseline_names(self) -> set[str]:
        """The baselines in the table of differences. Empty if the report has no such table."""
        settings = self.settings if "differences" in self.columns else []
        return {x.baseline.name for x in settings if x.baseline and x.results}

    def _build_tables(self) -> list[Table]:
        means = tables.build_means_table(self.settings, self.scores, self.columns)
        if not self._baseline_names:
            return [means]
        return [means, tables.build_differences_table(self.settings, self.scores)]

    def _list_notes(self) -> list[str]:
        notes = [f"Scores are means over seeds, ± half of the {CONFIDENCE}% t interval."]
        if self.rules != DEFAULT_RULES:
            notes.append(f"Scored with {self.rules.to_flags()}.")
        if "stability" in self.columns:
            notes.append(
                f"Stability is the percentage of a word's {NEIGHBOR_COUNT} nearest neighbors that "
                "two seeds share."
            )
        if names := self._baseline_names:
            notes.append(
                f"Δ is from {'the baseline' if len(names) > 1 else min(names)}. It is beyond noise "
                "if its interval (Welch) excludes 0, which needs two seeds on each side."
            )
        if self.stale_count:
            notes.append(
                f"Left out: {self.stale_count} run{'s' * (self.stale_count > 1)} whose user code "
                "or --start-from has changed since."
            )
        runs = [run for setting in self.settings for run in setting.runs]
        if pending_count := sum(not (run.is_finished or run.error) for run in runs):
            notes.append(f"Not finished: {pending_count} of {len(runs)} runs.")
        return notes + [f"{run.name} failed: {run.error}" for run in runs if run.error]


def report(
    out: str | os.PathLike[str] | Iterable[Run],
    *,
    baseline: Mapping[str, Any] | None = None,
    scores: Iterable[str] = (),
    columns: Iterable[Column] = COLUMNS,
    benchmarks: Iterable[Benchmark] = (),
    metrics: str | Callable[[Vectors], Mapping[str, float | None]] | None = None,
    maximize: Iterable[str] = (),
    minimize: Iterable[str] = (),
    candidates: int = DEFAULT_RULES.candidates,
    method: Method = DEFAULT_RULES.method,
    vocabulary_only: bool = DEFAULT_RULES.vocabulary_only,
    limit: int | None = None,
) -> Report:
    """Summarize the runs of a sweep that have finished so far.

    Args:
        out: The sweep's directory, or runs that `sweep` returned.
        baseline: Options of the setting that the others are compared with. None takes the first.
        scores: The scores to show. By default `analogy`, `mean_rho`, `benchmarks` and `metrics`.
        columns: The other columns to show, of `seeds`, `coverage`, `stability`, `seconds`, `speed`
            and `differences`.
        benchmarks: Further benchmarks to score each run on.
        metrics: A function from `Vectors` to a dict of numbers, or its `module:function`.
        maximize: The metrics whose highest value is marked as the best, as a benchmark's is.
        minimize: The metrics whose lowest value is marked as the best.
        candidates: Analogies use this many of the most frequent words; 0 uses all.
        method: `3CosAdd` or `3CosMul`.
        vocabulary_only: Skip unknown words even if fastText's n-grams give them vectors.
        limit: Score only this many of each run's most frequent words.

    Returns:
        The report, with a row for each group of runs that differ only in their seed.

    Raises:
        UserError: `out` is not a sweep, or an argument names nothing in it.
    """
    runs = _read_runs(out)
    benchmarks, columns = list(benchmarks), _to_list(columns)
    if invalid := [name for name in columns if name not in COLUMNS]:
        raise UserError(f"--columns takes {', '.join(COLUMNS)}, not {invalid[0]!r}")
    rules = ScoringRules(candidates, method, vocabulary_only, limit)
    references = JobConfig(metrics=metrics).metrics

    def score_run(run: Run) -> dict[str, Any]:
        result = run.result
        if rules != DEFAULT_RULES or benchmarks or references:
            vectors = load(run.path, limit=limit)
            if rules != DEFAULT_RULES:
                result = result | scoring.score_bundled(vectors, rules)
            result = scoring.add_scores(result, rules.evaluate_vectors(vectors, benchmarks).scores)
            if references:
                result = scoring.add_metrics(result, vectors, references)
        return result | {"scores": result["scores"] | result.get("metrics", {})}

    settings = group_runs([run for run in runs if not run.is_stale], score_run)
    assign_baselines(settings, baseline)
    metric_names = list_scores(settings, "metrics")
    names = _match_scores(scores, settings)
    names = names or [*DEFAULT_SCORES, *(x.name for x in benchmarks), *metric_names]
    correlations = {"mean_rho", *WORD_PAIRS, *(x.name for x in benchmarks if type(x) is WordPairs)}
    maximized, minimized = _match_scores(maximize, settings), _match_scores(minimize, settings)

    def create_column(name: str) -> ScoreColumn:
        if name in metric_names:
            return ScoreColumn(name, "metric", (name in maximized) - (name in minimized))
        direction = -1 if name in minimized else 1
        return ScoreColumn(name, "correlation" if name in correlations else "accuracy", direction)

    stale_count = sum(run.is_stale for run in runs)
    return Report(settings, list(map(create_column, names)), columns, rules, stale_count)


def _read_runs(out: str | os.PathLike[str] | Iterable[Run]) -> list[Run]:
    if isinstance(out, str | os.PathLike):
        return SweepDirectory(out).read_runs()
    runs = list(out)
    if not (runs and all(isinstance(run, Run) for run in runs)):
        raise UserError("`report` takes a sweep's directory, or the runs that `sweep` returned")
    # Settings that differ only in an option with no effect share a run.
    return list({run.path: run for run in runs}.values())


def _to_list(names: Iterable[Any]) -> list[Any]:
    return [names] if isinstance(names, str) else list(names)


def _match_scores(names: Iterable[str], settings: Sequence[Setting]) -> list[str]:
    """Return the scores that `names` stand for, ignoring case, or raise `UserError`."""
    available = list_scores(settings)
    by_folded_name = {name.casefold(): name for name in available}
    matches = [
        x if x in available else by_folded_name.get(x.casefold(), x) for x in _to_list(names)
    ]
    unknown = [name for name in matches if name not in available]
    if unknown and any(setting.results for setting in settings):
        raise UserError(f"there is no score {unknown[0]!r}; try {', '.join(available)}")
    return matches

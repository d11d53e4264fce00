"""`w2vjax report`."""

import logging
from pathlib import Path
from typing import Annotated, Literal

import tyro

from w2vjax import evaluation, sweeps
from w2vjax.errors import UserError
from w2vjax.evaluation.analogy import Method
from w2vjax.plots.extras import import_optional
from w2vjax.sweeps.directory import REPORT_DIRECTORY
from w2vjax.sweeps.reporting import COLUMNS
from w2vjax.sweeps.scoring import DEFAULT_RULES
from w2vjax.sweeps.settings import parse_axes
from w2vjax.sweeps.tables import Column

log = logging.getLogger(__name__)


def report(
    directory: tyro.conf.Positional[Path],
    format: Literal["terminal", "csv", "markdown", "latex"] = "terminal",
    baseline: tuple[str, ...] = (),
    scores: tuple[str, ...] = (),
    columns: tuple[Column, ...] = COLUMNS,
    metrics: str | None = None,
    maximize: tuple[str, ...] = (),
    minimize: tuple[str, ...] = (),
    candidates: int = DEFAULT_RULES.candidates,
    method: Method = DEFAULT_RULES.method,
    vocabulary_only: Annotated[bool, tyro.conf.arg(help_behavior_hint="")] = True,
    limit: int | None = None,
    similarity: tuple[Path, ...] = (),
    analogies: tuple[Path, ...] = (),
    outliers: tuple[Path, ...] = (),
    score_column: str | None = None,
    benchmark_encoding: str = "utf-8",
    plots: Literal["png", "svg", "pdf", "none"] = "png",
    out: Path | None = None,
    overwrite: bool = False,
) -> None:
    """Print a sweep's tables, and write them in every format, with plots. It may be unfinished.

    Args:
        directory: The --out of `w2vjax sweep`.
        format: The format to print.
        baseline: The setting that the others are compared with, such as dim=100. Unset: the first.
        scores: The scores to show, such as syntactic MEN. Unset: analogy, mean_rho and your own.
        columns: The columns to show beside the scores.
        metrics: A `module:function` from Vectors to a dict of numbers, to apply to each run.
        maximize: The metrics whose highest value LaTeX marks as the best.
        minimize: The metrics whose lowest value LaTeX marks as the best.
        candidates: Analogies use this many of the most frequent words; 0 uses all.
        method: The method that answers analogies.
        vocabulary_only: With --no-vocabulary-only, fastText's n-grams score unknown words.
        limit: Score only this many of each run's most frequent words.
        similarity: Your own files of two words and a score a line, to score each run on.
        analogies: Your own files of four words a line, to score each run on.
        outliers: Your own files of a set of words a line, outlier last, to score each run on.
        score_column: The title, or the number from 1, of the score's column in --similarity files.
        benchmark_encoding: The encoding of your own benchmark files.
        plots: The file format of the plots.
        out: The output directory. None: `report` in the sweep's directory.
        overwrite: Replace existing files in --out.
    """
    baseline_axes = parse_axes(baseline, "--baseline")
    if invalid := [name for name, values in baseline_axes.items() if len(values) > 1]:
        raise UserError(f"--baseline takes one value for {invalid[0]}; put spaces between options")
    if score_column is not None and not similarity:
        raise UserError("--score-column applies only to files given with --similarity")
    encoding = benchmark_encoding
    benchmarks: list[evaluation.Benchmark] = [
        *(
            evaluation.read_word_pairs(path, score_column=score_column, encoding=encoding)
            for path in similarity
        ),
        *(evaluation.read_analogies(path, encoding=encoding) for path in analogies),
        *(evaluation.read_outliers(path, encoding=encoding) for path in outliers),
    ]
    sweep_report = sweeps.report(
        directory,
        baseline={name: values[0] for name, values in baseline_axes.items()},
        scores=scores,
        columns=columns,
        benchmarks=benchmarks,
        metrics=metrics,
        maximize=maximize,
        minimize=minimize,
        candidates=candidates,
        method=method,
        vocabulary_only=vocabulary_only,
        limit=limit,
    )
    print(sweep_report.table(format), flush=True)

    out = out or directory / REPORT_DIRECTORY
    plot_format = None if plots == "none" or not _is_plotting_available() else plots
    paths = sweep_report.save(out, plots=plot_format, overwrite=overwrite)
    log.info("\nwrote in %s: %s", out, ", ".join(path.name for path in paths))


def _is_plotting_available() -> bool:
    """Return whether the `plot` extra is installed. If not, log how to install it."""
    try:
        import_optional("matplotlib", "plotting")
    except UserError as error:
        log.warning("%s", error)
        return False
    return True

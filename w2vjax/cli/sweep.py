"""`w2vjax sweep`."""

import shlex
from itertools import chain
from pathlib import Path
from typing import Any

import tyro

from w2vjax import sweeps
from w2vjax.cli.flags import CorpusFlags, ExtraOptions, JobFlags, TrainFlags
from w2vjax.config import to_flag
from w2vjax.errors import UserError
from w2vjax.sweeps.settings import parse_axes


def sweep(
    corpus: tyro.conf.Positional[list[Path]],
    out: str,
    grid: tyro.conf.UseAppendAction[list[list[str]]],
    training: TrainFlags,
    text: CorpusFlags,
    job: JobFlags,
    config: Path | None = None,
    workers: int | None = None,
    extra_options: ExtraOptions = None,
) -> None:
    """Train and score every setting of a grid. Rerunning the command trains the unfinished runs.

    Args:
        corpus: Files, directories, globs, tfds:NAME, or a prepared corpus.
        out: The sweep's directory.
        grid: Any of the options below or `corpus`, with their values: dim=50,100 seed=0,1,2.
        config: TOML options with a [grid] table, or a run's config.json. Flags override it.
        workers: The maximum number of simultaneous runs. None: one on each core or GPU.
    """
    axes = parse_axes(chain.from_iterable(grid), "--grid")
    options: dict[str, Any] = training | text | job | (extra_options or {})
    if duplicates := options.keys() & axes:
        raise UserError(f"{to_flag(min(duplicates))} is in the grid too: give it in one place")

    settings = sweeps.grid(**axes) if axes else None
    runs = sweeps.sweep(corpus or None, out, settings, config=config, workers=workers, **options)
    print(f"{sweeps.report(out)}\n\nFor plots and other formats: w2vjax report {shlex.quote(out)}")
    if failed_paths := {run.path for run in runs if run.error}:
        raise UserError(
            f"{len(failed_paths)} of the runs failed: see sweep.log in their directories, such as "
            f"{min(failed_paths)}. Rerun the command to retry them"
        )

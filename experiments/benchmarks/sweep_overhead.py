"""Compare a sweep's total time with the time of the training in it.

    python -m experiments.benchmarks.sweep_overhead --workers 1

The sweep has twelve runs, and is timed as one process that also prepares, compiles and evaluates.
"""

import tempfile
from pathlib import Path

import tyro

import w2vjax
from experiments.benchmarks.harness import time_process
from w2vjax.corpus import STATE_OF_THE_UNION


def main(
    workers: int | None = None,
    corpus: Path = STATE_OF_THE_UNION,
    grid: tuple[str, ...] = ("learning_rate=0.1,0.2,0.3,0.4", "seed=0,1,2"),
) -> None:
    """Time a sweep of `grid` on `corpus`, with one worker for each core unless `workers` is set."""
    with tempfile.TemporaryDirectory() as sweep_directory:
        flags = ["--out", sweep_directory, "--workers", workers, "--grid", *grid]
        seconds = time_process("-m", "w2vjax", "sweep", corpus, *flags).seconds
        settings = w2vjax.report(sweep_directory).settings
    training_seconds = sum(result["seconds"] for setting in settings for result in setting.results)
    ratio = seconds / training_seconds
    print(f"{seconds:.1f} s for {training_seconds:.1f} s of training: {ratio:.2f} times as long")


if __name__ == "__main__":
    tyro.cli(main)

"""The sparse rows that an SVD run factorized, to be scored as they are."""

import os

from w2vjax.counts import LabeledMatrix
from w2vjax.counts.svd import compute_weighted_counts
from w2vjax.errors import UserError
from w2vjax.training.run_directory import RunDirectory


def load_explicit_rows(path: str | os.PathLike[str]) -> LabeledMatrix:
    """Return the weighted counts of the run at `path`; raise `UserError` unless it is of SVD."""
    run = RunDirectory(path)
    if not run.is_finished or (config := run.read_options().training).model != "svd":
        raise UserError(f"{path} is not a finished run of --model svd, which --explicit needs")
    return compute_weighted_counts(run.open_corpus(), config)

"""Combine the arguments of `sweep` with its config file."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from w2vjax.config import JobConfig
from w2vjax.config.user_options import read_config_file
from w2vjax.corpus import Corpus, PreparedCorpus
from w2vjax.errors import UserError
from w2vjax.sweeps.settings import CORPUS_AXIS, Options, grid, to_bounded_list

GRID_TABLE = "grid"


class SweepRequest(NamedTuple):
    """What a sweep is to train."""

    settings: list[Options]
    common: Options
    """The options that apply to every setting which does not override them."""
    sources: dict[str | None, Corpus]
    """The corpus for each value of the corpus axis. None is for settings without that axis."""
    metrics: str | None
    """The references of the `--metrics` functions."""


def parse_request(
    corpus: Corpus | None,
    settings: Iterable[Mapping[str, Any]] | None,
    config: str | os.PathLike[str] | None,
    options: Options,
) -> SweepRequest:
    """Return the product of `settings` and the `[grid]` of `config`. Arguments override the file.

    Raises:
        UserError: There is no setting or no corpus, or one of them is invalid.
    """
    config_file = read_config_file(config)
    file_axes = config_file.options.pop(GRID_TABLE, {})
    if GRID_TABLE in options or not isinstance(file_axes, dict):
        raise UserError("give a grid as `settings=grid(...)`, or as a [grid] table in --config")
    if settings is None and not file_axes:
        raise UserError("give a --grid, such as dim=50,100 seed=0,1,2; in Python, `settings`")
    own_settings = [{}] if settings is None else to_bounded_list(settings)
    if not own_settings:
        raise UserError("the sweep has no settings")
    for setting in own_settings:
        if not isinstance(setting, Mapping):
            raise UserError(f"a setting is a dict of options, not {setting!r}: see `grid`")

    overridden = {*options, *(name for setting in own_settings for name in setting)}
    overridden |= set() if corpus is None else {CORPUS_AXIS}
    file_axes = {name.replace("-", "_"): values for name, values in file_axes.items()}
    file_settings = grid(**{k: v for k, v in file_axes.items() if k not in overridden})
    combined = to_bounded_list({**x, **y} for x in file_settings for y in own_settings)
    if any("metrics" in setting for setting in combined):
        raise UserError("metrics cannot be an axis: give --metrics once, for the whole sweep")

    common = config_file.apply_overrides(options, {name for x in combined for name in x})
    metrics = JobConfig(metrics=common.pop("metrics", None)).metrics

    is_corpus_axis_in_file = CORPUS_AXIS in file_settings[0]
    base_directory = Path(config).expanduser().parent if config and is_corpus_axis_in_file else None
    sources: dict[str | None, Corpus] = {}
    for setting in combined:
        if setting.get(CORPUS_AXIS) is not None:
            name, source = _resolve_corpus(setting[CORPUS_AXIS], base_directory)
            setting[CORPUS_AXIS], sources[name] = name, source
        elif None not in sources:
            sources[None] = config_file.get_corpus() if corpus is None else corpus
    if corpus is not None and None not in sources:
        raise UserError("the corpus is in the grid too: give it in one place")
    return SweepRequest(combined, common, sources, metrics)


def _resolve_corpus(value: Any, base_directory: Path | None) -> tuple[str, str]:
    """Return the name of the corpus axis's `value`, and its location from `base_directory`."""
    value = value.name if isinstance(value, PreparedCorpus) else value
    if not isinstance(value, str | os.PathLike):
        raise UserError(
            f"a corpus in a grid must be a path, glob or tfds:NAME, not a {type(value).__name__}: "
            "write it to disk with `w2vjax.corpus.prepare`"
        )
    name = os.fspath(value)
    if ":" in name.partition("/")[0]:
        return name, name
    return str(Path(name)), str((base_directory or Path()) / Path(name).expanduser())

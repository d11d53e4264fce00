"""Generate flags from option declarations. A command receives only the flags that were given."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any, TypedDict

import tyro

from w2vjax.config import CorpusConfig, JobConfig, TrainConfig
from w2vjax.config.base import Config, Option
from w2vjax.config.counts import TermConfig
from w2vjax.config.user_options import OPTIONS, reject_unknown_option


def _annotate_flag(option: Option) -> Any:
    metavar = "{" + ",".join(option.choices) + "}" if option.choices else None
    flag = tyro.conf.arg(
        help=option.help,
        metavar=metavar or option.value_type.__name__.upper(),
        help_behavior_hint="" if option.default is None else f"(default: {option.default})",
    )
    return Annotated[option.annotation | None, flag]


def create_flags(group: type[Config]) -> Any:
    """Return a `TypedDict` with an optional key for each option of `group`, for tyro to parse."""
    fields = {name: _annotate_flag(option) for name, option in group.options.items()}
    flags = TypedDict(group.__name__, fields, total=False)  # type: ignore[misc]
    flags.__doc__ = (group.__doc__ or "").partition("\n")[0]
    return flags


def split_extra_options(
    arguments: list[str], parameters: Iterable[str]
) -> tuple[list[str], dict[str, str]]:
    """Return `arguments` without the flags that only a user's class could declare, and those flags.

    `parameters` are the command's own. Raises `UserError` if such a flag has no value.
    """
    declared = {*OPTIONS, *parameters, "help", ""}
    remaining, extra_options, iterator = [], {}, iter(arguments)
    for argument in iterator:
        flag, separator, value = argument.partition("=")
        name = flag.removeprefix("--").replace("-", "_")
        if argument == "--":
            remaining += [argument, *iterator]
        elif not flag.startswith("--") or name in declared:
            remaining.append(argument)
        elif not separator and (value := next(iterator, "--")).startswith("--"):
            reject_unknown_option(name, parameters)
        else:
            extra_options[name] = value
    return remaining, extra_options


ExtraOptions = Annotated[dict[str, str] | None, tyro.conf.Suppress]
"""The annotation of a command's `extra_options`, which `main` fills."""

if TYPE_CHECKING:
    type CorpusFlags = dict[str, Any]
    type TrainFlags = dict[str, Any]
    type JobFlags = dict[str, Any]
    type TermFlags = dict[str, Any]
else:
    CorpusFlags, TrainFlags, JobFlags, TermFlags = map(
        create_flags, (CorpusConfig, TrainConfig, JobConfig, TermConfig)
    )

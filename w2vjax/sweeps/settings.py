"""Build grids of settings, which are dicts of options, and convert them to and from text."""

import itertools
import math
from collections.abc import Iterable, Mapping
from typing import Any

from w2vjax.config.base import parse_text
from w2vjax.config.user_options import OPTIONS
from w2vjax.errors import UserError

Options = dict[str, Any]

MAX_RUNS = 10_000
CORPUS_AXIS = "corpus"
_TEXT_AXES = {CORPUS_AXIS, *(name for name in OPTIONS if OPTIONS[name].value_type is str)}


def grid(**axes: Any) -> list[Options]:
    """Return a setting for every combination of the axes' values.

    Args:
        **axes: For each option of `train`, or `corpus`, an iterable of values or a single value.

    Returns:
        The settings. The last axis varies fastest.

    Raises:
        UserError: An axis is empty, or there are more than `MAX_RUNS` combinations.
    """
    columns = {
        name: to_bounded_list(values)
        if isinstance(values, Iterable) and not isinstance(values, str)
        else [values]
        for name, values in axes.items()
    }
    if empty_axes := [name for name, values in columns.items() if not values]:
        raise UserError(f"the grid has no value for {empty_axes[0]}")
    if (run_count := math.prod(map(len, columns.values()))) > MAX_RUNS:
        raise _create_size_error(f"{run_count:,}")
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*columns.values())]


def to_bounded_list[T](items: Iterable[T]) -> list[T]:
    """Return `items` as a list, or raise `UserError` after reading more than `MAX_RUNS`."""
    head = list(itertools.islice(items, MAX_RUNS + 1))
    if len(head) > MAX_RUNS:
        raise _create_size_error("more")
    return head


def _create_size_error(run_count: str) -> UserError:
    return UserError(
        f"a sweep takes at most {MAX_RUNS:,} runs at once, and this one has {run_count}: "
        "give fewer values, or split it into several commands"
    )


def parse_axes(arguments: Iterable[str], flag: str) -> dict[str, list[Any]]:
    """Parse the `arguments` of `flag`, such as `dim=50,100`, or raise `UserError`."""
    axes: dict[str, list[Any]] = {}
    for argument in arguments:
        name, _, value_list = argument.partition("=")
        name = name.strip().replace("-", "_")
        values = [value.strip() for value in value_list.split(",")]
        if not (name and all(values)):
            raise UserError(f"{flag} takes NAME=VALUE,VALUE with no spaces, not {argument!r}")
        if name in axes:
            raise UserError(f"{flag} names {name} twice")
        axes[name] = [_parse_value(name, value) for value in values]
    return axes


def _parse_value(name: str, text: str) -> Any:
    """Return `text` as None, a number, a boolean or itself. The option validates the result."""
    if text.lower() == "none":
        return None
    value = text if name in _TEXT_AXES else parse_text(text)
    return int(value) if isinstance(value, float) and value.is_integer() else value


def format_value(value: Any) -> str:
    """Return `value` as the text that `parse_axes` parses."""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def format_label(options: Mapping[str, Any], separator: str = " ") -> str:
    """Return the `options` that are not None as a label, such as `dim=50 window=2`."""
    pairs = [
        f"{name}={format_value(value)}" for name, value in options.items() if value is not None
    ]
    return separator.join(pairs) or "defaults"

"""Declare options, validate their values, and store only those that were set."""

import inspect
import math
import numbers
import os
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self, get_args, get_origin

from w2vjax.errors import UserError
from w2vjax.user_code import CODE_OPTIONS, to_reference


def to_flag(name: str) -> str:
    """Return the command-line flag of the option `name`, such as `--min-count`."""
    return "--" + name.replace("_", "-")


def _flatten_annotation(annotation: Any) -> list[Any]:
    if get_origin(annotation) is None:
        return [annotation]
    return [leaf for argument in get_args(annotation) for leaf in _flatten_annotation(argument)]


@dataclass(frozen=True)
class Option:
    """An option's declaration. As a class attribute, it supplies `default` if no value is set."""

    help: str
    default: Any = None
    minimum: float = -math.inf
    maximum: float = math.inf
    annotation: Any = str

    def __get__(self, instance: object, owner: type) -> Any:
        return self.default

    @property
    def choices(self) -> list[str]:
        """The values of a `Literal` option."""
        return [leaf for leaf in _flatten_annotation(self.annotation) if isinstance(leaf, str)]

    @property
    def value_type(self) -> type:
        """`int`, `float`, `bool` or `str`."""
        leaves = _flatten_annotation(self.annotation)
        return next((kind for kind in (int, float, bool) if kind in leaves), str)

    def describe_values(self) -> str:
        """Return the valid values in words, such as "an integer of at least 1"."""
        if self.value_type is bool:
            return "True or False"
        if self.value_type is str:
            return " or ".join(self.choices) or "text"
        kind = "an integer" if self.value_type is int else "a number"
        if self.maximum < math.inf:
            return f"{kind} from {self.minimum} to {self.maximum:,}"
        return f"{kind} of at least {self.minimum}" if self.minimum > -math.inf else kind

    def validate_value(self, name: str, value: Any) -> Any:
        """Return `value` as a JSON-serializable value of the option's type.

        Raises:
            UserError: The value has another type, or is out of range. The message names `name`.
        """
        if self.value_type is str:
            value = os.fspath(value) if isinstance(value, os.PathLike) else value
            if name in CODE_OPTIONS and (callable(value) or name == "metrics"):
                items = value if isinstance(value, list | tuple) else [value]
                value = ",".join(to_reference(x) if callable(x) else str(x) for x in items)
            is_valid = isinstance(value, str) and value in (self.choices or [value])
        elif self.value_type is bool or isinstance(value, bool):
            is_valid = self.value_type is type(value)
        else:
            is_number = isinstance(
                value, numbers.Integral if self.value_type is int else numbers.Real
            )
            is_valid = is_number and self.minimum <= value <= self.maximum and abs(value) < math.inf
        if not is_valid:
            raise UserError(f"{to_flag(name)} must be {self.describe_values()}, not {value!r}")
        return self.value_type(value)


def parse_text(text: str) -> Any:
    """Return the integer, float or boolean that `text` spells, or else `text`."""
    for convert in (int, float):
        with suppress(ValueError):
            return convert(text)
    return {"true": True, "false": False}.get(text.lower(), text)


def infer_option(value: Any) -> Option:
    """Return the declaration of an option that a user's class adds, typed like `value`."""
    kinds = {bool: bool, numbers.Integral: int, numbers.Real: float}
    annotation = next((kind for base, kind in kinds.items() if isinstance(value, base)), str)
    return Option("", annotation=annotation)


def declare_option(help: str, default: Any = None, **bounds: float) -> Any:
    """Return an `Option` for a `Config` attribute. `bounds` are its `minimum` and `maximum`."""
    return Option(help, default, **bounds)


class Config:
    """An immutable group of options, read as attributes. It stores only the values that were set.

    An option that was not set, or was set to None, reads as its declared default.

    Raises:
        UserError: An option is unknown, or its value is invalid.
    """

    options: ClassVar[dict[str, Option]] = {}

    def __init_subclass__(cls) -> None:
        inherited = (getattr(base, "options", {}) for base in reversed(cls.__bases__))
        cls.options = {name: option for group in inherited for name, option in group.items()} | {
            name: replace(vars(cls)[name], annotation=annotation)
            for name, annotation in inspect.get_annotations(cls).items()
        }

    def __init__(self, **values: Any) -> None:
        for name, value in values.items():
            option = self.get_option(name, value)
            if value is not None:
                vars(self)[name] = option.validate_value(name, value)

    def get_option(self, name: str, value: Any) -> Option:
        """Return the declaration that `value` must satisfy, or raise `UserError` if none exists."""
        if name not in self.options:
            raise UserError(f"there is no option {name!r}; try {', '.join(self.options)}")
        return self.options[name]

    @property
    def explicit(self) -> dict[str, Any]:
        """The options that were set, even to their defaults."""
        return dict(vars(self))

    def to_dict(self) -> dict[str, Any]:
        """Return every option's value, with defaults for those that were not set."""
        return {name: getattr(self, name) for name in self.options} | self.explicit

    def replace(self, **changes: Any) -> Self:
        """Return a copy with `changes`. None unsets an option."""
        return type(self)(**self.explicit | changes)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"{type(self).__name__} is immutable: use replace({name}=...)")

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(frozenset(vars(self).items()))

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({arguments})"

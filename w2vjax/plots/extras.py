"""Import modules that depend on the `plot` extra."""

import importlib
from typing import Any

from w2vjax.errors import UserError


def import_optional(module: str, purpose: str) -> Any:
    """Import `module`, or raise a `UserError` that names `purpose` and what to install."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise UserError(
            f"{purpose} needs {error.name}: run `pip install '.[plot]'` in w2vjax's directory"
        ) from None

"""Users' classes and functions, which options name by a reference of the form `module:name`."""

import math
import numbers
import pkgutil
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from w2vjax.errors import UserError, translate_errors
from w2vjax.source_hash import hash_source

CODE_OPTIONS = ("model", "objective", "optimizer", "schedule", "metrics")
"""The options that may name user code. `metrics` may name several, separated by commas."""

_unimportable: dict[str, tuple[Any, str]] = {}
"""For each reference that an import cannot resolve: its object, and the hash of its source."""


def to_reference(user_object: Any) -> str:
    """Return a reference for a class or function, which may be local or from a notebook."""
    named = user_object if hasattr(user_object, "__qualname__") else type(user_object)
    reference = f"{named.__module__}:{named.__qualname__}"
    with suppress(ImportError, AttributeError, ValueError):
        if pkgutil.resolve_name(reference) is user_object:
            return reference
    # Lambdas, closures and partial functions may share a name.
    source_hash = hash_source(user_object)
    reference = f"{named.__module__}:{named.__name__.strip('<>')}_{source_hash[:8]}"
    _unimportable[reference] = user_object, source_hash
    return reference


def import_user_object(flag: str, reference: str) -> Any:
    """Return the object `reference`, whose module is on `sys.path` or in the current directory.

    Raises:
        UserError: The object cannot be imported or called. The message names `flag`.
    """
    if reference in _unimportable:
        return _unimportable[reference][0]
    with translate_errors(
        lambda reason: f"{flag} {reference} cannot be imported: {reason}",
        (ImportError, AttributeError, ValueError),
    ):
        # For this import only, as under `python -m`. The module may import its neighbors.
        sys.path.append(directory := str(Path.cwd()))
        try:
            user_object = pkgutil.resolve_name(reference)
        finally:
            del sys.path[len(sys.path) - 1 - sys.path[::-1].index(directory)]
    if not callable(user_object):
        raise UserError(f"{flag} {reference} must name a class or function, as module:name")
    return user_object


def _load_user_code(options: Mapping[str, Any]) -> dict[str, tuple[Any, str]]:
    """Return the object and the source hash of each reference in `options`."""
    user_code = {}
    for name in CODE_OPTIONS:
        value = options.get(name) or ""
        for reference in (to_reference(value) if callable(value) else value).split(","):
            if reference in _unimportable:
                user_code[reference] = _unimportable[reference]
            elif ":" in reference or (reference and name == "metrics"):
                user_object = import_user_object(f"--{name}", reference)
                user_code[reference] = user_object, hash_source(user_object)
    return user_code


def hash_user_code(options: Mapping[str, Any]) -> str | None:
    """Return a hash of the source of the user code that `options` name, or None without any."""
    return (
        "-".join(source_hash[:16] for _, source_hash in _load_user_code(options).values()) or None
    )


def export_user_code(options: Mapping[str, Any]) -> bytes:
    """Serialize the user code in `options` that another process could not import."""
    import cloudpickle

    return cloudpickle.dumps(
        {
            reference: entry
            for reference, entry in _load_user_code(options).items()
            if reference in _unimportable or reference.startswith("__main__:")
        }
    )


def install_user_code(payload: bytes) -> None:
    """Make the references in `payload`, from the parent's `export_user_code`, resolve here."""
    import cloudpickle

    _unimportable.update(cloudpickle.loads(payload))


def compute_metrics(references: str, vectors: Any) -> dict[str, float | None]:
    """Return the numbers that the `--metrics` functions give for `vectors`. NaN becomes None.

    Raises:
        UserError: A function cannot be imported, or does not return a dict of numbers.
    """
    metrics: dict[str, float | None] = {}
    for reference in references.split(","):
        result = import_user_object("--metrics", reference)(vectors)
        if not isinstance(result, Mapping):
            raise UserError(
                f"--metrics {reference} must return a dict of numbers, not {type(result).__name__}"
            )
        for name, value in result.items():
            number = value.item() if getattr(value, "shape", None) == () else value
            if not isinstance(name, str) or not isinstance(number, numbers.Real | None):
                raise UserError(f"--metrics {reference} gave {name!r}: {value!r}, not a number")
            if name in metrics:
                raise UserError(f"--metrics {reference} gave {name!r}, as another function did")
            metrics[name] = float(number) if number is not None and math.isfinite(number) else None
    return metrics

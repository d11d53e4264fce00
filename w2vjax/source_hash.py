"""Hash a user's code, so that a result is never attributed to code that has since changed."""

import argparse
import dis
import hashlib
import inspect
import sys
import sysconfig
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

_LIBRARY_ROOTS = [
    Path(__file__).parent,
    *(Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")),
]


def hash_source(user_object: Any) -> str:
    """Return a SHA-256 digest of a class or function, and of the user code that it refers to.

    A module counts as its whole file. In a notebook or script, only the definitions and constants
    that the object refers to count, since other cells and lines change without affecting it.
    """
    digest = hashlib.sha256()
    for part in _describe_value(user_object, {}):
        digest.update(part if isinstance(part, bytes) else repr(part).encode())
    return digest.hexdigest()


def _get_user_file(module: ModuleType | None) -> Path | None:
    if not (name := getattr(module, "__file__", None)) or module is sys.modules["__main__"]:
        return None
    return None if any(Path(name).is_relative_to(root) for root in _LIBRARY_ROOTS) else Path(name)


def _describe_value(value: Any, visited: dict[int, Any]) -> Iterator[Any]:
    """Yield the parts of `value` that determine its behavior, with no memory address."""
    if isinstance(value, str | bytes | int | float | complex | Path | None):
        yield value
    elif id(value) in visited:
        return
    elif isinstance(value, ModuleType):
        visited[id(value)] = value
        if file := _get_user_file(value):
            yield file.read_bytes()
            for member in list(vars(value).values()):
                if isinstance(member, ModuleType | FunctionType | type):
                    yield from _describe_value(inspect.getmodule(member), visited)
    elif hasattr(value, "__array__") and not isinstance(value, type):
        array = value.__array__()
        yield array.tolist() if array.dtype == object else array.tobytes()
    else:
        visited[id(value)] = value
        for member in _list_members(value):
            yield from _describe_value(member, visited)


def _list_members(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, property):
        return [value.fget]
    if isinstance(value, CodeType):
        return [value.co_code, value.co_names, value.co_consts]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if not isinstance(value, FunctionType | type):
        if hasattr(value, "__wrapped__"):  # A class method or a jitted function.
            return [value.__wrapped__]
        has_settings = callable(value) or isinstance(value, SimpleNamespace | argparse.Namespace)
        is_hashed = has_settings or _is_user_definition(type(value))
        return [type(value), getattr(value, "__dict__", None) if is_hashed else None]
    identity = [value.__module__, value.__qualname__, sys.modules.get(value.__module__)]
    if isinstance(value, type):
        attributes = [x for x in vars(value).items() if _is_user_attribute(*x)]
        return [value.__bases__, attributes] if _is_interactive(value) else identity
    # A closure holds the arguments of the call that made it, as in `optax.linear_schedule(...)`.
    arguments = [value.__defaults__, value.__kwdefaults__]
    arguments += [cell.cell_contents for cell in value.__closure__ or ()]
    if not _is_interactive(value):
        return identity + arguments * ("<" in value.__qualname__)
    names = sorted(set(_list_global_names(value.__code__)) & value.__globals__.keys())
    return [value.__code__, arguments, [value.__globals__[name] for name in names]]


def _is_user_definition(definition: Any) -> bool:
    module = sys.modules.get(definition.__module__)
    return definition.__module__ == "__main__" or bool(_get_user_file(module))


def _is_interactive(definition: Any) -> bool:
    """Return whether `definition` is in a notebook or script, or local to a user's function."""
    is_local = "<" in definition.__qualname__
    return definition.__module__ == "__main__" or (is_local and _is_user_definition(definition))


def _is_user_attribute(name: str, value: Any) -> bool:
    is_method = isinstance(value, FunctionType | classmethod | staticmethod)
    return is_method or not name.startswith(("__", "_abc_", "_pytree_"))


def _list_global_names(code: CodeType) -> Iterator[str]:
    yield from (x.argval for x in dis.get_instructions(code) if x.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _list_global_names(constant)

"""The exception for invalid input, and the translation of libraries' exceptions into it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


class UserError(Exception):
    """Invalid input or options. The message is one line with the cause and the fix."""


def summarize_error(error: BaseException) -> str:
    """Return the first line of `error`'s message, or its type's name if it has no message."""
    return str(error).strip().partition("\n")[0][:300] or type(error).__name__


@contextmanager
def translate_errors(
    format_message: Callable[[str], str],
    error_types: type[Exception] | tuple[type[Exception], ...] = Exception,
) -> Iterator[None]:
    """Raise a library's exception as a `UserError`. A `UserError` propagates unchanged.

    Args:
        format_message: Builds the message from a one-line summary of the exception.
        error_types: The exceptions to translate.
    """
    try:
        yield
    except UserError:
        raise
    except error_types as error:
        reason = getattr(error, "strerror", None) or summarize_error(error)
        raise UserError(format_message(reason)) from error

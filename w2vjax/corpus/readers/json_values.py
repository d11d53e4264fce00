"""Parse JSON Lines and JSON arrays one value at a time.

The standard decoder accepts the `NaN` that Python writes for a missing value, and raw control
characters in strings. Streaming parsers such as ijson reject both.
"""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from w2vjax import limits
from w2vjax.errors import UserError

_DECODER = json.JSONDecoder(strict=False)
_ITEM_START, _ARRAY_END = re.compile(r"\s*+([,[])\s*+"), re.compile(r"\s*+]")


def parse_json_lines(name: str, lines: Iterator[str]) -> Iterator[tuple[int, Any]]:
    """Yield the number and the value of each line of the file `name` that is not blank."""
    for number, line in enumerate(lines, 1):
        if text := line.removeprefix("\ufeff").strip():
            try:
                value, end = _DECODER.raw_decode(text)
            except ValueError, RecursionError:
                end = 0
            if end < len(text):
                raise UserError(
                    f"{name}, line {number} is not a complete JSON value: "
                    "JSON Lines has one on each line"
                )
            yield number, value


def parse_json_array(name: str, chunks: Iterator[str]) -> Iterator[tuple[int, Any]]:
    """Yield the number and the value of each item of the array in `chunks`, buffering only one."""
    buffer, offset, line_count, number = "", 0, 0, 0
    while True:
        try:
            if array_end := _ARRAY_END.match(buffer, offset):
                if any(map(str.strip, chain([buffer[array_end.end() :]], chunks))):
                    raise json.JSONDecodeError("Text follows the list", buffer, array_end.end())
                return
            item_start = _ITEM_START.match(buffer, offset)
            if not item_start or item_start[1] != ("," if number else "["):
                raise json.JSONDecodeError("Expecting ',' or ']'", buffer, offset)
            value, offset = _DECODER.raw_decode(buffer, item_start.end())
        except RecursionError:
            raise UserError(f"{name}, item {number + 1} is nested too deeply") from None
        except json.JSONDecodeError as error:
            # The item may only be incomplete. Doubling the buffer keeps the retries few.
            size = len(buffer) - offset
            available = limits.MAX_ROW_CHARACTERS - size
            if array_end or not (new_chunks := _read_chunks(chunks, min(size, available))):
                too_long = f", or an item has more than {limits.MAX_ROW_CHARACTERS:,} characters"
                raise UserError(
                    f"{name}, line {line_count + error.lineno} is not valid JSON: {error.msg}"
                    + too_long * (available < 0)
                ) from error
            line_count += buffer.count("\n", 0, offset)
            buffer, offset = "".join([buffer[offset:], *new_chunks]), 0
            continue
        number += 1
        yield number, value


def _read_chunks(chunks: Iterator[str], min_size: int) -> list[str]:
    """Return the next of `chunks`, until they have more than `min_size` characters."""
    result = []
    while min_size >= 0 and (chunk := next(chunks, "")):
        result.append(chunk)
        min_size -= len(chunk)
    return result

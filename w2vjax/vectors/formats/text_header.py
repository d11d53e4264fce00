"""Detect a text vector file's header, dimension and key separator from its first lines."""

import logging
import re
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import mode
from typing import NamedTuple, TextIO

from w2vjax import limits
from w2vjax.errors import UserError
from w2vjax.io.compression import NUMBER, open_text

log = logging.getLogger(__name__)

SAMPLE_LINES = 20
# Only ASCII whitespace separates fields: U+00A0 and U+0085 occur in GloVe's keys.
FIELD = re.compile(r"[^ \t\n]+")
_HEADER = re.compile(r"\s*(\d{1,30})[ \t]+(\d{1,30})\s*", re.A)
_COORDINATE = re.compile(
    r"([-+]?\d*\.\d\d+|([-+]\d*|0?)\.\d)(e[-+]?\d+)?|[-+]?[\d.]+e[-+]\d+", re.I
)
_KEY_COLUMN_NAME = re.compile(r"(word|token|key|term|id|node|item|index|name|label)s?", re.I)


class TextFormat(NamedTuple):
    """What the first lines of a file show. Every row is then checked against it."""

    row_count: int | None
    """The header's row count, if there is one."""
    dim: int
    header_lines: int
    """The number of lines above the first row."""
    has_tab_after_key: bool


def detect_text_format(path: Path, encoding: str) -> TextFormat:
    """Return the format of `path`. Raise `UserError` if it is ambiguous or not a vector file."""
    with open_text(path, encoding, "surrogateescape") as stream:
        numbered = enumerate(iter(partial(read_line, path, stream), ""), 1)
        sample = list(islice((line for line in numbered if not line[1].isspace()), SAMPLE_LINES))
    if not sample:
        raise UserError(f"{path}: the file is empty")
    line_number, lines = sample[0][0], [line for _, line in sample]
    location = f"{path}, line {line_number}"

    row_count = dim = None
    if _is_column_names(location, lines[0], lines[1:]):
        del lines[0]
        if all(line.startswith('"') for line in lines):
            raise UserError(
                f"{path}: the keys are quoted; write them without quotes (R: quote=FALSE)"
            )
        log.info("%s: skipped the column names", location)
    elif header := _HEADER.fullmatch(lines[0]):
        row_count, dim = int(header[1]), int(header[2])
        del lines[0]
    else:
        line_number = 0
    has_tab = _has_tab_after_key(lines, dim)
    number_counts = [_count_numbers(line, has_tab) for line in lines]
    if dim is None:
        dim = mode(number_counts)
    elif dim < min(number_counts, default=0):
        raise UserError(
            f"{location}: the header says {dim} dimensions, but the rows have "
            f"{min(number_counts)} numbers; correct it, or end each key with a tab"
        )
    if not dim:
        raise UserError(
            f"{location}: not a vector file; "
            "each line needs a word and its numbers, separated by spaces or tabs"
        )
    limits.check_shape(path, row_count or 0, dim)
    if row_count is None:
        _check_has_keys(path, lines)
    return TextFormat(row_count, dim, line_number, has_tab)


def read_line(path: Path, stream: TextIO) -> str:
    """Read to the end of the line in `stream`, raising `UserError` past the length limit."""
    hint = "a vector file has a word and its numbers on each line"
    return limits.read_line(stream, limits.MAX_LINE_CHARACTERS, path, hint)


def has_trailing_coordinate(key: str) -> bool:
    """Return whether `key` ends in a surplus number: "king 0.25" does, but "web 2.0" does not."""
    fields = FIELD.findall(key)
    return len(fields) > 1 and bool(_COORDINATE.fullmatch(fields[-1]))


def _count_numbers(line: str, has_tab_after_key: bool) -> int:
    """Count the numbers that end `line`, excluding its key."""
    _, tab, rest = line.strip(" \t\n").partition("\t")
    fields = FIELD.findall(rest) if tab and has_tab_after_key else FIELD.findall(line)[1:]
    return next((i for i, x in enumerate(reversed(fields)) if not NUMBER.fullmatch(x)), len(fields))


def _has_tab_after_key(lines: list[str], dim: int | None) -> bool:
    """Return whether the first tab precedes the whole vector in most `lines`."""

    def has_tab(line: str) -> bool:
        key, tab, rest = line.strip(" \t\n").partition("\t")
        if dim is not None:
            return bool(tab) and _count_numbers(line, True) >= dim
        # In "cat 0.1<tab>0.2", a space ends the key.
        return bool(tab) and (" " in rest.strip() or not has_trailing_coordinate(key))

    return 2 * sum(map(has_tab, lines)) > len(lines)


def _is_column_names(location: str, line: str, rows: list[str]) -> bool:
    """Return whether `line` names the columns of `rows`, as pandas and R write it."""
    has_tab = _has_tab_after_key(rows, None)
    dim = mode([_count_numbers(row, has_tab) for row in rows] or [0])
    fields = FIELD.findall(line)
    if has_tab and len(fields) > dim + 1:  # A name may have spaces.
        key, _, rest = line.strip().partition("\t")
        fields = [key, *FIELD.findall(rest)]
    if not dim or len(fields) not in (dim, dim + 1):
        return False
    key, names = "".join(fields[:-dim]), [field.strip('"') for field in fields[-dim:]]
    if all(name[:1].isalpha() and not NUMBER.fullmatch(name) for name in names):
        return len(set(names)) == dim
    if names not in ([str(i + start) for i in range(dim)] for start in (0, 1)):
        return False
    if not key:
        return line.startswith("\t") or not _HEADER.fullmatch(line)
    if _HEADER.fullmatch(line):
        return False
    has_column_name = bool(_KEY_COLUMN_NAME.fullmatch(key.strip('"')))
    has_fractions = any("." in field for row in rows for field in FIELD.findall(row)[-dim:])
    if has_column_name and has_fractions:
        return True
    if has_column_name or (has_fractions and (dim > 3 or has_tab)):
        raise UserError(
            f"{location}: this may be column names or the vector of {key[:40]!r}; "
            f"delete the line, or write its numbers as {names[0]}.0 and so on"
        )
    return False


def _check_has_keys(path: Path, lines: list[str]) -> None:
    # Integers may be keys, such as a graph's nodes.
    keys = [FIELD.findall(line)[0] for line in lines]
    if all(map(NUMBER.fullmatch, keys)) and 2 * sum("." in key for key in keys) > len(keys) > 1:
        raise UserError(
            f"{path}: the lines have numbers but no words; start each with its word, "
            "or use w2vjax.Vectors(words, array)"
        )

"""Read (word, context) pairs with optional weights, and pack their fields as tokens."""

import logging
import numbers
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import batched, chain, starmap
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from w2vjax.corpus.documents import Item, Source, is_missing
from w2vjax.errors import UserError
from w2vjax.io.delimited import is_same_column_name

log = logging.getLogger(__name__)

FIELDS = ("word", "context", "weight")
BATCH_ROWS = 1 << 15
MAX_WEIGHT = float(np.finfo(np.float32).max)
_NUMBER = r"^-?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_FIELD = re.compile(r"[^\0- ]+")
_HEADERS = {(b"word", b"context"), (b"target", b"context"), (b"word1", b"word2")}


class PackedRows(NamedTuple):
    """Consecutive rows of one source."""

    data: bytes
    """The fields in UTF-8, with a NUL after each. A missing value is an empty field."""
    numbers: Sequence[int] | NDArray[np.int64]
    widths: NDArray[np.int64]
    """The number of fields in each row."""


def parse_weights(texts: pa.Array) -> NDArray[np.float64]:
    """Return the number that each of the strings `texts` spells, or NaN."""
    numeric = pc.if_else(pc.match_substring_regex(texts, _NUMBER), texts, "nan")
    return numeric.cast(pa.float64()).to_numpy()


def choose_pair_columns(name: str, labels: Sequence[Any]) -> list[Any]:
    """Return those of the table `name`'s `labels` that are its word, its context and any weight.

    Raises:
        UserError: The word or context column is absent, or a column is repeated.
    """
    matches = [[x for x in labels if is_same_column_name(str(x), field)] for field in FIELDS]
    if not (matches[0] and matches[1]) or max(map(len, matches)) > 1:
        actual = ", ".join(repr(str(label)[:40]) for label in labels[:10])
        raise UserError(
            f"{name} needs a header with one column 'word', one 'context' and optionally one "
            f"'weight', but has {actual}"
        )
    columns = list(chain.from_iterable(matches))
    if not matches[2] and (ignored := [x for x in labels if x != "" and x not in columns]):
        log.warning("%s: ignoring the column %r; weights need the name 'weight'", name, ignored[0])
    return columns


def read_pair_lines(name: str, chunks: Iterable[str]) -> Source:
    """Return `chunks` of whole lines, with whitespace between their fields, as a source."""

    def pack_chunks() -> Iterator[PackedRows]:
        first_number = 1
        for chunk in chunks:
            data = np.frombuffer(chunk.removesuffix("\n").encode() + b"\n", np.uint8)
            is_text = data > ord(" ")
            is_end = np.append(False, is_text[:-1] > is_text[1:])
            line_ends = np.flatnonzero(data == ord("\n"))
            widths = np.diff(np.flatnonzero(is_end).searchsorted(line_ends, "right"), prepend=0)
            rows = np.flatnonzero(widths)
            if len(rows):
                packed = (data * is_text)[is_text | is_end].tobytes()
                yield PackedRows(packed, first_number + rows, widths[rows])
            first_number += len(line_ends)

    return _create_source(name, "line", pack_chunks(), has_header=False)


def read_pair_values(name: str, values: Iterator[tuple[int, Any]], unit: str) -> Source:
    """Return numbered dicts, sequences or lines as a source. `unit` is what the numbers count."""
    if (first := next(values, None)) is None:
        return read_pair_rows(name, [], unit)
    columns = choose_pair_columns(name, list(first[1])) if isinstance(first[1], Mapping) else []

    def get_fields(number: int, value: Any) -> tuple[Any, ...]:
        if columns and isinstance(value, Mapping):
            if len(columns) == 2 and "weight" in value:
                raise UserError(f"{name}, {unit} {number} has a weight, but the first has none")
            return tuple(map(value.get, columns))
        if columns or isinstance(value, Mapping | set | bytes) or not isinstance(value, Iterable):
            expected = "a dict, as the first is" if columns else "a (word, context) tuple"
            raise UserError(f"{name}, {unit} {number} must be {expected}, not {value!r:.60}")
        return tuple(_FIELD.findall(value) if isinstance(value, str) else value)

    rows = (
        (number, value if type(value) is tuple and not columns else get_fields(number, value))
        for number, value in chain([first], values)
    )
    return read_pair_rows(name, rows, unit, has_header=bool(columns))


def read_pair_rows(
    name: str, rows: Iterable[tuple[int, Sequence[Any]]], unit: str, has_header: bool = True
) -> Source:
    """Return numbered `rows` of fields as a source. `has_header` is whether a header was read."""

    def format_row(number: int, row: Sequence[Any]) -> bytes:
        try:
            data = "\0".join([*starmap(_format_field, enumerate(row)), ""]).encode()
            if data.count(0) == len(row):
                return data
        except TypeError, UnicodeError:
            pass
        raise UserError(
            f"{name}, {unit} {number}: a key must be text or an integer, and a weight a number, "
            f"but the row is {row!r:.80}"
        )

    def pack_rows(batch: Sequence[tuple[int, Sequence[Any]]]) -> PackedRows:
        row_numbers, fields = zip(*batch, strict=True)
        widths = np.fromiter(map(len, fields), np.int64, len(fields))
        try:
            data = "\0".join([*chain.from_iterable(fields), ""]).encode()
        except TypeError, UnicodeError:
            data = b""
        if data.count(0) != widths.sum():
            data = b"".join(starmap(format_row, batch))
        return PackedRows(data, row_numbers, widths)

    batches = map(pack_rows, batched(rows, BATCH_ROWS, strict=False))
    return _create_source(name, unit, batches, has_header)


def _format_field(index: int, value: Any) -> Any:
    """Return the text of field `index`: empty if it is missing, and `value` itself if invalid."""
    if type(value) in (str, int):
        return str(value)
    value = value.as_py() if hasattr(value, "as_py") else value
    if is_missing(value):
        return ""
    is_number = isinstance(value, numbers.Number if index >= 2 else numbers.Integral)
    return str(value) if is_number and not isinstance(value, bool) else value


def _create_source(name: str, unit: str, batches: Iterator[PackedRows], has_header: bool) -> Source:
    if (first := next(batches, None)) is None:
        return Source(name, iter([]), has_rows=False, pair_width=0)
    if not has_header and tuple(first.data[:20].lower().split(b"\0")[:2]) in _HEADERS:
        raise UserError(
            f"{name}, {unit} {first.numbers[0]} looks like a header: remove it, or give a .csv or "
            ".tsv file with the columns 'word' and 'context'"
        )
    width = int(first.widths[0])

    def check_batch(rows: PackedRows) -> list[Item]:
        if error := _find_invalid_row(rows, width):
            raise UserError(f"{name}, {unit} {rows.numbers[error[0]]} {error[1]}")
        return [rows.data]

    checked = chain([check_batch(first)], map(check_batch, batches))
    return Source(name, checked, has_rows=False, pair_width=width)


def _find_invalid_row(rows: PackedRows, width: int) -> tuple[int, str] | None:
    """Return the index of a row that is not a valid pair of `width` fields, and the reason."""
    if width not in (2, 3):
        return 0, f"has {width} fields, but a pair is a word, a context and an optional weight"
    for index in np.flatnonzero(rows.widths != width)[:1].tolist():
        return index, f"has {rows.widths[index]} fields, but the first pair has {width}"
    offsets = np.append(0, np.flatnonzero(np.frombuffer(rows.data, np.uint8) == 0) + 1)
    for index in np.flatnonzero(np.diff(offsets) == 1)[:1].tolist():
        return index // width, f"has no {FIELDS[index % width]}"
    if width == 3:
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(rows.data)]
        fields = pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers)
        texts = pc.ascii_rtrim(fields.take(np.arange(2, len(fields), 3)), "\0")
        weights = parse_weights(texts)
        for index in np.flatnonzero(~((weights >= 0) & (weights <= MAX_WEIGHT)))[:1].tolist():
            text = texts[index].as_py()[:40]
            return index, f"has the weight {text!r}, which is not a finite number of at least 0"
    return None

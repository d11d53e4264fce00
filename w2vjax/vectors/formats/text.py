"""Text formats: a key and its numbers on each line, with a header (word2vec, fastText) or not."""

from bisect import bisect_left
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from w2vjax.errors import UserError
from w2vjax.io.compression import NUMBER, open_text
from w2vjax.system import map_in_threads
from w2vjax.vectors.formats.text_header import (
    FIELD,
    TextFormat,
    detect_text_format,
    has_trailing_coordinate,
    read_line,
)

BLOCK_CHARACTERS = 1 << 20
_SPACE, _TAB, _NEWLINE = b" \t\n"


class _ParsedBlock(NamedTuple):
    keys: list[str]
    rows: np.ndarray
    line_count: int


def encode_text_rows(keys: list[str] | None, matrix: np.ndarray, separator: str = " ") -> pa.Buffer:
    """Encode each row of `matrix` as a line, with the fewest digits that preserve each float32."""
    numbers = pa.array(matrix.ravel()).cast(pa.string())
    offsets = np.arange(0, matrix.size + 1, matrix.shape[1], dtype=np.int32)
    lines = pc.binary_join(pa.ListArray.from_arrays(offsets, numbers), separator)
    prefixes = [] if keys is None else [pa.array(keys, pa.string()), separator]
    lines = pc.binary_join_element_wise(*prefixes, lines, "\n", "")
    return lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()]


def read_text(
    path: Path, encoding: str, limit: int | None
) -> tuple[list[str], np.ndarray, int | None]:
    """Return up to `limit` keys, their matrix, and the header's row count if there is one.

    Undecodable bytes in a key become surrogates.
    """
    format = detect_text_format(path, encoding)
    line_number = format.header_lines + 1
    keys: list[str] = []
    # A bytearray grows in place, so a file without a row count needs only one copy of its matrix.
    data = bytearray()
    with open_text(path, encoding, "surrogateescape") as stream:
        texts = _read_blocks(path, stream, format.header_lines, limit)
        for text, block in map_in_threads(lambda text: (text, _parse_block(text, format)), texts):
            if block is None:
                raise UserError(f"{path}, {_describe_first_error(text, format, line_number)}")
            keys += block.keys
            data += block.rows.data
            line_number += block.line_count
    return keys, np.frombuffer(data, np.float32).reshape(-1, format.dim), format.row_count


def _read_blocks(path: Path, stream: TextIO, header_lines: int, limit: int | None) -> Iterator[str]:
    """Yield blocks of whole lines, from below the header to row `limit`."""
    for _ in range(header_lines):
        stream.readline()
    row_count = 0
    while row_count != limit and (text := stream.read(BLOCK_CHARACTERS) + read_line(path, stream)):
        if limit:
            lines = text.split("\n")
            totals = row_count + np.cumsum([bool(FIELD.search(line)) for line in lines])
            if totals[-1] >= limit:
                text = "\n".join(lines[: np.searchsorted(totals, limit) + 1])
            row_count = min(totals[-1], limit)
        yield text


def _parse_block(text: str, format: TextFormat) -> _ParsedBlock | None:
    """Parse `text`, or return None if a row is invalid. NumPy and Arrow release the GIL."""
    encoded = f"\n{text}\n".encode(errors="surrogatepass")
    data = np.frombuffer(encoded, np.uint8)
    is_newline = data == _NEWLINE
    is_separator = is_newline | (data == _SPACE) | (data == _TAB)
    # Field i spans edges[2i] to edges[2i + 1].
    edges = np.flatnonzero(is_separator[1:] != is_separator[:-1]) + 1
    newlines = np.flatnonzero(is_newline)
    row_bounds = np.unique(np.searchsorted(edges, newlines, "right")) // 2
    # The index of each row's first field, and of its first number.
    key_fields, number_fields = row_bounds[:-1], row_bounds[1:] - format.dim
    if (number_fields <= key_fields).any():
        return None
    key_starts, key_ends = edges[2 * key_fields].tolist(), edges[2 * number_fields - 1]
    key_spans = zip(key_starts, key_ends.tolist(), strict=True)
    keys = [encoded[start:end].decode(errors="surrogatepass") for start, end in key_spans]

    # A key of several fields may have absorbed a surplus number, unless a tab delimits it.
    is_unchecked = number_fields - key_fields > 1
    if format.has_tab_after_key:
        row_spans = zip(key_starts, edges[2 * row_bounds[1:] - 1].tolist(), strict=True)
        tabs = np.array([encoded.find(b"\t", start, end) for start, end in row_spans], int)
        is_after_key = (key_ends <= tabs) & (tabs < edges[2 * number_fields])
        if not (is_after_key | (tabs < 0)).all():
            return None
        is_unchecked &= ~is_after_key
    if any(has_trailing_coordinate(keys[row]) for row in np.flatnonzero(is_unchecked)):
        return None
    rows = _parse_floats(encoded, edges, 2 * (number_fields[:, None] + np.arange(format.dim)))
    return None if rows is None else _ParsedBlock(keys, rows, len(newlines) - 2)


def _parse_floats(encoded: bytes, edges: np.ndarray, indices: np.ndarray) -> np.ndarray | None:
    """Return the floats that start at `edges[indices]`, or None unless all are finite.

    Arrow reads `encoded` without a copy, as a string array in which all other items are null.
    """
    if not indices.size:
        return np.empty(indices.shape, np.float32)
    is_valid = np.zeros(len(edges), bool)
    is_valid[indices] = True
    buffers = list(map(pa.py_buffer, (np.packbits(is_valid, bitorder="little"), edges, encoded)))
    try:
        floats = pa.Array.from_buffers(pa.large_string(), len(edges) - 1, buffers).cast("float32")
    except ValueError:
        return None
    rows = np.frombuffer(floats.buffers()[1], np.float32).take(indices)
    return rows if np.isfinite(rows).all() else None


def _describe_first_error(text: str, format: TextFormat, first_line_number: int) -> str:
    """Return the number of the first invalid line of `text`, and its error."""
    lines, dim = text.split("\n"), format.dim
    index = bisect_left(
        range(len(lines)),
        True,
        key=lambda last: _parse_block("\n".join(lines[: last + 1]), format) is None,
    )
    location, fields = f"line {first_line_number + index}", FIELD.findall(lines[index])
    expectation = f"{location}: expected a key and {dim} numbers"
    _, tab, rest = lines[index].strip(" \t").partition("\t")
    if format.has_tab_after_key and tab:
        if (field_count := len(FIELD.findall(rest))) != dim:
            return f"{expectation}, found {field_count} fields after the tab that ends the key"
    elif len(fields) <= dim or has_trailing_coordinate(" ".join(fields[:-dim])):
        return f"{expectation}, found {len(fields) - 1}"
    if invalid := [field for field in fields[-dim:] if not NUMBER.fullmatch(field)]:
        return f"{expectation}, found {invalid[0][:40]!r}"
    return f"{location}: the vector contains NaN or infinity"

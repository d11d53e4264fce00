"""Read the text column of a CSV or TSV file."""

import logging
import re
from collections.abc import Iterable, Iterator
from itertools import batched, chain, islice
from operator import itemgetter

from w2vjax.config import CorpusConfig
from w2vjax.corpus.documents import Source
from w2vjax.corpus.readers.columns import (
    NUMERIC_CHARACTERS,
    SAMPLE_ROWS,
    choose_columns,
    has_text,
    is_column_inferred,
    is_text_column,
    make_column_error,
    read_cells,
)
from w2vjax.corpus.readers.pairs import choose_pair_columns, read_pair_rows
from w2vjax.corpus.readers.python_values import read_values
from w2vjax.errors import UserError
from w2vjax.io.compression import NUMBER
from w2vjax.io.delimited import Row, read_table

log = logging.getLogger(__name__)

_IDENTIFIER = re.compile(r"[\w.-]*\w")
_LETTER = re.compile(r"[^\W\d_]")
_MISSING_MARKERS = ("na", "n/a", "#n/a", "null", "none", "\\n")
_NUMERIC_BYTES = NUMERIC_CHARACTERS.encode() + b"\0"


def read_csv(name: str, lines: Iterator[str], config: CorpusConfig) -> Source:
    """Return the table in `lines` as a source, or raise `UserError` if it may have no header."""
    is_pairs = config.documents == "pairs"
    rows = read_table(name, lines, "word" if is_pairs else config.column or "text")
    _, header = next(rows, (0, []))
    if not header:
        return read_values(name, [], "line", config)
    if is_pairs:
        get_fields = itemgetter(*map(header.index, choose_pair_columns(name, header)))
        return read_pair_rows(name, ((line, get_fields(x)) for line, x in rows if any(x)), "line")
    rows = _skip_blank_rows(rows, len(header), has_names=config.name_column is not None)
    sample = list(islice(rows, SAMPLE_ROWS))
    samples = [(key, [cells[index] for _, cells in sample]) for index, key in enumerate(header)]
    text_columns = [key for key, cells in samples if is_text_column(cells, config)]
    columns = choose_columns(name, header, text_columns, config)
    text_index, name_index = header.index(columns[0]), header.index(columns[-1])
    if is_column_inferred(columns[0], config):
        _check_header(name, samples, columns[0])
        rows = chain.from_iterable(_check_other_columns(name, rows, header, text_index, name_index))
    selected = ((line, (row[text_index], row[name_index])) for line, row in chain(sample, rows))
    return read_cells(name, columns, selected, "line", config)


def _check_header(name: str, samples: list[tuple[str, list[str]]], column: str) -> None:
    """Raise `UserError` if the first row may be data. `samples` has its cells with those below."""
    has_number = any(NUMBER.fullmatch(key.strip()) for key, _ in samples)
    if not has_number and any(_is_name_above_numbers(key, cells) for key, cells in samples):
        return
    has_repeat = any(key and key in cells for key, cells in samples)
    if has_number or has_repeat or not _IDENTIFIER.fullmatch(column.strip()):
        raise UserError(
            f"{name} seems to have no header row: add one that names a column 'text', "
            f"or give --column {column[:60]!r} if that is a column's name"
        )
    # Nothing distinguishes a name from a text of one word, which has no contexts to train on.
    log.warning(
        "%s: reading %r as the header; if it is a row, add the header 'text' above it, "
        "and otherwise confirm it with --column",
        name,
        column[:60],
    )


def _is_name_above_numbers(key: str, cells: list[str]) -> bool:
    values = list(filter(None, map(str.strip, cells)))
    is_name = _LETTER.search(key) and key.strip().lower() not in _MISSING_MARKERS
    return bool(is_name and values) and all(
        NUMBER.fullmatch(value) or not _LETTER.search(value) for value in values
    )


def _check_other_columns(
    name: str, rows: Iterable[Row], header: list[str], text_index: int, name_index: int
) -> Iterator[tuple[Row, ...]]:
    """Yield `rows` in batches, or raise `UserError` at text in a column with another index."""
    other_indices = [index for index in range(len(header)) if index not in (text_index, name_index)]
    for batch in batched(rows, SAMPLE_ROWS, strict=False):
        for index in other_indices:
            values = [cells[index] for _, cells in batch]
            # One pass over the bytes clears a column of numbers or dates.
            if "\0".join(values).encode(errors="replace").translate(None, _NUMERIC_BYTES):
                for value in filter(has_text, dict.fromkeys(values)):
                    location = f"{name}, line {batch[values.index(value)][0]}"
                    raise make_column_error(location, header[text_index], header[index])
        yield batch


def _skip_blank_rows(rows: Iterable[Row], width: int, has_names: bool) -> Iterator[Row]:
    """Yield `rows` except blank lines. Empty rows keep their position, unless rows have names.

    Between the rows of a table with one column, a blank line is an empty row.
    """
    previous_line, blank_count = 0, 0
    for line, cells in rows:
        if not cells:
            previous_line, blank_count = line, blank_count + (width == 1 and not has_names)
        elif not has_names or any(map(str.strip, cells)):
            if blank_count:
                yield from ((previous_line, [""]) for _ in range(blank_count))
                blank_count = 0
            yield line, cells

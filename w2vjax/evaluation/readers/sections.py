"""Parse rows of words into sections, by the format of a line."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from w2vjax.errors import UserError
from w2vjax.evaluation.datasets import Sections
from w2vjax.evaluation.readers.table import (
    ANSWER_COLUMNS,
    ID_COLUMN,
    MAX_TITLE_LINES,
    WORD_COLUMN,
    Table,
    has_ids_before_words,
    has_row_numbers,
    is_header,
    is_id,
    is_section,
)
from w2vjax.io.delimited import Row

DEFAULT_SECTION = "questions"


@dataclass(frozen=True)
class LineFormat:
    """The words that each line of a kind of file must have."""

    description: str
    word_counts: range
    find_columns: Callable[[list[str]], list[int] | None]
    """Returns a header's word columns in order, which may be none, or None for any other row."""


def _find_analogy_columns(names: list[str]) -> list[int] | None:
    if not is_header(names):
        return None
    columns = [index for index, name in enumerate(names) if WORD_COLUMN.fullmatch(name)]
    columns.sort(key=lambda index: (names[index].lower() in ANSWER_COLUMNS, names[index].lower()))
    return columns if len(columns) == 4 else []


def _match_columns(input_pattern: str, answer_pattern: str, names: list[str]) -> list[int] | None:
    inputs, answers = (
        [index for index, name in enumerate(names) if re.fullmatch(pattern, name, re.I)]
        for pattern in (input_pattern, answer_pattern)
    )
    return [*inputs, answers[0]] if inputs and answers else None


ANALOGY = LineFormat("four words", range(4, 5), _find_analogy_columns)
OUTLIER_SET = LineFormat(
    "three or more words",
    range(3, 1000),
    partial(
        _match_columns, r"(word|w|term)[ _]?\d+|[a-h]", r"outlier|intruder|odd([ _-]one[ _-]out)?"
    ),
)
PAIR = LineFormat(
    "two words",
    range(2, 3),
    partial(
        _match_columns,
        r"(source|src)([ _]word)?|(word|w)[ _]?1|word",
        r"(target|tgt|trg)([ _]word)?|(word|w)[ _]?2|translation|answers?",
    ),
)


def parse_sections(path: str | Path, rows: list[Row], line_format: LineFormat) -> Sections:
    """Return the words of each of `rows` by section, or raise `UserError` for an invalid line."""
    table = _split_header(path, rows, line_format)
    columns = line_format.find_columns(table.header)
    first_column = 0 if columns else int(_has_id_column(table, line_format))
    if first_column or (columns and 0 not in columns):
        table.drop_empty_rows()

    sections: Sections = {}
    section_name = DEFAULT_SECTION
    for row in table.rows:
        cells = row[1]
        if is_section(cells):
            section_name = " ".join(cells)[1:].strip()
            sections.setdefault(section_name, [])
            continue
        if columns:
            # Only a cell after the words can have been shifted there.
            if len(cells) > max(columns) + 1 and table.is_too_wide(cells, len(table.header)):
                raise table.build_width_error(row, len(table.header))
            *inputs, answer = (cells[index] if index < len(cells) else "" for index in columns)
            # Outlier sets may differ in size.
            words = [*filter(None, inputs), answer]
        else:
            words = cells[first_column:]
        if len(words) not in line_format.word_counts or not all(words):
            raise table.build_error(row, line_format.description)
        sections.setdefault(section_name, []).append(tuple(words))
    if not any(sections.values()):
        raise UserError(f"{path}: no line has {line_format.description}")
    return sections


def _split_header(path: str | Path, rows: list[Row], line_format: LineFormat) -> Table:
    """Titles end at a header above every section, or else at the first section or item."""
    first_rows = [cells for _, cells in rows[:MAX_TITLE_LINES]]
    for index, cells in enumerate(first_rows):
        if is_section(cells):
            break
        if line_format.find_columns(cells) is not None or _is_id_header(rows, index):
            return Table.from_rows(path, rows, index + 1, has_header=True)
    starts = (
        index
        for index, cells in enumerate(first_rows)
        # A short first set cannot be told from a title, so it is an error.
        if line_format is OUTLIER_SET
        or is_section(cells)
        or len(cells) in line_format.word_counts
        or (is_id(cells[0]) and len(cells) - 1 in line_format.word_counts)
    )
    return Table.from_rows(path, rows, next(starts, 0), has_header=False)


def _is_id_header(rows: list[Row], index: int) -> bool:
    """Return whether `rows[index]` starts with a name such as `id`, above a column of ids."""
    names = rows[index][1]
    if len(names) < 3 or not ID_COLUMN.fullmatch(names[0]):
        return False
    items = [cells for _, cells in rows[index + 1 :] if not is_section(cells)]
    return bool(items) and (names[0].lower() == "id" or all(is_id(cells[0]) for cells in items))


def _has_id_column(table: Table, line_format: LineFormat) -> bool:
    """Return whether the first column has ids, in a table whose header names no word column."""
    if table.header and ID_COLUMN.fullmatch(table.header[0]):
        return True
    items = table.items
    if 2 * sum(len(cells) > line_format.word_counts.start for cells in items) < len(items):
        return False
    if has_ids_before_words(items):
        return True
    if line_format is not OUTLIER_SET:
        return has_row_numbers(items)
    if len(items) > 2 and has_row_numbers(items):
        raise UserError(
            f"{table.path}: the first column may be row numbers or words: add a header, "
            "such as id,word1,word2,word3,outlier"
        )
    return False

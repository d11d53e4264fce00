"""What the readers share: title lines, the header, an id column, and errors that name a line."""

import logging
import re
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from w2vjax.errors import UserError
from w2vjax.io.delimited import DELIMITERS, Row, count_fields

log = logging.getLogger(__name__)

MAX_TITLE_LINES = 6
ANSWER_COLUMNS = ("expected", "answer", "target")
WORD_COLUMN = re.compile("|".join([r"(word|w|term)[ _]?[1-4a-d]|[a-d]\*?", *ANSWER_COLUMNS]), re.I)
SCORE_COLUMN = re.compile(
    r"score|sim|similarity|relatedness|rating|gold|mean|human \(mean\)|simlex999", re.I
)
ID_COLUMN = re.compile(r"|(\w+[ _])?id|index|idx|key|no\.?|unnamed: 0", re.I)
_UNSPLIT_LINE = re.compile(r"(?=.*\w[\t;,|]\w)[^ ]+")
_ID = re.compile(r"(?=.*\d)[\w.:/-]+")


def is_header(cells: list[str]) -> bool:
    """Return whether three or more `cells` are usual names of word or score columns."""
    return (
        sum(any(name.fullmatch(cell) for name in (WORD_COLUMN, SCORE_COLUMN)) for cell in cells) > 2
    )


def is_section(cells: list[str]) -> bool:
    """Return whether the row is `: name`, which starts a section."""
    return cells[0] == ":" or (cells[0].startswith(":") and len(cells) < 4)


def is_id(cell: str) -> bool:
    """Return whether `cell` has the form of a row's id, such as `7` or `pair_7`."""
    return bool(_ID.fullmatch(cell))


def has_row_numbers(rows: list[list[str]]) -> bool:
    """Return whether the first cells of `rows` count up from 0 or 1."""
    return any(all(row[0] == str(index) for index, row in enumerate(rows, n)) for n in (0, 1))


def has_ids_before_words(rows: list[list[str]]) -> bool:
    """Return whether the first cells of `rows` are distinct ids, and most second cells are not."""
    second_cells = [row[1] for row in rows if len(row) > 1]
    return (
        bool(second_cells)
        and all(is_id(row[0]) for row in rows)
        and len({row[0] for row in rows}) == len(rows)
        and fmean(map(is_id, second_cells)) < 0.5
    )


@dataclass
class Table:
    """The `rows` of the file `path` below its `header`, which is empty if there is none."""

    path: str | Path
    header: list[str]
    rows: list[Row]

    @classmethod
    def from_rows(cls, path: str | Path, rows: list[Row], start: int, has_header: bool) -> Table:
        """Return the table whose data begins at `rows[start]`, and log the title lines above it.

        Raises:
            UserError: A line has another delimiter than the file.
        """
        header = rows[start - 1][1] if has_header else []
        titles = rows[: start - has_header]
        # Concatenated files repeat their header.
        table = cls(path, header, [row for row in rows[start:] if row[1] != header])
        for row in titles + table.rows:
            if _has_other_delimiter(row[1]):
                raise table.build_error(row, "the same delimiter as on the other lines")
        if titles:  # A mistyped first item looks like a title.
            line_numbers = ", ".join(str(line_number) for line_number, _ in titles[:10])
            log.warning("%s: skipped as a title: line %s", path, line_numbers)
        # R's write.table has no header cell for its row names.
        items = table.items
        if header and has_row_numbers(items) and all(len(row) == len(header) + 1 for row in items):
            table.header = ["", *header]
        return table

    @property
    def items(self) -> list[list[str]]:
        """The cells of the rows that do not start a section."""
        return [cells for _, cells in self.rows if not is_section(cells)]

    def is_too_wide(self, cells: list[str], width: int) -> bool:
        """Return whether a row has over `width` `cells`, or has more fields than the header.

        An unquoted delimiter shifts the later cells, and the surplus cell is often empty.
        """
        is_wider = bool(self.header) and count_fields(cells) > count_fields(self.header)
        return is_wider or len(cells) > width

    def drop_empty_rows(self) -> None:
        """Drop the rows that have only an id, which pandas writes for a row of missing values."""
        self.rows = [row for row in self.rows if len(row[1]) > 1 or not is_id(row[1][0])]

    def build_error(self, row: Row, expected: str) -> UserError:
        """Return the error for a `row` that does not have the `expected` content."""
        line_number, cells = row
        actual = ", ".join(repr(cell[:30]) for cell in cells[:6])
        return UserError(f"{self.path}, line {line_number}: expected {expected}, found {actual}")

    def build_width_error(self, row: Row, width: int) -> UserError:
        """Return the error for a `row` that has more than `width` fields."""
        width = max(width, count_fields(self.header))
        return UserError(
            f"{self.path}, line {row[0]} has {count_fields(row[1])} fields, but "
            f"{'the header has' if self.header else 'most lines have'} {width}: "
            'quote a field that contains the delimiter, such as the decimal comma in "7,35"'
        )


def _has_other_delimiter(cells: list[str]) -> bool:
    """Detect `a,b,c` left as one cell, and `a, b, c` split at whitespace."""
    if len(cells) == 1:
        return not is_section(cells) and bool(_UNSPLIT_LINE.fullmatch(cells[0]))
    delimiter = cells[0][-1:]
    # A single word may end with a semicolon, as `&amp;` does.
    delimiters = DELIMITERS if len(cells) > 2 else (",",)
    return delimiter in delimiters and all(cell[1:].endswith(delimiter) for cell in cells[:-1])

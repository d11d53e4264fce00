"""Read delimited tables (CSV, TSV and similar) as rows of cells with line numbers.

`read_table` streams a table with a header, whose cells may span lines. `read_word_table` reads a
small table of words, with one row on each line and no required header.
"""

import csv
import logging
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from w2vjax import limits
from w2vjax.errors import UserError, translate_errors
from w2vjax.io.compression import open_text

log = logging.getLogger(__name__)

DELIMITERS = ("\t", ";", ",", "|")
SAMPLE_LINES = 200
_MAX_TITLE_LINES = 10
_HASHTAG = re.compile(r'[ "]*#\w')
_OPENING_QUOTE = re.compile(r'(?:^|\t) *"')
_QUOTED_CELL = re.compile(r'"([^"]|"")*+"')

Row = tuple[int, list[str]]
"""The number of the row's first line, counting from 1, and its cells."""


class Cells(list[str]):
    """A line's cells, without the `padding` empty cells at its end."""

    padding = 0


def count_fields(cells: list[str]) -> int:
    """Return the number of `cells` with the empty ones that `split_line` removed."""
    return len(cells) + (cells.padding if isinstance(cells, Cells) else 0)


def split_line(line: str, delimiter: str | None) -> list[str]:
    """Return the stripped cells of `line`, without empty cells at its end.

    A `delimiter` of None splits at runs of whitespace.
    """
    if delimiter is None and '"' not in line:
        return line.split()
    if delimiter is None:
        line, delimiter = " ".join(line.split()), " "
    reader = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    cells = Cells(cell.strip() for cell in next(reader))
    while cells and not cells[-1]:
        cells.pop()
        cells.padding += 1
    return cells


def is_same_column_name(first: str, second: str) -> bool:
    """Return whether two column names differ only in case or surrounding whitespace."""
    return first.strip().casefold() == second.strip().casefold()


def read_word_table(
    path: str | Path,
    encoding: str,
    is_valid_row: Callable[[list[str]], bool],
    encoding_option: str = "--benchmark-encoding",
) -> list[Row]:
    """Return the rows of a benchmark or dictionary, without blank lines and `#` comments.

    One delimiter splits every line, so the caller must reject a row of the wrong width.

    Args:
        path: The file, which may be compressed.
        encoding: The file's encoding.
        is_valid_row: Tests a row's cells. The delimiter is the first of `DELIMITERS`, or else
            whitespace, that makes more than half as many of the first lines valid as any does.
        encoding_option: The flag that error messages name for `encoding`.

    Raises:
        UserError: The file is unreadable, is not text, or exceeds a limit.
    """
    lines: list[tuple[int, str]] = []
    comments: list[tuple[int, str]] = []
    for number, line in enumerate(_read_limited_lines(path, encoding, encoding_option), 1):
        (comments if line.lstrip(' "').startswith("#") else lines).append((number, line))
    sample = [line for _, line in lines[:SAMPLE_LINES]]
    if "\0" in "".join(sample):
        raise UserError(f"{path}: not {encoding} text; save it as CSV, or give {encoding_option}")
    with translate_errors(lambda reason: f"{path}: not a table of words ({reason})", csv.Error):
        valid_counts = {
            delimiter: sum(is_valid_row(split_line(line, delimiter)) for line in sample)
            for delimiter in (*DELIMITERS, None)
        }
        max_count = max(valid_counts.values())
        delimiter = next((key for key in DELIMITERS if 2 * valid_counts[key] > max_count), None)
        hashtag_lines = [
            str(number)
            for number, line in comments
            if _HASHTAG.match(line) and is_valid_row(split_line(line, delimiter))
        ]
        rows = [(number, cells) for number, line in lines if (cells := split_line(line, delimiter))]
    if hashtag_lines:
        log.warning("%s: taken as comments: line %s", path, ", ".join(hashtag_lines[:10]))
    return rows


def _read_limited_lines(path: str | Path, encoding: str, encoding_option: str) -> list[str]:
    max_size = limits.MAX_BENCHMARK_CHARACTERS
    with open_text(Path(path).expanduser(), encoding, option=encoding_option) as stream:
        text = stream.read(max_size + 1)
    hint = "check that this is a benchmark or a dictionary, and split it if it is"
    if len(text) > max_size:
        raise UserError(f"{path}: more than {max_size:,} characters; {hint}")
    limits.check_limit(path, text.count("\n"), limits.MAX_BENCHMARK_LINES, "lines", hint)
    lines = text.split("\n")
    max_length = max(map(len, lines))
    limits.check_limit(path, max_length, limits.MAX_LINE_CHARACTERS, "characters a line", hint)
    return lines


def read_table(name: str, lines: Iterator[str], column_name: str) -> Iterator[Row]:
    """Yield a table's header, then its rows, padded to the header's width.

    Title lines above the header are skipped. A blank line is yielded as a row with no cells.

    Args:
        name: The file's name, for error messages.
        lines: The lines, with their line ends.
        column_name: A name that identifies the header, if a row near the start has it.

    Raises:
        UserError: A row has another width than the header, or its quoting is invalid or ambiguous.
    """
    csv.field_size_limit(limits.MAX_ROW_CHARACTERS)
    sample = list(islice(lines, SAMPLE_LINES))
    if all(map(_is_blank_line, sample)):
        return
    header_index, delimiter = _find_header(name, sample, column_name)
    if not all(map(_is_blank_line, sample[:header_index])):
        log.warning("%s: skipping the title above the header on line %d", name, header_index + 1)
    lines = chain(sample[header_index:], lines)
    if delimiter == "\t":
        rows = _parse_tsv(name, lines, header_index + 1, sample[header_index].count("\t"))
    else:
        rows = _parse_rows(name, lines, header_index + 1, delimiter, csv.QUOTE_MINIMAL)

    line_number, header = next(rows)
    yield line_number, header
    # Spreadsheets pad some rows, or all, with empty columns.
    min_width = max((index + 1 for index, cell in enumerate(header) if cell), default=0)
    width = len(header)
    for line_number, cells in rows:
        if len(cells) != width and cells:
            if (len(cells) < min_width and any(map(str.strip, cells))) or any(cells[width:]):
                raise UserError(
                    f"{name}, line {line_number} has {len(cells)} fields, but the header has "
                    f"{width}: start with the header, and quote text that contains {delimiter!r}"
                )
            cells = cells + [""] * (width - len(cells)) if cells != [""] else []
        yield line_number, cells


def _is_blank_line(line: str) -> bool:
    return not line.strip("".join(DELIMITERS) + '" \n')


def _find_header(name: str, lines: list[str], column_name: str) -> tuple[int, str]:
    """Return the index of the header in `lines`, and the delimiter."""
    default_delimiter = "\t" if ".tsv" in name.lower() else ","
    best_header, max_width = (0, default_delimiter), 0
    indices = (index for index, line in enumerate(lines) if not _is_blank_line(line))
    for index in islice(indices, _MAX_TITLE_LINES):
        splits = {
            delimiter: next(csv.reader([lines[index]], delimiter=delimiter))
            for delimiter in (default_delimiter, *",;\t|")
        }
        delimiter = max(splits, key=lambda key: len(splits[key]))
        cells = [cell for cell in splits[delimiter] if cell]
        follows_blank = index > 0 and _is_blank_line(lines[index - 1])
        is_wider = len(cells) > max_width
        if (follows_blank or is_wider) and any(is_same_column_name(c, column_name) for c in cells):
            return index, delimiter
        # Without that name, a title is a single cell above a blank line and a wider table.
        if not max_width or (follows_blank and is_wider and max_width == 1):
            best_header = index, delimiter
        max_width = max(max_width, len(cells))
        if lines[index].count('"') % 2:  # The next line is inside a cell.
            break
    return best_header


def _parse_tsv(name: str, lines: Iterator[str], line_number: int, tab_count: int) -> Iterator[Row]:
    """Parse TSV, in which quotation marks may be quoting or text.

    The two dialects agree until a cell starts with a quotation mark, so the sample starts there.
    """
    sample: list[str] = []

    def read_until_quote() -> Iterator[str]:
        for line in lines:
            if '"' in line and _OPENING_QUOTE.search(line):
                sample.extend([line, *islice(lines, SAMPLE_LINES)])
                return
            yield line

    for row in _parse_rows(name, read_until_quote(), line_number, "\t", csv.QUOTE_NONE):
        line_number += 1
        yield row
    if _has_literal_quotes(sample, tab_count):
        yield from _parse_rows(name, chain(sample, lines), line_number, "\t", csv.QUOTE_NONE)
        return
    for row in _parse_rows(name, chain(sample, lines), line_number, "\t", csv.QUOTE_MINIMAL):
        row_text = "\t".join(row[1])
        row_lines = row_text.split("\n") if tab_count and "\n" in row_text else []
        if row_lines and all(line.count("\t") == tab_count for line in row_lines):
            raise UserError(
                f"{name}, line {row[0]} starts either a quoted cell or {len(row_lines)} rows with "
                "literal quotation marks: save the table as CSV or JSON Lines"
            )
        yield row


def _has_literal_quotes(lines: list[str], tab_count: int) -> bool:
    """Return whether each TSV line is a full row, and a quotation mark cannot be quoting."""
    if any(line.count("\t") != tab_count for line in lines if line.strip()):
        return False
    if not tab_count:  # Any line is a full row, so only invalid quoting is evidence.
        try:
            list(csv.reader(lines, delimiter="\t", strict=True))
        except csv.Error as error:
            return len(lines) <= SAMPLE_LINES or "end of data" not in str(error)
        return False
    cells = chain.from_iterable(line.rstrip("\n").split("\t") for line in lines)
    return any(cell[:1] == '"' and not _QUOTED_CELL.fullmatch(cell) for cell in cells)


def _parse_rows(
    name: str, lines: Iterable[str], first_line_number: int, delimiter: str, quoting: int
) -> Iterator[Row]:
    reader = csv.reader(
        lines,
        delimiter=delimiter,
        quoting=quoting,  # type: ignore[arg-type]
        skipinitialspace=True,
        strict=True,
    )
    line_number = first_line_number
    try:
        for cells in reader:
            yield line_number, cells
            line_number = first_line_number + reader.line_num
    except csv.Error as error:
        if "field limit" in str(error):
            raise UserError(
                f"{name}, line {line_number} starts a cell of more than "
                f"{limits.MAX_ROW_CHARACTERS:,} characters: close its quotation marks, or split it"
            ) from error
        raise UserError(
            f"{name}, line {line_number} has a stray quotation mark ({error}): "
            "put that field in quotation marks, and double those inside it"
        ) from error

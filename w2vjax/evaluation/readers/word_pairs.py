"""Read a word similarity benchmark."""

import re
from pathlib import Path
from statistics import fmean, mode

from w2vjax.errors import UserError
from w2vjax.evaluation.datasets import WordPairs
from w2vjax.evaluation.readers.table import (
    ID_COLUMN,
    MAX_TITLE_LINES,
    SCORE_COLUMN,
    WORD_COLUMN,
    Table,
    has_ids_before_words,
    is_header,
)
from w2vjax.io.delimited import Row, read_word_table

_NUMBER = re.compile(r"[-+]?(\d++[.,]?\d*+|[.,]\d+)(e[-+]?\d+)?", re.I | re.A)
_INVALID_NUMBER = re.compile(r"|n/?a|nan|inf|null|none|[-?#\d].*|.*\d[.,]\d+", re.I)
_GROUPED_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_TAGGED_WORD = re.compile(r".+-[nvjar]")
_PART_OF_SPEECH = re.compile(r"[nvjar]|noun|verb|adj(ective)?|adv(erb)?|nn|vb|jj|rb", re.I)


def read_word_pairs(
    path: str | Path, *, score_column: str | int | None = None, encoding: str = "utf-8"
) -> WordPairs:
    """Read a file with two words and a score on each line.

    Args:
        path: The file, which may have a header, other columns and compression.
        score_column: The score column's name, or its number from 1. It is needed only if several
            columns are numeric and no single one has a name such as `score`.
        encoding: The file's encoding.

    Returns:
        The benchmark, named `path`. Part-of-speech suffixes, as in `sun-n`, are removed.

    Raises:
        UserError: The file is unreadable, a line is invalid, or the columns are ambiguous.
    """
    rows = read_word_table(path, encoding, _is_rated_pair)
    table = _split_header(path, rows) if any(_is_rated_pair(row[1]) for row in rows) else None
    if not table or not any(_is_rated_pair(cells) for _, cells in table.rows):
        raise UserError(f"{path}: no line has two words and a score")
    width = mode(len(cells) for _, cells in table.rows if len(cells) > 1)
    word_columns, numeric_columns = _find_columns(table, width)
    score_index = _select_score_column(table, numeric_columns, score_column)
    if 0 not in (*word_columns, score_index):
        table.drop_empty_rows()

    width = len(table.header) or width
    # Rare Words has no header, and a varying number of individual ratings after the mean.
    is_ragged = not table.header and score_index + 1 in numeric_columns
    pairs, scores = [], []
    for row in table.rows:
        cells = row[1]
        first, second, score, next_cell = (
            cells[index] if index < len(cells) else ""
            for index in (*word_columns, score_index, score_index + 1)
        )
        if not (first and second and _is_number(score)):
            raise table.build_error(row, "two words and a score")
        if _is_number(next_cell) and not is_ragged and table.is_too_wide(cells, width):
            raise table.build_width_error(row, width)
        pairs.append((first, second))
        scores.append(score)
    return WordPairs(str(path), _remove_tags(table, pairs), _parse_scores(table, scores))


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def _is_rated_pair(cells: list[str]) -> bool:
    return len(cells) >= 3 and any(map(_is_number, cells))


def _split_header(path: str | Path, rows: list[Row]) -> Table:
    for index, (line_number, cells) in enumerate(rows[:MAX_TITLE_LINES]):
        # WordSim-353's header, split at whitespace.
        if [cell.lower() for cell in cells[:4]] == ["word", "1", "word", "2"]:
            rows[index] = line_number, ["word1", "word2", *cells[4:]]
        # pandas numbers the columns that have no names.
        elif not is_header(cells) and cells[:4] != ["", "0", "1", "2"]:
            continue
        return Table.from_rows(path, rows, index + 1, has_header=True)
    start = next((index for index, (_, cells) in enumerate(rows) if _is_rated_pair(cells)), 0)
    previous = rows[start - 1][1] if start else []
    # A first pair with an invalid score is an error, not a header.
    if len(previous) >= 3 and _INVALID_NUMBER.fullmatch(previous[-1]):
        return Table.from_rows(path, rows, start - 1, has_header=False)
    has_header = len(previous) >= 3 and (
        len(previous) >= len(rows[start][1]) or any(map(SCORE_COLUMN.fullmatch, previous))
    )
    return Table.from_rows(path, rows, start, has_header)


def _find_columns(table: Table, width: int) -> tuple[list[int], list[int]]:
    """Return the indices of the two word columns, and of the columns that may be the score."""
    names = dict(enumerate(table.header))
    columns = {
        index: values
        for index in range(width)
        if (values := [cells[index] for _, cells in table.rows if any(cells[index : index + 1])])
    }
    if table.header and ID_COLUMN.fullmatch(table.header[0]) and len(columns) > 3:
        columns.pop(0, None)
    numeric = [index for index, values in columns.items() if fmean(map(_is_number, values)) >= 0.5]
    words = [index for index in columns if WORD_COLUMN.fullmatch(names.get(index, ""))]
    if len(words) != 2 and len(numeric) == len(columns) == 3:
        # The words are integer ids, as in item2vec.
        words = [index for index in numeric[:2] if all(map(str.isdigit, columns[index]))]
    elif len(words) != 2:
        words = _select_word_columns(table, columns, numeric)
    numeric = [index for index in numeric if index not in words]
    numeric = [index for index in numeric if index or not ID_COLUMN.fullmatch(names.get(0, "?"))]
    if len(words) < 2 or not numeric:
        raise UserError(f"{table.path}: most lines do not have two words and a score")
    # Row numbers precede the words.
    return words, [index for index in numeric if index > words[0]] or numeric


def _select_word_columns(
    table: Table, columns: dict[int, list[str]], numeric: list[int]
) -> list[int]:
    """Return the first two text columns that are not ids, unless a third may hold a word."""
    text = [index for index in columns if index not in numeric]

    def is_third_column_ambiguous() -> bool:
        if len(text) < 3 or any(text[1] < index < text[2] for index in numeric):
            return False
        *word_counts, label_count = (len(set(columns[index])) for index in text[:3])
        is_tag = all(map(_PART_OF_SPEECH.fullmatch, columns[text[2]]))
        return not is_tag and 2 * label_count > min(word_counts)

    if len(text) > 2 and text[0] == 0 and has_ids_before_words([row[1] for row in table.rows]):
        del text[0]
    if is_third_column_ambiguous():
        raise UserError(
            f"{table.path}: columns {', '.join(str(index + 1) for index in text[:3])} all have "
            "text: add a header that names the two word columns word1 and word2"
        )
    return text[:2]


def _select_score_column(table: Table, numeric: list[int], requested: str | int | None) -> int:
    names = {index: "".join(table.header[index : index + 1]) for index in numeric}
    if requested is None:
        matches = [index for index in numeric if SCORE_COLUMN.fullmatch(names[index])] or numeric
    else:
        matches = [index for index in numeric if str(requested) == str(index + 1)] or [
            index for index in numeric if names[index].lower() == str(requested).lower()
        ]
    if len(matches) != 1:
        choices = (f"{index + 1}" + (name and f" ({name!r})") for index, name in names.items())
        raise UserError(
            f"{table.path}: choose the score's column with --score-column, from "
            + ", ".join(choices)
            + ("" if table.header else '; or, if scores have decimal commas, quote them: "7,35"')
        )
    return matches[0]


def _remove_tags(table: Table, pairs: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Remove the part-of-speech suffixes if most `pairs` have them. Then all must have them."""
    is_tagged = [all(map(_TAGGED_WORD.fullmatch, pair)) for pair in pairs]
    if fmean(is_tagged) <= 0.5:
        return pairs
    if not all(is_tagged):
        row = table.rows[is_tagged.index(False)]
        raise table.build_error(row, "part-of-speech suffixes such as -n, as on the other lines")
    return [(first[:-2], second[:-2]) for first, second in pairs]


def _parse_scores(table: Table, scores: list[str]) -> list[float]:
    """Parse `scores`. If they have both points and commas, none may read as thousands."""
    if set("".join(scores)) >= {".", ","}:
        for row, score in zip(table.rows, scores, strict=True):
            if _GROUPED_THOUSANDS.fullmatch(score):
                raise table.build_error(row, "one decimal separator, and no thousands separator")
    return [float(score.replace(",", ".")) for score in scores]

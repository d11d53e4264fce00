"""Choose the text column of a table, and turn its cells into documents."""

import logging
import numbers
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

from w2vjax.config import CorpusConfig
from w2vjax.corpus.documents import (
    Item,
    Source,
    UnversionedConfig,
    batch_items,
    convert_value,
    is_missing,
)
from w2vjax.errors import UserError
from w2vjax.io.delimited import is_same_column_name

log = logging.getLogger(__name__)

SAMPLE_ROWS = 200
NUMERIC_CHARACTERS = "0123456789.:/+-"
"""A string of only these is a number or a date, which is quicker to test than `has_text`."""
_MAX_DEPTH = 8
# Numbers and dates are often stored as strings too, so text needs letters or a sequence of ids.
_WORDS = re.compile(r"[^\W\d_](?:[^\W\d_]|\s)")
_ID = r"""["']?+\w++(?:\.0++)?+["']?+"""
_ID_LIST = re.compile(
    rf"\s*+(?:[\[({{]\s*+{_ID}|{_ID}[\s,;|]++{_ID})(?:[\s,;|]++{_ID})*+[\s,;|\])}}]*+"
)
_SCALAR_TYPES = frozenset([int, float, bool, type(None)])

NumberedValues = Iterable[tuple[int, Any]]


def choose_column(
    name: str,
    columns: Sequence[str],
    text_columns: Sequence[str],
    requested: str | None,
    option: str = "--column",
) -> str:
    """Return the `requested` one of `columns`, else `text`, else the only one of `text_columns`.

    Raises:
        UserError: There is no such column of the table `name`. The message suggests `option`.
    """
    target = requested or "text"
    matches = [column for column in columns if column == target] or [
        column for column in columns if is_same_column_name(column, target)
    ]
    if len(matches) > 1:
        raise UserError(f"{name} has {len(matches)} columns named {target!r}: rename all but one")
    if matches:
        return matches[0]
    if requested is None and len(text_columns) == 1:
        return text_columns[0]
    choices = _format_columns((not requested and text_columns) or columns)
    raise UserError(f"{name} has no column {target!r}: choose one of {choices} with {option}")


def choose_columns(
    name: str, columns: Sequence[str], text_columns: Sequence[str], config: CorpusConfig
) -> list[str]:
    """Return the column of texts, and then that of names if `config` has one."""
    if config.name_column is None:
        return [choose_column(name, columns, text_columns, config.column)]
    name_column = choose_column(name, columns, text_columns, config.name_column, "--name-column")
    others = [column for column in text_columns if column != name_column]
    return [choose_column(name, columns, others, config.column), name_column]


def _format_columns(columns: Iterable[Any]) -> str:
    return ", ".join(repr(str(column)[:40]) for column in islice(columns, 50))


def is_column_inferred(column: str, config: CorpusConfig) -> bool:
    """Return whether `column` was chosen from the first rows, so that all rows must confirm it."""
    is_named = config.column is not None or is_same_column_name(column, "text")
    return not is_named and not isinstance(config, UnversionedConfig)


def make_column_error(location: str, chosen: str, other: str) -> UserError:
    """Return the error for a row at `location` with text in `other`, after `chosen` was chosen."""
    return UserError(
        f"{location} has text in another column than the first rows: "
        f"choose one of {_format_columns([chosen, other])} with --column"
    )


def is_text_column(values: Iterable[Any], config: CorpusConfig) -> bool:
    """Return whether a column with the sample `values` is a candidate for the text column."""
    if isinstance(config, UnversionedConfig):
        return any(isinstance(value, str) and _WORDS.search(value) for value in values)
    return any(map(has_text, values))


def has_text(value: Any, depth: int = 0) -> bool:
    """Return whether the cell `value` has words or a list of ids, at any depth.

    A column that cannot be read counts too, so that another is never chosen in its place.
    """
    if isinstance(value, str):
        return bool((depth and value) or _WORDS.search(value) or _ID_LIST.fullmatch(value))
    if isinstance(value, bytes) or (depth and isinstance(value, numbers.Integral)):
        return True
    if not isinstance(value, Iterable) or depth >= _MAX_DEPTH:
        return False
    if isinstance(value, Mapping):
        return any(has_text(item, depth + 1) for item in value.values())
    # Ids become floats next to NaN. A fraction shows that the list is a vector instead.
    has_ids = False
    for item in value:
        if isinstance(item, numbers.Real):
            if item % 1 > 0:  # type: ignore[operator]
                return False
            has_ids |= not is_missing(item)
        elif has_text(item, depth + 1):
            return True
    return has_ids


def read_cells(
    name: str, columns: list[str], rows: NumberedValues, unit: str, config: CorpusConfig
) -> Source:
    """Return the table `name` as a source with a document for each row.

    Args:
        name: The table's name.
        columns: The result of `choose_columns`.
        rows: The number of each row, and its cells in `columns`.
        unit: What the numbers count, such as "line".
        config: The options.
    """
    names: list[str] | None = None if config.name_column is None else []

    def describe_row(number: int) -> str:
        return f"{name}, {unit} {number}: {columns[0]!r}"

    def convert_rows() -> Iterator[Item]:
        empty_count, joins_lists = 0, config.lists == "sentences"
        for number, cells in rows:
            if names is not None:
                if is_missing(cells[1]) or not (row_name := str(cells[1]).strip()):
                    raise UserError(f"{name}, {unit} {number} has no name in {columns[1]!r}")
                names.append(row_name)
            if type(item := cells[0]) is not str:
                item = convert_value(item, number, describe_row, joins_lists)
            if not item:
                empty_count += 1
            yield item
        warn_if_empty(name, columns[0], empty_count)

    return Source(name, batch_items(convert_rows()), has_rows=True, column=columns[0], names=names)


def warn_if_empty(name: str, column: str, empty_count: int) -> None:
    """Warn that `column` of the table `name` has `empty_count` empty cells, unless that is 0."""
    if empty_count:
        log.warning("%s: column %r is empty in %d of its rows", name, column, empty_count)


def read_records(name: str, records: NumberedValues, unit: str, config: CorpusConfig) -> Source:
    """Return numbered dicts as a source. The field `b` of the field `a` is the column `a.b`."""

    def check_record(number: int, record: Any) -> Mapping[Any, Any]:
        if not isinstance(record, Mapping):
            raise UserError(f"{name}, {unit} {number} is not an object (dict), as the first is")
        return record

    records = iter(records)
    # A generator may yield the same dict repeatedly, modified each time.
    sample = [(number, dict(check_record(number, x))) for number, x in islice(records, SAMPLE_ROWS)]
    samples: dict[tuple[Any, ...], list[Any]] = {}
    for _, record in sample:
        for path, value in _flatten_record(record):
            samples.setdefault(path, []).append(value)
    paths = {".".join(map(str, path)): path for path in samples}
    text_columns = [
        column for column, path in paths.items() if is_text_column(samples[path], config)
    ]
    if isinstance(config, UnversionedConfig):
        text_columns = [column for column in text_columns if len(paths[column]) == 1]
    columns = choose_columns(name, list(paths), text_columns, config)
    text_path, name_path = paths[columns[0]], paths[columns[-1]]

    def check_field(number: int, key: Any, field: Any) -> None:
        for path, value in _flatten_record({key: field}):
            if path not in (text_path, name_path) and has_text(value):
                other = ".".join(map(str, path))
                raise make_column_error(f"{name}, {unit} {number}", columns[0], other)

    def select_cells() -> NumberedValues:
        is_inferred = is_column_inferred(columns[0], config)
        is_flat = len(text_path) == len(name_path) == 1
        text_key, name_key = text_path[0], name_path[0]
        flat_key = text_key if is_flat else object()
        for number, record in chain(sample, records):
            if type(record) is not dict:
                check_record(number, record)
            if is_inferred:
                for key, field in record.items():
                    if type(field) is str:
                        if key != flat_key and field.strip(NUMERIC_CHARACTERS) and has_text(field):
                            check_field(number, key, field)
                    elif type(field) not in _SCALAR_TYPES and key != flat_key:
                        check_field(number, key, field)
            try:
                if is_flat:
                    yield number, (record[text_key], record[name_key])
                else:
                    yield number, (_get_field(record, text_path), _get_field(record, name_path))
            except KeyError as error:
                raise UserError(
                    f"{name}, {unit} {number} has no {error}, only {_format_columns(record)}"
                ) from None

    return read_cells(name, columns, select_cells(), unit, config)


def _flatten_record(
    record: Mapping[Any, Any], parent_path: tuple[Any, ...] = ()
) -> Iterator[tuple[tuple[Any, ...], Any]]:
    for key, value in record.items():
        if isinstance(value, Mapping) and len(parent_path) < _MAX_DEPTH:
            yield from _flatten_record(value, (*parent_path, key))
        else:
            yield (*parent_path, key), value


def _get_field(value: Any, path: tuple[Any, ...]) -> Any:
    for key in path:
        if is_missing(value):
            return None
        if not isinstance(value, Mapping):
            raise KeyError(key)
        value = value[key]
    return value

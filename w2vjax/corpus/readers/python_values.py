"""Read Python values: texts, token lists, records, and data frames."""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

import pyarrow as pa

from w2vjax.config import CorpusConfig
from w2vjax.corpus.documents import Source, batch_items, convert_value
from w2vjax.corpus.readers.columns import read_records
from w2vjax.corpus.readers.pairs import choose_pair_columns, read_pair_rows, read_pair_values
from w2vjax.errors import UserError
from w2vjax.io.delimited import is_same_column_name


def read_values(
    name: str,
    values: Iterable[tuple[int, Any]],
    unit: str,
    config: CorpusConfig,
    names: list[str] | None = None,
) -> Source:
    """Return numbered `values` as a source: a table if the first is a dict, or else documents.

    `unit` is what the numbers count, and `names` are the documents' own.
    """
    values = iter(values)
    if config.documents == "pairs" and names is None:
        return read_pair_values(name, values, unit)
    if (first := next(values, None)) is None:
        return Source(name, iter([]), has_rows=True, names=[] if config.name_column else None)
    values = chain([first], values)
    if isinstance(first[1], Mapping):
        return read_records(name, values, unit, config)

    def describe_row(number: int) -> str:
        return f"{name}, {unit} {number}"

    joins_lists = config.lists == "sentences"
    items = (convert_value(value, number, describe_row, joins_lists) for number, value in values)
    return Source(name, batch_items(items), has_rows=True, names=names)


def get_column_labels(value: Any) -> list[Any] | None:
    """Return the column labels of a pandas, Polars, Arrow or Hugging Face table, or else None."""
    if isinstance(value, Mapping) or not hasattr(value, "__len__"):
        return None
    labels = value.column_names if hasattr(value, "column_names") else getattr(value, "columns", 0)
    return list(labels) if isinstance(labels, Iterable) else None


def read_data_frame(table: Any, config: CorpusConfig) -> Source:
    """Return the rows of `table`, for which `get_column_labels` gives a list, as a source."""
    name, labels = type(table).__name__, get_column_labels(table) or []
    if config.documents == "pairs":
        rows = zip(*(table[label] for label in choose_pair_columns(name, labels)), strict=True)
        return read_pair_rows(name, enumerate(rows, 1), "row")
    targets = [config.column or "text", *filter(None, [config.name_column])]
    matches = [[x for x in labels if is_same_column_name(str(x), target)] for target in targets]
    # Other columns may be costly to decode, so they are read only if one must be chosen.
    selected = list(dict.fromkeys(chain.from_iterable(matches) if all(matches) else labels))
    if duplicates := [label for label in selected if labels.count(label) > 1]:
        raise UserError(f"{name} has several columns named {duplicates[0]!r}: rename all but one")
    columns = [table[label] for label in selected]
    if isinstance(table, pa.Table | pa.RecordBatch):
        columns = [(scalar.as_py() for scalar in column) for column in columns]
    records = (dict(zip(selected, row, strict=True)) for row in zip(*columns, strict=True))
    return read_values(name, enumerate(records, 1), "row", config)

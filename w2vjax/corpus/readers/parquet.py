"""Read the text column of a Parquet file, some rows at a time."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import IO, Any

import pyarrow as pa

from w2vjax.config import CorpusConfig
from w2vjax.corpus.documents import Item, Source, UnversionedConfig
from w2vjax.corpus.readers.columns import (
    SAMPLE_ROWS,
    choose_columns,
    has_text,
    is_column_inferred,
    read_cells,
    warn_if_empty,
)
from w2vjax.corpus.readers.pairs import choose_pair_columns, read_pair_rows

_BATCH_ROWS = 1024
_STRING_TYPES = (pa.string(), pa.large_string(), pa.string_view())
_BINARY_TYPES = (pa.binary(), pa.large_binary(), pa.binary_view())


def read_parquet(name: str, file: IO[bytes], config: CorpusConfig) -> Source:
    """Return the Parquet `file` as a source. The field `b` of a struct `a` is the column `a.b`."""
    import pyarrow.parquet  # Slow to import, and seldom needed.

    reader = pyarrow.parquet.ParquetFile(file, pre_buffer=False, buffer_size=1 << 20)
    schema = _flatten_table(reader.schema_arrow.empty_table()).schema
    text_columns = [field.name for field in schema if _has_text_type(field.type)]
    if isinstance(config, UnversionedConfig):
        fields = (field for field in reader.schema_arrow if not field.type.num_fields)
        text_columns = [
            x.name for x in fields if x.name in text_columns and x.type not in _BINARY_TYPES
        ]
    if is_pairs := config.documents == "pairs":
        columns = choose_pair_columns(name, schema.names)
    else:
        columns = choose_columns(name, schema.names, text_columns, config)
        if is_column_inferred(columns[0], config):
            text_columns += _find_float_id_columns(reader, schema)
            columns = choose_columns(name, schema.names, text_columns, config)
    batches = reader.iter_batches(_BATCH_ROWS, columns=list(set(columns)), use_threads=False)
    tables = (_flatten_table(pa.table(batch)) for batch in batches)
    if len(columns) == 1 and schema.field(columns[0]).type in _STRING_TYPES:
        return Source(name, _read_strings(name, tables, columns[0]), True, columns[0])
    rows = chain.from_iterable(
        zip(*(table[column].to_pylist() for column in columns), strict=True) for table in tables
    )
    if is_pairs:
        return read_pair_rows(name, enumerate(rows, 1), "row")
    return read_cells(name, columns, enumerate(rows, 1), "row", config)


def _read_strings(name: str, tables: Iterable[pa.Table], column: str) -> Iterator[list[Item]]:
    """Yield the strings of each table's `column`, with no Python code for each row."""
    empty_count = 0
    for table in tables:
        texts = table[column].to_numpy().tolist()
        if table[column].null_count:
            texts = [text or "" for text in texts]
        empty_count += texts.count("")
        yield texts
    warn_if_empty(name, column, empty_count)


def _find_float_id_columns(reader: Any, schema: pa.Schema) -> Iterator[str]:
    """Yield the columns of float lists, unless their first rows show that they are vectors."""
    for field in schema:
        if field.type.num_fields == 1 and pa.types.is_floating(field.type.field(0).type):
            for batch in islice(reader.iter_batches(SAMPLE_ROWS, columns=[field.name]), 1):
                lists = list(filter(None, _flatten_table(pa.table(batch))[field.name].to_pylist()))
                if not lists or any(map(has_text, lists)):
                    yield field.name


def _flatten_table(table: pa.Table) -> pa.Table:
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def _has_text_type(data_type: pa.DataType) -> bool:
    """Return whether `data_type` has strings, bytes or lists of integers, at any depth."""
    if pa.types.is_dictionary(data_type):
        return _has_text_type(data_type.value_type)
    children = [data_type.field(index).type for index in range(data_type.num_fields)]
    return data_type in (*_STRING_TYPES, *_BINARY_TYPES) or any(
        pa.types.is_integer(child) or _has_text_type(child) for child in children
    )

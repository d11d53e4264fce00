"""Read one file, compressed or not, as plain text, a table, or a zip archive of those."""

import io
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from os.path import splitext
from typing import IO

from w2vjax import limits
from w2vjax.config import CorpusConfig
from w2vjax.corpus import blocks, text_format
from w2vjax.corpus.documents import Item, Source, UnversionedConfig, batch_items
from w2vjax.corpus.readers.csv_table import read_csv
from w2vjax.corpus.readers.json_values import parse_json_array, parse_json_lines
from w2vjax.corpus.readers.pairs import read_pair_lines
from w2vjax.corpus.readers.parquet import read_parquet
from w2vjax.corpus.readers.python_values import read_values
from w2vjax.errors import UserError
from w2vjax.io.compression import (
    COMPRESSION_SUFFIXES,
    decode_stream,
    decompress,
    describe_read_error,
    get_codec_name,
    list_members,
)

_JSON_OBJECT = re.compile(r'\s*(?P<array>\[\s*)?\{\s*"[^"\n]*"\s*:')
_JSON_SUFFIXES, _CSV_SUFFIXES = (".jsonl", ".ndjson", ".json"), (".csv", ".tsv")
_FORMAT_SUFFIXES = {".zip", ".parquet", *COMPRESSION_SUFFIXES, *_JSON_SUFFIXES, *_CSV_SUFFIXES}


def read_short_text(path: str, config: CorpusConfig) -> Source | None:
    """Return the source in the small regular file `path`, if it is one document in UTF-8.

    For such a file, the streams of `read_file` would take longer than tokenizing does. Returns
    None for any other file, and leaves its errors to `read_file`.
    """
    suffix = splitext(path.lower())[1]  # noqa: PTH122
    if config.documents != "files" or suffix in _FORMAT_SUFFIXES:
        return None
    with suppress(Exception), open(path, "rb", buffering=0) as file:  # noqa: PTH123
        if get_codec_name(config.encoding) == "utf-8":
            text = decode_stream(io.BytesIO(file.read()), config.encoding)
            source = _read_text(path, suffix, text, config)
            return None if source.has_rows else source
    return None


def read_file(
    path: str, config: CorpusConfig, report_progress: Callable[[int], object]
) -> Iterator[Source]:
    """Yield the sources in `path`, each of which must be exhausted before the next is taken.

    `report_progress` gets the number of bytes of `path` that were read since its last call.
    """
    with _translate_read_errors(path, config), open(path, "rb") as file:  # noqa: PTH123
        reported_bytes = 0

        def track_batches(name: str, batches: Iterator[list[Item]]) -> Iterator[list[Item]]:
            nonlocal reported_bytes
            with _translate_read_errors(name, config):
                for batch in batches:
                    if file.seekable():
                        position = file.tell()
                        report_progress(position - reported_bytes)
                        reported_bytes = position
                    yield batch

        for source in _read_stream(path, file, config):
            source.batches = track_batches(source.name, source.batches)
            yield source


def _read_stream(name: str, file: IO[bytes], config: CorpusConfig) -> Iterator[Source]:
    stem, suffix = splitext(name.lower())  # noqa: PTH122
    suffix = splitext(stem)[1] if suffix in COMPRESSION_SUFFIXES else suffix  # noqa: PTH122
    if suffix == ".zip":
        with zipfile.ZipFile(file) as archive:
            if not (members := list_members(archive)):
                raise UserError(f"{name} contains no files to read")
            for member in members:
                member_name = f"{name}/{member.filename}"
                with _translate_read_errors(member_name, config), archive.open(member) as stream:
                    yield from _read_stream(member_name, stream, config)
    elif suffix == ".parquet":
        yield read_parquet(name, file, config)
    else:
        with decode_stream(decompress(file), config.encoding) as text:
            yield _read_text(name, suffix, text, config)


def _read_text(name: str, suffix: str, text: IO[str], config: CorpusConfig) -> Source:
    sample = _check_no_nul(text.read(text_format.SAMPLE_CHARACTERS))
    is_complete = len(sample) < text_format.SAMPLE_CHARACTERS
    # An encoding with a byte order, such as utf-16-le, leaves the byte-order mark in the text.
    sample = sample.removeprefix("\ufeff")
    if not isinstance(config, UnversionedConfig):
        text_format.check_no_markup(name, sample)
        if config.documents != "pairs":  # A token and its tag are a valid pair.
            text_format.check_no_tags(name, suffix, sample)
    # Wikipedia extractors write JSON Lines to files with no suffix.
    json_start = _JSON_OBJECT.match(sample)
    is_json = suffix in _JSON_SUFFIXES or json_start
    is_table = is_json or suffix in _CSV_SUFFIXES
    chunks = chain([sample], iter(lambda: _check_no_nul(text.read(blocks.BLOCK_SIZE // 8)), ""))
    if not is_table and config.documents == "files":
        return Source(
            name, iter([[sample]]) if is_complete else batch_items(chunks), has_rows=False
        )
    if (json_start and json_start["array"]) or (suffix == ".json" and sample.lstrip()[:1] == "["):
        return read_values(name, parse_json_array(name, chunks), "item", config)

    hint = "split it, or read it as plain text with --documents files"
    line_chunks = (
        chunk + _check_no_nul(limits.read_line(text, limits.MAX_ROW_CHARACTERS, name, hint))
        for chunk in chunks
    )
    if not is_table and config.documents == "pairs":
        return read_pair_lines(name, line_chunks)
    # Unlike `str.splitlines`, this splits only at "\n", and it is faster than a pattern.
    lines = chain.from_iterable(map(io.StringIO, line_chunks))
    if is_json:
        return read_values(name, parse_json_lines(name, lines), "line", config)
    if is_table:
        return read_csv(name, lines, config)
    return Source(name, batch_items(line.removesuffix("\n") for line in lines), has_rows=True)


def _check_no_nul(text: str) -> str:
    if "\0" in text:
        raise UnicodeError("it has NUL bytes")
    return text


@contextmanager
def _translate_read_errors(name: str, config: CorpusConfig) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except UnicodeError as error:
        raise UserError(
            f"{name} is not {config.encoding.removesuffix('-sig')} text "
            f"({getattr(error, 'reason', error)}): if it is text, name its encoding with "
            "--encoding (such as cp1252 or utf-16); if it is a PDF, a 7z or tar archive or "
            "another binary file, extract its text first"
        ) from error
    except MemoryError as error:
        raise UserError(f"cannot read {name}: out of memory; use smaller files or rows") from error
    except Exception as error:  # The errors of the decompressors and Arrow share no other base.
        raise UserError(f"cannot read {name}: {describe_read_error(error)}") from error

"""Resolve a corpus argument into files, datasets or Python values, and open them in order."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from pathlib import Path
from stat import S_ISREG
from typing import Any

from w2vjax.config import CorpusConfig
from w2vjax.corpus.documents import Item, Source, check_token_lists, is_missing
from w2vjax.corpus.prepared import PreparedCorpus
from w2vjax.corpus.readers import files
from w2vjax.corpus.readers.paths import find_files
from w2vjax.corpus.readers.python_values import get_column_labels, read_data_frame, read_values
from w2vjax.corpus.readers.tfds import TFDS_PREFIX, read_dataset
from w2vjax.corpus.text_format import SAMPLE_CHARACTERS
from w2vjax.errors import UserError
from w2vjax.io.directory import CORPUS_FORMAT
from w2vjax.io.object_store import is_remote

Corpus = str | os.PathLike[str] | Iterable[Any]
"""A name, `Path`s, or Python values, as `prepare` describes."""
SourceOpener = Callable[..., Source]
"""Opens a source that is not a file, given the keyword argument `config`."""

_FILE_NAME = re.compile(r"tfds:\S+|\S+\.(txt|csv|tsv|jsonl?|parquet|gz|bz2|xz|zst|zip)|\S+/\*")
_SAMPLE_ITEMS = 16


@dataclass(frozen=True)
class Inputs:
    """The inputs to read, in order."""

    origins: Sequence[str | SourceOpener]
    """Each is a file's name, or a function that opens another source."""
    sizes: Mapping[str, int] = field(default_factory=dict)
    """Each file's size in bytes, if every input is a regular file."""
    stamp: str | None = None
    """A digest of the names, sizes and modification times, if every input is a regular file."""

    @property
    def size(self) -> int | None:
        """The total size in bytes, if every input is a regular file."""
        return sum(self.sizes.get(str(x), 0) for x in self.origins) if self.sizes else None

    def open_sources(
        self, config: CorpusConfig, report_progress: Callable[[int], object] = lambda size: None
    ) -> Generator[Source]:
        """Yield each source in turn, and pass the size of each read to `report_progress`.

        Raises:
            UserError: An input is invalid, or `config` names a column and there is no table.
        """
        has_columns = False
        for origin in self.origins:
            for source in self._open_origin(origin, config, report_progress):
                has_columns |= source.column is not None
                if config.documents == "pairs" and source.pair_width is None:
                    raise UserError(
                        f"cannot read pairs from {source.name}: give files, a data frame or an "
                        "iterable of tuples, and not a dict or a TensorFlow dataset"
                    )
                if config.name_column is not None and source.names is None:
                    raise UserError(
                        f"--name-column is for .csv, .tsv, .jsonl or .parquet, not {source.name}"
                    )
                if source.has_rows and config.lists is None and config.documents != "pairs":
                    source.batches = check_token_lists(source.name, source.batches)
                yield source
        if config.column is not None and not has_columns:
            raise UserError(
                f"--column {config.column} was given, but the corpus has no columns: "
                "a table's name must end in .csv, .tsv, .jsonl or .parquet"
            )

    def _open_origin(
        self,
        origin: str | SourceOpener,
        config: CorpusConfig,
        report_progress: Callable[[int], object],
    ) -> Iterable[Source]:
        if not isinstance(origin, str):
            source = origin(config=config)
            source.batches = _track_batches(source.batches, report_progress)
            return [source]
        size = self.sizes.get(origin, SAMPLE_CHARACTERS)
        if size < SAMPLE_CHARACTERS and (short_text := files.read_short_text(origin, config)):
            report_progress(size)
            return [short_text]
        return files.read_file(origin, config, report_progress)


def _track_batches(
    batches: Iterable[list[Item]], report_progress: Callable[[int], object]
) -> Iterator[list[Item]]:
    for batch in batches:
        report_progress(sum(map(len, batch)))
        yield batch


def resolve_sources(corpus: Corpus) -> Inputs | PreparedCorpus:
    """Return the files that `corpus` names, without reading them, or its Python values.

    Raises:
        UserError: `corpus` is empty, names nothing, or is not a kind that `prepare` takes.
    """
    if isinstance(corpus, PreparedCorpus):
        return corpus
    if isinstance(corpus, str | os.PathLike):
        return _resolve_names([os.fspath(corpus)])
    if isinstance(corpus, Mapping) and _has_named_documents(corpus):
        return _wrap_values(corpus.values(), list(map(str, corpus)))
    if get_column_labels(corpus) is not None:
        return Inputs([partial(read_data_frame, corpus)])
    # Iterating over a dict would give only its keys.
    if isinstance(corpus, Mapping) or not isinstance(corpus, Iterable):
        raise UserError(
            f"a {type(corpus).__name__} is not a corpus: pass a path, a data frame, one split of "
            "a dataset, or an iterable of texts or token lists"
        )

    items: Iterator[Any] = iter(corpus)
    # A generator may yield the same list repeatedly, modified each time.
    sample = [x.copy() if isinstance(x, list | dict) else x for x in islice(items, _SAMPLE_ITEMS)]
    if not sample:
        raise UserError("the corpus is empty: the iterable has no items, or is already exhausted")
    if any(isinstance(item, os.PathLike) for item in sample):
        paths: list[Any] = [*sample, *items]
        if not all(isinstance(path, os.PathLike) for path in paths):
            raise UserError("the corpus mixes paths with other items: make every item a Path")
        names = list(map(os.fspath, paths))
        # `Path.glob` and sets have no defined order.
        return _resolve_names(names if isinstance(corpus, Sequence) else sorted(names))
    file_names = [item for item in sample if isinstance(item, str) and _is_file_name(item)]
    if 2 * len(file_names) >= len(sample):
        raise UserError(
            f"{file_names[0]!r} looks like a file name, but a str in a list is a text: "
            "pass pathlib.Path objects to read files, or token lists to train on these words"
        )
    return _wrap_values(chain(sample, items))


def _wrap_values(values: Iterable[Any], names: list[str] | None = None) -> Inputs:
    return Inputs([partial(read_values, "iterable", enumerate(values, 1), "item", names=names)])


def _has_named_documents(corpus: Mapping[Any, Any]) -> bool:
    """Return whether each value is one text or token list, and not a table's column."""
    lists = [
        value.tolist() if hasattr(value, "tolist") else value
        for value in corpus.values()
        if not (isinstance(value, str) or is_missing(value))
    ]
    if (lists and "text" in corpus) or not all(isinstance(x, list | tuple) for x in lists):
        return False
    return not any(isinstance(token, str) for token in chain.from_iterable(lists)) or all(
        isinstance(token, str) and " " not in token for token in chain.from_iterable(lists)
    )


def _is_file_name(text: str) -> bool:
    return len(text) < 4096 and bool(_FILE_NAME.fullmatch(text) or os.path.lexists(text))


def _resolve_names(names: list[str]) -> Inputs | PreparedCorpus:
    origins: list[str | SourceOpener] = []
    for name in names:
        if name.startswith(TFDS_PREFIX):
            origins.append(partial(read_dataset, name))
            continue
        name = os.path.expanduser(name)  # noqa: PTH111
        if is_remote(name) or (os.path.lexists(name) and CORPUS_FORMAT.has_manifest(Path(name))):
            if len(names) == 1:
                return PreparedCorpus.open(name)
            raise UserError(f"{name} is a prepared corpus: give it alone, or give its text instead")
        origins += find_files(name)

    metadata = [x for path in origins if isinstance(path, str) and (x := _get_metadata(path))]
    if len(metadata) < len(origins):
        return Inputs(origins)
    # A symbolic link with a new target makes another corpus.
    roots = list(map(os.path.realpath, names))
    stamp = hashlib.sha256(json.dumps([roots, metadata]).encode()).hexdigest()
    sizes = {str(path): size for path, (_, size, _) in zip(origins, metadata, strict=True)}
    return Inputs(origins, sizes, stamp)


def _get_metadata(path: str) -> tuple[str, int, int] | None:
    """Return the absolute name, size and modification time of `path`, if it is a regular file."""
    with suppress(OSError):  # Opening the file reports the error.
        if S_ISREG((stat := os.stat(path)).st_mode):  # noqa: PTH116
            return os.path.abspath(path), stat.st_size, stat.st_mtime_ns  # noqa: PTH100
    return None

"""Read the text column of a TensorFlow Datasets split, with a document for each example."""

import importlib.util
import inspect
import logging
import re
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, redirect_stdout, suppress
from typing import Any

import numpy as np

from w2vjax.config import CorpusConfig
from w2vjax.corpus.documents import Source, UnversionedConfig
from w2vjax.corpus.readers.columns import choose_columns, read_cells
from w2vjax.errors import UserError, translate_errors
from w2vjax.runtime import disable_autotuning, import_tensorflow

log = logging.getLogger(__name__)

TFDS_PREFIX = "tfds:"
_BATCH_ROWS = 256
_STRING_TYPES = (np.str_, np.object_)
_BEAM_USAGE = re.compile(r"apache_beam|\bbeam\.[A-Z]")


def read_dataset(name: str, config: CorpusConfig) -> Source:
    """Return `tfds:NAME` or `tfds:NAME@SPLIT` as a source in stored order, downloading it once."""
    dataset_name, _, split = name.removeprefix(TFDS_PREFIX).partition("@")
    with _translate_dataset_errors(name):
        import_tensorflow()
        import tensorflow_datasets as tfds

        from w2vjax.corpus.readers import text8  # noqa: F401

        builder = tfds.builder(dataset_name)
        specs = dict(_flatten_specs(builder.info.features.get_tensor_info()))
        text_columns = [column for column, (_, spec) in specs.items() if _is_text(spec)]
        if isinstance(config, UnversionedConfig):
            text_columns = [x for x in text_columns if specs[x][1].np_dtype in _STRING_TYPES]
        columns = choose_columns(name, list(specs), text_columns, config)
        if columns[0] not in text_columns:
            raise UserError(
                f"{name}: {columns[0]!r} is not text: choose from {text_columns} with --column"
            )
        if not builder.is_prepared():
            _check_beam_installed(name, builder)
        with redirect_stdout(sys.stderr):
            builder.download_and_prepare()

        if not split:
            splits = sorted(builder.info.splits)
            split = "train" if "train" in splits else splits[0]
            if len(splits) > 1:
                log.warning("%s: reading %s of %s; %s@all reads all", name, split, splits, name)
        paths = [specs[column][0] for column in columns]
        dataset = builder.as_dataset(
            split=split,
            decoders=tfds.decode.PartialDecoding({path[0]: True for path in paths}),
            read_config=tfds.ReadConfig(interleave_cycle_length=1, try_autocache=False),
        ).map(lambda example: tuple(_get_feature(example, path) for path in paths))
    is_scalar = all(specs[column][1].shape == () for column in columns)
    rows = _read_rows(name, dataset, _BATCH_ROWS if is_scalar else 1)
    return read_cells(name, columns, enumerate(rows, 1), "example", config)


def _read_rows(name: str, dataset: Any, batch_size: int) -> Iterator[tuple[Any, ...]]:
    with _translate_dataset_errors(name):
        for batch in disable_autotuning(dataset.batch(batch_size)).as_numpy_iterator():
            yield from zip(*(_decode_strings(column.tolist()) for column in batch), strict=True)


def _decode_strings(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_decode_strings, value))
    return value.decode() if isinstance(value, bytes) else value


def _translate_dataset_errors(name: str) -> AbstractContextManager[None]:
    """Translate any exception, since a dataset's builder is arbitrary code."""
    return translate_errors(lambda reason: f"cannot read {name}: {reason}")


def _check_beam_installed(name: str, builder: Any) -> None:
    """Raise `UserError` if `builder` needs Apache Beam, which it would import after downloading."""
    import tensorflow_datasets as tfds

    source = ""
    for builder_class in type(builder).__mro__:
        with suppress(OSError, TypeError):  # A class from a notebook has no source file.
            if not builder_class.__module__.startswith("tensorflow_datasets.core"):
                source += inspect.getsource(builder_class)
    if not _BEAM_USAGE.search(source) or importlib.util.find_spec("apache_beam"):
        return
    # TFDS hosts prepared copies of some datasets, which need no building.
    if not tfds.core.utils.gcs_utils.is_dataset_on_gcs(builder.info.full_name):
        packages = "apache-beam" + " mwparserfromhell mwxml" * (builder.name == "wikipedia")
        raise UserError(f"{name} is built with Apache Beam: run `pip install {packages}` first")


def _flatten_specs(specs: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    """Yield the dotted name of each feature in the nested `specs`, with its path and its spec."""
    if isinstance(specs, dict):
        for key, child in specs.items():
            yield from _flatten_specs(child, (*path, key))
    else:
        yield ".".join(path), (path, specs)


def _get_feature(example: Any, path: tuple[str, ...]) -> Any:
    for key in path:
        example = example[key]
    return example


def _is_text(spec: Any) -> bool:
    is_id_list = np.issubdtype(spec.np_dtype, np.integer) and len(spec.shape) == 1
    return is_id_list or spec.np_dtype in _STRING_TYPES

"""`prepare`: write a corpus atomically, or reuse the identical one that a directory has."""

import filecmp
import os
import shutil
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from w2vjax.config import CorpusConfig
from w2vjax.corpus.documents import UnversionedConfig
from w2vjax.corpus.prepared import DOCUMENTS_FILE, PHRASES_FILE, STAGING_DIRECTORY, PreparedCorpus
from w2vjax.corpus.readers.sources import Corpus, Inputs, resolve_sources
from w2vjax.corpus.settings import (
    CorpusSettings,
    TextRules,
    describe_differences,
    resolve_prepared_settings,
    resolve_text_settings,
)
from w2vjax.corpus.writer import rewrite_corpus, write_corpus
from w2vjax.errors import UserError
from w2vjax.io.directory import CORPUS_FORMAT, LOCK_FILE, lock_directory
from w2vjax.io.object_store import Mirror, is_remote
from w2vjax.progress import ProgressBar

Origin = Inputs | PreparedCorpus


def prepare(
    corpus: Corpus,
    out: str | os.PathLike[str],
    config: CorpusConfig = CorpusConfig(),  # noqa: B008
    text_rules: TextRules | None = None,
) -> PreparedCorpus:
    """Tokenize and count `corpus` into the directory `out`, unless that is already done.

    Args:
        corpus: One name (a file, directory, glob, `tfds:NAME` or prepared corpus); a list of
            `Path`s; an iterable of texts, token lists or records; a data frame; or a dict whose
            keys name its texts or token lists. Inside a list, a `str` is always a text.
        out: The output directory, or a URL on an object store.
        config: The options. Of a prepared corpus, they may only truncate it or add phrases.
        text_rules: The `text_rules` of a pretrained model. The text gets its tokenizer, unless
            `config` sets another, and its phrases, before those of `config.phrases`.

    Returns:
        The corpus in `out`, or `corpus` itself if it is prepared and needs no change.

    Raises:
        UserError: The input is invalid or corrupt, or `out` contains something else.
    """
    origin = resolve_sources(corpus)
    if text_rules and _is_unversioned(CORPUS_FORMAT.read_manifest(Path(out).expanduser(), out)):
        text_rules = None  # A run that started without them resumes without them.
    if isinstance(origin, PreparedCorpus):
        settings = resolve_prepared_settings(origin, config, text_rules)
        origin.verify_content()
        if settings == CorpusSettings.from_corpus(origin):
            return origin
    else:
        settings = resolve_text_settings(config, text_rules)

    if not is_remote(out):
        return _prepare_directory(origin, Path(out).expanduser(), settings)
    mirror = Mirror(out)
    prepared = _prepare_directory(origin, mirror.local, settings)
    mirror.upload_changes([CORPUS_FORMAT.manifest_file])
    prepared.name = mirror.url
    return prepared


def _is_unversioned(manifest: dict[str, Any] | None) -> bool:
    """Return whether `manifest` is of a corpus from before tokenizer rules had versions."""
    return manifest is not None and "tokenizer_version" not in manifest


def _prepare_directory(origin: Origin, out: Path, settings: CorpusSettings) -> PreparedCorpus:
    if (existing := _open_existing(out, settings)) and _is_current(existing, origin):
        return existing
    new_directories = [directory for directory in (out, *out.parents) if not directory.exists()]
    try:
        # Of processes that start together, all but the first find the work done.
        with lock_directory(out):
            existing = existing or _open_existing(out, settings)
            if not existing:
                _create_corpus(origin, out, settings)
            elif not _is_current(existing, origin):
                _compare_corpus(origin, existing)
    except BaseException:
        if new_directories and out.is_dir() and {p.name for p in out.iterdir()} <= {LOCK_FILE}:
            (out / LOCK_FILE).unlink(missing_ok=True)
            for directory in new_directories:
                if not any(directory.iterdir()):
                    directory.rmdir()
        raise
    finally:
        pa.default_memory_pool().release_unused()
    return PreparedCorpus.open(out)


def _open_existing(out: Path, settings: CorpusSettings) -> PreparedCorpus | None:
    """Return the corpus in `out`, which must have `settings`, or None if `out` is available."""
    # Listed first: a concurrent preparation writes its manifest before it removes its staging.
    names = {path.name for path in out.iterdir()} if out.is_dir() else set()
    if not CORPUS_FORMAT.has_manifest(out):
        CORPUS_FORMAT.check_available(out, out, names if STAGING_DIRECTORY in names else ())
        return None
    existing = PreparedCorpus.open(out)
    differences = describe_differences(existing.config, settings.config.to_dict())
    if not differences and existing.inherited_phrases != settings.inherited_phrases:
        differences = "other pretrained phrases"
    if differences:
        raise UserError(f"{out} holds a corpus prepared with {differences}: choose another --out")
    existing.verify_content()
    return existing


def _get_stamp(origin: Origin) -> str | None:
    return origin.stamp if isinstance(origin, Inputs) else origin.fingerprint


def _is_current(existing: PreparedCorpus, origin: Origin) -> bool:
    return existing.stamp is not None and existing.stamp == _get_stamp(origin)


def _write_staging(origin: Origin, staging: Path, settings: CorpusSettings) -> dict[str, Any]:
    """Write the corpus's files into `staging`, and return their manifest."""
    staging.mkdir(exist_ok=True)
    for stale_path in list(staging.iterdir()):
        stale_path.unlink()
    if isinstance(origin, PreparedCorpus):
        return rewrite_corpus(origin, staging, settings) | {"stamp": _get_stamp(origin)}
    bar = ProgressBar(
        desc="preparing",
        total=origin.size,
        unit="B",
        unit_scale=True,
        leave=False,
        disable=not (sys.stderr and sys.stderr.isatty()),
    )
    with bar, closing(origin.open_sources(settings.config, bar.update)) as sources:
        return write_corpus(sources, staging, settings) | {"stamp": _get_stamp(origin)}


def _create_corpus(origin: Origin, out: Path, settings: CorpusSettings) -> None:
    staging = out / STAGING_DIRECTORY
    # A killed preparation may have moved these. Its staging directory marks `out` as reusable.
    for stale_path in [*out.glob("tokens-*.int32"), *out.glob(PHRASES_FILE)]:
        stale_path.unlink()
    try:
        manifest = _write_staging(origin, staging, settings)
    except BaseException:
        if not any(out.glob("[!.]*")):
            shutil.rmtree(staging, ignore_errors=True)
        raise
    for path in list(staging.iterdir()):
        path.replace(out / path.name)
    CORPUS_FORMAT.write_manifest(out, manifest)
    staging.rmdir()


def _compare_corpus(origin: Origin, existing: PreparedCorpus) -> None:
    """Record the stamp of `origin` in `existing`, or raise `UserError` if the text differs."""
    out, settings = existing.path, CorpusSettings.from_corpus(existing)
    staging, is_unversioned = out / STAGING_DIRECTORY, _is_unversioned(existing.manifest)
    if is_unversioned:
        config = UnversionedConfig(**settings.config.explicit | {"lists": "tokens"})
        settings = settings._replace(config=config)
    try:
        manifest = _write_staging(origin, staging, settings)
        if manifest["fingerprint"] == existing.fingerprint:
            changes = {key: manifest[key] for key in ("sources", "stamp")}
        elif is_unversioned and _is_same_except_empty_documents(staging, existing):
            changes = {"stamp": manifest["stamp"]}  # It was prepared without a table's blank rows.
        else:
            difference = _describe_content_difference(existing.manifest, manifest)
            raise UserError(f"{out} holds another corpus ({difference}): choose another --out")
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    CORPUS_FORMAT.write_manifest(out, existing.manifest | changes)


def _is_same_except_empty_documents(directory: Path, corpus: PreparedCorpus) -> bool:
    bounds = np.unique(np.fromfile(directory / DOCUMENTS_FILE, "<i8"))
    names = [path.name for path in directory.iterdir() if path.name != DOCUMENTS_FILE]
    equal_names, _, _ = filecmp.cmpfiles(directory, corpus.path, names, shallow=False)
    return equal_names == names and np.array_equal(bounds, np.unique(corpus.document_bounds))


def _describe_content_difference(old: dict[str, Any], new: dict[str, Any]) -> str:
    sizes = ("tokens", "sentences", "documents")
    parts = [f"{old[key]:,} {key}, not {new[key]:,}" for key in sizes if old[key] != new[key]]
    old_names, new_names = ({source["name"] for source in side["sources"]} for side in (old, new))
    for word, names in (("with", old_names - new_names), ("without", new_names - old_names)):
        if names:
            parts.append(f"{word} {min(names)}" + f" and {len(names) - 1} more" * (len(names) > 1))
    return "; ".join(parts) or "of the same size, with other words"

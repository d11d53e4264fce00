"""Find the files that a file name, a directory or a glob pattern stands for."""

import glob
import os
import re
from collections.abc import Iterator
from operator import attrgetter
from pathlib import Path

from w2vjax.corpus.prepared import STAGING_DIRECTORY
from w2vjax.errors import UserError
from w2vjax.io.compression import is_hidden
from w2vjax.io.directory import CORPUS_FORMAT, RUN_FORMAT, SWEEP_FORMAT

_WILDCARD = re.compile(r"[*?[]")


def find_files(name: str) -> list[str]:
    """Return the files under `name` in sorted order, except hidden ones and w2vjax's outputs.

    They are strings, since a `Path` costs as much as reading a small file.

    Raises:
        UserError: There is none.
    """
    path = Path(name)
    if os.path.lexists(name):
        if _is_output_directory(path):
            raise UserError(
                f"{name} is a run directory, sweep or unfinished preparation, not a corpus"
            )
        if not (files := list(_walk_directory(path, set()))):
            raise UserError(f"the corpus is empty: the directory {name} has no files to read")
        return files

    if not _WILDCARD.search(name):
        raise UserError(f"{name[:200]!r} is not a file or directory")
    # The user named the directories before the first wildcard, so those are never skipped.
    literal_count = next(index for index, part in enumerate(path.parts) if _WILDCARD.search(part))
    matches = [
        match
        for match in sorted(map(Path, glob.glob(name, recursive=True)))  # noqa: PTH207
        if not any(
            is_hidden(ancestor.name) or _is_output_directory(ancestor)
            for ancestor in [match, *match.parents][: len(match.parts) - literal_count]
        )
    ]
    # `**` matches both a directory and the files in it.
    files = [file for match in matches for file in _walk_directory(match, set())]
    if not files:
        raise UserError(f"no file matches {name[:200]!r}")
    return list(dict.fromkeys(files))


def _walk_directory(path: Path, visited: set[Path]) -> Iterator[str]:
    if not path.is_dir():
        yield str(path)
    elif path.resolve() not in visited:  # Symbolic links can form a cycle.
        visited.add(path.resolve())
        prefix = str(path / "_").removesuffix("_")
        # `scandir` distinguishes files from directories with no further system call.
        for entry in sorted(os.scandir(path), key=attrgetter("name")):
            if not is_hidden(entry.name):
                if entry.is_file(follow_symlinks=False):
                    yield prefix + entry.name
                elif not _is_output_directory(child := path / entry.name):
                    yield from _walk_directory(child, visited)


def _is_output_directory(path: Path) -> bool:
    """Return whether w2vjax wrote `path`, which may lie inside the corpus that it came from."""
    return path.is_dir() and (
        (path / STAGING_DIRECTORY).is_dir()
        or any(kind.has_manifest(path) for kind in (CORPUS_FORMAT, RUN_FORMAT, SWEEP_FORMAT))
    )

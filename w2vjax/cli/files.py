"""The flags with which every command reads vectors, and the validation of its paths."""

from dataclasses import dataclass
from pathlib import Path

from w2vjax.errors import UserError
from w2vjax.vectors import Vectors, load


@dataclass(frozen=True)
class VectorFileOptions:
    """How to read the vectors."""

    limit: int | None = None
    """Read only this many words from the top of the file: the most frequent."""
    encoding: str = "utf-8"
    """The encoding of the vector files."""

    def load(self, path: Path) -> Vectors:
        """Read the run directory or vector file `path` with these options."""
        return load(path, limit=self.limit, encoding=self.encoding)


VECTOR_FILE_DEFAULTS = VectorFileOptions()


def check_corpus(corpus: list[Path]) -> None:
    """Raise `UserError` if `corpus` is empty."""
    if not corpus:
        raise UserError("name a corpus: files, directories, globs or tfds:NAME")


def check_output(path: Path, overwrite: bool, *, directory: bool = False) -> None:
    """Raise `UserError` if `path` cannot be written, or has content and `overwrite` is false."""
    if not path.parent.is_dir():
        raise UserError(f"{path}: there is no directory {path.parent}")
    if path.exists() and path.is_dir() != directory:
        raise UserError(f"{path} is a {'file' if directory else 'directory'}; name another output")
    if not overwrite and (any(path.iterdir()) if path.is_dir() else path.exists()):
        raise UserError(f"{path} exists; give --overwrite to replace it")

"""Output directories: the manifest that identifies each kind, and the lock on writing."""

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from w2vjax.errors import UserError, translate_errors
from w2vjax.io.atomic import write_atomically

LOCK_FILE = ".lock"


@dataclass(frozen=True)
class DirectoryFormat:
    """A kind of output directory. Its JSON manifest stores the format version under `version_key`.

    The methods take the local `directory`, and the `name` that error messages give it.
    """

    kind: str
    manifest_file: str
    version_key: str
    version: int

    def has_manifest(self, directory: Path) -> bool:
        """Return whether `directory` has this manifest, and not a user's file of the same name."""
        path = directory / self.manifest_file
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return f'"{self.version_key}"'.encode() in file.read(1 << 16)

    def read_manifest(self, directory: Path, name: object) -> dict[str, Any] | None:
        """Return the manifest, or None if there is none.

        Raises:
            UserError: The manifest is corrupt, or has a newer format version.
        """
        if not self.has_manifest(directory):
            return None
        with translate_errors(
            lambda reason: f"{name}/{self.manifest_file} is corrupt ({reason}): restore it",
            (ValueError, LookupError, TypeError, RecursionError),
        ):
            manifest = json.loads((directory / self.manifest_file).read_bytes())
            if manifest[self.version_key] > self.version:
                raise UserError(
                    f"{name} has {self.kind} format {manifest[self.version_key]}, which a newer "
                    f"w2vjax wrote; this one reads up to format {self.version}: upgrade w2vjax"
                )
        return manifest

    def write_manifest(self, directory: Path, manifest: Mapping[str, Any]) -> None:
        """Write `manifest` and the format version atomically."""
        content = {self.version_key: self.version} | dict(manifest)
        content[self.version_key] = self.version
        with write_atomically(directory / self.manifest_file) as temporary_path:
            temporary_path.write_text(json.dumps(content, indent=1) + "\n")

    def check_available(self, directory: Path, name: object, allowed: Collection[str] = ()) -> None:
        """Raise `UserError` if `directory` has no manifest, and visible entries not `allowed`."""
        # Listed first, since a concurrent job writes the manifest before its other files.
        entries = {path.name for path in directory.glob("[!.]*")} - set(allowed)
        if (entries or directory.is_file()) and not self.has_manifest(directory):
            raise UserError(f"{name} is not empty, and is not a {self.kind}: choose another --out")


CORPUS_FORMAT = DirectoryFormat("prepared corpus", "corpus.json", "w2vjax_corpus_format", 1)
RUN_FORMAT = DirectoryFormat("run", "config.json", "w2vjax_run_format", 1)
SWEEP_FORMAT = DirectoryFormat("sweep", "sweep.json", "w2vjax_sweep_format", 1)


@contextmanager
def lock_directory(directory: Path, busy_message: str | None = None) -> Iterator[None]:
    """Create `directory` and hold its lock, which the system releases if the process dies.

    Args:
        directory: The directory to lock.
        busy_message: If given, raise `UserError` with it instead of waiting for another process.
    """
    directory.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(directory / LOCK_FILE).acquire(blocking=busy_message is None)
    except Timeout:
        raise UserError(busy_message) from None
    with lock:
        yield

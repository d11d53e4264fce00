"""Directories on an object store, accessed through a temporary local mirror."""

import atexit
import io
import os
import re
import shutil
import tempfile
from collections.abc import Collection
from contextlib import AbstractContextManager, suppress
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from w2vjax.errors import translate_errors

# `pathlib` turns gs://bucket into gs:/bucket.
_URL = re.compile(r"(gs|s3|az):/+(.+)")
_CHUNK_BYTES = 1 << 24


def is_remote(name: str | os.PathLike[str]) -> bool:
    """Return whether `name` is a `gs://`, `s3://` or `az://` URL."""
    return bool(_URL.fullmatch(os.fspath(name)))


def _is_mirrored(name: str) -> bool:
    """Exclude hidden paths, and the placeholders, ending in `/`, that consoles create."""
    return all(part and not part.startswith(".") for part in name.split("/"))


class Mirror:
    """A copy of the directory at `url` in `local`, which is deleted when the process exits.

    The constructor and every method raise `UserError` if the store reports an error.
    """

    def __init__(self, url: str | os.PathLike[str]) -> None:
        import fsspec  # Imported here, since it slows the start of commands on local files.

        self.url = _URL.sub(r"\1://\2", os.fspath(url))
        self.local = Path(tempfile.mkdtemp(prefix="w2vjax-"))
        atexit.register(shutil.rmtree, self.local, ignore_errors=True)
        with self._translate_errors():
            self._filesystem, root = fsspec.url_to_fs(self.url)
            self._prefix = root.rstrip("/") + "/"
            for name in self._list_remote_files():
                (self.local / name).parent.mkdir(parents=True, exist_ok=True)
                self._filesystem.get_file(self._prefix + name, str(self.local / name))
        self._uploaded_versions = self._get_local_versions()

    def upload_changes(self, commit_files: Collection[str]) -> None:
        """Upload the files that changed, and then delete the objects whose files were deleted.

        Args:
            commit_files: Names of files that mark their directory as complete. They are uploaded
                last and deleted first, so an interruption leaves no partial directory marked.
        """

        def get_upload_order(name: str) -> tuple[bool, int]:
            return PurePosixPath(name).name in commit_files, -name.count("/")

        versions = self._get_local_versions()
        changed = [name for name in versions if versions[name] != self._uploaded_versions.get(name)]
        deleted = self._uploaded_versions.keys() - versions.keys()
        with self._translate_errors():
            for name in sorted(changed, key=get_upload_order):
                with (self.local / name).open("rb") as source:
                    self._upload_object(name, source)
                self._uploaded_versions[name] = versions[name]
            for name in sorted(deleted, key=get_upload_order, reverse=True):
                with suppress(FileNotFoundError):
                    self._filesystem.rm_file(self._prefix + name)
                del self._uploaded_versions[name]

    def read_remote_text(self, name: str) -> str:
        """Return the current content of the object `name`."""
        with self._translate_errors():
            return self._filesystem.cat_file(self._prefix + name).decode()

    def write_remote_text(self, name: str, text: str) -> None:
        """Write `text` to the object `name`."""
        with self._translate_errors():
            self._upload_object(name, io.BytesIO(text.encode()))

    def _upload_object(self, name: str, source: BinaryIO) -> None:
        # An fsspec file commits what it has received when it is closed, even by an exception or
        # by the garbage collector. `autocommit=False` is no alternative: adlfs ignores it.
        target = self._filesystem.open(self._prefix + name, "wb")
        try:
            shutil.copyfileobj(source, target, _CHUNK_BYTES)
        except BaseException:
            target.closed = True
            with suppress(Exception):  # The original error is the one to report.
                target.discard()
            raise
        target.close()

    def _list_remote_files(self) -> list[str]:
        paths = self._filesystem.find(self._prefix)
        names = [path.removeprefix(self._prefix) for path in paths if path.startswith(self._prefix)]
        # Some tools write a directory's placeholder without the final slash.
        directories = {str(parent) for name in names for parent in PurePosixPath(name).parents}
        return [name for name in names if _is_mirrored(name) and name not in directories]

    def _get_local_versions(self) -> dict[str, tuple[int, int]]:
        """Return the size and modification time of each mirrored file, by relative path."""
        versions = {}
        for path in self.local.rglob("*"):
            name = path.relative_to(self.local).as_posix()
            if _is_mirrored(name) and path.is_file():
                status = path.stat()
                versions[name] = status.st_size, status.st_mtime_ns
        return versions

    def _translate_errors(self) -> AbstractContextManager[None]:
        return translate_errors(lambda reason: f"cannot use {self.url}: {reason}")

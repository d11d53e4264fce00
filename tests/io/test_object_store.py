"""`Mirror` against a flat in-memory bucket with fsspec's own buffered files."""

import gc
import shutil
from typing import ClassVar

import fsspec
import pytest
from fsspec.spec import AbstractBufferedFile, AbstractFileSystem

from w2vjax.errors import UserError
from w2vjax.io import object_store
from w2vjax.io.object_store import Mirror, is_remote

URL = "gs://bucket/run"
COMMIT_FILES = ("commit_success.txt", "model.safetensors")
CHECKPOINT = ("4/state/data", "4/state/commit_success.txt", "4/commit_success.txt")
"""In upload order."""


class MultipartFile(AbstractBufferedFile):
    """Like the files of gcsfs, s3fs and adlfs, it creates its object with the final part."""

    def _initiate_upload(self):
        self.fs.pending_uploads[self.path] = b""

    def _upload_chunk(self, final=False):
        self.fs.count_request()
        self.fs.pending_uploads[self.path] += self.buffer.getvalue()
        if final:
            self.fs.objects[self.path] = self.fs.pending_uploads.pop(self.path)
            self.fs.history.append(self.path.removeprefix("bucket/run/"))

    def discard(self):
        self.fs.count_request()
        del self.fs.pending_uploads[self.path]

    def _fetch_range(self, start, end):
        return self.fs.objects[self.path][start:end]


class FlatBucket(AbstractFileSystem):
    """`errors` holds the outcome of each next write request: an exception, or None for success."""

    protocol = "gs"
    objects: ClassVar[dict]
    pending_uploads: ClassVar[dict]
    history: ClassVar[list]
    errors: ClassVar[list]

    def count_request(self):
        if self.errors and (error := self.errors.pop(0)):
            raise error

    def find(self, path):
        return sorted(name for name in self.objects if name.startswith(path.rstrip("/")))

    def info(self, path):
        return {"name": path, "type": "file", "size": len(self.objects[path])}

    def rm_file(self, path):
        self.count_request()
        if self.objects.pop(path, None) is None:
            raise FileNotFoundError(path)
        self.history.append(path.removeprefix("bucket/run/"))

    def _open(self, path, mode="rb", **options):
        return MultipartFile(self, path, mode, block_size=4)


@pytest.fixture
def bucket(monkeypatch):
    state = {"objects": {}, "pending_uploads": {}, "history": [], "errors": []}
    for name, value in state.items():
        monkeypatch.setattr(FlatBucket, name, value, raising=False)
    monkeypatch.setattr(object_store, "_CHUNK_BYTES", 4)
    fsspec.register_implementation("gs", FlatBucket, clobber=True)
    return FlatBucket


def write_files(directory, names, content=b"new"):
    for name in names:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content)


def read_files(directory):
    paths = filter(lambda path: path.is_file(), directory.rglob("*"))
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


def test_is_remote_accepts_urls_that_pathlib_normalized():
    assert all(map(is_remote, ["gs://a/b", "s3:/a", "az://a"]))
    assert not any(map(is_remote, ["gs", "runs/gs://a", "https://a"]))


@pytest.mark.parametrize("old_objects", [{}, {"bucket/run/model.safetensors": b"old"}])
@pytest.mark.parametrize(
    ("errors", "expected_error"),
    [
        ([None, ConnectionError("network is down")], UserError),
        ([None, KeyboardInterrupt()], KeyboardInterrupt),
        ([None, KeyboardInterrupt(), ConnectionError("cannot discard")], KeyboardInterrupt),
    ],
)
def test_interrupted_upload_commits_nothing(bucket, old_objects, errors, expected_error):
    bucket.objects.update(old_objects)
    mirror = Mirror(URL)
    write_files(mirror.local, ["model.safetensors"], b"0123456789abcdef")
    # An exception's traceback would keep the file object from the garbage collector.
    bucket.errors.extend(error and type(error)(*error.args) for error in errors)
    with pytest.raises(expected_error):
        mirror.upload_changes(COMMIT_FILES)
    gc.collect()
    assert bucket.objects == old_objects
    assert len(bucket.pending_uploads) == len(errors) - 2

    mirror.upload_changes(COMMIT_FILES)
    assert bucket.objects == {"bucket/run/model.safetensors": b"0123456789abcdef"}


def test_mirror_ignores_placeholders_hidden_objects_and_other_prefixes(bucket):
    ignored = ["run", "run/", "run/empty/", "run/corpus", "run/corpus/", "run/.lock", "run-2/a"]
    bucket.objects.update({f"bucket/{name}": b"" for name in [*ignored, "run/../outside"]})
    bucket.objects.update({"bucket/run/corpus/tokens": b"0123456789", "bucket/run/marker": b""})
    mirror = Mirror("gs:/bucket/run/")
    assert read_files(mirror.local) == {"corpus/tokens": b"0123456789", "marker": b""}
    mirror.upload_changes(COMMIT_FILES)
    assert bucket.history == []


def test_commit_files_are_uploaded_last_and_deleted_first(bucket):
    mirror = Mirror(URL)
    write_files(mirror.local, [*CHECKPOINT, "metrics.jsonl", ".temporary"])
    mirror.upload_changes(COMMIT_FILES)
    assert bucket.history == [CHECKPOINT[0], "metrics.jsonl", *CHECKPOINT[1:]]

    bucket.history.clear()
    shutil.rmtree(mirror.local / "4")
    write_files(mirror.local, ["model.safetensors"])
    mirror.upload_changes(COMMIT_FILES)
    assert bucket.history == ["model.safetensors", *reversed(CHECKPOINT)]


def test_deleting_a_missing_object_succeeds(bucket):
    bucket.objects["bucket/run/a"] = b"old"
    mirror = Mirror(URL)
    (mirror.local / "a").unlink()
    bucket.objects.clear()
    mirror.upload_changes(COMMIT_FILES)
    assert bucket.objects == {}


def test_remote_text_bypasses_the_mirror(bucket):
    first, second = Mirror(URL), Mirror(URL)
    first.write_remote_text(".lock", "first job")
    assert second.read_remote_text(".lock") == "first job"
    bucket.errors.append(PermissionError("access denied"))
    with pytest.raises(UserError, match=f"cannot use {URL}: access denied"):
        second.write_remote_text(".lock", "second job")
    assert first.read_remote_text(".lock") == "first job"

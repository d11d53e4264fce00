"""Open a file that may be compressed, with errors that name it."""

import codecs
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from compression.zstd import ZstdError
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path, PurePath
from typing import IO, TextIO, cast

import numpy as np
from xopen import xopen

from w2vjax import limits
from w2vjax.errors import UserError, summarize_error, translate_errors

COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
NUMBER = re.compile(r"[-+]?((\d++\.?\d*+|\.\d++)(e[-+]?\d+)?|nan|inf(inity)?)", re.I | re.A)
_READ_ERRORS = (EOFError, OSError, lzma.LZMAError, zlib.error, zipfile.BadZipFile, ZstdError)


def decompress(file: IO[bytes]) -> IO[bytes]:
    """Return a stream of the content of `file`, which may be plain, gzip, bzip2, xz or zstd."""
    return xopen(file, "rb", threads=0)


def decode_stream(stream: IO[bytes], encoding: str, errors: str = "strict") -> TextIO:
    """Return `stream` as text, with universal newlines and no UTF-8 byte-order mark."""
    codec = "utf-8-sig" if get_codec_name(encoding) == "utf-8" else encoding
    return io.TextIOWrapper(stream, codec, errors)


def is_hidden(name: str) -> bool:
    """Return whether a file manager would hide the file `name`."""
    return name.startswith(".") or name.lower() in ("__macosx", "thumbs.db", "desktop.ini")


def list_members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """Return the files of `archive` that are not hidden, in order of path."""
    members = [
        member
        for member in archive.infolist()
        if not (member.is_dir() or any(map(is_hidden, PurePath(member.filename).parts)))
    ]
    return sorted(members, key=lambda member: PurePath(member.filename))


def describe_read_error(error: Exception) -> str:
    """Return the system's reason for `error`, or else say that the file is corrupt."""
    return getattr(error, "strerror", None) or f"truncated or corrupt ({summarize_error(error)})"


@contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedReader]:
    """Yield the decompressed content of `path`, or of the only file in it if it is a .zip.

    Raises:
        UserError: The file is unreadable, truncated or corrupt.
    """
    try:
        with ExitStack() as stack:
            file = stack.enter_context(path.open("rb"))
            is_zip = path.suffix.lower() == ".zip"
            stream = _open_only_member(path, file, stack) if is_zip else decompress(file)
            yield cast(io.BufferedReader, stack.enter_context(stream))
    except Exception as error:
        # xopen uses isal only on the platforms that have it, so its error cannot be imported.
        if not isinstance(error, _READ_ERRORS) and type(error).__name__ != "IsalError":
            raise
        raise UserError(f"{path}: {describe_read_error(error)}") from error


@contextmanager
def open_text(
    path: Path, encoding: str, errors: str = "strict", option: str = "--encoding"
) -> Iterator[TextIO]:
    """Yield the content of `open_bytes(path)` as text. A decoding error suggests `option`."""
    with (
        translate_errors(
            lambda _: f"{path}: not {encoding} text; name its encoding with {option}", UnicodeError
        ),
        open_bytes(path) as stream,
    ):
        yield decode_stream(stream, encoding, errors)


def map_bytes(path: Path) -> np.ndarray:
    """Return the content of `open_bytes(path)` as an array, mapped copy-on-write if it is plain.

    Raises:
        UserError: The file is unreadable, or exceeds `limits.MAX_COMPRESSION_RATIO`.
    """
    with open_bytes(path) as stream, path.open("rb") as file:
        data = bytearray(stream.read(8))
        if data == file.read(8):
            return np.asarray(np.memmap(path, np.uint8, mode="c"))
        max_size = (
            limits.MAX_COMPRESSION_RATIO * path.stat().st_size + limits.DECOMPRESSION_MARGIN_BYTES
        )
        while chunk := stream.read(1 << 20):
            data += chunk
            if len(data) > max_size:
                raise UserError(
                    f"{path}: unpacks to more than {limits.MAX_COMPRESSION_RATIO} times its size, "
                    "which is too much to do in memory; unpack it first"
                )
        return np.frombuffer(data, np.uint8)


@cache
def get_codec_name(encoding: str) -> str:
    """Return the standard name of `encoding`, or raise `UserError` if it is not a text encoding."""
    try:
        "".encode(encoding)  # Unlike `codecs.lookup`, this rejects codecs such as `hex` and `zlib`.
    except LookupError, ValueError:
        raise UserError(f"the encoding {encoding!r} is unknown; try cp1252 or utf-16") from None
    return codecs.lookup(encoding).name.removesuffix("-sig")


def _open_only_member(path: Path, file: IO[bytes], stack: ExitStack) -> IO[bytes]:
    # A password or Windows's Deflate64 raises these.
    with translate_errors(
        lambda reason: f"{path}: {reason}; unpack it first", (RuntimeError, ValueError)
    ):
        archive = stack.enter_context(zipfile.ZipFile(file))
        if len(members := list_members(archive)) != 1:
            raise UserError(f"{path}: holds {len(members)} files; unpack it and name one")
        return archive.open(members[0])

"""A square sparse matrix in one file, written in blocks of rows and read memory-mapped.

The file holds each row's (column, count) entries, followed by the offset at which each row starts.
"""

import hashlib
import os
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

import numpy as np
from scipy import sparse

from w2vjax.counts.windows import split_rows
from w2vjax.errors import UserError
from w2vjax.system import map_in_threads

FORMAT_VERSION = 1
ENTRY_DTYPE = np.dtype([("column", "<i4"), ("count", "<f4")])
OFFSET_DTYPE = np.dtype("<i8")
MERGE_BLOCK_ENTRIES = 1 << 19
CHECKSUM_BLOCK_BYTES = 1 << 22


class CountFile:
    """The matrix at `path`. Row i is `entries[offsets[i] : offsets[i + 1]]`, sorted by column.

    Raises:
        UserError: The file's size does not match its offsets.
    """

    def __init__(self, path: Path, vocabulary_size: int) -> None:
        self.path, self.vocabulary_size = path, vocabulary_size
        entry_bytes = path.stat().st_size - (vocabulary_size + 1) * OFFSET_DTYPE.itemsize
        self.offsets = np.fromfile(path, OFFSET_DTYPE, offset=max(entry_bytes, 0))
        if entry_bytes < 0 or int(self.offsets[-1]) * ENTRY_DTYPE.itemsize != entry_bytes:
            raise UserError(f"{path} is truncated or corrupt: delete it to count again")
        self.entries = np.asarray(np.memmap(path, np.uint8, "r"))[:entry_bytes].view(ENTRY_DTYPE)

    @classmethod
    def write_blocks(cls, path: Path, blocks: Iterable[sparse.csr_array]) -> Self:
        """Write `blocks`, which hold all the rows in order, to `path`, and open it."""
        row_lengths = [np.zeros(1, OFFSET_DTYPE)]
        with path.open("wb") as file:
            for block in blocks:
                entries = np.empty(block.nnz, ENTRY_DTYPE)
                entries["column"], entries["count"] = block.indices, block.data
                file.write(entries.data)
                row_lengths.append(np.diff(block.indptr))
            offsets = np.concatenate(row_lengths).cumsum().astype(OFFSET_DTYPE)
            file.write(offsets.data)
        return cls(path, len(offsets) - 1)

    def read_matrix(self, rows: range | None = None) -> sparse.csr_array:
        """Return a copy in memory of `rows`, or of the whole matrix."""
        offsets = self.offsets if rows is None else self.offsets[rows.start : rows.stop + 1]
        # Pages that are read through the memory map would stay in the process's resident memory.
        entries = np.fromfile(
            self.path, ENTRY_DTYPE, offsets[-1] - offsets[0], "", offsets[0] * ENTRY_DTYPE.itemsize
        )
        indptr = (offsets - offsets[0]).astype(sparse.get_index_dtype(maxval=len(entries)))
        arrays = entries["count"].copy(), entries["column"].copy(), indptr
        return sparse.csr_array(arrays, shape=(len(offsets) - 1, self.vocabulary_size))


def merge_files(files: Sequence[CountFile]) -> CountFile:
    """Replace `files` with one file that holds their sum, adding a block of rows at a time."""
    if len(files) == 1:
        return files[0]

    def sum_rows(rows: range) -> sparse.csr_array:
        first, *others = (file.read_matrix(rows) for file in files)
        return sum(others, first.astype(float))

    offsets = np.sum([file.offsets for file in files], axis=0)
    blocks = map_in_threads(sum_rows, split_rows(offsets, MERGE_BLOCK_ENTRIES))
    merged = CountFile.write_blocks(files[-1].path.with_suffix(".sum"), blocks)
    for file in files:
        file.path.unlink()
    return merged


def compute_checksum(path: Path, cache_key: str) -> bytes:
    """Return a hexadecimal digest of `cache_key` and the CRC-32 of each block of `path`."""
    with path.open("rb") as file:
        crcs = map_in_threads(
            lambda offset: zlib.crc32(os.pread(file.fileno(), CHECKSUM_BLOCK_BYTES, offset)),
            range(0, path.stat().st_size, CHECKSUM_BLOCK_BYTES),
        )
        return hashlib.sha256(f"{cache_key} {list(crcs)}".encode()).hexdigest().encode()

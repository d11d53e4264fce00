"""GloVe's batches of co-occurrence counts, as a pure function of the seed and the batch index.

The matrix is symmetric, so only its lower triangle is batched, and an entry stands for two counts.
A word's contexts are then the more frequent words, whose rows are more likely to be in the cache.
"""

import tempfile
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int32, Int64

from w2vjax.counts.count_file import CountFile
from w2vjax.pipeline.spans import permute_indices

GROUP_SIZE = 31
"""The entries of one word that are trained together, so that its rows are gathered once."""
WRITE_BLOCK_GROUPS = 1 << 14


class Groups:
    """The lower triangle of `counts`, split into groups of `GROUP_SIZE` entries of one row.

    In a row with n groups, each group takes every n-th entry, to mix frequent and rare contexts.
    """

    def __init__(self, counts: CountFile) -> None:
        self._counts = counts
        self._row_starts, self._row_ends = counts.offsets[:-1], _find_triangle_ends(counts)
        self._groups_per_row = -(-(self._row_ends - self._row_starts) // GROUP_SIZE)
        self._first_groups = np.append(0, self._groups_per_row.cumsum())

    def __len__(self) -> int:
        return int(self._first_groups[-1])

    def compute_probabilities(self) -> Float[np.ndarray, "words"]:
        """Return each word's probability of being in a random group, as its word or a context."""
        context_counts = self._counts.offsets[1:] - self._row_ends
        return (self._groups_per_row + context_counts) / len(self)

    def to_array(self) -> Int32[np.ndarray, "groups 1+GROUP 2"]:
        """Return (id, float32 count bits) pairs. A group's word is first; it and padding count 0.

        The array is mapped from a temporary file, in which a group is one contiguous read.
        """
        with tempfile.TemporaryFile() as file:
            for start in range(0, len(self), WRITE_BLOCK_GROUPS):
                indices = np.arange(start, min(start + WRITE_BLOCK_GROUPS, len(self)))
                file.write(self._gather_groups(indices).data)
            file.flush()
            return np.asarray(np.memmap(file, np.int32, "r", shape=(len(self), 1 + GROUP_SIZE, 2)))

    def _gather_groups(self, indices: Int64[np.ndarray, "n"]) -> Int64[np.ndarray, "n 1+GROUP"]:
        rows = self._first_groups.searchsorted(indices, "right") - 1
        starts = self._row_starts[rows] + indices - self._first_groups[rows]
        positions = starts[:, None] + self._groups_per_row[rows, None] * np.arange(GROUP_SIZE)
        # NumPy copies integers faster than structured records.
        entries = self._counts.entries.view(np.int64).take(positions, mode="clip")
        entries[positions >= self._row_ends[rows, None]] = 0
        return np.column_stack([rows, entries])


def _find_triangle_ends(counts: CountFile) -> Int64[np.ndarray, "words"]:
    """Return the offset of each row's first entry above the diagonal, by binary search."""
    low, high = counts.offsets[:-1].copy(), counts.offsets[1:].copy()
    while len(rows := np.flatnonzero(low < high)):
        middle = (low[rows] + high[rows]) // 2
        is_above = counts.entries["column"][middle] > rows
        low[rows[~is_above]], high[rows[is_above]] = middle[~is_above] + 1, middle[is_above]
    return low


@dataclass(frozen=True)
class GroupBatches:
    """Each epoch has every group once, in a new order. A batch after the last is all padding."""

    groups: Int32[np.ndarray, "groups 1+GROUP 2"]
    epochs: int
    seed: int
    groups_per_batch: int
    words: int
    """The corpus tokens times the epochs."""

    def __len__(self) -> int:
        return -(-self.epochs * len(self.groups) // self.groups_per_batch)

    def __call__(self, batch_index: int) -> Int32[np.ndarray, "batch 1+GROUP 2"]:
        positions = batch_index * self.groups_per_batch + np.arange(self.groups_per_batch)
        epochs, indices = np.divmod(positions, len(self.groups))
        for epoch in range(epochs[0], epochs[-1] + 1):
            keys = np.random.default_rng([self.seed, epoch]).integers(2**64, size=4, dtype="u8")
            in_epoch = epochs == epoch
            indices[in_epoch] = permute_indices(indices[in_epoch], len(self.groups), keys)
        batch = self.groups.take(indices, axis=0)
        batch[epochs >= self.epochs] = 0
        return batch

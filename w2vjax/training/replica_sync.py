"""Keep the replicas of a table close, by merging some of its rows after each round.

Replica i mod R owns row i, and alone stores the row's *base*: its value after its last merge.
"""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int32

from w2vjax.training.mesh import REPLICA

USES_PER_MERGE = 100
"""A row is merged after every round that uses it this often, and otherwise in proportion."""
MAX_MERGE_INTERVAL = 32
"""The maximum mean number of rounds between a row's merges."""
CPU_CHUNK_BYTES = 1 << 19
"""On a CPU, rows are merged in chunks that stay in the cache."""
_GOLDEN_RATIO = (5**0.5 - 1) / 2


def group_by_owner(values: np.ndarray, replicas: int) -> np.ndarray:
    """Return the rows of `values` with shape (owner, row of that owner, ...), padded with zeros."""
    grouped = np.zeros((replicas, -(-len(values) // replicas), *values.shape[1:]), values.dtype)
    for owner in range(replicas):
        owned_rows = values[owner::replicas]
        grouped[owner, : len(owned_rows)] = owned_rows
    return grouped


def interleave_owners(grouped: Any) -> Any:
    """Invert `group_by_owner`. The padding remains at the end."""
    return grouped.swapaxes(0, 1).reshape(-1, *grouped.shape[2:])


class MergeSchedule:
    """Selects the rows of one table to merge in each round. Ids index each owner's rows.

    It samples systematically in proportion to each row's merge frequency. The sample's offset
    advances by the golden ratio, which spaces each row's merges evenly.

    Args:
        uses: Each row's expected number of uses in a batch.
        replicas: The number of replicas.
    """

    def __init__(self, uses: Float[np.ndarray, "rows"], replicas: int) -> None:
        frequencies = np.clip(uses * replicas / USES_PER_MERGE, 1 / MAX_MERGE_INTERVAL, 1)
        self._cumulative = group_by_owner(frequencies, replicas).cumsum(axis=1)
        self._sample_offsets = np.arange(np.ceil(self._cumulative.max()))

    def sample_rows(self, round_index: int) -> Int32[np.ndarray, "owners rows"]:
        """Return the rows to merge after round `round_index`. Ids past the end are padding."""
        offsets = self._sample_offsets + round_index * _GOLDEN_RATIO % 1
        return np.array([x.searchsorted(offsets, side="right") for x in self._cumulative], np.int32)

    @property
    def chunk_count(self) -> int:
        """The number of chunks that cover the table."""
        return -(-self._cumulative.shape[1] // len(self._sample_offsets))

    def get_chunk(self, chunk_index: int) -> Int32[np.ndarray, "owners rows"]:
        """Return consecutive rows in the shape of `sample_rows`, to merge the whole table."""
        ids = (self._sample_offsets + chunk_index * len(self._sample_offsets)).astype(np.int32)
        return np.tile(ids, (len(self._cumulative), 1))


def combine_changes(changes: Float[Array, "replicas rows dim"]) -> Float[Array, "rows dim"]:
    """Return ΣΔ · min(1, Σ‖Δ‖² / ‖ΣΔ‖²): a sum where replicas disagree, a mean where they agree.

    A plain mean would divide a rare word's only update by the number of replicas.
    """
    total = sum(changes[1:], changes[0])
    sum_of_squares, square_of_sum = (changes**2).sum(axis=2).sum(axis=0), (total**2).sum(axis=1)
    return total * (sum_of_squares / square_of_sum.clip(min=1e-30)).clip(max=1)[:, None]


def merge_rows(
    table: Float[Array, "rows dim"],
    base: Float[Array, "owned_rows dim"],
    row_ids: Int32[Array, "owners rows"],
    platform: str,
) -> tuple[Array, Array]:
    """Send the rows `row_ids` to their owners, combine them, and broadcast the result.

    It must run inside `shard_map`. Returns the updated `table` and `base`.
    """
    owner_count = len(row_ids)

    def merge_chunk(arrays: tuple[Array, Array], chunk: Array) -> tuple[tuple[Array, Array], None]:
        table, base = arrays
        table_ids = chunk * owner_count + jnp.arange(owner_count)[:, None]
        base_ids = chunk[jax.lax.axis_index(REPLICA)]
        versions = jax.lax.all_to_all(table.at[table_ids].get(mode="clip"), REPLICA, 0, 0)
        base_rows = base.at[base_ids].get(mode="clip")
        merged = base_rows + combine_changes(versions - base_rows)
        table = table.at[table_ids].set(jax.lax.all_gather(merged, REPLICA), mode="drop")
        return (table, base.at[base_ids].set(merged, mode="drop")), None

    chunk_bytes = CPU_CHUNK_BYTES if platform == "cpu" else math.inf
    chunk_count = 1 + int(row_ids.size * table[0].nbytes // chunk_bytes)
    padding = [(0, 0), (0, -row_ids.shape[1] % chunk_count)]
    chunks = jnp.pad(row_ids, padding, constant_values=len(base))
    chunks = chunks.reshape(owner_count, chunk_count, -1).swapaxes(0, 1)
    return jax.lax.scan(merge_chunk, (table, base), chunks)[0]

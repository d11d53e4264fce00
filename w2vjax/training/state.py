"""The train state, and its movement between the host and the mesh."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import Array

from w2vjax.training.mesh import COLUMN, REPLICA
from w2vjax.training.replica_sync import combine_changes, group_by_owner, interleave_owners

GATHER_ROWS = 1 << 13
"""Tables move to the host in chunks of about this many rows, which any device can hold."""


class State(NamedTuple):
    """All that training changes. The field names are checkpoint keys.

    On the mesh, each array has a leading axis of replicas. On the host it is a single copy.
    """

    tables: dict[str, Any]
    dense: Any
    row_optimizer: Any
    dense_optimizer: Any
    bases: dict[str, Any]
    """With several replicas: each row's value after its last merge, grouped by owner."""

    def get_parameters(self) -> dict[str, Any]:
        """Return the tables and the dense parameters, by name."""
        dense = jax.tree.leaves_with_path(nnx.to_pure_dict(self.dense))
        return self.tables | {
            jax.tree_util.keystr(path, simple=True, separator="."): array for path, array in dense
        }


def round_up(value: int, multiple: int) -> int:
    """Return the smallest multiple of `multiple` that is at least `value`."""
    return value + -value % multiple


def resize_columns(rows: Any, width: int) -> Any:
    """Return `rows` with `width` columns, by appending columns of zeros or by removing them."""
    if width <= rows.shape[-1]:
        return rows[..., :width]
    padding = [(0, 0)] * (rows.ndim - 1) + [(0, width - rows.shape[-1])]
    return rows.__array_namespace__().pad(rows, padding)


def get_abstract_state(host_state: State, row_multiple: int, mesh: Mesh) -> State:
    """Return the shapes and shardings of `host_state` on `mesh`.

    Tables and their optimizer's matrices are split by column. Their rows are
    padded to a multiple of `row_multiple`, and then of the number of shards.
    """
    replicas, shards = mesh.shape[REPLICA], mesh.shape[COLUMN]

    def describe_array(array: Any, shape: tuple[int, ...], *axes: str | None) -> Any:
        sharding = NamedSharding(mesh, PartitionSpec(REPLICA, *axes))
        return jax.ShapeDtypeStruct((replicas, *shape), array.dtype, sharding=sharding)

    def describe_table(table: np.ndarray, owner_count: int = 1) -> Any:
        width = round_up(round_up(table.shape[1], row_multiple), shards)
        return describe_array(table, (-(-len(table) // owner_count), width), None, COLUMN)

    def describe_row_state(array: np.ndarray) -> Any:
        return describe_table(array) if array.ndim == 2 else describe_array(array, array.shape)

    synced_tables = host_state.tables if replicas > 1 else {}
    return jax.tree.map(lambda x: describe_array(x, x.shape), host_state)._replace(
        tables=jax.tree.map(describe_table, host_state.tables),
        row_optimizer=jax.tree.map(describe_row_state, host_state.row_optimizer),
        bases=jax.tree.map(partial(describe_table, owner_count=replicas), synced_tables),
    )


def replicate_state(host_state: State, abstract_state: State) -> State:
    """Return a copy of `host_state` for each replica, placed as `abstract_state` describes."""

    def put_array(values: Any, abstract: jax.ShapeDtypeStruct) -> Array:
        if len(abstract.shape) == 3:
            values = resize_columns(values, abstract.shape[2])
        values = np.broadcast_to(values, abstract.shape)
        indices = abstract.sharding.addressable_devices_indices_map(abstract.shape)
        # Without a copy each, CPU devices would share the memory that they update.
        shards = [jax.device_put(values[indices[x]], x, may_alias=False) for x in indices]
        return jax.make_array_from_single_device_arrays(abstract.shape, abstract.sharding, shards)

    tables, bases = {}, {}
    for name, abstract in abstract_state.tables.items():
        table = resize_columns(host_state.tables[name], abstract.shape[2])
        if name in abstract_state.bases:
            grouped = group_by_owner(table, abstract.shape[0])
            bases[name] = put_array(grouped, abstract_state.bases[name])
            del grouped
        tables[name] = put_array(table, abstract)
    others = jax.tree.map(put_array, _drop_tables(host_state), _drop_tables(abstract_state))
    return others._replace(tables=tables, bases=bases)


def merge_replicas(state: State, widths: Mapping[str, int]) -> State:
    """Invert `replicate_state` for NumPy arrays: merge the tables, and average the other arrays."""
    tables = {
        name: _merge_versions(versions, state.bases.get(name))[:, : widths[name]]
        for name, versions in state.tables.items()
    }
    return _average_replicas(_drop_tables(state))._replace(tables=tables)


def gather_parameters(state: State, widths: Mapping[str, int]) -> State:
    """Return the merged tables and dense parameters of a `state` on the mesh, in every process.

    No device and no host holds more than a chunk of the other replicas' rows. A table without a
    base is taken to be equal on all replicas.
    """
    tables = {
        name: _gather_matrix(table, state.bases.get(name), widths[name])
        for name, table in state.tables.items()
    }
    return State(tables, jax.tree.map(_gather_mean, state.dense), None, None, {})


def gather_optimizers(state: State) -> tuple[Any, Any]:
    """Return the row and dense optimizers' states on the host. A matrix is replica 0's."""

    def gather_array(array: Array) -> np.ndarray:
        return (
            _gather_matrix(array, None, array.shape[2]) if array.ndim == 3 else _gather_mean(array)
        )

    row_state = jax.tree.map(gather_array, state.row_optimizer)
    return row_state, jax.tree.map(_gather_mean, state.dense_optimizer)


def _gather_mean(array: Array) -> np.ndarray:
    return _average_replicas(multihost_utils.process_allgather(array, tiled=True))


def _gather_matrix(array: Array, base: Array | None, width: int) -> np.ndarray:
    replicas, row_count, _ = array.shape
    chunk_rows = round_up(min(GATHER_ROWS, row_count), replicas)
    matrix = np.empty((row_count, width), array.dtype)
    for start in range(0, row_count, chunk_rows):
        if base is None:
            chunk = _gather_chunk(array, start, chunk_rows, 1)[0]
        else:
            chunk = _merge_versions(
                _gather_chunk(array, start, chunk_rows, replicas),
                _gather_chunk(base, start // replicas, chunk_rows // replicas, replicas),
            )
        matrix[start : start + chunk_rows] = chunk[: row_count - start, :width]
    return matrix


def _drop_tables(state: State) -> State:
    return state._replace(tables={}, bases={})


def _average_replicas(state: Any) -> Any:
    return jax.tree.map(lambda x: np.asarray(x.mean(axis=0), x.dtype), state)


def _merge_versions(versions: Any, grouped_base: Any | None) -> Any:
    if grouped_base is None:
        return versions[0]
    base = interleave_owners(grouped_base)[: versions.shape[1]]
    return base + combine_changes(versions - base)


def _gather_chunk(array: Array, start: int, row_count: int, replicas: int) -> np.ndarray:
    replicated = NamedSharding(array.sharding.mesh, PartitionSpec())  # type: ignore[attr-defined]
    return np.asarray(_take_rows(array, start, row_count, replicas, replicated))


@partial(jax.jit, static_argnums=(2, 3, 4))
def _take_rows(array: Array, start: int, row_count: int, replicas: int, sharding: Any) -> Array:
    rows = jnp.take(array, start + jnp.arange(row_count), axis=1, mode="clip")
    return jax.lax.with_sharding_constraint(rows[:replicas], sharding)

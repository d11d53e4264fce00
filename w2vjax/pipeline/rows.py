"""Array primitives of the step: row access without bounds checks, and a CPU fusion barrier."""

from typing import Any

import jax
from jaxtyping import Array, Int32

_IN_BOUNDS: dict[str, Any] = {"mode": "promise_in_bounds", "wrap_negative_indices": False}


def gather_rows(table: Array, ids: Int32[Array, "..."]) -> Array:
    """Return `table[ids]`. The ids must be in range."""
    return table.at[ids].get(**_IN_BOUNDS)


def scatter_add(table: Array, ids: Int32[Array, "..."], rows: Array) -> Array:
    """Return `table` with `rows` added at `ids`, once for each occurrence of an id."""
    return table.at[ids.ravel()].add(rows.reshape(ids.size, *table.shape[1:]), **_IN_BOUNDS)


def materialize_on_cpu[T](arrays: T) -> T:
    """Return `arrays`. On a CPU, XLA writes them to memory instead of fusing them."""
    return jax.lax.platform_dependent(arrays, cpu=jax.lax.optimization_barrier, default=lambda x: x)

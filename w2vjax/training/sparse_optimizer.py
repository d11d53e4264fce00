"""Apply an ordinary Optax transformation to the rows that a step gathers."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from w2vjax.errors import UserError, translate_errors
from w2vjax.pipeline.rows import gather_rows, scatter_add
from w2vjax.training.state import resize_columns

_PROBE_ROWS = 3
"""An array of the state is stored by row if its first axis has this size in a probe."""


class SparseState(NamedTuple):
    """The state of one table's optimizer. The field names are checkpoint keys."""

    by_row: list[Any]
    """The state's arrays with an entry for each row, such as Adam's moments."""
    shared: list[Any]
    """The state's other arrays, such as Adam's step count."""
    positions: Any
    """Working memory: the last position of each row's id in the current step."""


def apply_by_rows(
    transformation: optax.GradientTransformation,
) -> optax.GradientTransformationExtraArgs:
    """Return `transformation` for dicts of gathered rows. Its `update` also takes their `ids`.

    The gradients of a repeated id are summed, and its update goes to its last occurrence. Rows
    that are not gathered keep their values and their state. With `is_active` false, all do.
    """

    def describe_state(width: int) -> tuple[list[Any], Any, list[bool]]:
        probes = [
            jax.eval_shape(transformation.init, jax.ShapeDtypeStruct((rows, width), np.float32))
            for rows in (_PROBE_ROWS, _PROBE_ROWS + 1)
        ]
        (leaves, structure), (other_leaves, _) = map(jax.tree.flatten, probes)
        return (
            leaves,
            structure,
            [a.shape != b.shape for a, b in zip(leaves, other_leaves, strict=True)],
        )

    def split_state(state: Any, is_by_row: list[bool]) -> tuple[list[Any], list[Any]]:
        pairs = list(zip(jax.tree.leaves(state), is_by_row, strict=True))
        return [x for x, flag in pairs if flag], [x for x, flag in pairs if not flag]

    def init_table(table: Any) -> SparseState:
        row_count, width = table.shape
        with jax.enable_x64(False):
            state = jax.device_get(transformation.init(np.zeros((1, width), np.float32)))
            by_row, shared = split_state(jax.tree.map(np.asarray, state), describe_state(width)[2])
        by_row = [np.broadcast_to(x, (row_count, *x.shape[1:])) for x in by_row]
        return SparseState(by_row, shared, np.zeros(row_count, np.int32))

    def update_table(
        gradients: Any, state: SparseState, rows: Any, ids: Any, is_active: Any
    ) -> tuple[Any, SparseState]:
        shape, ids = gradients.shape, ids.ravel()
        gradients, rows = gradients.reshape(len(ids), -1), rows.reshape(len(ids), -1)
        indices = jnp.arange(len(ids))
        positions = state.positions.at[ids].set(0).at[ids].max(indices)
        last_indices = gather_rows(positions, ids)
        sums = scatter_add(jnp.zeros_like(gradients), last_indices, gradients)

        leaves, structure, is_by_row = describe_state(shape[-1])
        gathered, shared = (gather_rows(x, ids) for x in state.by_row), iter(state.shared)
        old_leaves = [
            _match_width(next(gathered), leaf) if flag else next(shared)
            for leaf, flag in zip(leaves, is_by_row, strict=True)
        ]
        updates, new_state = transformation.update(sums, structure.unflatten(old_leaves), rows)
        new_by_row, new_shared = split_state(new_state, is_by_row)

        is_written = (last_indices == indices) & is_active
        written_ids = jnp.where(is_written, ids, len(positions))
        by_row = [
            old.at[written_ids].set(_match_width(new, old).astype(old.dtype), mode="drop")
            for old, new in zip(state.by_row, new_by_row, strict=True)
        ]
        new_shared = optax.tree.where(is_active, new_shared, state.shared)
        updates = jnp.where(is_written[:, None], updates, 0).reshape(shape)
        return updates, SparseState(by_row, new_shared, positions)

    def update(
        gradients: Any, state: Any, params: Any = None, *, ids: Any, is_active: Any = True, **_: Any
    ) -> tuple[Any, Any]:
        results = {
            name: update_table(gradients[name], state[name], params[name], ids[name], is_active)
            for name in gradients
        }
        return {k: x[0] for k, x in results.items()}, {k: x[1] for k, x in results.items()}

    return optax.GradientTransformationExtraArgs(
        lambda tables: {name: init_table(table) for name, table in tables.items()},  # type: ignore[union-attr]
        update,
    )


def _match_width(array: Any, reference: Any) -> Any:
    return resize_columns(array, reference.shape[1]) if array.ndim == 2 else array


def check_row_independence(name: str, create_optimizer: Callable[..., Any]) -> None:
    """Raise `UserError` unless `--optimizer name` updates each row from that row's values alone."""
    random = np.random.default_rng(0)
    rows, gradients = random.normal(size=(2, 3, _PROBE_ROWS, 5)).astype(np.float32)
    other_row_scales = np.array([[1], [1e3], [1e-3]], np.float32)

    @jax.jit
    def run_probe(learning_rate: Any, rows: Any, gradients: Any) -> tuple[Any, Any]:
        transformation = create_optimizer(learning_rate=learning_rate)
        state = initial_state = transformation.init(rows[0])
        for step_rows, step_gradients in zip(rows, gradients, strict=True):
            updates, state = transformation.update(step_gradients, state, step_rows)
        return initial_state, updates[0]

    with translate_errors(
        lambda reason: (
            f"--optimizer {name} must take learning_rate and return an Optax transformation whose "
            f"update needs only gradients, state and parameters ({reason})"
        )
    ):
        expected, other_rows, other_rate = (
            jax.tree.map(np.asarray, run_probe(rate, rows * scale, gradients * scale))
            for rate, scale in ((0.1, 1), (0.1, other_row_scales), (0.2, 1))
        )

    def is_close(first: Any, second: Any) -> bool:
        return jax.tree.all(jax.tree.map(partial(np.allclose, rtol=1e-4, atol=0), first, second))

    if not is_close(other_rate[0], expected[0]):
        raise UserError(
            f"--optimizer {name} stores the learning rate in its state, as inject_hyperparams and "
            "rprop do, so --schedule could not set it: pass learning_rate to the optimizer directly"
        )
    if not is_close(other_rows, expected):
        raise UserError(
            f"--optimizer {name} cannot work by rows: a row's update depends on other rows, as "
            "with global norms or factored moments, or its state copies the table. Use an "
            "elementwise transformation, such as optax.adam, optax.rmsprop or optax.clip"
        )

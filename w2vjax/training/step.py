"""What one replica computes: all the steps of a batch. It is written as if for one device."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from flax import nnx
from jaxtyping import Array, Float

from w2vjax.config import TrainConfig
from w2vjax.pipeline.rows import gather_rows, scatter_add
from w2vjax.training.mesh import REPLICA
from w2vjax.training.optimizers import TableInfo, create_dense_optimizer, create_row_optimizer
from w2vjax.training.state import State, resize_columns, round_up


class RoundInputs(NamedTuple):
    """The scalars that all replicas share in a round."""

    key_data: Any
    first_batch: Any
    learning_rate: Any


@dataclass(frozen=True)
class BatchStep:
    """The function that trains one replica on one batch."""

    graph: Any
    """The model without its variables."""
    config: TrainConfig
    tables: Mapping[str, TableInfo]
    row_multiple: int
    """The loss sees rows that are padded to a multiple of this."""
    static_steps: int
    """The compile-time trip count of the step loop, or 0 for a loop of dynamic length."""

    def __call__(
        self, state: State, batch: Array, constants: Any, inputs: RoundInputs
    ) -> tuple[State, Float[Array, "2"]]:
        """Return the new state, and the loss and weight of the batch's first step."""
        key = jax.random.wrap_key_data(inputs.key_data, impl="threefry2x32")
        key = jax.random.fold_in(key, inputs.first_batch + jax.lax.axis_index(REPLICA))
        model = nnx.merge(self.graph, state.dense, constants)
        steps, step_count = model.steps(batch[0], key)
        row_optimizer = create_row_optimizer(self.config, self.tables, inputs.learning_rate)
        dense_optimizer = create_dense_optimizer(self.config, inputs.learning_rate)
        widths = {name: round_up(x.width, self.row_multiple) for name, x in self.tables.items()}

        def gather_step(index: Any, state: State) -> tuple[Any, dict[str, Array], dict[str, Array]]:
            step = model.select_step(steps, index)
            ids = model.rows(step)
            rows = jax.tree.map(gather_rows, state.tables, ids)
            return step, ids, {name: rows[name][..., : widths[name]] for name in rows}

        def compute_loss(rows: dict[str, Array], dense: Any, step: Any) -> tuple[Array, Array]:
            return nnx.merge(self.graph, dense, constants).loss(rows, step)

        def update_state(index: Array, state: State, is_active: Any = True) -> State:
            step, ids, rows = gather_step(index, state)
            # A GPU would fuse one table's gather into another's scatter, and then copy the table.
            rows = jax.lax.platform_dependent(
                rows, cpu=lambda x: x, default=jax.lax.optimization_barrier
            )
            row_gradients, dense_gradients = jax.grad(
                lambda rows, dense: is_active * compute_loss(rows, dense, step)[0], argnums=(0, 1)
            )(rows, state.dense)
            updates, row_state = row_optimizer.update(
                row_gradients, state.row_optimizer, rows, ids=ids, is_active=is_active
            )
            tables = {
                name: scatter_add(table, ids[name], resize_columns(updates[name], table.shape[1]))
                for name, table in state.tables.items()
            }
            updates, dense_state = dense_optimizer.update(
                dense_gradients, state.dense_optimizer, state.dense
            )
            dense, dense_state = optax.tree.where(
                is_active,
                (optax.apply_updates(state.dense, updates), dense_state),
                (state.dense, state.dense_optimizer),
            )
            return State(tables, dense, row_state, dense_state, state.bases)

        # The loss's value costs more than its gradient, so only the first step reports it.
        step, _, rows = gather_step(0, state)
        loss_sample = jnp.stack(compute_loss(rows, state.dense, step))
        # Without the barrier, the loop would work on a copy of each table.
        state, loss_sample = jax.lax.optimization_barrier((state, loss_sample))
        if not self.static_steps:
            return jax.lax.fori_loop(0, step_count, update_state, state), loss_sample
        return _run_static_loop(update_state, state, step_count, self.static_steps), loss_sample


def _run_static_loop(
    update_state: Callable[..., State], state: State, step_count: Array, trip_count: int
) -> State:
    """Run `step_count` steps, in inner loops of `trip_count` iterations.

    A GPU's host waits for the condition of a dynamic loop after every iteration. `trip_count`
    covers nearly every batch, so the outer loop rarely repeats. Surplus iterations change nothing.
    """

    def run_iterations(carry: tuple[Array, State]) -> tuple[Array, State]:
        def run_iteration(offset: Array, state: State) -> State:
            index = carry[0] + offset
            return update_state(jnp.minimum(index, step_count - 1), state, index < step_count)

        return carry[0] + trip_count, jax.lax.fori_loop(0, trip_count, run_iteration, carry[1])

    initial_carry = jnp.int32(0), state
    return jax.lax.while_loop(lambda x: x[0] < step_count, run_iterations, initial_carry)[1]

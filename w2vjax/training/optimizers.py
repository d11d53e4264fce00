"""Optax transformations of gathered rows. No step reads or allocates a whole table."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from w2vjax.config import TrainConfig
from w2vjax.pipeline.rows import gather_rows, scatter_add
from w2vjax.training.sparse_optimizer import apply_by_rows, check_row_independence
from w2vjax.user_code import import_user_object

DENSE_ACCUMULATOR = 0.1
PRETRAINED_ACCUMULATOR = 30.0
"""For a pretrained row, which a first update of full size would overwrite."""
DAMPING_PER_USE = 0.3
_OPTAX_OPTIMIZERS: dict[str, Any] = {
    "adagrad": partial(optax.adagrad, initial_accumulator_value=DENSE_ACCUMULATOR),
    "sgd": optax.sgd,
    "adam": optax.adam,
}


class TableInfo(NamedTuple):
    """What the row optimizer knows of a table."""

    width: int
    """The number of columns, without padding."""
    uses: np.ndarray
    """The expected number of times that a step gathers each row."""
    pretrained_rows: np.ndarray = np.zeros(0, int)


class RowAdaGradState(NamedTuple):
    """For each table, one number for each row. The field names are checkpoint keys."""

    accumulators: dict[str, Any]
    damping: dict[str, Any]


def scale_by_row_adagrad(
    initial_accumulator: float, tables: Mapping[str, TableInfo], step_ratio: float = 1
) -> optax.GradientTransformationExtraArgs:
    """Return AdaGrad with one accumulator for each row. Its `update` takes the rows' `ids`.

    A step sums all occurrences of a row at once, which overshoots on frequent rows. Let c be the
    row's expected uses in `--damping-tokens` tokens, and s the sum of mean(g²) over its
    occurrences. The accumulator grows by s·(1 + 0.3·c).

    A step that is `step_ratio` times as large needs more damping, but accumulating that would
    slow frequent rows for the rest of the run. It adds s·c·(`step_ratio` − 1) for that step alone.
    """

    def init(params: Any) -> RowAdaGradState:
        accumulators, damping = {}, {}
        for name in params:
            uses, pretrained_rows = tables[name].uses, tables[name].pretrained_rows
            accumulators[name] = np.full(len(uses), initial_accumulator, np.float32)
            accumulators[name][pretrained_rows] = max(PRETRAINED_ACCUMULATOR, initial_accumulator)
            damping[name] = (1 + DAMPING_PER_USE * uses / step_ratio).astype(np.float32)
        return RowAdaGradState(accumulators, damping)

    def update(
        gradients: Any, state: Any, params: Any = None, *, ids: Any, **_: Any
    ) -> tuple[Any, RowAdaGradState]:
        updates, accumulators = {}, {}
        for name, gradient in gradients.items():
            damping = gather_rows(state.damping[name], ids[name])
            squares = jnp.sum(gradient**2, axis=-1) / tables[name].width * damping
            accumulators[name] = scatter_add(state.accumulators[name], ids[name], squares)
            totals = gather_rows(accumulators[name], ids[name])
            if step_ratio > 1:
                step_squares = (totals - gather_rows(state.accumulators[name], ids[name])) / damping
                totals += step_squares * (damping - 1) / DAMPING_PER_USE * (step_ratio - 1)
            updates[name] = gradient * jax.lax.rsqrt(totals)[..., None]
        return updates, state._replace(accumulators=accumulators)

    return optax.GradientTransformationExtraArgs(init, update)


def create_row_optimizer(
    config: TrainConfig, tables: Mapping[str, TableInfo], learning_rate: Any
) -> optax.GradientTransformationExtraArgs:
    """Return the optimizer of `config`, from the gradients of gathered rows to their updates."""
    if config.optimizer == "adagrad":
        step_ratio = max(config.step_tokens / config.damping_tokens, 1)
        scaling = scale_by_row_adagrad(config.first_accumulator, tables, step_ratio)
        return optax.chain(scaling, optax.scale_by_learning_rate(learning_rate))
    if config.optimizer == "sgd":
        return optax.chain(optax.scale_by_learning_rate(learning_rate))
    return apply_by_rows(create_dense_optimizer(config, learning_rate))


def create_dense_optimizer(config: TrainConfig, learning_rate: Any) -> optax.GradientTransformation:
    """Return the ordinary Optax optimizer that `config` names, for dense parameters."""
    if config.optimizer in _OPTAX_OPTIMIZERS:
        return _OPTAX_OPTIMIZERS[config.optimizer](learning_rate)
    return import_user_object("--optimizer", config.optimizer)(learning_rate=learning_rate)


def check_optimizer(config: TrainConfig) -> None:
    """Raise `UserError` if `config` names a user's optimizer that cannot work by rows."""
    if config.optimizer not in (None, *_OPTAX_OPTIMIZERS):
        check_row_independence(config.optimizer, partial(create_dense_optimizer, config))


def count_table_copies(config: TrainConfig) -> int:
    """Return the number of table-sized arrays in the optimizer's state, for each table."""
    if config.optimizer in (None, "adagrad", "sgd"):
        return 0
    table = jax.ShapeDtypeStruct((2, 2), np.float32)
    state = jax.eval_shape(create_dense_optimizer(config, 0.0).init, table)
    return sum(leaf.shape == table.shape for leaf in jax.tree.leaves(state))

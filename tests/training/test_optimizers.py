"""Optax transformations by rows, and learning rate schedules."""

from functools import partial

import jax
import numpy as np
import optax
import pytest

import w2vjax
from w2vjax import UserError
from w2vjax.config import TrainConfig
from w2vjax.training.schedules import compute_learning_rates
from w2vjax.training.sparse_optimizer import apply_by_rows, check_row_independence

OPTIMIZERS = {
    "adam": optax.adam,
    "adamw": partial(optax.adamw, weight_decay=0.5),
    "rmsprop": partial(optax.rmsprop, centered=True),
    "momentum": partial(optax.sgd, momentum=0.9, nesterov=True),
    "clipped": lambda learning_rate: optax.chain(optax.clip(0.5), optax.adagrad(learning_rate)),
}


def update_rows(optimizer, table, state, ids, gradients):
    rows = {"table": table[ids]}
    updates, state = optimizer.update({"table": gradients}, state, rows, ids={"table": ids})
    return table.at[ids].add(updates["table"]), state


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_apply_by_rows_matches_dense_optax(name):
    random, dense = np.random.default_rng(0), OPTIMIZERS[name](learning_rate=0.1)
    check_row_independence(name, OPTIMIZERS[name])
    sparse = apply_by_rows(dense)
    expected = actual = jax.numpy.asarray(random.normal(size=(6, 4)), np.float32)
    dense_state, sparse_state = dense.init(expected), sparse.init({"table": actual})
    update_sparse, update_dense = jax.jit(partial(update_rows, sparse)), jax.jit(dense.update)
    for _ in range(4):
        ids = random.permutation([*range(6), *random.integers(6, size=9)]).reshape(3, 5)
        gradients = random.normal(size=(3, 5, 4)).astype(np.float32)
        actual, sparse_state = update_sparse(actual, sparse_state, ids, gradients)
        summed = np.zeros((6, 4), np.float32)
        np.add.at(summed, ids, gradients)
        updates, dense_state = update_dense(summed, dense_state, expected)
        expected = expected + updates
    np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_apply_by_rows_leaves_other_rows_and_their_state_alone():
    optimizer, table = apply_by_rows(optax.adamw(0.1)), jax.numpy.ones((3, 2))
    update = jax.jit(partial(update_rows, optimizer))
    gradients = np.ones((2, 2), np.float32)
    before = update(table, optimizer.init({"table": table}), np.array([0, 1]), gradients)
    after = update(*before, np.array([1, 1]), gradients)
    for old, new in zip(*([x[0], *x[1]["table"].by_row] for x in (before, after)), strict=True):
        assert (old == new).all(axis=1).tolist() == [True, False, True]


@pytest.mark.parametrize(
    ("optimizer", "message"),
    [
        (optax.lamb, "cannot work by rows"),
        (optax.adafactor, "cannot work by rows"),
        (
            lambda learning_rate: optax.chain(
                optax.clip_by_global_norm(1), optax.sgd(learning_rate)
            ),
            "cannot work by rows",
        ),
        (optax.inject_hyperparams(optax.adam), "stores the learning rate in its state"),
        (lambda: optax.adam(0.1), "must take learning_rate"),
        (lambda learning_rate: learning_rate, "return an Optax transformation"),
    ],
)
def test_optimizer_that_cannot_work_by_rows_is_rejected(topics, optimizer, message):
    with pytest.raises(UserError, match=message):
        w2vjax.train(topics, optimizer=optimizer)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"schedule": "linear"}, [1, 0.8, 0.6, 0.4]),
        ({"schedule": "constant", "warmup": 0.5}, [1 / 3, 2 / 3, 1, 1]),
        ({"schedule": "cosine", "warmup": 0.25}, [0.5, 1, 0.8, 0.4]),
        ({"schedule": lambda fraction: 1 - fraction**2}, [1, 15 / 16, 0.75, 7 / 16]),
    ],
)
def test_schedule_gives_each_batch_its_rate(options, expected):
    config = TrainConfig(**{"learning_rate": 1, "final_learning_rate": 0.2, "warmup": 0} | options)
    assert compute_learning_rates(config, 4) == pytest.approx(expected)


def test_schedule_with_a_negative_factor_is_rejected():
    config = TrainConfig(learning_rate=1, warmup=0, schedule=lambda fraction: 0.5 - fraction)
    with pytest.raises(UserError, match=r"gives -0\.25 at 0\.75"):
        compute_learning_rates(config, 4)

"""Initial values for tables."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from w2vjax.config import TrainConfig

_is_abstract = ContextVar("is_abstract", default=False)


@contextmanager
def use_abstract_tables() -> Iterator[None]:
    """Make the initializers return read-only arrays that have a shape and occupy no memory."""
    token = _is_abstract.set(True)
    try:
        yield
    finally:
        _is_abstract.reset(token)


def initialize_zeros(shape: tuple[int, ...]) -> np.ndarray:
    """Return float32 zeros of `shape`."""
    if _is_abstract.get():
        return np.broadcast_to(np.float32(0), shape)
    return np.zeros(shape, np.float32)


def initialize_uniform(
    shape: tuple[int, ...], config: TrainConfig, row_scales: np.ndarray | None = None
) -> np.ndarray:
    """Return values of `shape`, uniform in ± `start_range` / `dim`, times any `row_scales`."""
    if _is_abstract.get():
        return initialize_zeros(shape)
    values = np.random.default_rng(config.seed).random(shape, np.float32)
    values -= 0.5
    values *= 2 * config.start_range / config.dim
    if row_scales is not None:
        values *= row_scales[:, None]
    return values

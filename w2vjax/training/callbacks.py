"""What a user's callback receives."""

from collections.abc import Callable
from typing import NamedTuple

from w2vjax.vectors import Vectors


class EpochEnd(NamedTuple):
    """The state of a run at the end of the round that completes an epoch."""

    epoch: int
    """The number of epochs that are done, from 1."""
    loss: float | None
    """The mean sampled loss since the previous call, or None if no example was sampled."""
    vectors: Vectors
    """A copy of the vectors as they would be exported now."""


Callback = Callable[[EpochEnd], object]
"""Returning True finishes the run, and its vectors are exported as they are."""

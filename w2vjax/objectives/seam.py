"""The interface of an objective. It scores against the `output` table, which has a row per word."""

from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple

import jax.numpy as jnp
import numpy as np
import scipy
from flax import nnx
from jaxtyping import Array, Float, Int32, PRNGKeyArray

from w2vjax.config import TrainConfig
from w2vjax.pipeline.lists import Lists


class Block(NamedTuple):
    """The sizes of a step's blocks, and the distribution of their words."""

    block_count: int
    center_count: int
    target_count: int
    max_pairs: int
    """The maximum number of targets of one center word."""
    probabilities: Float[np.ndarray, "words"]
    """Each word's fraction of the tokens that remain after subsampling."""


class Examples(NamedTuple):
    """Each center word of a block predicts each of its targets, with a weight that is often 0."""

    targets: Int32[Array, "blocks targets"]
    drawn: Int32[Array, "blocks drawn"]
    """The result of `Objective.draw`."""
    weights: Float[Array, "blocks centers targets"]
    totals: Float[Array, "blocks centers"]
    """The sum of each center word's weights. With clipped windows, it may be the expected sum."""


class Objective(nnx.Module):
    """A loss for predicting words from hidden vectors.

    By default it reads its targets' rows, followed by the rows of the words that it draws.

    Args:
        counts: The words' counts in the corpus, before subsampling.
        config: The resolved options.
        block: The sizes of a step's blocks.
    """

    rows_are_words: ClassVar[bool] = True
    lists: Lists | None
    """The rows of each target, if their number varies. A target may then be `ABSENT`."""

    @classmethod
    def defaults(cls, config: TrainConfig) -> dict[str, Any]:
        """Return the options that the objective reads, and the model's defaults that it changes."""
        return {}

    @staticmethod
    def limit_step_tokens(config: TrainConfig, model_limit: int) -> int:
        """Return the maximum default of `step_tokens`, given the model's own maximum."""
        return model_limit

    @staticmethod
    def estimate_workspace_bytes(word_count: int, config: TrainConfig) -> int:
        """Return a step's temporary memory in bytes, where it may be large."""
        return 0

    def __init__(self, counts: np.ndarray, config: TrainConfig, block: Block) -> None:
        pass

    def uses(self, counts: np.ndarray, block: Block) -> Float[np.ndarray, "words"]:
        """Return the expected number of times that a step gathers each row."""
        return block.block_count * block.target_count * block.probabilities

    def draw(
        self, targets: Int32[Array, "*blocks targets"], key: PRNGKeyArray
    ) -> Int32[Array, "*blocks drawn"]:
        """Return the random draws for all blocks of a batch."""
        return targets[..., :0]

    def rows(
        self, targets: Int32[Array, "blocks targets"], drawn: Int32[Array, "blocks drawn"]
    ) -> Int32[Array, "..."]:
        """Return the ids of the output rows that a step needs."""
        return jnp.concatenate([targets, drawn], axis=-1)

    @abstractmethod
    def loss(
        self,
        hidden: Float[Array, "blocks centers dim"],
        outputs: Float[Array, "... dim"],
        examples: Examples,
    ) -> Float[Array, ""]:
        """Return the summed loss of `examples`. `outputs` are the rows that `rows` named."""

    def compute_log_probabilities(
        self, scores: Float[np.ndarray, "n words"], counts: np.ndarray
    ) -> Float[np.ndarray, "n words"]:
        """Return each word's log probability, given the `scores` of hidden vectors for all rows."""
        return scipy.special.log_softmax(scores, axis=1)

    def compute_word_vectors(self, table: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Return each word's output vector, given the output `table`."""
        return table

"""The full softmax: every step scores and updates every word."""

from typing import override

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from w2vjax.config import TrainConfig
from w2vjax.objectives.products import compute_scores
from w2vjax.objectives.seam import Block, Examples, Objective


class Softmax(Objective):
    """The loss is −log p, where p is exp(score) divided by its sum over all words."""

    @staticmethod
    @override
    def limit_step_tokens(config: TrainConfig, model_limit: int) -> int:
        return min(model_limit, 100 if config.optimizer == "sgd" else 2000)

    @staticmethod
    @override
    def estimate_workspace_bytes(word_count: int, config: TrainConfig) -> int:
        # The scores and the gathered rows, each with its gradient and one more array of its size.
        return 3 * 4 * word_count * (config.step_tokens + config.dim)

    def __init__(self, counts: np.ndarray, config: TrainConfig, block: Block) -> None:
        self.word_count = len(counts)

    @override
    def uses(self, counts: np.ndarray, block: Block) -> np.ndarray:
        return np.ones(self.word_count)

    @override
    def rows(self, targets: Array, drawn: Array) -> Array:
        return jnp.arange(self.word_count)

    @override
    def loss(self, hidden: Array, outputs: Array, examples: Examples) -> Array:
        all_scores = compute_scores(hidden.reshape(1, -1, hidden.shape[2]), outputs[None])[0]
        target_scores = examples.weights * compute_scores(hidden, outputs[examples.targets])
        return examples.totals.ravel() @ jax.nn.logsumexp(all_scores, axis=1) - target_scores.sum()

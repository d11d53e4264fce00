"""Classify true words against noise: negative sampling and noise-contrastive estimation."""

from typing import Any, override

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from w2vjax.config import TrainConfig
from w2vjax.objectives.products import (
    compute_logistic_loss,
    compute_paired_scores,
    compute_scores,
    split_rows,
)
from w2vjax.objectives.seam import Block, Examples, Objective
from w2vjax.pipeline.constants import Constant
from w2vjax.pipeline.rows import gather_rows, materialize_on_cpu
from w2vjax.pipeline.sampling import Sampler, compute_noise_probabilities

DEFAULT_NEGATIVES = 5


def count_shared_negatives(config: TrainConfig, extra_count: int = 2) -> int:
    """Return a default of `--shared-negatives`: twice `--negatives`, plus `extra_count`."""
    return 2 * (config.negatives or DEFAULT_NEGATIVES) + extra_count


def _compute_signed_loss(scores: Array, weights: Array) -> Array:
    """Return the logistic loss. True pairs have positive `weights`, and noise has negative ones."""
    weights = weights.ravel()
    return compute_logistic_loss(scores, abs(weights), jnp.maximum(weights, 0))


class NegativeSampling(Objective):
    """Mikolov et al. 2013: −log σ(score) for a true pair, and −log σ(−score) for k noise words.

    With shared noise, a center word of total weight n is paired with each of its block's K noise
    words with weight n·k/K, which gives the same loss in expectation. With in-batch noise, those
    are the block's other targets. They occur by their frequency in the text, so each is also
    weighted by its noise probability divided by that frequency.
    """

    @classmethod
    @override
    def defaults(cls, config: TrainConfig) -> dict[str, Any]:
        negatives = config.negatives or DEFAULT_NEGATIVES
        draw_count = config.shared_negatives or count_shared_negatives(config)
        shared = {} if config.noise == "per-pair" else {"shared_negatives": draw_count}
        return shared | {"negatives": negatives, "noise": "shared", "noise_exponent": 0.75}

    @staticmethod
    @override
    def limit_step_tokens(config: TrainConfig, model_limit: int) -> int:
        return model_limit // 5 if config.noise == "per-pair" else model_limit

    def __init__(self, counts: np.ndarray, config: TrainConfig, block: Block) -> None:
        self.negatives, self.is_shared = config.negatives, config.noise == "shared"
        self.exponent, self.max_pairs = config.noise_exponent, block.max_pairs
        pair_draws = block.center_count * block.max_pairs * self.negatives
        self.draw_count = config.shared_negatives if self.is_shared else pair_draws
        probabilities = compute_noise_probabilities(counts, self.exponent)
        self.is_in_batch = config.noise == "in-batch"
        if self.is_in_batch:
            self.draw_count = 0
            self.importance = Constant((probabilities / block.probabilities).astype(np.float32))
        else:
            self.sampler = Sampler(probabilities)

    @override
    def uses(self, counts: np.ndarray, block: Block) -> np.ndarray:
        probabilities = compute_noise_probabilities(counts, self.exponent)
        return super().uses(counts, block) + block.block_count * self.draw_count * probabilities

    @override
    def draw(self, targets: Array, key: PRNGKeyArray) -> Array:
        if self.is_in_batch:
            return super().draw(targets, key)
        shape = (*targets.shape[:-1], self.draw_count)
        return self.sampler.draw_words(key, shape if self.is_shared else (*shape, 1)).reshape(shape)

    def get_score_offsets(self, words: Array) -> Array:
        """Return the constant that is added to the score of each of `words`."""
        return jnp.zeros(words.shape)

    @override
    def loss(self, hidden: Array, outputs: Array, examples: Examples) -> Array:
        offsets = self.get_score_offsets(self.rows(examples.targets, examples.drawn))[:, None]
        if self.is_in_batch:
            weights = self._compute_in_batch_weights(examples)
            return _compute_signed_loss(compute_scores(hidden, outputs) + offsets, weights)

        totals, target_count = examples.totals[..., None], examples.targets.shape[1]
        if self.is_shared:
            noise_weights = totals * jnp.full(self.draw_count, self.negatives / self.draw_count)
        else:
            # A center word of total weight n uses the noise words of its first n pairs.
            noise_weights = (totals - np.arange(self.max_pairs).repeat(self.negatives)).clip(0, 1)
        if self.is_shared and self.max_pairs > 1:
            # One product then scores both the targets and the noise words.
            weights = jnp.concatenate([examples.weights, -noise_weights], axis=-1)
            return _compute_signed_loss(compute_scores(hidden, outputs) + offsets, weights)

        targets, noise = split_rows(outputs, target_count)
        target_offsets, noise_offsets = jnp.split(offsets, [target_count], axis=2)
        if self.max_pairs == 1:
            scores, weights = compute_paired_scores(hidden, targets) + target_offsets[:, 0], totals
        else:
            scores, weights = compute_scores(hidden, targets) + target_offsets, examples.weights
        if not self.is_shared:
            hidden = hidden.reshape(-1, 1, hidden.shape[2])
            noise = noise.reshape(len(hidden), -1, hidden.shape[2])
            noise_offsets = noise_offsets.reshape(len(hidden), 1, -1)
        noise_scores = compute_scores(hidden, noise) + noise_offsets
        noise_loss = compute_logistic_loss(noise_scores, noise_weights, jnp.zeros(()))
        return compute_logistic_loss(scores, weights, weights) + noise_loss

    def _compute_in_batch_weights(self, examples: Examples) -> Array:
        """Return the weight of each center word's own target, and minus that of the others."""
        # Padding is not noise.
        is_present = examples.totals > 0
        importance = gather_rows(self.importance[...], examples.targets) * is_present
        noise_counts = jnp.maximum(is_present.sum(axis=1, keepdims=True) - 1, 1)
        importance = materialize_on_cpu(importance * (self.negatives / noise_counts))
        is_own = np.eye(importance.shape[1], dtype=bool)
        weights = examples.totals[..., None] * jnp.where(is_own, 1, -importance[:, None])
        return materialize_on_cpu(weights)

    @override
    def compute_log_probabilities(self, scores: np.ndarray, counts: np.ndarray) -> np.ndarray:
        # At the optimum, a logit is log(p / (k·noise)).
        log_noise = np.log(compute_noise_probabilities(counts, self.exponent), dtype=np.float32)
        offsets = np.asarray(self.get_score_offsets(jnp.arange(len(counts))))
        return super().compute_log_probabilities(scores + (log_noise + offsets), counts)


class NoiseContrastive(NegativeSampling):
    """Mnih and Teh 2012: the logit is log(p / (k·noise)), where p is exp(score) / V."""

    def __init__(self, counts: np.ndarray, config: TrainConfig, block: Block) -> None:
        super().__init__(counts, config, block)
        probabilities = compute_noise_probabilities(counts, self.exponent)
        expected_draws = self.negatives * len(counts) * probabilities
        self.score_offsets = Constant(-np.log(expected_draws, dtype=np.float32))

    @override
    def get_score_offsets(self, words: Array) -> Array:
        return jnp.asarray(self.score_offsets[...])[words]

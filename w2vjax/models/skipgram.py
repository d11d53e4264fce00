"""Skip-gram: each center word predicts the words around it."""

from collections.abc import Mapping
from typing import Any, ClassVar, override

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from w2vjax.config import TrainConfig
from w2vjax.models.task import Step
from w2vjax.models.word2vec import Word2Vec, scale_rate_by_dimension

MIN_SUBSAMPLE, MAX_SUBSAMPLE, MIN_SUBSAMPLED_COUNT = 1e-4, 1e-3, 1000
"""The range of the default threshold, and its value as a count. A small corpus needs its tokens."""


class SkipGram(Word2Vec):
    """A center word's hidden vector is its input vector."""

    predicts = "context"
    learning_rates: ClassVar[Mapping[str, float]] = {"adagrad": 0.35, "sgd": 0.025}
    options: ClassVar[Mapping[str, Any]] = {
        "export": "input",
        "centering": "mean",
        "subsample": None,
    }
    step_scale: ClassVar[float] = 2.0
    """With noise words, analogy accuracy falls once a step exceeds this times √tokens."""

    @classmethod
    @override
    def defaults(cls, config: TrainConfig) -> dict[str, Any]:
        defaults = super().defaults(config)
        if defaults["optimizer"] == "adagrad" and cls.learning_rates is SkipGram.learning_rates:
            rate = defaults["learning_rate"]
            defaults["learning_rate"] = scale_rate_by_dimension(rate, config.dim)
        if config.preset == "fast":
            # A narrower window learns syntax sooner, which is what fewer epochs lose first.
            defaults["window"] = 4
        # A target of the tree has many rows. A user's class may expect whole windows.
        prefers_clipping = config.preset == "fast" or config.objective == "hierarchical-softmax"
        if prefers_clipping and ":" not in f"{config.model}{config.objective}":
            defaults["window_widths"] = "clipped"
        return defaults

    @classmethod
    @override
    def get_extra_negatives(cls, config: TrainConfig) -> int:
        return 18 if config.preset == "fast" else 24

    @classmethod
    @override
    def choose_defaults_by_tokens(cls, config: TrainConfig, token_count: int) -> dict[str, Any]:
        subsample = min(max(MIN_SUBSAMPLED_COUNT / token_count, MIN_SUBSAMPLE), MAX_SUBSAMPLE)
        return super().choose_defaults_by_tokens(config, token_count) | {"subsample": subsample}

    @classmethod
    @override
    def limit_step_by_corpus(cls, config: TrainConfig, token_count: int) -> int:
        limit = super().limit_step_by_corpus(config, token_count)
        scaled_limit = max(
            int(cls.step_scale * token_count**0.5), cls.get_step_limit(config, "cpu")
        )
        return min(limit, scaled_limit) if config.negatives else limit

    @staticmethod
    @override
    def get_initial_accumulator(dim: int) -> float:
        # It limits a rare word's first updates. mean(g²) falls as 1 / dim.
        return 300 / dim

    @override
    def inputs(self, step: Step) -> dict[str, Array]:
        return {"input": step.centers}

    @override
    def encode(self, rows: dict[str, Array], step: Step) -> tuple[Array, Array]:
        return rows["input"], jnp.array(True)

    @classmethod
    @override
    def encode_context(
        cls, context: np.ndarray, tables: Mapping[str, Any], config: TrainConfig
    ) -> np.ndarray:
        return context

"""Continuous bag of words: the words around a center word predict it."""

from collections.abc import Mapping
from typing import Any, ClassVar, override

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from w2vjax.config import TrainConfig
from w2vjax.models.task import Step
from w2vjax.models.word2vec import Word2Vec, apply_context_gradient, scale_rate_by_dimension
from w2vjax.objectives.products import pool_rows


def tune_mean_defaults(defaults: dict[str, Any], config: TrainConfig) -> dict[str, Any]:
    """Return `defaults`, with faster settings if `config` has the loss that they were tuned for.

    That is negative sampling on a mean of the context. A sum, or a user's encoder, may diverge at
    the higher AdaGrad rate. With shared noise, wider rows score better at the lower one.
    """
    values = defaults | config.explicit
    variant = [values.get(name) for name in ("optimizer", "objective", "context_gradient")]
    is_mean = values.get("context") != "sum" and ":" not in config.model
    if not is_mean or variant != ["adagrad", "negative-sampling", "true"]:
        return defaults
    # Far from the text's own distribution, a few noise words would have most of the weight.
    suits_in_batch = config.model == "cbow" and 0.5 <= values["noise_exponent"] <= 1
    if config.noise == "in-batch" or (not config.noise and suits_in_batch):
        return defaults | {
            "noise": "in-batch",
            "shared_negatives": values["negatives"] + 2,
            "learning_rate": scale_rate_by_dimension(0.65, config.dim),
            "first_accumulator": 300 / config.dim,
        }
    if config.dim > 100:
        return defaults
    return defaults | {"learning_rate": 1.2, "first_accumulator": 300 / config.dim}


class CBOW(Word2Vec):
    """A center word's hidden vector pools its context. One matrix product pools a whole block."""

    predicts = "center"
    output_weight = 0.15
    learning_rates: ClassVar[Mapping[str, float]] = {"adagrad": 0.4, "sgd": 0.05}
    options: ClassVar[Mapping[str, Any]] = {
        "window_widths": "drawn",
        "context": "mean",
        "export": "weighted-sum",
        "centering": "mean",
    }

    @classmethod
    @override
    def defaults(cls, config: TrainConfig) -> dict[str, Any]:
        mean_defaults = {} if config.context == "sum" else {"context_gradient": "true"}
        return tune_mean_defaults(super().defaults(config) | mean_defaults, config)

    @classmethod
    @override
    def get_extra_negatives(cls, config: TrainConfig) -> int:
        return 10

    @override
    def inputs(self, step: Step) -> dict[str, Array]:
        return {"input": step.words}

    @override
    def encode(self, rows: dict[str, Array], step: Step) -> tuple[Array, Array]:
        weights, totals = self.task.window(step)
        if self.config.context == "mean":
            weights *= 1 / jnp.maximum(totals, 1)[..., None]
        hidden = apply_context_gradient(pool_rows(weights, rows["input"]), totals, self.config)
        return hidden, totals > 0

    @classmethod
    @override
    def encode_context(
        cls, context: np.ndarray, tables: Mapping[str, Any], config: TrainConfig
    ) -> np.ndarray:
        return (np.sum if config.context == "sum" else np.mean)(context, axis=0)[None]

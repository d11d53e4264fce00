"""Explicit (word, context) pairs with two vocabularies, as in Levy and Goldberg's word2vecf."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, override

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int32, PRNGKeyArray

from w2vjax.config import TrainConfig
from w2vjax.corpus import PreparedCorpus
from w2vjax.corpus.pairs import PairVocabulary, count_pairs, read_pair_chunks
from w2vjax.errors import UserError
from w2vjax.models import sgd_limits
from w2vjax.models.initializers import initialize_uniform, initialize_zeros
from w2vjax.models.registry import get_objective_class
from w2vjax.models.seam import Model, Table
from w2vjax.models.task import Step, Task
from w2vjax.pipeline.constants import Constant
from w2vjax.pipeline.sampling import compute_keep_probabilities, draw_uniform
from w2vjax.pipeline.spans import PADDING, SpanBatches
from w2vjax.vectors import Vectors


class PairStep(NamedTuple):
    """The pairs of one update. Padding has the weight 0."""

    words: Int32[Array, "blocks centers"]
    weights: Float[Array, "blocks centers"]
    contexts: Step
    """The task's step, whose centers are the pairs' contexts."""


def _get_vocabularies(corpus: PreparedCorpus, config: TrainConfig) -> list[PairVocabulary]:
    return count_pairs(corpus).select_vocabularies(config)


def _map_ids_to_rows(corpus: PreparedCorpus, vocabulary: PairVocabulary) -> np.ndarray:
    """Return the row of each id of `corpus`, or `PADDING` if `vocabulary` lacks it."""
    rows = np.full(len(corpus.counts), PADDING, np.int32)
    rows[vocabulary.ids] = np.arange(len(vocabulary.ids))
    return rows


def _gather_values(values: Constant, ids: Array, default: float) -> Array:
    return values[...].at[ids].get(mode="fill", fill_value=default)


class Pairs(Model):
    """A word's input vector predicts its context. A weight multiplies the pair's whole loss."""

    default_reader = "direct"
    learning_rates: ClassVar[Mapping[str, float]] = {"adagrad": 0.15, "sgd": 0.025}

    @classmethod
    @override
    def defaults(cls, config: TrainConfig) -> dict[str, Any]:
        defaults: dict[str, Any] = super().defaults(config) | {
            "objective": "negative-sampling",
            "subsample": 0.0,
            "subsample_formula": "word2vec",
            "start_range": 3.0,
        }
        objective_class = get_objective_class(config.objective or defaults["objective"])
        defaults |= objective_class.defaults(config)
        if config.noise == "in-batch":
            raise UserError(f"--noise in-batch is for CBOW, not --model {config.model}")
        defaults.pop("export", None)  # Both tables are exported.
        return defaults

    @classmethod
    @override
    def choose_sizes(
        cls, config: TrainConfig, corpus: PreparedCorpus, replicas: int, platform: str
    ) -> dict[str, Any]:
        sizes = super().choose_sizes(config, corpus, replicas, platform)
        if config.optimizer == "sgd":
            for vocabulary in _get_vocabularies(corpus, config):
                sizes["step_tokens"] = sgd_limits.choose_step_tokens(
                    cls, config, sizes, vocabulary.totals, "center"
                )
        return sizes

    @classmethod
    @override
    def check_corpus(cls, corpus: PreparedCorpus, config: TrainConfig) -> None:
        if not corpus.pair_width:
            raise UserError(f"--model {config.model} needs a corpus read with --documents pairs")
        if corpus.pair_width == 3 and config.noise == "per-pair":
            raise UserError("--noise per-pair cannot weight its noise: use --noise shared")
        words, contexts = (
            _map_ids_to_rows(corpus, x) != PADDING for x in _get_vocabularies(corpus, config)
        )
        if not any((words[x[:, 0]] & contexts[x[:, 1]]).any() for x in read_pair_chunks(corpus)):
            raise UserError(
                "no pair has both its word and its context in the vocabularies: lower "
                f"--min-count {config.min_count}, or raise --max-vocab"
            )

    @staticmethod
    @override
    def table_bytes(corpus: PreparedCorpus, config: TrainConfig) -> int:
        return sum(len(x.ids) for x in _get_vocabularies(corpus, config)) * config.dim * 4

    @staticmethod
    @override
    def estimate_workspace_bytes(corpus: PreparedCorpus, config: TrainConfig) -> int:
        context_count = len(_get_vocabularies(corpus, config)[1].ids)
        return get_objective_class(config.objective).estimate_workspace_bytes(context_count, config)

    @classmethod
    @override
    def get_step_limit(cls, config: TrainConfig, platform: str) -> int:
        return Task.limit_step_tokens(config, super().get_step_limit(config, platform))

    def __init__(self, corpus: PreparedCorpus, config: TrainConfig) -> None:
        words, contexts = _get_vocabularies(corpus, config)
        self.config = config
        self.task = Task(contexts.totals, config, "center")
        self.input = Table(initialize_uniform((len(words.ids), config.dim), config))
        self.output = Table(initialize_zeros((len(contexts.ids), config.dim)))
        self.word_rows = Constant(_map_ids_to_rows(corpus, words))
        self.context_rows = Constant(_map_ids_to_rows(corpus, contexts))
        keep = compute_keep_probabilities(words.totals, config.subsample, config.subsample_formula)
        self.keep_probabilities = Constant(keep.astype(np.float32))
        if (weights := count_pairs(corpus).weights) is not None:
            self.weights = Constant(weights)

    @override
    def batches(self, corpus: PreparedCorpus) -> SpanBatches:
        config, width = self.config, corpus.pair_width
        pair_count = max(config.batch_tokens // width, 1)
        return SpanBatches(corpus, config.epochs, config.seed, pair_count, width, is_aligned=True)

    @override
    def uses(self, corpus: PreparedCorpus) -> dict[str, np.ndarray]:
        words, contexts = _get_vocabularies(corpus, self.config)
        block = self.task.describe_block(contexts.counts)
        kept_counts = words.counts * self.keep_probabilities[...]
        return {
            "input": block.block_count * block.center_count * kept_counts / kept_counts.sum(),
            "output": self.task.objective.uses(contexts.totals, block),
        }

    @override
    def steps(self, batch: Array, key: PRNGKeyArray) -> tuple[Any, Array]:
        word_key, context_key = jax.random.split(key)
        word_ids = jnp.where(batch[:, 0] < 0, ~batch[:, 0], batch[:, 0])
        words = _gather_values(self.word_rows, word_ids, PADDING)
        is_weighted = batch.shape[1] == 3
        weights = (
            _gather_values(self.weights, batch[:, 2], 0) if is_weighted else jnp.ones(len(batch))
        )
        is_kept = draw_uniform(word_key, words.shape) < _gather_values(
            self.keep_probabilities, words, 0
        )
        is_kept &= weights > 0
        contexts = jnp.where(
            is_kept, _gather_values(self.context_rows, batch[:, 1], PADDING), PADDING
        )
        # The task subsamples the contexts, and labels each that remains with its index in `batch`.
        steps, step_count = self.task.create_steps(
            contexts[None], context_key, labels=jnp.arange(len(batch))[None]
        )
        return (jnp.where(is_kept, words, 0), weights, steps), step_count

    @override
    def select_step(self, steps: Any, index: Array) -> PairStep:
        words, weights, task_steps = steps
        step = self.task.select_step(task_steps, index)
        return PairStep(words[step.labels], weights[step.labels] * (step.labels >= 0), step)

    @override
    def rows(self, step: PairStep) -> dict[str, Array]:
        return {"input": step.words, "output": self.task.get_output_ids(step.contexts)}

    @override
    def loss(self, rows: dict[str, Array], step: PairStep) -> tuple[Array, Array]:
        return self.task.compute_loss(rows["input"], step.weights, rows["output"], step.contexts)

    @override
    def export(self, corpus: PreparedCorpus, tables: dict[str, np.ndarray]) -> Vectors:
        words, contexts = _get_vocabularies(corpus, self.config)
        keys, objective = np.array(corpus.words(), object), self.task.objective
        output = tables.pop("output") if objective.rows_are_words else tables["output"]
        matrix = objective.compute_word_vectors(output, contexts.totals)
        vectors = Vectors(keys[words.ids].tolist(), tables.pop("input"), words.counts)
        vectors.contexts = Vectors(keys[contexts.ids].tolist(), matrix, contexts.counts)
        return vectors

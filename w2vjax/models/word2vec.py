"""The base class of the word2vec family: an input table, an output table and a task."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, override

import jax
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from w2vjax.config import TrainConfig
from w2vjax.corpus import PreparedCorpus
from w2vjax.corpus.vocabulary import get_vocabulary_counts
from w2vjax.errors import UserError
from w2vjax.models import sgd_limits
from w2vjax.models.initializers import initialize_uniform, initialize_zeros
from w2vjax.models.registry import get_objective_class
from w2vjax.models.seam import Model, Table
from w2vjax.models.task import Step, Target, Task, count_group_tokens
from w2vjax.objectives.negative_sampling import count_shared_negatives
from w2vjax.pipeline.spans import SpanBatches, choose_span_tokens, has_word_pair
from w2vjax.vectors import Vectors

EXPORT_OPTIONS = ("export", "output_weight", "centering")
"""The options that turn the tables into word vectors."""
CENTERING_WORDS = 30_000
START_MEAN = "start_mean"
"""The key under which `export` receives a warm start's mean, which replaces the vectors' own."""


def combine_tables(inputs: Any, outputs: np.ndarray, config: TrainConfig) -> np.ndarray:
    """Return the word vectors that `--export` selects. Without that option, they are `outputs`."""
    if config.export in ("sum", "weighted-sum"):
        return inputs + outputs * (1 if config.export == "sum" else config.output_weight)
    return inputs if config.export == "input" else outputs


def scale_rate_by_dimension(learning_rate: float, dim: int) -> float:
    """Return AdaGrad's rate for `dim`, given its `learning_rate` for 100. Wider rows need less."""
    return round(learning_rate * min(100 / dim, 1) ** (1 / 3), 3)


@jax.custom_jvp
def redirect_gradient(value: Array, recipient: Array) -> Array:
    """Return `value`, and pass its gradient to `recipient` instead."""
    return value


redirect_gradient.defjvp(lambda primals, tangents: (primals[0], tangents[1]))


def apply_context_gradient(
    mean: Float[Array, "*n dim"], term_counts: Float[Array, "*n"], config: TrainConfig
) -> Float[Array, "*n dim"]:
    """Return `mean`. With `--context-gradient undivided`, each term gets its whole gradient."""
    if config.context_gradient != "undivided":
        return mean
    return redirect_gradient(mean, mean * term_counts[..., None])


class Word2Vec(Model):
    """A subclass names its input rows, and encodes them as a hidden vector for each center word."""

    predicts: ClassVar[Target]
    options: ClassVar[Mapping[str, Any]] = {}
    """The subclass's own options, and the defaults that it changes."""
    output_weight: ClassVar[float] = 0.25
    """The default of `--output-weight`. More output vector helps similarity and costs syntax."""
    cpu_step_divisor: ClassVar[int] = 2
    """A CPU's default step is this much below its limit, so its rows stay in the L2 cache."""

    @classmethod
    @override
    def defaults(cls, config: TrainConfig) -> dict[str, Any]:
        defaults: dict[str, Any] = super().defaults(config) | {
            "objective": "negative-sampling",
            "preset": None,
            "window": 5,
            "window_widths": "expected",
            "subsample": 1e-3,
            "subsample_formula": "word2vec",
            "start_range": 3.0,
            "start_from": None,
            "export": "sum",
            "centering": "none",
            **cls.options,
        }
        if config.window_widths == "clipped" and cls.predicts == "center":
            raise UserError(f"--window-widths clipped is for skip-gram, not --model {config.model}")
        if config.noise == "in-batch" and cls.predicts == "context":
            raise UserError(f"--noise in-batch is for CBOW, not --model {config.model}")
        if config.optimizer == "sgd":
            window = config.window or defaults["window"]
            defaults["learning_rate"] = sgd_limits.scale_learning_rate(
                defaults["learning_rate"], window, cls.predicts
            )
        objective_class = get_objective_class(config.objective or defaults["objective"])
        draw_count = count_shared_negatives(config, cls.get_extra_negatives(config))
        defaults |= objective_class.defaults(config.replace(shared_negatives=draw_count))
        if (config.export or defaults["export"]) == "weighted-sum":
            defaults["output_weight"] = cls.output_weight
        return defaults

    @classmethod
    def get_extra_negatives(cls, config: TrainConfig) -> int:
        """Return the default of `--shared-negatives`, minus twice `--negatives`."""
        return 2

    @classmethod
    @override
    def choose_sizes(
        cls, config: TrainConfig, corpus: PreparedCorpus, replicas: int, platform: str
    ) -> dict[str, Any]:
        sizes = super().choose_sizes(config, corpus, replicas, platform)
        is_sparse = config.objective != "softmax" and config.optimizer == "adagrad"
        if platform == "cpu" and is_sparse and config.defaults_version > 1:
            limit = cls.get_step_limit(config, platform) // cls.cpu_step_divisor
            sizes["step_tokens"] = min(sizes["step_tokens"], max(limit, count_group_tokens(config)))
        if config.optimizer == "sgd":
            # With a warm start, no word need reach `min_count`.
            counts = corpus.counts[: max(np.count_nonzero(corpus.counts >= config.min_count), 1)]
            sizes["step_tokens"] = sgd_limits.choose_step_tokens(
                cls, config, sizes, counts[: config.max_vocab], cls.predicts
            )
        return sizes

    @classmethod
    @override
    def check_corpus(cls, corpus: PreparedCorpus, config: TrainConfig) -> None:
        if config.window and not has_word_pair(corpus, len(get_vocabulary_counts(corpus, config))):
            raise UserError(
                "no sentence has two words of the vocabulary, so there is nothing to learn: put "
                "a sentence's words on one line with spaces between them (in Python, in one list "
                f"of tokens), or lower --min-count {config.min_count}"
            )

    @staticmethod
    @override
    def table_bytes(corpus: PreparedCorpus, config: TrainConfig) -> int:
        return 2 * len(get_vocabulary_counts(corpus, config)) * config.dim * 4

    @staticmethod
    @override
    def estimate_workspace_bytes(corpus: PreparedCorpus, config: TrainConfig) -> int:
        word_count = len(get_vocabulary_counts(corpus, config))
        return get_objective_class(config.objective).estimate_workspace_bytes(word_count, config)

    @classmethod
    @override
    def get_step_limit(cls, config: TrainConfig, platform: str) -> int:
        return Task.limit_step_tokens(config, super().get_step_limit(config, platform))

    def __init__(self, corpus: PreparedCorpus, config: TrainConfig) -> None:
        counts = get_vocabulary_counts(corpus, config)
        self.config = config
        self.task = Task(counts, config, self.predicts)
        self.input = Table(initialize_uniform((len(counts), config.dim), config))
        self.output = Table(initialize_zeros((len(counts), config.dim)))

    @abstractmethod
    def inputs(self, step: Step) -> dict[str, Array]:
        """Return the ids that `step` needs in each table except `output`."""

    @abstractmethod
    def encode(self, rows: dict[str, Array], step: Step) -> tuple[Array, Array]:
        """Return each center word's hidden vector, and the mask of the centers that have one."""

    @classmethod
    def encode_context(
        cls, context: Float[np.ndarray, "words dim"], tables: Mapping[str, Any], config: TrainConfig
    ) -> Float[np.ndarray, "n width"]:
        """Return the hidden vectors for the input vectors `context`, for `w2vjax.predict`."""
        raise UserError(f"--model {config.model} does not predict words from a context alone")

    @override
    def batches(self, corpus: PreparedCorpus) -> SpanBatches:
        config = self.config
        span_tokens = min(choose_span_tokens(config.window or 1), config.batch_tokens)
        span_count = config.batch_tokens // span_tokens
        return SpanBatches(corpus, config.epochs, config.seed, span_count, span_tokens)

    @override
    def uses(self, corpus: PreparedCorpus) -> dict[str, np.ndarray]:
        counts, shape = get_vocabulary_counts(corpus, self.config), self.task.shape
        block = self.task.describe_block(counts)
        input_count = shape.center_count if self.predicts == "context" else shape.width
        return {
            "input": shape.block_count * input_count * block.probabilities,
            "output": self.task.objective.uses(counts, block),
        }

    @override
    def steps(self, batch: Array, key: PRNGKeyArray) -> tuple[Any, Array]:
        return self.task.create_steps(batch, key)

    @override
    def select_step(self, steps: Any, index: Array) -> Step:
        return self.task.select_step(steps, index)

    @override
    def rows(self, step: Step) -> dict[str, Array]:
        return self.inputs(step) | {"output": self.task.get_output_ids(step)}

    @override
    def loss(self, rows: dict[str, Array], step: Step) -> tuple[Array, Array]:
        return self.task.compute_loss(*self.encode(rows, step), rows["output"], step)

    def load_pretrained(
        self, corpus: PreparedCorpus, word_ids: np.ndarray, pretrained: Vectors
    ) -> dict[str, np.ndarray]:
        """Give the words `word_ids` the `pretrained` vectors. Return each table's changed rows."""
        self.input[...][word_ids] = pretrained.vectors
        return {"input": word_ids}

    @override
    def export(self, corpus: PreparedCorpus, tables: dict[str, np.ndarray]) -> Vectors:
        counts = get_vocabulary_counts(corpus, self.config)
        name = self.config.export or ("input" if "input" in tables else "output")
        if name == "input":
            matrix = tables["input"]
        else:
            matrix = self.task.objective.compute_word_vectors(tables["output"], counts)
            matrix = combine_tables(tables.get("input"), matrix, self.config)
        if self.config.centering == "mean":
            matrix = matrix - tables.get(START_MEAN, matrix[:CENTERING_WORDS].mean(axis=0))
        return Vectors(corpus.words(len(counts)), matrix, counts)

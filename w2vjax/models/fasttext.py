"""fastText (Bojanowski et al. 2017): skip-gram whose center word is a bag of character n-grams."""

from collections.abc import Mapping
from typing import Any, ClassVar, override

import jax
import numpy as np
from jaxtyping import Array

from w2vjax.config import TrainConfig
from w2vjax.corpus import PreparedCorpus
from w2vjax.corpus.vocabulary import get_vocabulary_counts
from w2vjax.errors import UserError
from w2vjax.models.initializers import initialize_uniform, initialize_zeros
from w2vjax.models.ngram_rows import NgramRows, assign_ngram_rows
from w2vjax.models.seam import Table
from w2vjax.models.skipgram import SkipGram
from w2vjax.models.task import BLOCK_CENTERS, Step
from w2vjax.models.word2vec import EXPORT_OPTIONS, redirect_gradient
from w2vjax.pipeline.constants import Constant
from w2vjax.pipeline.lists import ABSENT, Lists
from w2vjax.pipeline.rows import scatter_add
from w2vjax.vectors import Vectors
from w2vjax.vectors.subwords import Subwords


def _get_ngram_rows(corpus: PreparedCorpus, config: TrainConfig) -> NgramRows:
    words = corpus.words(len(get_vocabulary_counts(corpus, config)))
    return assign_ngram_rows(tuple(words), config.min_ngram, config.max_ngram, config.buckets)


class FastText(SkipGram):
    """A word is the mean of its own row and its n-grams' rows, which start at zero."""

    default_reader = "direct"  # TensorFlow would take more memory than the tables do.
    step_scale: ClassVar[float] = 0.4
    cpu_step_divisor = 1  # Each step also packs its n-gram lists.
    options: ClassVar[Mapping[str, Any]] = {
        "subsample": None,
        "min_ngram": 3,
        "max_ngram": 6,
        "buckets": 2_000_000,
        "context_gradient": "undivided",
    }

    @staticmethod
    @override
    def table_bytes(corpus: PreparedCorpus, config: TrainConfig) -> int:
        row_count = len(_get_ngram_rows(corpus, config).bucket_counts)
        return SkipGram.table_bytes(corpus, config) + row_count * config.dim * 4

    @classmethod
    @override
    def defaults(cls, config: TrainConfig) -> dict[str, Any]:
        defaults = super().defaults(config)
        # An unseen word has only an input vector.
        for name in EXPORT_OPTIONS:
            defaults.pop(name, None)
        min_n = config.min_ngram or defaults["min_ngram"]
        if min_n > (max_n := config.max_ngram or defaults["max_ngram"]):
            raise UserError(f"--min-ngram {min_n} must be at most --max-ngram {max_n}")
        return defaults

    @classmethod
    @override
    def get_step_limit(cls, config: TrainConfig, platform: str) -> int:
        return max(super().get_step_limit(config, platform) // 3, BLOCK_CENTERS)

    def __init__(self, corpus: PreparedCorpus, config: TrainConfig) -> None:
        super().__init__(corpus, config)
        ngrams = _get_ngram_rows(corpus, config)
        block = self.task.describe_block(get_vocabulary_counts(corpus, config))
        word_count = len(block.probabilities)
        self.lists = self.task.center_lists = Lists(
            ngrams.owners, ngrams.owner_rows, block.probabilities, block.center_count
        )
        self.ngrams = Table(initialize_zeros((len(ngrams.bucket_counts), config.dim)))
        self.bucket_counts = Constant(ngrams.bucket_counts.astype(np.float32))
        ngram_counts = np.bincount(
            ngrams.owners, ngrams.bucket_counts[ngrams.owner_rows], word_count
        )
        self.term_counts = Constant((1 + ngram_counts).astype(np.float32))
        # A word's own row has the variance of a sum of one random row for each term.
        row_scales = np.sqrt(self.term_counts[...])
        self.input = Table(initialize_uniform((word_count, config.dim), config, row_scales))

    @override
    def uses(self, corpus: PreparedCorpus) -> dict[str, np.ndarray]:
        uses, ngrams = super().uses(corpus), _get_ngram_rows(corpus, self.config)
        owner_uses, row_count = uses["input"][ngrams.owners], len(ngrams.bucket_counts)
        return uses | {"ngrams": np.bincount(ngrams.owner_rows, owner_uses, row_count)}

    @override
    def inputs(self, step: Step) -> dict[str, Array]:
        return {"input": step.centers.clip(0), "ngrams": self.lists.pack(step.centers)[0]}

    @override
    def encode(self, rows: dict[str, Array], step: Step) -> tuple[Array, Array]:
        ids, owners = self.lists.pack(step.centers)
        # A row counts once for each of its buckets, and receives the gradient of one bucket.
        ngrams = rows["ngrams"] * self.bucket_counts[...][ids, None]
        ngrams = redirect_gradient(ngrams, rows["ngrams"])
        owners = owners.clip(max=step.centers.shape[1] - 1)
        sums = jax.vmap(scatter_add)(rows["input"], owners, ngrams)
        mean = sums / self.term_counts[...][step.centers, None]
        is_undivided = self.config.context_gradient == "undivided"
        return redirect_gradient(mean, sums) if is_undivided else mean, step.centers != ABSENT

    @override
    def load_pretrained(
        self, corpus: PreparedCorpus, word_ids: np.ndarray, pretrained: Vectors
    ) -> dict[str, np.ndarray]:
        # A word's own row holds its whole initial sum, so the n-gram rows hold only the changes.
        word_rows, term_counts = self.input.get_value(), self.term_counts[...][:, None]
        pretrained_rows = {"input": word_ids}
        if subwords := pretrained.subwords:
            word_rows[:] = term_counts * subwords.compose_vectors(
                corpus.words(len(word_rows)), word_rows
            )
            ngrams = _get_ngram_rows(corpus, self.config)
            pretrained_rows["ngrams"] = ngrams.bucket_rows[
                subwords.find_bucket_rows(ngrams.buckets) >= 0
            ]
        word_rows[word_ids] = term_counts[word_ids] * pretrained.vectors
        return pretrained_rows

    @override
    def export(self, corpus: PreparedCorpus, tables: dict[str, np.ndarray]) -> Vectors:
        config, ngrams = self.config, _get_ngram_rows(corpus, self.config)
        table = tables.pop("ngrams")[ngrams.bucket_rows]
        subwords = Subwords(
            table, config.min_ngram, config.max_ngram, config.buckets, ngrams.buckets
        )
        tables["input"] = subwords.compose_vectors(
            corpus.words(len(tables["input"])), tables["input"]
        )
        vectors = super().export(corpus, tables)
        vectors.subwords = subwords
        return vectors

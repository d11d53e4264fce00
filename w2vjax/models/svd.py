"""The truncated SVD of a matrix of counts."""

import logging
from typing import Any, override

import numpy as np

from w2vjax.config import TrainConfig
from w2vjax.corpus import PreparedCorpus
from w2vjax.corpus.vocabulary import get_vocabulary_counts
from w2vjax.counts.cooccurrence import COUNT_MEMORY
from w2vjax.counts.svd import compute_weighted_counts
from w2vjax.counts.weighting import CONTEXT_SMOOTHING
from w2vjax.errors import UserError
from w2vjax.models.seam import ClosedFormModel
from w2vjax.system import get_host_memory
from w2vjax.vectors import Vectors

log = logging.getLogger(__name__)

POWER_ITERATIONS = 4
RANK_TOLERANCE = 1e-5
"""A singular value below this fraction of the largest is float32's rounding error."""
FACTOR_COPIES = 2
"""The minimum number of copies of each factor in memory: the factor and its scaled form."""


class SVD(ClosedFormModel):
    """For M ≈ U Σ Vᵀ, the words are U Σᵖ, and their contexts or documents are V Σᵖ."""

    @classmethod
    @override
    def defaults(cls, config: TrainConfig) -> dict[str, Any]:
        defaults: dict[str, Any] = {"matrix": "word-word", "singular_exponent": 0.5}
        if (config.matrix or "word-word") == "word-word":
            defaults |= {
                "weighting": "ppmi",
                "window": 10,
                "window_weights": "harmonic",
                "max_contexts": None,
                "subsample": 0.0,
                "count_memory": COUNT_MEMORY,
                "export": "input",
            }
        else:
            defaults["weighting"] = "tfidf"
        if (config.weighting or defaults["weighting"]) == "ppmi":
            defaults |= {"context_smoothing": CONTEXT_SMOOTHING, "shift": 1.0}
        return defaults

    @staticmethod
    @override
    def table_bytes(corpus: PreparedCorpus, config: TrainConfig) -> int:
        return FACTOR_COPIES * len(get_vocabulary_counts(corpus, config)) * config.dim * 4

    @staticmethod
    @override
    def solve(corpus: PreparedCorpus, config: TrainConfig) -> tuple[Vectors, dict[str, np.ndarray]]:
        # Importing scikit-learn takes a second.
        from sklearn.utils.extmath import randomized_svd

        counts = compute_weighted_counts(corpus, config)
        _check_factor_memory(sum(counts.matrix.shape), config.dim)
        left, singular_values, right = randomized_svd(
            counts.matrix,
            min(config.dim, *counts.matrix.shape),
            n_iter=POWER_ITERATIONS,
            random_state=np.random.RandomState(np.random.MT19937(config.seed)),
        )
        rank = int((singular_values > RANK_TOLERANCE * singular_values[0]).sum())
        if rank < config.dim:
            log.warning("the matrix has rank %d, so the other dimensions of --dim are 0", rank)
        scale = singular_values[:rank] ** config.singular_exponent

        def scale_factor(factor: np.ndarray, axis: int) -> np.ndarray:
            # Rounding error would give a direction to a word or document that has no counts.
            has_counts = counts.matrix.count_nonzero(axis=axis) > 0
            scaled = factor[:, :rank] * scale * has_counts[:, None]
            return np.pad(scaled, [(0, 0), (0, config.dim - rank)])

        tables = {"input": scale_factor(left, 1), "output": scale_factor(right.T, 0)}
        name = config.export or "input"
        matrix = tables["input"] + tables["output"] if name == "sum" else tables[name]
        vectors = Vectors(counts.rows, matrix, get_vocabulary_counts(corpus, config))
        if config.matrix == "word-document":
            vectors.documents = Vectors(corpus.get_document_names(), tables.pop("output"))
        return vectors, tables | {"singular_values": singular_values}


def _check_factor_memory(row_count: int, dim: int) -> None:
    required_bytes, available_bytes = FACTOR_COPIES * row_count * dim * 4, get_host_memory()
    if required_bytes > available_bytes:
        raise UserError(
            f"the SVD needs at least {required_bytes / 1e9:.1f} GB of memory, and "
            f"{available_bytes / 1e9:.1f} GB is available: lower --dim or --max-vocab"
        )

"""Compute a finished run's result: its scores, its speed, and some words' nearest neighbors."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from w2vjax.errors import UserError
from w2vjax.evaluation import Benchmark, Report, Score, evaluate
from w2vjax.evaluation.analogy import Method
from w2vjax.evaluation.benchmarks import HEADLINE_ANALOGIES, HEADLINE_WORD_PAIRS
from w2vjax.evaluation.scoring import CANDIDATES
from w2vjax.training.run_directory import read_metrics
from w2vjax.user_code import compute_metrics
from w2vjax.vectors import Vectors

DEFAULT_SCORES = ("analogy", "mean_rho")
MAX_QUERY_WORDS, QUERY_VOCABULARY_SIZE, NEIGHBOR_COUNT = 500, 10_000, 10


@dataclass(frozen=True)
class ScoringRules:
    """The options of `w2vjax eval`. A sweep stores the scores under these defaults."""

    candidates: int = CANDIDATES
    method: Method = "3CosAdd"
    vocabulary_only: bool = True
    """Without fastText's n-grams, all models of one vocabulary answer the same questions."""
    limit: int | None = None
    """The number of words to load."""

    def evaluate_vectors(self, vectors: Vectors, benchmarks: Sequence[Benchmark] | None) -> Report:
        """Score `vectors` on `benchmarks`, or on the bundled ones if that is None."""
        return evaluate(
            vectors,
            benchmarks,
            candidates=self.candidates,
            method=self.method,
            vocabulary_only=self.vocabulary_only,
        )

    def to_flags(self) -> str:
        """Return the flags of `w2vjax report` that select these rules."""
        flags = f"--candidates {self.candidates} --method {self.method}"
        flags += "" if self.vocabulary_only else " --no-vocabulary-only"
        return flags + (f" --limit {self.limit}" if self.limit else "")


DEFAULT_RULES = ScoringRules()


def score_vectors(vectors: Vectors) -> dict[str, Any]:
    """Return the `scores`, `coverage` and `neighbours` of a run's result, for its `vectors`."""
    return score_bundled(vectors, DEFAULT_RULES) | {"neighbours": _find_neighbors(vectors)}


def score_bundled(vectors: Vectors, rules: ScoringRules) -> dict[str, Any]:
    """Return the `scores` and the `coverage` of `vectors` on the bundled benchmarks."""
    report = rules.evaluate_vectors(vectors, None)
    google = report.analogy[HEADLINE_ANALOGIES]
    scores = {"analogy": google.value, "mean_rho": report.mean_rho}
    coverage = {
        "analogy": google.coverage,
        "mean_rho": fmean(report.scores[name].coverage for name in HEADLINE_WORD_PAIRS),
    }
    is_syntactic = np.zeros(google.total, bool)
    for section, span in google.spans.items():
        is_syntactic[span] = section.startswith("gram")
    for name, mask in ("semantic", ~is_syntactic), ("syntactic", is_syntactic):
        subset = google.select_items(mask)
        scores[name], coverage[name] = subset.value, 100 * subset.covered / int(mask.sum())
    other_scores = {k: v for k, v in report.scores.items() if k != HEADLINE_ANALOGIES}
    return add_scores({"scores": scores, "coverage": coverage}, other_scores)


def add_scores(result: Mapping[str, Any], scores: Mapping[str, Score]) -> dict[str, Any]:
    """Return a copy of `result` with `scores`, or raise `UserError` if a name is in both."""
    if duplicates := sorted(scores.keys() & result["scores"]):
        raise UserError(f"a bundled score is already named {duplicates[0]!r}: rename the benchmark")
    return {
        **result,
        "scores": result["scores"] | {name: score.value for name, score in scores.items()},
        "coverage": result["coverage"] | {name: score.coverage for name, score in scores.items()},
    }


def add_metrics(result: Mapping[str, Any], vectors: Vectors, references: str) -> dict[str, Any]:
    """Return a copy of `result` whose `metrics` are those of the functions `references`.

    Raises:
        UserError: A function is invalid, or returns the name of one of the result's scores.
    """
    metrics = compute_metrics(references, vectors)
    if duplicates := sorted(metrics.keys() & result["scores"]):
        raise UserError(f"--metrics gave {duplicates[0]!r}, which is a benchmark's name: rename it")
    return {**result, "metrics": metrics}


def _find_neighbors(vectors: Vectors) -> list[list[int]]:
    """Return each query word's neighbors as row indices, which all seeds of a setting share."""
    frequent_words = vectors.index_to_key[:QUERY_VOCABULARY_SIZE]
    queries = frequent_words[:: math.ceil(len(frequent_words) / MAX_QUERY_WORDS)]
    neighbors = vectors.most_similar_batch(queries, topn=NEIGHBOR_COUNT, restrict_vocab=CANDIDATES)
    return [[vectors.key_to_index[word] for word, _ in row] for row in neighbors]


def compute_stability(neighbors_by_seed: Sequence[list[list[int]]]) -> float | None:
    """Return the percentage of a word's neighbors that two seeds share, over words and pairs."""
    overlaps = [
        len(set(first_row) & set(second_row)) / len(first_row)
        for first, second in combinations(neighbors_by_seed, 2)
        for first_row, second_row in zip(first, second, strict=True)
        if first_row
    ]
    return 100 * fmean(overlaps) if overlaps else None


def read_speed(run_path: Path, total_seconds: float | None) -> dict[str, float | None]:
    """Return the training loop's time and speed. A method with no loop gets `total_seconds`."""
    last_record = (read_metrics(run_path) or [{}])[-1]
    seconds = last_record.get("seconds", total_seconds)
    rate = last_record["words"] / seconds if last_record and seconds else None
    return {"seconds": seconds, "words_per_second": rate, "whole_seconds": total_seconds}


def summarize_result(result: Mapping[str, Any]) -> str:
    """Return the default scores and the seconds of a finished run's `result`, in one line."""
    values = result["scores"] | {"seconds": result["seconds"]}
    names = [name for name in (*DEFAULT_SCORES, "seconds") if values[name] is not None]
    return ", ".join(f"{name} {values[name]:.{3 if name == 'mean_rho' else 1}f}" for name in names)

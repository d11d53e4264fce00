"""Test whether each analogy's answer ranks first, without scoring it against every candidate.

Candidate x scores x·b - x·a + x·c, with unit vectors. Questions share most of their words, so one
product of the distinct words with the candidates gives every term. A block of candidates is pruned
if its highest x·b - x·a plus its highest x·c is below the answer's score, and a question is dropped
once another candidate reaches that score. The logarithm of 3CosMul's score is also a sum of one
term for each of a, b and c, so it uses the same search.
"""

from typing import Literal

import numpy as np

from w2vjax.evaluation.cosines import TIE_TOLERANCE, Cosines
from w2vjax.vectors.keyed_vectors import COSMUL_EPSILON

Method = Literal["3CosAdd", "3CosMul"]

BLOCK_SIZE = 16
# Small chunks come first: they eliminate most wrong answers, for which few blocks can be pruned.
MIN_CHUNK_SIZE, MAX_CHUNK_SIZE = 64, 1024
QUESTION_BATCH_SIZE = 20_000


def find_correct_answers(
    cosines: Cosines, canonical_rows: np.ndarray, questions: np.ndarray, method: Method
) -> np.ndarray:
    """Return for each question whether d alone is the best candidate other than a, b and c.

    Args:
        cosines: The matrix, whose first rows are the candidates.
        canonical_rows: For each candidate, the row of its most frequent spelling.
        questions: Shape (question_count, 4): the canonical rows of a, b, c and d.
        method: The scoring function.
    """
    batches = np.array_split(questions, 1 + len(questions) // QUESTION_BATCH_SIZE)
    return np.concatenate(
        [_search_candidates(cosines, canonical_rows, batch, method) for batch in batches]
    )


def _compute_terms(similarities: np.ndarray, method: Method) -> tuple[np.ndarray, np.ndarray]:
    """Return the terms that are added for cosines with b or c, and subtracted for those with a."""
    if method == "3CosAdd":
        return similarities, similarities
    shifted = np.maximum((1 + similarities) / 2, np.finfo(np.float32).tiny)
    return np.log(shifted), np.log(shifted + COSMUL_EPSILON)


def _search_candidates(
    cosines: Cosines, canonical_rows: np.ndarray, questions: np.ndarray, method: Method
) -> np.ndarray:
    query_rows, queries = np.unique(questions[:, :3], return_inverse=True)
    query_count = len(query_rows)
    pairs, pair_ids = np.unique(queries[:, 0] * query_count + queries[:, 1], return_inverse=True)
    a_ids, b_ids = np.divmod(pairs, query_count)
    c_ids, answers = queries[:, 2], questions[:, 3]
    compute_similarities = cosines.bind_queries(query_rows)
    row_to_query = np.full(len(canonical_rows), -1)
    row_to_query[query_rows] = np.arange(query_count)
    thresholds = _score_answers(cosines, canonical_rows, questions, method) - TIE_TOLERANCE

    is_top1 = (questions[:, :3] != answers[:, None]).all(axis=1)
    start = 0
    while start < len(canonical_rows) and is_top1.any():
        chunk_size = min(max(start, MIN_CHUNK_SIZE), MAX_CHUNK_SIZE)
        candidates = canonical_rows[start : start + chunk_size]
        similarities = compute_similarities(slice(start, start + len(candidates)))
        # NaN fails every comparison and fmax ignores it, so it masks padding and the query's rows.
        query_columns = np.flatnonzero(row_to_query[candidates] >= 0)
        similarities[row_to_query[candidates[query_columns]], query_columns] = np.nan
        if padding := chunk_size - len(candidates):
            similarities = np.pad(similarities, ((0, 0), (0, padding)), constant_values=np.nan)
            candidates = np.pad(candidates, (0, padding))
        # A block is a column, so that its maximum is taken across contiguous rows.
        candidates = candidates.reshape(BLOCK_SIZE, -1)
        positive, negative = _compute_terms(
            similarities.reshape(query_count, BLOCK_SIZE, -1), method
        )
        offsets = positive[b_ids] - negative[a_ids]

        active = np.flatnonzero(is_top1)
        bounds = np.fmax.reduce(offsets, axis=1)[pair_ids[active]]
        bounds += np.fmax.reduce(positive, axis=1)[c_ids[active]]
        unpruned = np.flatnonzero(bounds >= thresholds[active, None])
        active_indices, blocks = np.divmod(unpruned, bounds.shape[1])
        indices = active[active_indices]
        scores = offsets[pair_ids[indices], :, blocks] + positive[c_ids[indices], :, blocks]
        is_other_word = candidates.T[blocks] != answers[indices, None]
        outranks_answer = (scores >= thresholds[indices, None]) & is_other_word
        is_top1[indices[outranks_answer.any(axis=1)]] = False
        start += chunk_size
    return is_top1


def _score_answers(
    cosines: Cosines, canonical_rows: np.ndarray, questions: np.ndarray, method: Method
) -> np.ndarray:
    """Return the score of each question's answer, in its highest-scoring spelling."""

    def score_rows(batch: np.ndarray, rows: np.ndarray) -> np.ndarray:
        similarities = cosines.compute_pairs(batch[:, :3].ravel(), rows.repeat(3)).reshape(-1, 3)
        positive, negative = _compute_terms(similarities, method)
        return positive[:, 1] - negative[:, 0] + positive[:, 2]

    answers = questions[:, 3]
    scores = score_rows(questions, answers)
    is_variant = canonical_rows != np.arange(len(canonical_rows))
    for row in np.flatnonzero(np.isin(canonical_rows, answers) & is_variant):
        indices = np.flatnonzero(answers == canonical_rows[row])
        variant_scores = score_rows(questions[indices], np.full(len(indices), row))
        scores[indices] = np.maximum(scores[indices], variant_scores)
    return scores

"""Score an alignment by how often it translates words that it was not fitted to."""

import numpy as np

from w2vjax.errors import UserError
from w2vjax.evaluation.scores import Accuracy
from w2vjax.vectors.alignment import Alignment, Pairs, find_pair_rows
from w2vjax.vectors.spelling import fold_case

RANKS = (1, 5, 10)


def hold_out(pairs: Pairs, share: float, seed: int = 0) -> tuple[Pairs, Pairs]:
    """Split a dictionary by source word, so that all translations of a word stay together.

    Args:
        pairs: The (source word, target word) pairs.
        share: The fraction of the source words to test on.
        seed: The seed of the random split.

    Returns:
        The training pairs and the test pairs.

    Raises:
        UserError: `share` is not in [0, 1).
    """
    if not 0 <= share < 1:
        raise UserError(f"--held-out must be at least 0 and less than 1, not {share}")
    words = sorted({fold_case(word) for word, _ in pairs})
    order = np.random.default_rng(seed).permutation(len(words))
    test_words = {words[index] for index in order[: round(share * len(words))]}
    return (
        [pair for pair in pairs if fold_case(pair[0]) not in test_words],
        [pair for pair in pairs if fold_case(pair[0]) in test_words],
    )


def precision(alignment: Alignment, pairs: Pairs, *, candidates: int = 0) -> dict[int, Accuracy]:
    """Compute the percentage of source words that have a translation among their k neighbors.

    A word is skipped if it is unknown, if none of its translations is a candidate, or if the
    alignment was fitted to it.

    Args:
        alignment: The fitted alignment.
        pairs: The (source word, target word) pairs to test on.
        candidates: Search only this many of the most frequent target words. 0 means all words.

    Returns:
        The precision at k, for k of 1, 5 and 10.
    """
    source, target = alignment.source, alignment.target
    training_rows = set(alignment.anchors[:, 0].tolist())
    queries: dict[str, str] = {}
    answers: dict[str, set[str]] = {fold_case(word): set() for word, _ in pairs}
    pair_rows = find_pair_rows(source, target, pairs)
    for (word, answer), (source_row, target_row) in zip(pairs, pair_rows, strict=True):
        is_candidate = 0 <= target_row < (candidates or len(target))
        if is_candidate and source_row >= 0 and source_row not in training_rows:
            queries.setdefault(fold_case(word), source.index_to_key[source_row])
            answers[fold_case(word)].add(fold_case(answer))
    results = alignment.translate(list(queries.values()), max(RANKS), restrict_vocab=candidates)
    best_ranks = {
        word: min(
            (rank for rank, (key, _) in enumerate(neighbors) if fold_case(key) in answers[word]),
            default=np.inf,
        )
        for word, neighbors in zip(queries, results, strict=True)
    }
    is_covered = np.array([word in queries for word in answers], bool)
    ranks = np.array([best_ranks.get(word, np.inf) for word in answers])
    return {k: Accuracy(is_covered, ranks < k, np.arange(len(ranks))) for k in RANKS}

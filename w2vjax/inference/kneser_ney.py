"""An n-gram language model with interpolated Kneser-Ney smoothing (Chen and Goodman 1999)."""

import numpy as np
from jaxtyping import Float, Int

from w2vjax.corpus.chunks import unmark_tokens

BEFORE_SENTENCE = -1


def build_histories(tokens: Int[np.ndarray, "n"], length: int) -> Int[np.ndarray, "n length"]:
    """Return the `length` words before each token, nearest first. `~id` starts a sentence."""
    words = unmark_tokens(tokens)
    history = np.full((length, len(tokens)), BEFORE_SENTENCE, np.int32)
    for row in history:
        row[1:] = np.where(tokens[1:] < 0, BEFORE_SENTENCE, words[:-1])
        words = row
    return history.T


def compute_kneser_ney(
    train: Int[np.ndarray, "m"], test: Int[np.ndarray, "n"], word_count: int, order: int
) -> Float[np.ndarray, "n"]:
    """Return the probability of each token of `test` under the n-grams of `train`.

    Both arrays begin with a sentence, and have ids below `word_count`. `order` is the n.
    """
    tokens, train_size = np.concatenate([train, test]), len(train)
    words, history = unmark_tokens(tokens), build_histories(tokens, order - 1)

    def enumerate_pairs(ids: np.ndarray, next_ids: np.ndarray) -> np.ndarray:
        return np.unique(ids * (word_count + 1) + next_ids, return_inverse=True)[1]

    contexts = [np.zeros(len(tokens), np.int64)]
    for earlier_words in history.T:
        contexts.append(enumerate_pairs(contexts[-1], earlier_words))
    ngrams = [enumerate_pairs(context, words) for context in contexts]

    probabilities = np.full(len(test), 1 / word_count)
    for length, (context, ngram) in enumerate(zip(contexts, ngrams, strict=True)):
        mask = np.ones(train_size, bool)
        if length < order - 1:
            # Below the top order, an n-gram counts once for each distinct word that precedes it,
            # unless it starts a sentence.
            mask = history[:train_size, length - 1] == BEFORE_SENTENCE if length else ~mask
            mask[np.unique(ngrams[length + 1][:train_size], return_index=True)[1]] = True
        counts = np.bincount(ngram[:train_size][mask], minlength=ngram.max() + 1)
        singletons, doubletons = np.count_nonzero(counts == 1), np.count_nonzero(counts == 2)
        discount = singletons / (singletons + 2 * doubletons) if singletons else 0.5
        ngram_contexts = np.zeros_like(counts)
        ngram_contexts[ngram] = context
        totals, type_counts = (
            np.bincount(ngram_contexts, x)[context[train_size:]] for x in (counts, counts > 0)
        )
        discounted = (counts[ngram[train_size:]] - discount).clip(0)
        interpolated = discounted + discount * type_counts * probabilities
        probabilities = np.where(totals > 0, interpolated / totals.clip(1), probabilities)
    return probabilities

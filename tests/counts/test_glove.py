"""GloVe's batches and updates, against a pair-by-pair reference."""

from collections import Counter

import numpy as np
import pytest

import w2vjax
from w2vjax.config import TrainConfig
from w2vjax.corpus import prepare
from w2vjax.counts.cooccurrence import load_or_count_pairs
from w2vjax.counts.groups import GROUP_SIZE
from w2vjax.models.glove import GloVe
from w2vjax.training.defaults import apply_defaults, resolve_config
from w2vjax.training.run_directory import read_metrics
from w2vjax.vectors import load_tables

OPTIONS = {"model": "glove", "dim": 5, "epochs": 2, "step_tokens": 20, "batch_tokens": 40}


def iterate_pairs(groups):
    """Yield each (word, context, count) of `groups`, in both directions."""
    for ids, counts in zip(
        groups[..., 0].tolist(), groups[..., 1].view("f4").tolist(), strict=True
    ):
        for context, count in zip(ids, counts, strict=True):
            if count:
                yield from {(ids[0], context, count), (context, ids[0], count)}


@pytest.fixture
def corpus(topics, tmp_path):
    return prepare(topics, tmp_path / "corpus")


def test_glove_batches_hold_each_count_once_per_epoch(corpus):
    config = resolve_config(TrainConfig(**OPTIONS), corpus, 1, "cpu")
    model = GloVe(corpus, config)
    batches, matrix = (
        model.batches(corpus),
        load_or_count_pairs(corpus, config).read_matrix().tocoo(),
    )
    actual = [
        pair
        for batch_index in range(len(batches) + 1)
        for pair in iterate_pairs(batches(batch_index))
    ]
    expected = Counter(zip(*(x.tolist() for x in (*matrix.coords, matrix.data)), strict=True))
    first_epoch, second_epoch = actual[: matrix.nnz], actual[matrix.nnz :]
    assert Counter(first_epoch) == Counter(second_epoch) == expected
    assert first_epoch != second_epoch

    groups = batches.groups
    group_counts = Counter(
        word for group in groups for word in {word for word, _, _ in iterate_pairs(group[None])}
    )
    uses = model.uses(corpus)["output"] * len(groups) / model.step_groups
    np.testing.assert_allclose(uses, [group_counts[word] for word in range(len(uses))])


def test_glove_training_matches_reference_gradient(corpus, tmp_path):
    options = OPTIONS | {"optimizer": "sgd", "learning_rate": 0.02, "x_max": 20, "x_exponent": 0.6}
    options |= {"subsample": 0, "start_range": 1}
    vectors = w2vjax.train(corpus, tmp_path / "run", replicas=1, reader="direct", **options)

    model = GloVe(corpus, apply_defaults(TrainConfig(**options)))
    batches = model.batches(corpus)
    words, contexts = (np.array(table[...], float) for table in (model.input, model.output))
    initial_words = words.copy()
    for batch_index in range(len(batches)):
        learning_rate = 0.02 * (1 - batch_index / len(batches))
        for step in batches(batch_index).reshape(-1, model.step_groups, 1 + GROUP_SIZE, 2):
            w, c = words.copy(), contexts.copy()
            for i, j, x in iterate_pairs(step):
                error = w[i, :-1] @ c[j, :-1] + w[i, -1] + c[j, -1] - np.log(x)
                scaled_error = learning_rate * min(x / 20, 1) ** 0.6 * error
                words[i] -= scaled_error * np.append(c[j, :-1], 1)
                contexts[j] -= scaled_error * np.append(w[i, :-1], 1)

    assert abs(words - initial_words).mean() > 0.01
    tables = load_tables(tmp_path / "run")
    np.testing.assert_allclose(tables["input"], words, atol=1e-4)
    np.testing.assert_allclose(tables["output"], contexts, atol=1e-4)
    np.testing.assert_allclose(vectors.vectors, (words + contexts)[:, :-1], atol=1e-4)


def test_glove_divergence_check_tolerates_uneven_step_losses(tmp_path):
    rng = np.random.default_rng(0)
    texts = [["the", "of"] * 500, *rng.integers(300, size=(200, 10)).astype(str).tolist()]
    options = {"model": "glove", "dim": 4, "step_tokens": 20, "batch_tokens": 20, "subsample": 0}
    options |= {"epochs": 1, "reader": "direct", "replicas": 1}
    w2vjax.train(texts, tmp_path / "slow", learning_rate=1e-6, **options)
    losses = [record["loss"] for record in read_metrics(tmp_path / "slow")]
    assert max(losses) > 5 * losses[0]
    with pytest.raises(w2vjax.UserError, match="diverged"):
        w2vjax.train(texts, tmp_path / "fast", learning_rate=100, **options)


def test_glove_defaults_separate_topics(topics, purity, tmp_path):
    # GloVe fits only pairs that occur, so it needs some across topics to separate the topics.
    mixed = np.random.default_rng(0).permutation(topics.read_text().split()).reshape(-1, 10)
    texts = [*topics.read_text().splitlines(), *mixed.tolist()]
    assert purity(w2vjax.train(texts, tmp_path, model="glove", dim=14, reader="direct")) > 0.95

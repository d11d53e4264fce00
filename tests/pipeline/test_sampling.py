import jax
import numpy as np
import pytest
from scipy import stats

from w2vjax.pipeline import sampling
from w2vjax.pipeline.blocks import BlockShape, cut_blocks
from w2vjax.pipeline.examples import Pair, Window, cbow_examples, skipgram_examples

COUNTS = 1_000_000 // np.arange(1, 301)


def draw_noise(counts, shape):
    sampler = sampling.Sampler(sampling.compute_noise_probabilities(counts, 0.75))
    return np.asarray(sampler.draw_words(jax.random.key(0), shape))


@pytest.mark.parametrize("exponent", [-50, -0.5, 0, 0.75, 3, 50])
def test_sampler_matches_a_full_search(exponent):
    sampler = sampling.Sampler(sampling.compute_noise_probabilities(COUNTS, exponent))
    starts = sampler.starts[...]
    random_integers = np.random.default_rng(0).integers(2**32, size=10_000, dtype=np.uint32)
    integers = np.concatenate([starts, starts - np.uint32(1), random_integers])
    assert np.array_equal(sampler.find_words(integers), starts.searchsorted(integers, "right") - 1)


@pytest.mark.parametrize("shared", [1, 7, 12])
def test_sampler_follows_the_noise_distribution(shared):
    drawn, expected = np.bincount(draw_noise(COUNTS, (50_000, shared)).ravel()), COUNTS**0.75
    assert stats.chisquare(drawn, expected / expected.sum() * drawn.sum()).pvalue > 1e-3


def test_sampler_draws_from_every_stratum():
    assert (draw_noise(np.ones(8), (100, 4)) // 2 == np.arange(4)).all()
    assert (draw_noise(np.ones(1), (100, 4)) == 0).all()


def test_keep_probabilities_match_word2vec():
    kept = sampling.compute_keep_probabilities(np.array([900, 99, 1]), 0.01)
    assert kept == pytest.approx([(90**0.5 + 1) / 90, (9.9**0.5 + 1) / 9.9, 1])
    kept = sampling.compute_keep_probabilities(np.array([900, 99, 1]), 0.01, "paper")
    assert kept == pytest.approx([90**-0.5, 9.9**-0.5, 1])
    assert (sampling.compute_keep_probabilities(COUNTS, 0) == 1).all()


def test_distributions_accept_counts_beyond_int32():
    for function in (sampling.compute_noise_probabilities, sampling.compute_keep_probabilities):
        assert function(COUNTS * 2**20, 1e-3) == pytest.approx(function(COUNTS, 1e-3))


def test_cut_blocks_subsamples_and_drops_rare_words():
    keep, repeat_count = np.float32([0.0, 0.1, 0.5, 1.0]), 20_000
    tokens = np.tile(np.arange(5, dtype=np.int32), repeat_count).reshape(100, -1)
    shape = BlockShape(4, 8, 2)
    words, extent, _, step_count = jax.jit(cut_blocks, static_argnums=3)(
        tokens, keep, jax.random.key(1), shape
    )
    is_valid = np.asarray(extent.left + extent.right)[:step_count] > 0
    kept = np.bincount(np.asarray(words)[:step_count, :, shape.center_slice][is_valid])
    assert (kept[0], kept[3], len(kept)) == (0, repeat_count, 4)
    assert all(
        stats.binomtest(kept[word], repeat_count, keep[word]).pvalue > 1e-3 for word in (1, 2)
    )


def test_draw_uniform_is_independent():
    first, second = (
        np.asarray(sampling.draw_uniform(jax.random.key(seed), (400_000,))) for seed in (0, 1)
    )
    for x, y in [(first, second), (first[1:], first[:-1]), (first[:200_000], first[200_000:])]:
        cells = np.histogram2d(x, y, bins=32, range=[[0, 1], [0, 1]])[0]
        assert stats.chisquare(cells.ravel()).pvalue > 1e-3


def test_examples_stop_at_sentence_ends():
    assert skipgram_examples("The cat sat. Dogs bark.", window=2) == [
        Pair("the", "cat", 1.0),
        Pair("the", "sat", 0.5),
        Pair("cat", "the", 1.0),
        Pair("cat", "sat", 1.0),
        Pair("sat", "the", 0.5),
        Pair("sat", "cat", 1.0),
        Pair("dogs", "bark", 1.0),
        Pair("bark", "dogs", 1.0),
    ]
    assert cbow_examples(["a", "b", "c"], window=1) == [
        Window(("b",), "a"),
        Window(("a", "c"), "b"),
        Window(("b",), "c"),
    ]

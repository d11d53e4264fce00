"""Intervals and paired tests, against SciPy and known distributions."""

from itertools import pairwise

import numpy as np
import pytest
from scipy import stats

from w2vjax.errors import UserError
from w2vjax.evaluation import (
    Accuracy,
    Analogies,
    Difference,
    SimilarityScore,
    WordPairs,
    compare,
    evaluate,
    format_comparison,
    resampling,
)
from w2vjax.vectors import Vectors


def make_similarity(ratings, cosines):
    return SimilarityScore(np.ones(len(ratings), bool), ratings, cosines)


def make_accuracy(is_correct, groups=None):
    groups = np.arange(len(is_correct)) if groups is None else groups
    return Accuracy(np.ones(len(is_correct), bool), np.array(is_correct, bool), groups)


def test_resampled_rho_equals_scipy():
    rng = np.random.default_rng(0)
    ratings = rng.integers(5, size=30)
    cosines = (ratings + rng.normal(size=30)).round(1)

    def compute_rhos(draws):
        return [stats.spearmanr(ratings.repeat(n), cosines.repeat(n)).statistic for n in draws]

    expected = resampling.run_bootstrap(compute_rhos, 30)
    score = make_similarity(ratings, cosines)
    np.testing.assert_allclose(score.resampled, expected, atol=1e-9)
    assert score.interval == pytest.approx(np.percentile(expected, [2.5, 97.5]))


def test_accuracy_interval_is_binomial_in_its_groups():
    is_correct = np.arange(400) < 100
    expected = np.array(stats.binom.interval(0.95, 400, 0.25)) / 4
    assert make_accuracy(is_correct).interval == pytest.approx(expected, abs=0.5)
    repeated = make_accuracy(is_correct.repeat(20), np.arange(400).repeat(20))
    assert repeated.interval == pytest.approx(make_accuracy(is_correct).interval)
    assert make_accuracy([1]).interval is None


@pytest.mark.parametrize(("win_count", "loss_count"), [(1, 0), (9, 2), (20, 31), (0, 0)])
def test_accuracy_p_value_equals_mcnemar(win_count, loss_count):
    before = make_accuracy([0] * win_count + [1] * loss_count + [0, 1] * 20)
    after = make_accuracy([1] * win_count + [0] * loss_count + [0, 1] * 20)
    expected = stats.binomtest(win_count, win_count + loss_count).pvalue if win_count else 1
    assert Difference(before, after).p == pytest.approx(expected, abs=0.012)


@pytest.mark.parametrize(("noise", "min_rate", "max_rate"), [(1, 0.02, 0.08), (2, 0.8, 1)])
def test_rho_p_value_has_nominal_size_and_power(monkeypatch, noise, min_rate, max_rate):
    monkeypatch.setattr(resampling, "PERMUTATION_COUNT", 199)
    rng, rejections = np.random.default_rng(0), []
    for _ in range(500):
        ratings, shared, a, b = rng.normal(size=(4, 300))
        models = (
            make_similarity(ratings, ratings + shared / 2 + error) for error in (a, noise * b)
        )
        rejections.append(Difference(*models).p <= 0.05)
    assert min_rate <= np.mean(rejections) <= max_rate


def test_compare_uses_the_items_that_all_models_cover():
    rng = np.random.default_rng(0)
    words = [f"w{i}" for i in range(60)]
    exact = Vectors(words, rng.normal(size=(60, 5)))
    noisy = Vectors(words[10:], exact.vectors[10:] + rng.normal(size=(50, 5)))
    truncated = Vectors(words[:50], exact.vectors[:50])
    pairs = list(pairwise(words))
    benchmarks = [
        WordPairs("pairs", pairs, [exact.similarity(*pair) for pair in pairs]),
        Analogies("none", {"s": [tuple("abcd")]}),
    ]
    reports = [evaluate(v, benchmarks) for v in (exact, noisy, truncated)]
    worse, same = comparison = compare(reports)

    shared = pairs[10:49]
    rho = stats.spearmanr(
        *([v.similarity(*pair) for pair in shared] for v in (exact, noisy))
    ).statistic
    assert (worse["pairs"].score.covered, worse["pairs"].difference) == (39, pytest.approx(rho - 1))
    assert worse["pairs"].interval[0] < rho - 1 < worse["pairs"].interval[1] < 0
    assert worse["pairs"].p < 0.01
    assert (same["pairs"].difference, same["pairs"].interval, same["pairs"].p) == (0, (0, 0), 1)
    assert (worse["none"].difference, worse["none"].interval, worse["none"].p) == (None,) * 3
    table = " ".join(format_comparison(["exact", "noisy", "truncated"], comparison).split())
    assert f"pairs 39/59 exact 1.000 noisy {rho:.3f} {rho - 1:.3f}" in table
    assert "| pairs | 39/59 | Model 1 | 1.000 |" in comparison._repr_markdown_()
    assert (
        repr(compare(reports, "abc")) == "Comparison(['a', 'b', 'c'], benchmarks=['pairs', 'none'])"
    )
    with pytest.raises(UserError, match="2 entries, but there are 3 reports"):
        compare(reports, ["a", "b"])
    with pytest.raises(UserError, match="same benchmarks"):
        compare([reports[0], evaluate(exact, benchmarks[:1])])

"""The tuned defaults, the presets, the earlier defaults, and the exports."""

import numpy as np
import pytest

import w2vjax
from w2vjax.config import TrainConfig
from w2vjax.models import word2vec
from w2vjax.models.cbow import CBOW
from w2vjax.sweeps.planning import plan_runs
from w2vjax.training.defaults import resolve_config
from w2vjax.training.zipf_corpus import ZipfCorpus
from w2vjax.vectors import load_tables

SMALL = {"dim": 8, "epochs": 1, "replicas": 1}
TUNED_NAMES = ("learning_rate", "first_accumulator", "shared_negatives", "subsample", "export")


class OwnCBOW(CBOW):
    pass


class SlowCBOW(CBOW):
    learning_rates = {"adagrad": 0.05}  # noqa: RUF012


def resolve_options(token_count=20_000_000, platform="cpu", **options):
    return resolve_config(TrainConfig(**options), ZipfCorpus(token_count, 1000), 1, platform)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, (0.3, 3, 12, 1e-3, "input", 300)),
        ({"negatives": 15, "dim": 300}, (0.3, 1, 32, 1e-3, "input", 100)),
        ({"objective": "hierarchical-softmax"}, (0.3, 3, None, 1e-3, "input", 100)),
        ({"model": "cbow"}, (0.4, 0.1, 12, 1e-3, "sum", 300)),
        (
            {"model": "cbow", "objective": "hierarchical-softmax"},
            (0.4, 0.1, None, 1e-3, "input", 100),
        ),
        ({"model": "cbow", "optimizer": "adam"}, (0.01, None, 12, 1e-3, "sum", 300)),
        ({"model": "fasttext"}, (0.3, 3, 12, 1e-3, None, 100)),
        ({"model": "doc2vec"}, (0.1, 0.1, 12, 1e-3, None, 300)),
        ({"model": "doc2vec", "doc2vec": "dm"}, (0.3, 0.1, 12, 1e-3, "sum", 300)),
        ({"model": SlowCBOW}, (0.05, 0.1, 12, 1e-3, "sum", 300)),
    ],
)
def test_defaults_version_1_gives_the_first_release_values(options, expected):
    config = resolve_options(defaults_version=1, **options)
    assert tuple(getattr(config, x) for x in (*TUNED_NAMES, "step_tokens")) == expected
    assert config.centering in (None, "none")
    assert config.noise in (None, "shared")
    assert config.window_widths != "clipped"


@pytest.mark.parametrize("model", ["skipgram", "cbow", "fasttext"])
def test_classic_preset_has_one_version(model):
    first, current = (
        resolve_options(model=model, preset="classic", defaults_version=x) for x in (1, 2)
    )
    assert first.replace(defaults_version=2) == current
    assert current.subsample == 1e-3


@pytest.mark.parametrize(("token_count", "expected"), [(10**5, 1e-3), (2e6, 5e-4), (10**9, 1e-4)])
def test_skipgram_subsamples_a_larger_corpus_more(token_count, expected):
    assert resolve_options(int(token_count)).subsample == expected
    assert resolve_options(int(token_count), subsample=0).subsample == 0


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"dim": 50}, 0.35),
        ({"dim": 800}, 0.175),
        ({"model": "cbow", "dim": 800}, 0.325),
        ({"model": "cbow", "dim": 800, "noise": "shared"}, 0.4),
        ({"model": "doc2vec", "doc2vec": "dm"}, 1.2),
        ({"model": "cbow", "context": "sum"}, 0.4),
        ({"model": "cbow", "context_gradient": "undivided"}, 0.4),
        ({"model": "cbow", "objective": "softmax"}, 0.4),
        ({"model": OwnCBOW}, 0.4),
        ({"model": SlowCBOW, "dim": 800}, 0.05),
    ],
)
def test_learning_rate_is_high_only_where_it_was_tuned(options, expected):
    assert resolve_options(**options).learning_rate == expected


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ("in-batch", 7, 160)),
        ({"negatives": 15, "dim": 300}, ("in-batch", 17, 360)),
        ({"noise": "shared"}, ("shared", 20, 150)),
        ({"noise_exponent": 0}, ("shared", 20, 150)),
        ({"objective": "nce"}, ("shared", 20, 150)),
        ({"model": OwnCBOW}, ("shared", 20, 150)),
    ],
)
def test_cbow_has_in_batch_noise_only_where_it_was_tuned(options, expected):
    config = resolve_options(**{"model": "cbow"} | options)
    assert (config.noise, config.shared_negatives, config.step_tokens) == expected


def test_fast_preset_changes_only_the_defaults():
    assert (resolve_options().epochs, resolve_options(preset="fast").epochs) == (5, 3)
    assert resolve_options(10**5, preset="fast").epochs == 30
    config = resolve_options(preset="fast", epochs=7)
    assert (config.epochs, config.window, config.shared_negatives) == (7, 4, 28)


def test_sweep_fixes_subsampling_by_its_largest_corpus():
    default, explicit = plan_runs([{"max_tokens": 1000}, {"subsample": 0}], {})
    assert default.get_train_options(default.requested, 2_000_000)["subsample"] == 5e-4
    assert explicit.get_train_options(explicit.requested, 2_000_000)["subsample"] == 0


@pytest.mark.parametrize(
    ("options", "weight", "is_centered"),
    [
        ({}, 0.15, True),
        ({"output_weight": 0.5, "centering": "none"}, 0.5, False),
        ({"export": "sum"}, 1, True),
        ({"export": "input", "centering": "none"}, 0, False),
    ],
)
def test_export_combines_and_centers_the_tables(
    topics, tmp_path, monkeypatch, options, weight, is_centered
):
    monkeypatch.setattr(word2vec, "CENTERING_WORDS", 50)
    vectors = w2vjax.train(topics, tmp_path, model="cbow", **SMALL, **options)
    tables = load_tables(tmp_path)
    assert tables.keys() == {"input", "output"}
    expected = tables["input"] + weight * tables["output"]
    expected -= is_centered * expected[:50].mean(axis=0)
    np.testing.assert_allclose(vectors.vectors, expected, atol=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "cbow", "export": "sum", "output_weight": 0.5}, "no effect .* --export sum"),
        ({"model": "fasttext", "centering": "mean"}, "--centering has no effect"),
        ({"model": "glove", "export": "weighted-sum"}, "glove has no --export weighted-sum"),
        ({"model": "svd", "export": "weighted-sum"}, "svd has no --export weighted-sum"),
    ],
)
def test_train_rejects_an_export_option_without_effect(topics, options, message):
    with pytest.raises(w2vjax.UserError, match=message):
        w2vjax.train(topics, **options)


def test_warm_starts_keep_the_first_run_space(topics, tmp_path):
    options, lines = SMALL | {"model": "cbow"}, topics.read_text().splitlines()[:600]
    expected = w2vjax.train(topics, tmp_path / "0", output_weight=0.5, **options)
    for index in (1, 2):
        start = tmp_path / str(index - 1)
        actual = w2vjax.train(
            lines, tmp_path / str(index), start_from=start, learning_rate=1e-12, **options
        )
        np.testing.assert_allclose(actual[list(expected)], expected.vectors, atol=1e-5)


def test_warm_start_from_a_file_is_centered_only_on_request(topics, tmp_path):
    pretrained = w2vjax.train(topics, tmp_path, centering="none", **SMALL)
    options = SMALL | {"start_from": tmp_path / "vectors.bin", "learning_rate": 1e-12}
    lines, words = topics.read_text().splitlines()[:600], list(pretrained)
    np.testing.assert_allclose(w2vjax.train(lines, **options)[words], pretrained.vectors, atol=1e-5)
    centered = w2vjax.train(lines, centering="mean", **options)[words]
    np.testing.assert_allclose(centered, pretrained.vectors - pretrained.vectors.mean(0), atol=1e-5)

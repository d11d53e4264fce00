"""What the one loop gives every model."""

import json
from itertools import pairwise

import numpy as np
import pytest
from interruption import act_at_batch

import w2vjax
from w2vjax import UserError
from w2vjax.evaluation import evaluate
from w2vjax.models.registry import MODELS, OBJECTIVES

CASES = [
    {"objective": "hierarchical-softmax"},
    {"model": "cbow", "objective": "nce", "optimizer": "adam"},
    {"model": "fasttext", "min_ngram": 5},
    {"model": "doc2vec", "doc2vec": "dm", "objective": "negative-sampling"},
    {"model": "nnlm", "objective": "softmax"},
    {"model": "glove", "epochs": 30},
    {"model": "pairs"},
]


def test_cases_cover_every_model_and_objective():
    assert {case.get("model", "skipgram") for case in CASES} == set(MODELS) - {"svd"}
    assert {case.get("objective") for case in CASES} > set(OBJECTIVES)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.get("model", "skipgram"))
def test_model_learns_resumes_exactly_and_shards(topics, tmp_path, purity, case):
    texts = topics.read_text().splitlines()
    if case.get("model") == "glove":
        # GloVe learns nothing from pairs that never meet, so let the topics meet now and then.
        words = sorted({word for text in texts for word in text.split()})
        texts += map(" ".join, np.random.default_rng(0).choice(words, (400, 10)))
    if case.get("model") == "pairs":
        texts = [pair for text in texts for pair in pairwise(text.split())]
    sizes = {"dim": 14, "epochs": 10, "subsample": 0, "step_tokens": 100, "batch_tokens": 4096}
    options = sizes | case | {"replicas": 2, "reader": "direct"}
    expected = w2vjax.train(texts, tmp_path / "uninterrupted", **options)
    assert purity(expected) > 0.9

    with act_at_batch(4), pytest.raises(KeyboardInterrupt):
        w2vjax.train(texts, tmp_path / "resumed", **options)
    w2vjax.train(texts, tmp_path / "resumed", **options)
    files = {
        (tmp_path / run / "model.safetensors").read_bytes() for run in ("uninterrupted", "resumed")
    }
    assert len(files) == 1

    sharded = w2vjax.train(texts, tmp_path / "sharded", **options, shards=3)
    np.testing.assert_allclose(sharded.vectors, expected.vectors, atol=5e-3)


@pytest.mark.parametrize("model", ["skipgram", "cbow"])
def test_classic_preset_learns(topics, tmp_path, purity, model):
    vectors = w2vjax.train(topics, tmp_path, model=model, preset="classic", dim=16, subsample=0.01)
    assert purity(vectors) > 0.95


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "skipgarm"}, "--model must be skipgram, cbow, .* or module:Class"),
        ({"objective": "absent:Loss"}, "cannot be imported: No module named 'absent'"),
        ({"model": "pathlib:Path"}, "must be a subclass of w2vjax's Model"),
        ({"objective": "softmax", "negatives": 3}, "--negatives has no effect on .* softmax"),
        ({"model": "doc2vec", "window": 3}, "--window has no effect on --model doc2vec"),
        ({"preset": "classic", "shared_negatives": 3}, "no effect on .* --noise per-pair"),
        ({"noise": "in-batch"}, "--noise in-batch is for CBOW, not --model skipgram"),
        ({"model": "cbow", "window_widths": "clipped"}, "clipped is for skip-gram, not --model"),
        ({"model": "fasttext", "min_ngram": 7}, "--min-ngram 7 must be at most --max-ngram 6"),
        ({"model": "doc2vec"}, "needs several documents"),
        (
            {"objective": "softmax", "step_tokens": 10**10},
            r"needs \d+\.\d GB .* another --objective",
        ),
        ({"model": "fasttext", "export": "sum"}, "--export has no effect on --model fasttext"),
    ],
)
def test_invalid_options_leave_no_files(topics, tmp_path, options, message):
    with pytest.raises(UserError, match=message):
        w2vjax.train(topics, tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


def test_evaluations_are_recorded_and_change_nothing(tmp_path):
    texts = ["king queen man woman prince princess", "car automobile journey voyage gem jewel"] * 50
    options = {"dim": 8, "epochs": 20, "replicas": 2, "subsample": 0}
    expected = w2vjax.train(texts, tmp_path / "plain", **options)
    actual = w2vjax.train(texts, tmp_path / "evaluated", **options, evaluations=3)
    assert np.array_equal(expected.vectors, actual.vectors)
    records = list(map(json.loads, (tmp_path / "evaluated/metrics.jsonl").read_text().splitlines()))
    assert sum("analogy" in record for record in records) == 3
    assert records[-1]["analogy"] == evaluate(actual).analogy_accuracy

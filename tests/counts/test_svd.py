"""PPMI and truncated SVD against dense NumPy, and explicit rows in evaluation."""

import json

import numpy as np
import pytest

import w2vjax
from w2vjax import UserError, Vectors
from w2vjax.cli.main import main
from w2vjax.corpus import prepare
from w2vjax.counts import bag_of_words, cooccurrences, ppmi, tfidf
from w2vjax.evaluation import Analogies, Outliers, WordPairs, evaluate
from w2vjax.inference.explicit import load_explicit_rows

FLAT_WINDOW_OPTIONS = {
    "model": "svd",
    "window": 3,
    "window_weights": "flat",
    "subsample": 0,
    "min_count": 1,
}
TEXTS = ["the cat sat on the mat", "a dog sat on a log", "the cat saw a dog", "", "a dog ran"]


def compute_reference_ppmi(counts, smoothing, shift):
    contexts = counts.sum(axis=0) ** smoothing
    with np.errstate(divide="ignore"):
        pmi = np.log(counts / counts.sum(axis=1, keepdims=True) / (contexts / contexts.sum()))
    return np.maximum(pmi - np.log(shift), 0)


def assert_same_geometry(actual, expected):
    np.testing.assert_allclose(actual @ actual.T, expected @ expected.T, atol=1e-3)


@pytest.mark.parametrize(("smoothing", "shift"), [(1, 1), (0.75, 2), (0, 0.5)])
def test_ppmi_matches_formula(smoothing, shift):
    counts = cooccurrences(TEXTS, window=2)
    actual = ppmi(counts, context_smoothing=smoothing, shift=shift).matrix.toarray()
    expected = compute_reference_ppmi(counts.matrix.toarray(), smoothing, shift)
    np.testing.assert_allclose(actual, expected, atol=1e-6)


@pytest.mark.parametrize(
    ("options", "apply_weighting"),
    [
        ({"weighting": "raw", "singular_exponent": 1, "export": "input"}, lambda x: x),
        ({"weighting": "log", "singular_exponent": 0, "export": "output"}, np.log1p),
        (
            {"weighting": "log", "max_contexts": 4, "singular_exponent": 1, "export": "input"},
            lambda x: np.log1p(x) * (np.arange(len(x)) < 4),
        ),
        (
            {"context_smoothing": 0.5, "shift": 1.1, "singular_exponent": 0.5, "export": "sum"},
            lambda x: compute_reference_ppmi(x, 0.5, 1.1),
        ),
    ],
)
def test_svd_matches_dense_svd(tmp_path, options, apply_weighting):
    vectors = w2vjax.train(TEXTS, tmp_path, dim=3, **FLAT_WINDOW_OPTIONS, **options)
    u, s, vt = np.linalg.svd(apply_weighting(cooccurrences(TEXTS, window=3).matrix.toarray()))
    factor = {"input": u, "output": vt.T, "sum": u + vt.T}[options["export"]]
    assert_same_geometry(vectors.vectors, (factor * s ** options["singular_exponent"])[:, :3])


def test_lsa_factorizes_tfidf(tmp_path):
    options = {"matrix": "word-document", "singular_exponent": 1, "min_count": 1}
    vectors = w2vjax.train(TEXTS, tmp_path, model="svd", dim=2, **options)
    weighted = tfidf(bag_of_words(TEXTS))
    u, s, vt = np.linalg.svd(weighted.matrix.toarray().T, full_matrices=False)
    assert_same_geometry(vectors[weighted.columns], (u * s)[:, :2])
    assert_same_geometry(vectors.documents.vectors, (vt.T * s)[:, :2])


@pytest.mark.parametrize("options", [{}, {"matrix": "word-sentence"}])
def test_svd_defaults_separate_topics_deterministically(topics, purity, tmp_path, options):
    first, second = (
        w2vjax.train(topics, tmp_path / n, model="svd", dim=8, **options) for n in "ab"
    )
    assert purity(first) > 0.95
    np.testing.assert_array_equal(first.vectors, second.vectors)


def test_svd_zeroes_dimensions_beyond_rank(tmp_path, caplog):
    vectors = w2vjax.train([*TEXTS, "alone"], tmp_path, **FLAT_WINDOW_OPTIONS, singular_exponent=0)
    assert vectors.vectors.shape == (11, 100)
    assert vectors["cat"][:10].any()
    assert not vectors.vectors[:, 10:].any()
    assert not vectors["alone"].any()
    assert "the other dimensions of --dim are 0" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weighting": "raw", "shift": 2}, "--shift has no effect"),
        ({"matrix": "word-sentence", "window": 2}, "--window has no effect"),
        ({"epochs": 2}, "--epochs has no effect"),
        ({"shift": 1e9}, "no pair has a positive PMI"),
        ({"matrix": "word-document"}, "needs more than one document"),
    ],
)
def test_svd_rejects_invalid_options(topics, tmp_path, options, message):
    with pytest.raises(UserError, match=message):
        w2vjax.train(topics, tmp_path / "run", model="svd", **options)


def test_svd_checks_memory_before_counting(topics, tmp_path, monkeypatch):
    corpus = prepare(topics, tmp_path / "corpus")
    monkeypatch.setattr("w2vjax.training.mesh.get_host_memory", lambda: 10**8)
    with pytest.raises(UserError, match=r"0\.2 GB.*--dim"):
        w2vjax.train(corpus.path, tmp_path / "run", model="svd", dim=100_000)
    assert not list(corpus.path.glob("*.counts"))


def test_lsa_checks_memory_of_document_factor(topics, tmp_path, monkeypatch):
    monkeypatch.setattr("w2vjax.models.svd.get_host_memory", lambda: 10**8)
    with pytest.raises(UserError, match=r"needs at least 0\.2 GB.*lower --dim"):
        w2vjax.train(topics, tmp_path, model="svd", matrix="word-sentence", dim=10_000)


@pytest.mark.parametrize("method", ["3CosAdd", "3CosMul"])
def test_evaluate_scores_sparse_rows_like_dense(topics, method):
    rows, rng = ppmi(cooccurrences(topics)), np.random.default_rng(0)
    dense = Vectors(rows.rows, rows.matrix.toarray())
    words = [
        tuple(f"t{topic}w{word}" for topic, word in zip("0011", rng.permutation(25), strict=False))
        for _ in range(400)
    ]
    benchmarks = [
        WordPairs("pairs", [w[:2] for w in words[:40]], rng.random(40).tolist()),
        Analogies("questions", {"": words}),
        Outliers("sets", {"": words[:40]}),
    ]
    actual, expected = (evaluate(matrix, benchmarks, method=method) for matrix in (rows, dense))
    assert actual.analogy["questions"].correct > 0
    for name, score in expected.scores.items():
        assert actual.scores[name].value == pytest.approx(score.value, abs=1e-3)


def test_eval_command_scores_explicit_rows(tmp_path, capsys):
    run, pairs = str(tmp_path / "run"), tmp_path / "pairs.txt"
    w2vjax.train(prepare(TEXTS, tmp_path / "corpus"), run, dim=2, shift=1.2, **FLAT_WINDOW_OPTIONS)
    expected = ppmi(cooccurrences(TEXTS, window=3), shift=1.2)
    assert not (load_explicit_rows(run).matrix != expected.matrix).nnz

    pairs.write_text("cat dog 9\nmat log 8\ncat on 1\nsat ran 5\n")
    assert main(["eval", run, "--explicit", run, "--similarity", str(pairs), "--json"]) == 0
    _, explicit = json.loads(capsys.readouterr().out)
    assert explicit["vectors"] == f"{run} (explicit)"
    assert [score["covered"] for score in explicit["similarity"].values()] == [4]
    with pytest.raises(UserError, match="not a finished run of --model svd"):
        load_explicit_rows(tmp_path / "corpus")

"""`SentenceVectorizer` against its formulas."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from w2vjax import UserError, Vectors
from w2vjax.downstream import SentenceVectorizer
from w2vjax.vectors.subwords import Subwords

WORDS, COUNTS = ["the", "cat", "dog", "bond", "stock"], np.array([900, 50, 30, 15, 5])
MATRIX = np.array([[1, 1, 1], [2, 0, 0], [3, 0.5, 0], [0, 0, 2], [0, 0.5, 4]])
TEXTS = ["The cat, the DOG.", "the bond", "stock stock unknown", "the dog"]
WORD_COUNTS = np.array([[2, 1, 1, 0, 0], [1, 0, 0, 1, 0], [0, 0, 0, 0, 2], [1, 0, 1, 0, 0]])


@pytest.fixture
def vectors():
    return Vectors(WORDS, MATRIX, COUNTS)


def test_mean_matches_formula(vectors):
    actual = SentenceVectorizer(vectors).fit_transform(TEXTS)
    np.testing.assert_allclose(
        actual, WORD_COUNTS @ MATRIX / WORD_COUNTS.sum(axis=1)[:, None], rtol=1e-6
    )


def test_tfidf_weights_come_from_fitted_texts(vectors):
    weights = TfidfVectorizer(vocabulary=WORDS, norm="l1").fit(TEXTS[:2]).transform(TEXTS)
    actual = SentenceVectorizer(vectors, "tfidf").fit(TEXTS[:2]).transform(TEXTS)
    np.testing.assert_allclose(actual, weights @ MATRIX, rtol=1e-6)


@pytest.mark.parametrize("counts", [COUNTS, None])
def test_sif_matches_reference(counts):
    frequencies = 1 / np.arange(1, 6) if counts is None else counts
    weights = 0.01 / (0.01 + frequencies / frequencies.sum())
    means = (WORD_COUNTS * weights) @ MATRIX / WORD_COUNTS.sum(axis=1)[:, None]
    component = np.linalg.svd(means[:3])[2][0]
    sif = SentenceVectorizer(Vectors(WORDS, MATRIX, counts), "sif", sif_smoothing=0.01)
    expected = means - np.outer(means @ component, component)
    np.testing.assert_allclose(sif.fit(TEXTS[:3]).transform(TEXTS), expected, atol=1e-6)


def test_sif_keeps_vector_of_single_text(vectors, caplog):
    assert SentenceVectorizer(vectors, "sif").fit_transform(["cat"])[0, 0] > 0.01
    assert "several distinct texts" in caplog.text


@pytest.mark.parametrize("weighting", ["mean", "tfidf", "sif"])
def test_vectorizer_zeroes_and_logs_text_without_known_words(vectors, weighting, caplog):
    vectorizer = SentenceVectorizer(vectors, weighting)
    actual = vectorizer.fit_transform([*TEXTS, "", "qqq", None, float("nan")])
    assert actual[:4].any(axis=1).all()
    assert not actual[4:].any()
    assert "4 of 8 texts have no known word, and get a zero vector: number 5, 6" in caplog.text
    assert not vectorizer.fit_transform(["qqq"]).any()
    assert vectorizer.transform([]).shape == (0, 3)


def test_vectorizer_uses_tokenizer_of_vectors():
    vectors = Vectors(["US", "us", "c++", "c", "Paris"], np.eye(5))
    assert SentenceVectorizer(vectors).fit_transform(["PARIS!"]).tolist() == [[0, 0, 0, 0, 1]]
    vectors.text_rules = {"tokenizer": "whitespace", "lines": "auto"}
    texts = ["US c++", ["us"]]
    assert SentenceVectorizer(vectors).fit_transform(texts).tolist() == [
        [0.5, 0, 0.5, 0, 0],
        [0, 1, 0, 0, 0],
    ]
    lowercased = SentenceVectorizer(vectors, tokenizer="text").fit_transform(texts[:1])
    assert lowercased.tolist() == [[0, 0.5, 0, 0.5, 0]]


def test_vectorizer_strips_punctuation_for_whitespace_model():
    vectors = Vectors(["cat", "u.s.", "u.s", "."], np.eye(4))
    vectors.text_rules = {"tokenizer": "whitespace", "lines": "auto"}
    actual = SentenceVectorizer(vectors).fit_transform(["“Cat!” U.S.", "cat .", ["cat!"]])
    assert actual.tolist() == [[0.5, 0.5, 0, 0], [0.5, 0, 0, 0.5], [0, 0, 0, 0]]
    assert not SentenceVectorizer(vectors, tokenizer="whitespace").fit_transform(["cat!"]).any()


def test_vectorizer_composes_unknown_words_from_subwords():
    table = np.random.default_rng(0).random((50, 3), np.float32)
    vectors = Vectors(WORDS, MATRIX, subwords=Subwords(table, 3, 4))
    actual = SentenceVectorizer(vectors).fit_transform(["cat cats"])
    np.testing.assert_allclose(actual[0], vectors[["cat", "cats"]].mean(axis=0), rtol=1e-6)


def test_vectorizer_works_in_pipeline_and_grid_search(vectors):
    texts, labels = ["the cat", "the bond", "dog", "stock"] * 3, ["pet", "money"] * 6
    pipeline = make_pipeline(SentenceVectorizer(vectors), LogisticRegression())
    grid = {"sentencevectorizer__weighting": ["mean", "tfidf", "sif"]}
    search = GridSearchCV(pipeline, grid, cv=3).fit(texts, labels)
    assert search.best_score_ == 1
    assert pickle.loads(pickle.dumps(search)).predict(["A dog!"]).tolist() == ["pet"]
    assert len(search.best_estimator_[0].get_feature_names_out()) == 3
    assert clone(pipeline)[0].vectors is vectors


def test_vectorizer_rejects_invalid_input(vectors):
    with pytest.raises(UserError, match="not one str"):
        SentenceVectorizer(vectors).fit("the cat")
    with pytest.raises(UserError, match="mean, tfidf or sif"):
        SentenceVectorizer(vectors, "max").fit(TEXTS)


@pytest.mark.parametrize("texts", [[[7, 7], [], [30]], [np.array([7]), None, (np.int32(30),)]])
def test_vectorizer_accepts_integer_tokens(texts):
    actual = SentenceVectorizer(Vectors(["7", "30"], np.eye(2))).fit_transform(texts)
    assert actual.tolist() == [[1, 0], [0, 0], [0, 1]]

import numpy as np
import pytest

from w2vjax.errors import UserError
from w2vjax.vectors import Vectors, keyed_vectors, ranking

QUERY_VECTORS = np.random.default_rng(0).normal(size=(2, 50)).astype(np.float32)


@pytest.fixture(scope="module")
def vectors():
    words = ["the", "he", "his", "was", "it", "she", "year", *(f"w{i}" for i in range(69))]
    matrix = np.random.default_rng(1).normal(size=(76, 50))
    return Vectors(words, matrix * np.linspace(0.5, 3, 76)[:, None])


@pytest.fixture(scope="module")
def reference(vectors):
    return to_gensim(vectors)


def to_gensim(vectors):
    from gensim.models import KeyedVectors

    keyed_vectors = KeyedVectors(vectors.vector_size)
    keyed_vectors.add_vectors(vectors.index_to_key, vectors.vectors)
    return keyed_vectors


def assert_same_ranking(actual, expected):
    assert list(dict(actual)) == list(dict(expected))
    assert dict(actual) == pytest.approx(dict(expected), abs=1e-5)


@pytest.mark.gensim
def test_lookups_match_gensim(vectors, reference):
    assert (len(vectors), vectors.vector_size) == (len(reference), reference.vector_size)
    assert vectors.key_to_index == reference.key_to_index
    assert "he" in vectors
    assert "zebra" not in vectors
    np.testing.assert_array_equal(vectors["he"], reference["he"])
    np.testing.assert_array_equal(vectors[["he", "she"]], reference[["he", "she"]])
    np.testing.assert_allclose(
        vectors.get_normed_vectors(), reference.get_normed_vectors(), atol=1e-6
    )
    assert vectors.similarity("he", "she") == pytest.approx(
        reference.similarity("he", "she"), abs=1e-6
    )


@pytest.mark.parametrize(
    "query",
    [
        {"positive": "he"},
        {"positive": ["his", "she"], "negative": ["he"], "topn": 3},
        {"negative": "he"},
        {"positive": QUERY_VECTORS[0]},
        {"positive": QUERY_VECTORS},
        {"positive": [QUERY_VECTORS[0], "he"], "negative": [QUERY_VECTORS[1]]},
        {"positive": [("he", 2.0), ("she", -0.5)], "negative": [("it", 0.3)]},
        {"positive": "she", "restrict_vocab": 12},
        {"positive": "he", "topn": 1000},
        {"positive": "he", "topn": 0},
    ],
)
@pytest.mark.gensim
def test_most_similar_matches_gensim(vectors, reference, query):
    assert_same_ranking(vectors.most_similar(**query), reference.most_similar(**query))


@pytest.mark.parametrize(
    "query",
    [
        {"positive": "he"},
        {"positive": ["his", "she"], "negative": ["he"], "topn": 3},
        {"positive": [QUERY_VECTORS[0] / 9, "he"], "negative": ["it", "was"], "topn": 1000},
    ],
)
@pytest.mark.filterwarnings("ignore:Call to deprecated")
@pytest.mark.gensim
def test_most_similar_cosmul_matches_gensim(vectors, reference, query):
    assert_same_ranking(
        vectors.most_similar_cosmul(**query), reference.most_similar_cosmul(**query)
    )


@pytest.mark.gensim
def test_word_set_queries_match_gensim(vectors, reference):
    assert_same_ranking(
        vectors.similar_by_vector(QUERY_VECTORS[0], 4, 30),
        reference.similar_by_vector(QUERY_VECTORS[0], 4, 30),
    )
    word_sets = ["he", "his", "zebra"], ["the", "year"]
    assert vectors.n_similarity(*word_sets) == pytest.approx(
        reference.n_similarity(*word_sets), abs=1e-6
    )
    ranked = (v.rank_by_centrality(["he", "his", "she", "year"]) for v in (vectors, reference))
    assert_same_ranking(*([(word, score) for score, word in pairs] for pairs in ranked))


@pytest.mark.parametrize("block_scores", [100, 1 << 19])
@pytest.mark.gensim
def test_most_similar_batch_matches_gensim(vectors, reference, monkeypatch, block_scores):
    monkeypatch.setattr(ranking, "BLOCK_SCORES", block_scores)
    monkeypatch.setattr(keyed_vectors, "QUERY_BATCH_SIZE", 60)
    positive = [*vectors, ["his", "she"], QUERY_VECTORS[0]]
    negative = [*[None] * len(vectors), "he", ["it"]]
    for actual, *query in zip(
        vectors.most_similar_batch(positive, negative, 4), positive, negative, strict=True
    ):
        assert_same_ranking(actual, reference.most_similar(*query, 4))
    assert vectors.most_similar_batch([]) == []


@pytest.mark.parametrize("k", [1, 7, 300, 999])
@pytest.mark.parametrize("levels", [1, 5, 10**6])
@pytest.mark.parametrize("queries", [1, 9])
def test_select_top_rows_matches_full_sort(monkeypatch, k, levels, queries):
    monkeypatch.setattr(ranking, "BLOCK_SCORES", 200)
    monkeypatch.setattr(ranking, "SAMPLE_ROWS", 10)
    scores = (
        np.random.default_rng(k).integers(levels, size=(500, queries)).astype("f4") - levels // 1.1
    )
    rows, top_scores = ranking.select_top_rows(scores.__getitem__, 500, queries, k)
    np.testing.assert_array_equal(rows, np.argsort(-scores.T, kind="stable")[:, :k])
    np.testing.assert_array_equal(top_scores, np.take_along_axis(scores.T, rows, axis=1))


@pytest.mark.parametrize(
    ("word", "suggestions"),
    [("King", ["king", "kings"]), ("qeuen", ["Queen"]), ("Cafe\u0301", ["café"]), ("xq", [])],
)
def test_unknown_word_error_suggests_spellings(word, suggestions):
    with pytest.raises(KeyError) as error:
        Vectors(["kings", "king", "Queen", "café", "of"], np.ones((5, 2)))[word]
    assert error.value.near_spellings == suggestions
    assert all(repr(key) in str(error.value) for key in suggestions)


@pytest.mark.gensim
def test_doesnt_match_matches_gensim(vectors, reference):
    rng = np.random.default_rng(0)
    for _ in range(20):
        words = [vectors.index_to_key[i] for i in rng.choice(len(vectors), 4, replace=False)]
        assert vectors.doesnt_match([*words, "zebra"]) == reference.doesnt_match([*words, "zebra"])


@pytest.mark.parametrize(
    "query",
    [
        lambda v: v["zebra"],
        lambda v: v.similarity("he", "zebra"),
        lambda v: v.most_similar("he", "zebra"),
        lambda v: v.doesnt_match(["zebra"]),
        lambda v: v.get_mean_vector(["he", "zebra"], ignore_missing=False),
        lambda v: v.distances("he", ["zebra"]),
        lambda v: v.rank("he", "zebra"),
    ],
)
def test_unknown_word_error_names_word(vectors, query):
    with pytest.raises(KeyError, match=r"^'zebra' is not in the vocabulary$"):
        query(vectors)


@pytest.mark.filterwarnings("error")
def test_zero_vector_has_similarity_zero():
    v = Vectors(["zero", "x", "y"], [[0, 0], [1, 0], [-2, 0]])
    assert v.similarity("zero", "x") == v.similarity("zero", "zero") == 0
    assert v.most_similar("x") == [("zero", 0), ("y", -1)]
    assert v.most_similar("zero") == [("x", 0), ("y", 0)]
    assert v.get_normed_vectors().tolist() == [[0, 0], [1, 0], [-1, 0]]


def test_assigning_matrix_clears_cached_norms():
    v = Vectors(["x", "y"], [[3, 4], [3, 0]])
    assert v.most_similar("x") == [("y", pytest.approx(0.6))]
    v.vectors -= v.vectors.mean(axis=0)
    assert v.most_similar("x") == [("y", -1)]
    v.vectors = [[7, 0], [9, 0]]
    assert v.most_similar("x") == [("y", 1)]


def test_getitem_returns_copy():
    v = Vectors(["x"], [[1, 2]])
    v["x"][:] = 0
    assert v.vectors.tolist() == [[1, 2]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Vectors(["a"], np.ones((2, 3))), "1 rows"),
        (lambda: Vectors(["a"], np.ones((1, 3)), [1, 2]), "1 counts"),
        (lambda: Vectors(["a", "b", "a"], np.ones((3, 3))), "'a' occurs twice"),
        (lambda: Vectors(["a"], np.ones((1, 3))).most_similar(), "at least one"),
        (lambda: Vectors(["a"], np.ones((1, 3))).most_similar(np.ones(1)), r"shape \(3,\)"),
        (lambda: Vectors(["a"], np.ones((1, 3))).doesnt_match("a b c"), "list of words"),
        (lambda: Vectors(["a"], np.ones((1, 3))).most_similar_batch("a"), "lists of queries"),
        (lambda: Vectors(["a"], np.ones((1, 3))).most_similar_batch(["a"], []), "as many"),
        (lambda: Vectors(["a"], np.ones((1, 3))).most_similar_cosmul(negative="a"), "positive"),
        (lambda: Vectors(["a"], np.ones((1, 3))).similar_by_vector([1, 2, np.nan]), "NaN"),
        (lambda: Vectors([1, "1"], np.ones((2, 3))), "'1' occurs twice"),
        (lambda: Vectors([1.0], np.ones((1, 3))), "string or an integer, not float"),
        (lambda: Vectors([b"a"], np.ones((1, 3))), "not bytes"),
        (lambda: Vectors(["a"], np.ones((1, 3)))[:1], "not slice"),
        (lambda: Vectors(["a"], np.ones((1, 3)))[0], r"write \.vectors\[0\]"),
        (lambda: Vectors([1, 2], np.eye(2)).most_similar(np.array([1, 2])), "tolist"),
        (lambda: Vectors(["a"], np.ones((1, 3))).replaced(vector=1), "not vector$"),
        (lambda: Vectors(["a"], np.ones((1, 3))).get_vecattr("a", "count"), "no counts"),
        (lambda: Vectors(["a"], np.ones((1, 3)), [1]).get_vecattr("a", "tag"), "not 'tag'"),
        (lambda: Vectors(["a"], np.ones((1, 3))).get_mean_vector(["a"], [1, 2]), "weights"),
        (lambda: Vectors(["a"], np.ones((1, 3))).add_vectors("b", [1, 2]), "3 columns"),
        (lambda: Vectors(["a"], np.ones((1, 3))).add_vectors(["b", "b"], np.eye(3)[:2]), "twice"),
    ],
)
def test_invalid_input_raises_user_error(call, message):
    with pytest.raises(UserError, match=message):
        call()


@pytest.mark.gensim
@pytest.mark.filterwarnings("ignore:Call to deprecated")
@pytest.mark.parametrize(
    "query",
    [
        lambda v: v.get_vector("he"),
        lambda v: v.get_vector("he", norm=True),
        lambda v: v.get_index("zebra", -1),
        lambda v: v.get_mean_vector(["he", "zebra", QUERY_VECTORS[0]]),
        lambda v: v.get_mean_vector(["he", "zebra", "it"], [2, 5, -1], pre_normalize=False),
        lambda v: v.get_mean_vector(["he", "it"], post_normalize=True),
        lambda v: v.get_mean_vector(["zebra"]),
        lambda v: v.distance("he", "she"),
        lambda v: v.distances("he"),
        lambda v: v.distances(QUERY_VECTORS[0], ["she", "it"]),
        lambda v: v.rank("he", "she"),
        lambda v: v.most_similar(["he", "it"], "she", topn=None),
        lambda v: v.most_similar_cosmul(["he", "it"], "she", topn=None),
        lambda v: v.similar_by_word("he", None, 12),
        lambda v: v.similar_by_vector(QUERY_VECTORS[0], topn=None),
    ],
)
def test_numeric_results_match_gensim(vectors, reference, query):
    actual, expected = query(vectors), query(reference)
    assert np.shape(actual) == np.shape(expected)
    np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-6)


@pytest.mark.gensim
def test_word_results_match_gensim(vectors, reference):
    assert vectors.closer_than("he", "she") == reference.closer_than("he", "she") != []
    query = "he", ["it", "was", "year", "she"]
    assert vectors.most_similar_to_given(*query) == reference.most_similar_to_given(*query)
    assert_same_ranking(vectors.similar_by_word("he", 3), reference.similar_by_word("he", 3))


@pytest.mark.gensim
@pytest.mark.parametrize("replace", [False, True])
def test_add_vectors_matches_gensim(vectors, replace):
    actual, expected = vectors.replaced(), to_gensim(vectors)
    actual.most_similar("he")  # Caches the norms.
    for target in actual, expected:
        target.add_vectors(["zebra", "he"], QUERY_VECTORS, replace=replace)
        target.add_vectors("owl", QUERY_VECTORS[0] + 1)
    assert actual.key_to_index == expected.key_to_index
    np.testing.assert_array_equal(actual.vectors, expected.vectors)
    assert_same_ranking(actual.most_similar("he"), expected.most_similar("he"))


def test_add_vectors_extends_counts_and_keeps_original():
    original = Vectors(["a"], [[1, 0]], [5])
    vectors = original.replaced()
    vectors.add_vectors([7, "a"], [[0, 1], [2, 2]], {"count": [3, 9]}, replace=True)
    vectors.add_vectors("b", [4, 4])
    assert (vectors.index_to_key, vectors.counts.tolist()) == (["a", "7", "b"], [9, 3, 0])
    assert vectors.vectors.tolist() == [[2, 2], [0, 1], [4, 4]]
    assert (list(original), original.counts[0], original["a"].tolist()) == (["a"], 5, [1, 0])


@pytest.mark.parametrize("keys", [[3, 1, 0], np.array([3, 1, 0])])
def test_integers_are_keys_not_row_indices(keys):
    vectors = Vectors(keys, [[1, 0], [1, 1], [0, 1]], [9, 8, 7])
    assert vectors.index_to_key == ["3", "1", "0"]
    assert [key in vectors for key in (3, np.int32(0), 2, True, None)] == [1, 1, 0, 0, 0]
    assert vectors[0].tolist() == [0, 1]
    np.testing.assert_array_equal(vectors[keys], vectors.vectors)
    assert vectors.most_similar(3) == vectors.most_similar("3")
    assert vectors.most_similar([3, (0, 2)]) == vectors.most_similar(["3", ("0", 2)])
    assert vectors.most_similar_batch(keys) == vectors.most_similar_batch(["3", "1", "0"])
    assert (vectors.get_vecattr(0, "count"), vectors.doesnt_match([3, 3, 1, 0])) == (7, "0")

"""`save_word2vec_format`, `evaluate_word_pairs` and `evaluate_word_analogies`."""

import numpy as np
import pytest

from w2vjax.errors import UserError
from w2vjax.vectors import Vectors, load

WORDS = [*"abcdefghijkl", *"ABCXY"]
MATRIX = np.random.default_rng(0).normal(size=(len(WORDS), 4)).astype(np.float32)
VECTORS = Vectors(WORDS, MATRIX, np.random.default_rng(1).integers(1, 9, len(WORDS)))
BENCHMARK_WORDS = [*WORDS, "D", "x", "unknown"]
EVALUATION_OPTIONS = [
    {},
    {"case_insensitive": False},
    {"dummy4unknown": True},
    {"restrict_vocab": 10},
]


@pytest.fixture(scope="module")
def reference():
    from gensim.models import KeyedVectors

    keyed_vectors = KeyedVectors(4)
    keyed_vectors.add_vectors(WORDS, MATRIX)
    for word, count in zip(WORDS, VECTORS.counts, strict=True):
        keyed_vectors.set_vecattr(word, "count", count)
    return keyed_vectors


@pytest.fixture(scope="module")
def benchmarks(tmp_path_factory):
    directory, rng = tmp_path_factory.mktemp("benchmarks"), np.random.default_rng(0)
    rows = [rng.choice(BENCHMARK_WORDS, 4).tolist() for _ in range(600)]
    rows = [row for row in rows if len({word.lower() for word in row}) == 4]
    pairs = {frozenset(map(str.lower, row[:2])): row[:2] for row in rows}.values()
    (directory / "pairs.tsv").write_text("".join(f"{a}\t{b}\t{rng.random()}\n" for a, b in pairs))
    lines = [" ".join(row) for row in rows]
    (directory / "questions.txt").write_text(
        "\n".join([": one", *lines[:99], ": two", *lines[99:]])
    )
    return directory


@pytest.mark.gensim
@pytest.mark.parametrize("options", EVALUATION_OPTIONS)
def test_evaluate_word_pairs_matches_gensim(reference, benchmarks, options):
    actual, expected = (
        vectors.evaluate_word_pairs(benchmarks / "pairs.tsv", **options)
        for vectors in (VECTORS, reference)
    )
    assert list(map(type, actual)) == list(map(type, expected))
    np.testing.assert_allclose(np.hstack(actual), np.hstack(expected), atol=1e-5)


@pytest.mark.gensim
@pytest.mark.parametrize("options", EVALUATION_OPTIONS)
def test_evaluate_word_analogies_matches_gensim(reference, benchmarks, options):
    actual, expected = (
        vectors.evaluate_word_analogies(benchmarks / "questions.txt", **options)
        for vectors in (VECTORS, reference)
    )
    assert 0 < actual[0] < 1
    assert actual == expected


def test_evaluate_word_analogies_uses_cosmul(benchmarks):
    path = benchmarks / "questions.txt"
    total = VECTORS.evaluate_word_analogies(path, None, False, False, "most_similar_cosmul")[1][-1]
    assert total["correct"]
    for outcome in "correct", "incorrect":
        for a, b, c, d in total[outcome]:
            [(answer, _)] = VECTORS.most_similar_cosmul([b, c], [a], topn=1)
            assert (answer == d) == (outcome == "correct")


@pytest.mark.gensim
@pytest.mark.parametrize(
    "options", [{}, {"binary": True}, {"write_header": False, "prefix": "en:"}]
)
def test_save_word2vec_format_matches_gensim(reference, tmp_path, options):
    for name, vectors in ("actual", VECTORS), ("expected", reference):
        vectors.save_word2vec_format(f"{tmp_path}/{name}", f"{tmp_path}/{name}.vocab", **options)
    actual, expected = load(tmp_path / "actual"), load(tmp_path / "expected")
    assert actual.index_to_key == expected.index_to_key != WORDS
    np.testing.assert_array_equal(actual.vectors, expected.vectors)
    assert (tmp_path / "actual.vocab").read_text() == (tmp_path / "expected.vocab").read_text()
    assert (tmp_path / "actual").read_bytes()[:8] == (tmp_path / "expected").read_bytes()[:8]


@pytest.mark.parametrize("binary", [False, True])
def test_save_word2vec_format_appends(tmp_path, binary):
    vectors, path = Vectors(WORDS, MATRIX), tmp_path / "v.gz"
    vectors.save_word2vec_format(path, binary=binary, total_vec=2 * len(WORDS))
    vectors.save_word2vec_format(path, binary=binary, write_header=False, prefix="*", append=True)
    assert load(path).index_to_key == WORDS + [f"*{word}" for word in WORDS]
    np.testing.assert_array_equal(load(path).vectors, np.vstack([MATRIX, MATRIX]))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: VECTORS.evaluate_word_pairs("pairs.tsv", delimiter="|"), "delimiter"),
        (lambda: VECTORS.evaluate_word_pairs("pairs.tsv", restrict_vocab=1), "fewer than two"),
        (lambda: VECTORS.evaluate_word_analogies("q", similarity_function="x"), "not 'x'"),
        (lambda: VECTORS.save_word2vec_format("v", prefix=" "), "cannot store"),
        (lambda: Vectors(WORDS, MATRIX).save_word2vec_format("v", "vocab"), "fvocab"),
    ],
)
def test_invalid_input_raises_user_error(benchmarks, monkeypatch, call, message):
    monkeypatch.chdir(benchmarks)
    with pytest.raises(UserError, match=message):
        call()
    assert sorted(path.name for path in benchmarks.iterdir()) == ["pairs.tsv", "questions.txt"]

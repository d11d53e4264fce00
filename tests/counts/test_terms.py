"""One-hot vectors, bags of words and TF-IDF, against scikit-learn's."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.preprocessing import OneHotEncoder

from w2vjax import UserError
from w2vjax.cli.main import main
from w2vjax.counts import bag_of_words, one_hot, tfidf

WORDS = ["the", "of", "cat", "cats", "dog", "é", "z", "日本", "null", "a_b", "b", "10"]
RNG = np.random.default_rng(0)
TEXTS = [" ".join(RNG.choice(WORDS, size)) for size in [0, 1, *RNG.integers(30, size=40), 0]]
WHITESPACE_TOKENIZER = {"token_pattern": r"\S+"}
SETTINGS = [
    ({}, {}),
    ({"binary": True}, {"binary": True}),
    ({"stop_words": "english"}, {"stop_words": "english"}),
    ({"top": 5, "binary": True}, {"max_features": 5, "binary": True}),
    ({"shortest_ngram": 2}, {"ngram_range": (2, 2)}),
    (
        {"longest_ngram": 3, "top": 150, "stop_words": ["dog"]},
        {"ngram_range": (1, 3), "max_features": 150, "stop_words": ["dog"]},
    ),
]


@pytest.mark.parametrize(("options", "sklearn_options"), SETTINGS)
def test_bag_of_words_and_tfidf_match_scikit_learn(options, sklearn_options):
    bag, vectorizer = (
        bag_of_words(TEXTS, **options),
        CountVectorizer(**WHITESPACE_TOKENIZER, **sklearn_options),
    )
    np.testing.assert_array_equal(bag.matrix.toarray(), vectorizer.fit_transform(TEXTS).toarray())
    assert bag.columns == vectorizer.get_feature_names_out().tolist()
    assert bag.matrix.indices.dtype == np.int32
    weighted = TfidfVectorizer(**WHITESPACE_TOKENIZER, **sklearn_options).fit_transform(TEXTS)
    np.testing.assert_allclose(tfidf(bag).matrix.toarray(), weighted.toarray())


def test_one_hot_matches_scikit_learn():
    actual, tokens = one_hot(TEXTS), " ".join(TEXTS).split()
    encoder = OneHotEncoder(sparse_output=False)
    np.testing.assert_array_equal(actual.matrix.toarray(), encoder.fit_transform(np.c_[tokens]))
    assert (actual.rows, actual.columns) == (tokens, encoder.categories_[0].tolist())


def test_tfidf_textbook_matches_worked_example():
    weighted = tfidf(bag_of_words(["good boy", "good girl", "boy girl good boy"]), "textbook")
    assert weighted.columns == ["boy", "girl", "good"]
    fractions = np.array([[1 / 2, 0, 0], [0, 1 / 2, 0], [2 / 4, 1 / 4, 0]])
    np.testing.assert_allclose(weighted.matrix.toarray(), fractions * np.log(3 / 2))


def test_bag_of_words_respects_sentence_boundaries():
    assert bag_of_words(["We ran. They sat."], shortest_ngram=2).columns == ["they sat", "we ran"]
    bag = bag_of_words(["We ran. We sat.", "We"], per="sentence")
    assert bag.rows == ["1", "2", "3"]
    assert bag.matrix.toarray().tolist() == [[1, 0, 1], [0, 1, 1], [0, 0, 1]]


@pytest.mark.parametrize(
    "content", ["the\ndon't\n", "\ufeff# cat\r\nThe\r\nDon’t | a cat", '"the", "don\'t"']
)
def test_stop_words_are_read_from_file(tmp_path, content):
    (path := tmp_path / "stop.txt").write_bytes(content.encode())
    assert bag_of_words(["The cat said don't"], stop_words=path).columns == ["cat", "said"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"top": 0}, "--top must be"),
        ({"shortest_ngram": 2, "longest_ngram": 1}, "--longest-ngram must be"),
        ({"shortest_ngram": 5}, "no term is left"),
        ({"stop_words": ["we", "ran"]}, "no term is left"),
        ({"stop_words": "french"}, "must be `english` or a file"),
    ],
)
def test_bag_of_words_rejects_invalid_options(options, message):
    with pytest.raises(UserError, match=message):
        bag_of_words(["we ran"], **options)


def test_commands_print_and_save_matrices(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("t.csv").write_text("text\ngood boy\ngood girl good\n")
    assert main(["bag-of-words", "t.csv"]) == 0
    assert capsys.readouterr().out.splitlines()[2].split() == ["t.csv:2", "0", "1", "2"]
    assert main(["one-hot", "t.csv"]) == 0
    assert capsys.readouterr().out.splitlines()[2].split() == ["boy", "1", "0", "0"]

    command = ["bag-of-words", "t.csv", "--tfidf", "textbook", "--out", "bag"]
    assert main(command) == 0
    assert sparse.load_npz("bag/matrix.npz")[1, 1] == pytest.approx(np.log(2) / 3)
    labels = json.loads(Path("bag/labels.json").read_text())
    assert labels == {"rows": ["t.csv:1", "t.csv:2"], "columns": ["boy", "girl", "good"]}


@pytest.mark.parametrize("name", ["one-hot", "bag-of-words", "cooccur"])
def test_command_replaces_output_only_with_overwrite(tmp_path, capsys, name):
    (text_path := tmp_path / "text.txt").write_text("red fox")
    (labels_path := tmp_path / "out" / "labels.json").parent.mkdir()
    labels_path.write_text("previous")
    command = [name, str(text_path), "--out", str(labels_path.parent)]
    assert main(command) == 1
    assert "--overwrite" in capsys.readouterr().err
    assert labels_path.read_text() == "previous"
    assert main([*command, "--overwrite"]) == 0
    assert sorted(json.loads(labels_path.read_text())["columns"]) == ["fox", "red"]


def test_bag_of_words_limits_ngrams_to_longest_sentence():
    assert bag_of_words(["a b"], longest_ngram=10**12).columns == ["a", "a b", "b"]
    with pytest.raises(UserError, match="no term is left"):
        bag_of_words(["a b"], shortest_ngram=3)


def test_bag_of_words_command_rejects_tfidf_of_one_document(tmp_path, capsys):
    (path := tmp_path / "lines.txt").write_text("red fox\nold dog\n")
    command = ["bag-of-words", str(path), "--tfidf", "textbook"]
    assert main(command) == 1
    assert "--documents lines" in capsys.readouterr().err
    assert main([*command, "--documents", "lines"]) == 0


def test_command_reports_memory_error_in_one_line(topics, monkeypatch, capsys):
    monkeypatch.setattr("w2vjax.counts.one_hot", lambda *_, **__: np.empty(2**59))
    assert main(["one-hot", str(topics)]) == 1
    assert capsys.readouterr().err.startswith("w2vjax one-hot: out of memory (Unable to allocate")


def test_bag_of_words_accepts_integer_tokens_and_keeps_missing_rows():
    bag = bag_of_words([[7, 30, 7], None, [5, 30]], stop_words=[5])
    assert bag.columns == ["30", "7"]
    assert bag.matrix.toarray().tolist() == [[1, 2], [0, 0], [1, 0]]


def test_stop_words_reject_file_without_words(tmp_path):
    (path := tmp_path / "stop.txt").write_text("# a comment\n")
    with pytest.raises(UserError, match="contains no word"):
        bag_of_words(["we ran"], stop_words=path)

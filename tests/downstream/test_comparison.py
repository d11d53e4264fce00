"""Downstream evaluation: its scores, its folds, and the tables that it reads."""

import json
from unittest.mock import Mock

import numpy as np
import pyarrow as pa
import pytest

import w2vjax
from w2vjax import UserError, Vectors
from w2vjax.cli.main import main
from w2vjax.downstream import compare_representations, read_labelled, representations

UNTRAINED = ["bag-of-words", "tfidf", "mean", "tfidf-mean", "sif"]


@pytest.fixture(scope="module")
def examples(topics):
    texts = topics.read_text().splitlines()[:900:5]
    return texts, [text[:2] for text in texts]


@pytest.fixture(scope="module")
def vectors():
    words = [f"t{topic}w{word}" for topic in range(3) for word in range(25)]
    noise = np.random.default_rng(0).normal(0, 0.1, (75, 4))
    return Vectors(words, np.c_[np.eye(3), [3, 3, 3]].repeat(25, axis=0) + noise)


def test_comparison_separates_topics_with_each_representation(examples, vectors):
    result = compare_representations(*examples, vectors, representations=UNTRAINED, folds=3)
    assert result.labels == {"t0": 60, "t1": 60, "t2": 60}
    assert list(result.scores) == UNTRAINED
    for scores in result.scores.values():
        assert np.shape(list(scores.values())) == (4, 3)
        assert np.min(list(scores.values())) > 90


def test_comparison_trains_only_on_training_fold(examples, monkeypatch):
    monkeypatch.setattr(w2vjax, "train", spy := Mock(wraps=w2vjax.train))
    result = compare_representations(
        *examples, representations=["mean", "doc2vec"], folds=2, dim=8, min_count=1
    )
    training_sets = [set(map(" ".join, call.args[0])) for call in spy.call_args_list]
    assert training_sets[0] == training_sets[1] != training_sets[2] == training_sets[3]
    assert training_sets[0] == set(examples[0]) - training_sets[2]
    assert min(min(scores["accuracy"]) for scores in result.scores.values()) > 80


@pytest.mark.parametrize("name", UNTRAINED)
def test_fold_features_are_independent_of_other_test_texts(examples, vectors, name):
    tokens = [text.split() for text in examples[0]]
    one_text, all_texts = (
        representations.Fold(tokens[:100], tokens[100:end], vectors, {}).compute_features(name)
        for end in (101, 180)
    )
    assert abs(one_text[0] - all_texts[0]).max() == 0
    assert abs(one_text[1] - all_texts[1][:1]).max() < 1e-6


def test_comparison_keeps_duplicates_in_one_fold():
    texts = [f"word{index}" for index in range(40)] * 5
    result = compare_representations(texts, [0, 1] * 100, representations=["tfidf"])
    assert result.scores["tfidf"]["accuracy"] == [50] * 5


def test_comparison_excludes_and_logs_unusable_rows(examples, caplog):
    texts, labels = [*examples[0], "", "a", "b", "c"], [*examples[1], "t0", None, np.nan, "rare"]
    result = compare_representations(texts, labels, representations=["tfidf"], folds=2)
    assert sum(result.labels.values()) == 180
    assert "excluded 3 texts that have no words or no label" in caplog.text
    assert "under 4 texts: ['rare']" in caplog.text
    compare_representations(texts[:60], ["a", "A"] * 30, representations=["tfidf"], folds=2)
    assert "differ only in case" in caplog.text
    with pytest.raises(UserError, match="needs two labels"):
        compare_representations(texts[:60], labels[:60])
    with pytest.raises(UserError, match="need as many labels"):
        compare_representations(texts, labels[1:])


@pytest.mark.parametrize(
    "content",
    [
        'text,label\n"good, fine",1\nbad,NA\n',
        "\ufeffReviews\r\n\r\nLabel;id;Text\r\n1 ;7;good, fine\r\n;;\r\nNA;8;bad",
    ],
)
def test_read_labelled_parses_table(tmp_path, content):
    (path := tmp_path / "table.csv").write_bytes(content.encode())
    assert read_labelled(path) == (["good, fine", "bad"], ["1", "NA"])


def test_read_labelled_reports_missing_label(tmp_path):
    (path := tmp_path / "table.jsonl").write_text('{"text": "good", "label": 0}\n')
    assert read_labelled(path) == (["good"], ["0"])
    for missing in "null", "NaN":
        path.write_text(f'{{"text": "good", "label": {missing}}}\n')
        with pytest.raises(UserError, match="line 1 has no label in 'label'"):
            read_labelled(path)


def test_downstream_command_prints_scores(examples, tmp_path, capsys):
    path = tmp_path / "table.tsv"
    path.write_text("post\ttopic\n" + "".join(f"{t}x\t{t[:2]}\n" for t in examples[0]))
    command = ["downstream", str(path), "--representations", "tfidf", "--column", "post"]
    assert main(command) == 1
    assert "'post', 'topic' with --label-column" in capsys.readouterr().err
    assert main([*command, "--label-column", "topic"]) == 0
    assert capsys.readouterr().out.splitlines()[1].split()[:4] == ["tfidf", "100.0", "±", "0.0"]
    assert main([*command, "--label-column", "topic", "--json", "--folds", "2"]) == 0
    assert json.loads(capsys.readouterr().out)["scores"]["tfidf"]["macro_f1"] == [100, 100]


class NAType:
    """Behaves like `pandas.NA`: comparisons propagate it, and it has no truth value."""

    def __eq__(self, other):
        return self

    __ne__ = __eq__

    def __bool__(self):
        raise TypeError("boolean value of NA is ambiguous")


@pytest.mark.parametrize(
    "missing",
    [
        None,
        float("nan"),
        np.float32("nan"),
        np.datetime64("NaT", "s"),
        NAType(),
        pa.scalar(None),
        "",
        " ",
    ],
)
def test_comparison_never_makes_missing_label_a_class(examples, missing):
    texts, labels = examples[0], [*examples[1][:120], *[missing] * 60]
    result = compare_representations(texts, labels, representations=["tfidf"], folds=2)
    assert result.labels == {"t0": 60, "t1": 60}


def test_comparison_treats_equal_numbers_as_one_label(examples):
    labels = [0, 0.0, np.int64(0)] * 20 + [1, np.float32(1)] * 30 + ["nan"] * 60
    result = compare_representations(examples[0], labels, representations=["tfidf"], folds=2)
    assert result.labels == {"0": 60, "1": 60, "nan": 60}


@pytest.mark.parametrize("missing", [None, float("nan"), NAType(), "", []])
def test_comparison_excludes_missing_text(examples, missing):
    texts = [*examples[0][:120], *[missing] * 60]
    result = compare_representations(texts, examples[1], representations=["tfidf"], folds=2)
    assert result.labels == {"t0": 60, "t1": 60}


def test_comparison_accepts_integer_tokens():
    texts = [[index % 2, 100 + index] for index in range(20)]
    result = compare_representations(texts, [0, 1] * 10, representations=["tfidf"], folds=2)
    assert result.scores["tfidf"]["accuracy"] == [100, 100]

"""Predicted words and perplexity, on text whose true probabilities are known."""

import json
from collections import Counter, defaultdict

import numpy as np
import pytest

import w2vjax
from w2vjax import UserError
from w2vjax.cli.main import main
from w2vjax.inference.kneser_ney import compute_kneser_ney

SMALL = {"dim": 8, "epochs": 10, "subsample": 0, "reader": "direct"}
AFTER_HOT = {"tea": 0.7, "sun": 0.2, "dog": 0.1}


def generate_pairs(seed, size=8000):
    random = np.random.default_rng(seed)
    hot = [f"hot {word}" for word in random.choice(list(AFTER_HOT), size, p=[*AFTER_HOT.values()])]
    return list(map(str, random.permutation(hot + ["cold ice"] * size)))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"objective": "nce", "model": "cbow"},
        {"objective": "hierarchical-softmax"},
        {"objective": "softmax", "model": "cbow"},
    ],
    ids=str,
)
def test_predict_recovers_the_text_probabilities(tmp_path, options):
    w2vjax.train(generate_pairs(0), tmp_path, **SMALL, **options)
    predictions = w2vjax.predict(tmp_path, "Hot", topn=100)
    assert dict(predictions[:3]) == pytest.approx(AFTER_HOT, abs=0.04)
    assert sum(probability for _, probability in predictions) == pytest.approx(1)


@pytest.fixture(scope="module")
def language_model(tmp_path_factory):
    run = tmp_path_factory.mktemp("nnlm")
    w2vjax.train(generate_pairs(0), run, model="nnlm", window=2, **SMALL)
    return run


def test_perplexity_reaches_the_text_entropy(language_model, tmp_path, capsys):
    held_out = tmp_path / "held-out.txt"
    held_out.write_text("\n".join([*generate_pairs(1, 2000), "unheard of"]))
    assert main(["perplexity", str(language_model), str(held_out), "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    entropy = (np.log(2) - sum(p * np.log(p) for p in AFTER_HOT.values()) / 2) / 2
    expected = pytest.approx(np.exp(entropy), rel=0.02)
    assert result == {
        "neural": expected,
        "ngram": expected,
        "mixed": expected,
        "tokens": 8000,
        "unknown": 2,
    }


def test_perplexity_ignores_the_training_columns(tmp_path):
    table = tmp_path / "rows.csv"
    table.write_text(
        "id,body\n" + "".join(f"row {i},{x}\n" for i, x in enumerate(generate_pairs(0, 200)))
    )
    columns = {"column": "body", "name_column": "id"}
    w2vjax.train(table, tmp_path / "run", model="nnlm", **columns, **SMALL)
    expected = w2vjax.perplexity(tmp_path / "run", generate_pairs(0, 200))
    assert expected.tokens == 800
    assert w2vjax.perplexity(tmp_path / "run", table, column="body") == expected


def test_predict_command_reports_words_and_errors(language_model, capsys):
    assert main(["predict", str(language_model), "cold", "--topn", "1", "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == [{"word": "ice", "score": pytest.approx(1, 0.02)}]
    assert main(["predict", str(language_model), "colf"]) == 1
    assert "cold" in capsys.readouterr().err
    with pytest.raises(UserError, match="needs a run of --model doc2vec"):
        w2vjax.infer(language_model, ["cold"])
    with pytest.raises(UserError, match="name the run directory"):
        w2vjax.predict(language_model / "vectors.bin", "cold")


@pytest.mark.parametrize("order", [1, 2, 4])
def test_kneser_ney_matches_the_recursive_definition(order):
    random, size = np.random.default_rng(0), 12
    train, test = (
        [random.zipf(1.5, random.integers(1, 9)).clip(max=size) - 1 for _ in range(n)]
        for n in (150, 30)
    )

    def list_ngrams(sentences):
        padded = [(*["<s>"] * (order - 1), *sentence.tolist()) for sentence in sentences]
        return [
            sentence[i : i + order] for sentence in padded for i in range(len(sentence) - order + 1)
        ]

    counts = {order: Counter(list_ngrams(train))}
    for n in range(order - 1, 0, -1):
        counts[n] = Counter()
        for ngram, count in counts[n + 1].items():
            counts[n][ngram[1:]] += count if ngram[1] == "<s>" else 1

    def compute_probability(ngram):
        if not ngram:
            return 1 / size
        order_counts, count_frequencies = (
            counts[len(ngram)],
            defaultdict(int, Counter(counts[len(ngram)].values())),
        )
        discount = (
            count_frequencies[1] / (count_frequencies[1] + 2 * count_frequencies[2])
            if count_frequencies[1]
            else 0.5
        )
        continuations = [count for other, count in order_counts.items() if other[:-1] == ngram[:-1]]
        if not continuations:
            return compute_probability(ngram[1:])
        return (
            max(order_counts[ngram] - discount, 0)
            + discount * len(continuations) * compute_probability(ngram[1:])
        ) / sum(continuations)

    marked = [np.concatenate([[~s[0], *s[1:]] for s in side]) for side in (train, test)]
    assert compute_kneser_ney(*marked, size, order) == pytest.approx(
        list(map(compute_probability, list_ngrams(test)))
    )

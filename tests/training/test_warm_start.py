"""`--start-from`, and fastText's vectors for words that training never saw."""

import numpy as np
import pytest
from interruption import act_at_batch

import w2vjax
from w2vjax import UserError
from w2vjax.vectors import Vectors, load_tables, save
from w2vjax.vectors.norms import normalize_rows
from w2vjax.vectors.subwords import hash_ngrams

SMALL = {"epochs": 5, "subsample": 0.01, "reader": "direct"}
FROZEN = {"learning_rate": 1e-12, "epochs": 1, "reader": "direct"}


@pytest.fixture(scope="module")
def new_texts(topics):
    """Topics 0 to 3, in which `t1w3` is now `fresh`; one word of topic 7; and one rare new word."""
    return [*topics.read_text().replace("t1w3", "fresh").splitlines()[:1200], "t7w0 rare"]


@pytest.fixture(scope="module", params=["skipgram", "fasttext"])
def pretrained_run(request, topics, tmp_path_factory):
    run = tmp_path_factory.mktemp("pretrained")
    w2vjax.train(topics, run, model=request.param, dim=16, **SMALL)
    return run, request.param


def test_warm_start_adds_new_words_and_keeps_absent_ones(pretrained_run, new_texts, tmp_path):
    run, model = pretrained_run
    pretrained = w2vjax.load(run)
    continued = w2vjax.train(new_texts, tmp_path, model=model, start_from=str(run), **SMALL)
    assert set(continued) == {*pretrained, "fresh"}
    assert [word[:2] for word, _ in continued.most_similar("fresh", topn=5)] == ["t1"] * 5
    assert continued.similarity("fresh", "t1w3") > max(
        continued.similarity("fresh", f"t{n}w3") for n in (0, 2, 5)
    )
    assert np.array_equal(continued["t5w2"], pretrained["t5w2"])
    assert continued.counts[
        [continued.get_index("t7w0"), continued.get_index("t5w2")]
    ].tolist() == [1, 0]
    assert (
        np.vecdot(normalize_rows(continued[pretrained]), normalize_rows(pretrained.vectors)).min()
        > 0.8
    )
    assert w2vjax.predict(tmp_path, "fresh")[0][0][:2] == "t1"
    if model == "fasttext":
        assert normalize_rows(continued["t5w2ish"]) @ normalize_rows(pretrained["t5w2ish"]) > 0.99


def test_warm_start_initializes_both_tables(pretrained_run, new_texts, tmp_path):
    run, model = pretrained_run
    pretrained = w2vjax.load(run)
    continued = w2vjax.train(new_texts, tmp_path, model=model, start_from=str(run), **FROZEN)
    rows = [continued.get_index(word) for word in pretrained]
    for name, table in load_tables(run).items():
        np.testing.assert_allclose(load_tables(tmp_path)[name][rows], table, atol=1e-5)


def test_warm_start_accepts_a_vector_file(pretrained_run, new_texts, tmp_path):
    pretrained = w2vjax.load(pretrained_run[0])
    save(pretrained, path := tmp_path / "vectors.bin")
    with pytest.raises(UserError, match="has --dim 16"):
        w2vjax.train(new_texts, tmp_path / "run", start_from=str(path), dim=8)
    options = {"model": "cbow", "objective": "hierarchical-softmax", "start_from": str(path)}
    continued = w2vjax.train(new_texts, tmp_path / "run", **options, **SMALL)
    assert continued.most_similar("fresh")[0][0][:2] == "t1"
    assert np.array_equal(continued["t5w2"], pretrained["t5w2"])


@pytest.mark.gensim
def test_warm_start_accepts_a_fasttext_file(tmp_path):
    from gensim.test.utils import datapath

    path = datapath("lee_fasttext_new.bin")
    pretrained = w2vjax.load(path)
    continued = w2vjax.train(
        ["the zebra"] * 9, tmp_path, model="fasttext", start_from=path, **FROZEN
    )
    words = ["the", "government", "unseen"]
    np.testing.assert_allclose(continued[words], pretrained[words], atol=1e-5)


@pytest.mark.parametrize("pretrained_run", ["fasttext"], indirect=True)
def test_unseen_word_is_the_mean_of_its_buckets(pretrained_run):
    vectors = w2vjax.load(pretrained_run[0])
    subwords = vectors.subwords
    assert len(subwords.table) < 2000
    rows = dict(zip(subwords.used.tolist(), subwords.table, strict=True))
    buckets = hash_ngrams(["t3w1é"], 3, 6, 2_000_000)[1].tolist()
    expected = np.mean([rows.get(bucket, np.zeros(16)) for bucket in buckets], axis=0)
    np.testing.assert_allclose(vectors["t3w1é"], expected, atol=1e-6)
    assert vectors.most_similar("t3w1é")[0][0][:2] == "t3"
    with pytest.raises(UserError, match="zzz"):
        vectors["zzz"]


def test_cased_keys_start_the_lower_case_words(tmp_path, caplog):
    keys = ["Paris", "PARIS", "Bank", "bank", "Rome"]
    save(Vectors(keys, np.eye(5)), path := tmp_path / "cased.vec")
    with caplog.at_level("INFO", "w2vjax"):
        continued = w2vjax.train(["Paris has a bank"] * 9, start_from=path, **FROZEN)
    assert sorted(continued) == ["Bank", "PARIS", "Rome", "a", "bank", "has", "paris"]
    np.testing.assert_allclose(continued[["paris", "bank"]], np.eye(5)[[0, 3]], atol=1e-6)
    assert "2 of 4 words are in" in caplog.text


def test_warm_start_applies_its_tokenizer_and_phrases(tmp_path):
    options = {"min_count": 1, "subsample": 0, "epochs": 1}
    texts = [f"New York w{index}" for index in range(50)]
    rules = {"tokenizer": "whitespace", "phrases": 1, "phrase_threshold": 0.5}
    pretrained = w2vjax.train(texts, tmp_path / "a", dim=4, **rules, **options)
    new_texts = ["I love New York"] * 9
    continued = w2vjax.train(new_texts, tmp_path / "b", start_from=tmp_path / "a", **options)
    assert continued.get_vecattr("New_York", "count") == 9
    assert not np.allclose(continued["New_York"], pretrained["New_York"])
    assert continued.text_rules == pretrained.text_rules
    repeated = w2vjax.train(config=tmp_path / "b/config.json")
    assert np.array_equal(repeated.vectors, continued.vectors)


@pytest.mark.parametrize("options", [{"model": "fasttext"}, {"model": "cbow", "export": "input"}])
def test_warm_start_with_another_export_keeps_every_vector(topics, new_texts, tmp_path, options):
    pretrained = w2vjax.train(topics, tmp_path, model="cbow", dim=16, **SMALL)
    continued = w2vjax.train(new_texts, start_from=tmp_path, **options, **FROZEN)
    np.testing.assert_allclose(continued[pretrained.index_to_key], pretrained.vectors, atol=1e-5)


def test_changed_warm_start_cannot_resume(new_texts, tmp_path):
    path, run = tmp_path / "start.vec", tmp_path / "run"
    save(Vectors(["t0w0"], np.ones((1, 4))), path)
    with act_at_batch(2), pytest.raises(KeyboardInterrupt):
        w2vjax.train(new_texts, run, start_from=path, **SMALL)
    save(Vectors(["t0w0"], -np.ones((1, 4))), path)
    with pytest.raises(UserError, match=r"start\.vec has changed since"):
        w2vjax.train(new_texts, run, start_from=path, **SMALL)

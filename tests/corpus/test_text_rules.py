"""A pretrained model's rules apply to new text, and a stored corpus keeps its own."""

import json
import os

import pytest

from w2vjax.config import CorpusConfig
from w2vjax.corpus import prepare
from w2vjax.corpus.new_text import tokenizer
from w2vjax.errors import UserError

RULES = {"tokenizer": "text", "lines": "auto", "phrases": [[["new", "york"]]]}
WHITESPACE_RULES = {"tokenizer": "whitespace", "tokenizer_version": 2, "lines": "auto"}
TEXTS = ["New York Times", "old town"] * 3
MIXED_TEXT = "the weather is really very pleasant 今天天气真的很好 " * 10
PHRASE_OPTIONS = {"phrases": 1, "phrase_min_count": 1, "phrase_threshold": 0.1}


def test_prepare_inherits_tokenizer_unless_it_is_explicit(read_sentences):
    assert read_sentences(["Paris, 😀"], text_rules=WHITESPACE_RULES) == ["Paris, 😀"]
    assert read_sentences(["Paris, 😀"], text_rules=WHITESPACE_RULES, tokenizer="text") == [
        "paris 😀"
    ]


def test_rules_without_version_keep_version_1(prepare_corpus):
    corpus = prepare_corpus(["İzmir 😀"], text_rules=RULES)
    assert (corpus.words(), corpus.text_rules["tokenizer_version"]) == (["i\u0307zmir"], 1)
    assert tokenizer(RULES)(["İzmir 😀"]) == [[["i\u0307zmir"]]]
    assert tokenizer(prepare_corpus(["a"]).text_rules)(["İzmir 😀"]) == [[["izmir", "😀"]]]
    with pytest.raises(UserError, match="no version 99: upgrade"):
        tokenizer(RULES | {"tokenizer_version": 99})(["a"])


def test_inherited_phrases_precede_new_passes(prepare_corpus):
    inherited = prepare_corpus(TEXTS, text_rules=RULES)
    assert (inherited.words(), inherited.phrases()) == (["new_york", "old", "times", "town"], [])
    new_pass = [["new_york", "times"], ["old", "town"]]
    for source in (TEXTS, prepare_corpus(TEXTS), inherited):
        corpus = prepare_corpus(source, text_rules=RULES, **PHRASE_OPTIONS)
        assert corpus.words() == ["new_york_times", "old_town"]
        assert corpus.text_rules["phrases"] == [*RULES["phrases"], new_pass]
        assert len(corpus.phrases()) == 1
        assert tokenizer(corpus.text_rules)(["New York Times"]) == [[["new_york_times"]]]


def test_prepared_corpus_is_reused_with_its_own_rules(prepare_corpus):
    corpus = prepare_corpus(TEXTS, **PHRASE_OPTIONS)
    assert prepare_corpus(corpus.path, text_rules=corpus.text_rules).path == corpus.path


def test_prepared_corpus_with_conflicting_rules_is_rejected(prepare_corpus):
    with pytest.raises(UserError, match="other phrases than the pretrained model"):
        prepare_corpus(prepare_corpus(TEXTS, **PHRASE_OPTIONS), text_rules=RULES)
    corpus = prepare_corpus(TEXTS)
    with pytest.raises(UserError, match="--tokenizer text, but the pretrained model"):
        prepare_corpus(corpus, text_rules=WHITESPACE_RULES)
    assert prepare_corpus(corpus, text_rules=WHITESPACE_RULES, tokenizer="text") is corpus


def test_output_with_other_inherited_phrases_is_rejected(tmp_path):
    fingerprint = prepare(TEXTS, tmp_path, text_rules=RULES).fingerprint
    assert prepare(TEXTS, tmp_path, text_rules=RULES).fingerprint == fingerprint
    with pytest.raises(UserError, match="other pretrained phrases"):
        prepare(TEXTS, tmp_path)


@pytest.mark.parametrize(
    ("name", "content", "stored_documents"),
    [
        ("a.txt", "İzmir 😀 New York", ["İzmir New York"]),
        ("a.csv", 'text\nred fox\n""\ndog\n', ["red fox", "dog"]),
        ("a.jsonl", '{"text": ["New York", "Old Town"]}', [["New York", "Old Town"]]),
        ("a.txt", "16 oz. pack", ["16 oz\npack"]),
        ("a.conll", "It\tO\nParis\tB-LOC\n", ["it o\nparis b loc"]),
        ("a.csv", 'my name,items\nann lee,"11,12"\n', ["ann lee"]),
        ("a.jsonl", '{"user": "ann lee", "ids": [1], "page": {"body": "fox"}}', ["ann lee"]),
        pytest.param("a.csv", "a,b\n" + "fox,\n" * 250 + "fox,dog\n", ["fox"] * 251, id="late"),
        pytest.param("a.txt", MIXED_TEXT, [MIXED_TEXT.split()], id="unsegmented"),
    ],
)
def test_unversioned_corpus_accepts_its_original_text(
    write_file, tmp_path, name, content, stored_documents
):
    version_1 = {"tokenizer": "text", "tokenizer_version": 1}
    stored = prepare(stored_documents, tmp_path / "out", CorpusConfig(lists="tokens"), version_1)
    manifest = stored.manifest
    del manifest["tokenizer_version"], manifest["inherited_phrase_passes"]
    del manifest["config"]["lists"]
    (stored.path / "corpus.json").write_text(json.dumps(manifest))
    path = write_file(name, content)
    for modification_time, rules in enumerate([None, RULES | WHITESPACE_RULES]):
        os.utime(path, (0, modification_time))
        corpus = prepare(path, stored.path, text_rules=rules)
        assert (corpus.fingerprint, corpus.tokenizer_version) == (stored.fingerprint, 1)
    with pytest.raises(UserError, match="another corpus"):
        prepare(["other words"], stored.path)

"""Phrases and `--max-tokens`: the options that work on tokens."""

import itertools
import json
import lzma
from collections import Counter

import numpy as np
import pytest

from w2vjax.cli.main import main
from w2vjax.config import CorpusConfig
from w2vjax.corpus import STATE_OF_THE_UNION, blocks, chunks, phrases, prepare, tokenize, writer
from w2vjax.corpus.new_text import tokenizer
from w2vjax.errors import UserError


@pytest.fixture(scope="module")
def speeches():
    with lzma.open(STATE_OF_THE_UNION) as lines:
        return tokenize(" ".join(json.loads(line)["text"] for line in itertools.islice(lines, 20)))


def apply_gensim_phrases(text, passes, **rules):
    """Return each pass's model, and `text` with its phrases joined."""
    from gensim.models.phrases import Phrases

    models = []
    for _ in range(passes):
        models.append(Phrases(text, **rules))
        text = [models[-1][sentence] for sentence in text]
    return models, text


def to_lines(text):
    return [" ".join(sentence) for sentence in text if sentence]


@pytest.mark.gensim
@pytest.mark.parametrize(
    ("options", "gensim_options"),
    [
        ({}, {}),
        ({"phrase_min_count": 2, "phrase_threshold": 3}, {"min_count": 2, "threshold": 3}),
        ({"phrase_score": "npmi"}, {"scoring": "npmi", "threshold": 0.5}),
    ],
)
def test_phrases_match_gensim(prepare_corpus, decode_sentences, speeches, options, gensim_options):
    corpus = prepare_corpus(speeches, phrases=3, **options)
    models, expected = apply_gensim_phrases(speeches, 3, **gensim_options)
    assert decode_sentences(corpus) == to_lines(expected)
    counts = dict(zip(corpus.words(), corpus.counts.tolist(), strict=True))
    assert counts == Counter(itertools.chain.from_iterable(expected))
    assert max(word.count("_") for word in counts) > 2
    scores = {f"{a}_{b}": score for a, b, score in corpus.phrases()[0]}
    assert scores == pytest.approx(models[0].export_phrases())
    assert list(scores.values()) == sorted(scores.values(), reverse=True)


@pytest.mark.gensim
@pytest.mark.parametrize(("chunk", "shard"), [(1, 1 << 28), (2, 7), (13, 50), (1 << 20, 1 << 28)])
def test_overlapping_phrases_match_gensim_at_any_chunk_size(
    prepare_corpus, decode_sentences, monkeypatch, chunk, shard
):
    monkeypatch.setattr(chunks, "CHUNK_TOKENS", chunk)
    monkeypatch.setattr(writer, "SHARD_TOKENS", shard)
    monkeypatch.setattr(phrases, "CHUNKS_PER_SORT", 2)
    rng = np.random.default_rng(chunk)
    words = ["a", "a", "a", "b", "c", "a_b", "b_c", "a_a", "_", "a_", "_b"]
    text = [rng.choice(words, size).tolist() for size in [*rng.integers(12, size=80), 0, 0]]
    corpus = prepare_corpus(text, phrases=2, phrase_min_count=1, phrase_threshold=0.1)
    models, expected = apply_gensim_phrases(text, 2, min_count=1, threshold=0.1)
    assert decode_sentences(corpus) == to_lines(expected) != to_lines(text)
    assert np.diff(corpus.document_bounds).tolist() == list(map(len, expected))
    for model, pass_phrases in zip(models, corpus.phrases(), strict=True):
        assert [score for *_, score in pass_phrases] == [
            pytest.approx(model.score_candidate(a, b, [])[1]) for a, b, _ in pass_phrases
        ]


@pytest.mark.gensim
def test_tokenizer_applies_phrases_as_gensim(prepare_corpus, speeches):
    seen, unseen = speeches[:800], speeches[800:]
    rules = json.loads(json.dumps(prepare_corpus(seen, phrases=2).text_rules))
    first, second = apply_gensim_phrases(seen, 2)[0]
    assert tokenizer(rules)(unseen) == [[second[first[sentence]]] for sentence in unseen]


def test_tokenizer_applies_phrases_within_sentences(prepare_corpus, speeches):
    rules = prepare_corpus(speeches, phrases=1).text_rules
    texts = ["In the United States. United. States", "", [], ["united", "states"], "Zzz"]
    assert tokenizer(rules)(iter(texts)) == [
        [["in", "the", "united_states"], ["united"], ["states"]],
        [],
        [],
        [["united_states"]],
        [["zzz"]],
    ]
    assert tokenizer(rules)([]) == []
    assert tokenizer(None)(["United States"]) == [[["united", "states"]]]
    with pytest.raises(UserError, match="not one string"):
        tokenizer(rules)("United States")


def test_phrases_are_empty_without_pairs(prepare_corpus, decode_sentences):
    corpus = prepare_corpus([["a"], ["b_c"]], phrases=2)
    assert (decode_sentences(corpus), corpus.phrases()) == (["a", "b_c"], [[], []])
    assert tokenizer(corpus.text_rules)(["a b"]) == [[["a", "b"]]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"phrase_threshold": 5}, "--phrase-threshold has no effect without --phrases"),
        ({"phrases": 1, "phrase_score": "npmi", "phrase_threshold": 10}, "must be below 1"),
        ({"phrases": 1, "phrase_threshold": 0}, "must be above 0"),
        ({"max_tokens": 0}, "--max-tokens must be"),
    ],
)
def test_invalid_options_are_rejected_by_name(prepare_corpus, options, message):
    with pytest.raises(UserError, match=message):
        prepare_corpus(["red fox"], **options)


@pytest.mark.parametrize(
    ("limit", "lines", "names"),
    [
        (1, ["a"], ["1.txt"]),
        (2, ["a b"], ["1.txt"]),
        (5, ["a b", "c d", "e"], ["1.txt", "2.jsonl:1", "2.jsonl:2"]),
        (99, ["a b", "c d", "e f", "g"], ["1.txt", "2.jsonl:1", "2.jsonl:2", "2.jsonl:3"]),
    ],
)
def test_max_tokens_keeps_first_tokens(
    prepare_corpus, decode_sentences, write_file, limit, lines, names
):
    rows = "\n".join(json.dumps({"text": text}) for text in ("c d", "e f", "g"))
    paths = [write_file("1.txt", "a b"), write_file("2.jsonl", rows)]
    corpus = prepare_corpus(paths, max_tokens=limit)
    assert decode_sentences(corpus) == lines
    assert corpus.words() == " ".join(lines).split()
    assert corpus.get_document_names() == [str(paths[0].with_name(name)) for name in names]
    assert corpus.document_bounds[-1] == corpus.num_tokens


def test_max_tokens_stops_reading(prepare_corpus, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_SIZE", 1000)
    assert prepare_corpus(itertools.repeat("red fox"), max_tokens=7).counts.tolist() == [4, 3]


def test_prepared_corpus_accepts_max_tokens_and_phrases(prepare_corpus, speeches):
    options = {"max_tokens": 30_000, "phrases": 2}
    rewritten, direct = (
        prepare_corpus(prepare_corpus(speeches).path, **options),
        prepare_corpus(speeches, **options),
    )
    assert rewritten.fingerprint == direct.fingerprint
    assert rewritten.text_rules == direct.text_rules
    assert rewritten.get_document_names() == direct.get_document_names()
    assert (
        prepare_corpus(rewritten.path).path
        == prepare_corpus(rewritten.path, **options).path
        == rewritten.path
    )
    with pytest.raises(UserError, match="with --phrases 2, not 1: prepare its text again"):
        prepare_corpus(rewritten.path, phrases=1)
    with pytest.raises(UserError, match="with --max-tokens 10, not 20"):
        prepare_corpus(prepare_corpus(speeches, max_tokens=10).path, max_tokens=20)


def test_prepare_rejects_output_with_other_phrases(tmp_path, speeches):
    prepare(speeches, tmp_path / "out")
    with pytest.raises(UserError, match="with --phrases 0, not 1: choose another --out"):
        prepare(speeches, tmp_path / "out", CorpusConfig(phrases=1))


def test_prepare_command_prints_frequent_phrases(tmp_path, write_file, speeches, capsys):
    path = write_file("a.txt", "\n".join(to_lines(speeches)))
    arguments = [str(path), "--out", str(tmp_path / "out"), "--phrases", "1"]
    assert main(["prepare", *arguments]) == 0
    summary, examples = capsys.readouterr().out.splitlines()
    assert "--phrases 1 found" in summary
    assert "united_states" in examples
    assert not list((tmp_path / "out").glob("previous-*"))

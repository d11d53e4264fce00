"""`--documents pairs`: every kind of source gives the same sentences, or names an invalid row."""

import gzip
import json
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from w2vjax import UserError
from w2vjax.config.training import CommonConfig
from w2vjax.corpus import blocks, writer
from w2vjax.corpus.pairs import count_pairs
from w2vjax.corpus.readers import pairs

ROWS = [("Cat", "nsubj/C++", 2.5), ("NA", "7", 0.5), ("cafe\u0301", "a\u00a0b.", 1.0)]
FIELDS = ["word", "context", "weight"]


@pytest.fixture
def prepare_pairs(prepare_corpus):
    return lambda corpus, **options: prepare_corpus(corpus, documents="pairs", **options)


@pytest.mark.parametrize("width", [2, 3])
def test_pair_sources_keep_exact_keys(prepare_pairs, decode_sentences, write_file, tmp_path, width):
    rows = [row[:width] for row in ROWS]
    lines = [" ".join(map(str, row)) for row in rows]
    records = [dict(zip(FIELDS, row, strict=False)) for row in rows]
    table, cells = pa.Table.from_pylist(records), [FIELDS[:width], *(x.split(" ") for x in lines)]
    pq.write_table(table, tmp_path / "pairs.parquet")
    sources = [
        write_file("pairs", "\n".join(lines)),
        write_file("pairs.txt", "\ufeff " + " \r\n\r\n".join(lines).replace(" ", " \t")),
        write_file("pairs.txt.gz", gzip.compress("\n".join(lines).encode())),
        write_file("pairs.csv", "".join(f",{','.join(row)}\n\n" for row in cells)),
        write_file("pairs.tsv", "\n".join("\t".join(x[::-1]) for x in cells).replace("w", "W")),
        write_file("pairs.jsonl", "\n".join(map(json.dumps, records))),
        write_file("pairs.json", json.dumps(records)),
        tmp_path / "pairs.parquet",
        table,
        records,
        rows,
        map(list, rows),
        (f"{line}\n" for line in lines),
    ]
    for source in sources:
        corpus = prepare_pairs(source)
        assert decode_sentences(corpus) == lines
        assert (corpus.pair_width, corpus.text_rules["tokenizer"]) == (width, "whitespace")


def test_pair_values_may_be_integers_or_contain_spaces(prepare_pairs, decode_sentences):
    assert decode_sentences(prepare_pairs(np.array([[1, 2], [30, 1]]))) == ["1 2", "30 1"]
    corpus = prepare_pairs([("New York", 5, np.float32(0.5)), ("Rome", 5, Decimal(2))])
    assert sorted(corpus.words()) == ["0.5", "2", "5", "New York", "Rome"]
    assert corpus.format_summary() == "2 weighted pairs"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "a b\n\nc\n", "line 3 has 1 fields, but the first pair has 2"),
        ("a.txt", "a b\nc d 1\n", "line 2 has 3 fields"),
        ("a.txt", "this is plain text\n", "line 1 has 4 fields, but a pair is"),
        ("a.txt", "\nWord Context\na b\n", "line 2 looks like a header"),
        ("a.txt", "user item rating\na b 1\n", "line 1 has the weight 'rating'"),
        ("a.txt", "a b 1\na c -1\n", "line 2 has the weight '-1'"),
        ("a.txt", "a b 1\na c nan\n", "line 2 has the weight 'nan'"),
        ("a.txt", "a b 1\na c 1e999\n", "line 2 has the weight '1e999'"),
        ("a.txt", "\n\n", "no pairs"),
        ("a.tsv", "cat\tpurr\ndog\tbark\n", "needs a header .* 'cat', 'purr'"),
        ("a.csv", "word,context,Word\na,b,c\n", "needs a header with one column 'word'"),
        ("a.csv", "word,context\na,b\na,\n", "line 3 has no context"),
        ("a.csv", "word,context,weight\na,b,\n", "line 2 has no weight"),
        ("a.csv", "word,context,weight\na,b,1,5\n", "line 2 has 4 fields"),
        ("a.csv", "word,context\n", "no pairs"),
        ("a.jsonl", '{"word": "a", "context": "b"}\n{"word": "a"}\n', "line 2 has no context"),
    ],
)
def test_invalid_pair_file_names_the_line(prepare_pairs, write_file, name, content, message):
    with pytest.raises(UserError, match=message):
        prepare_pairs(write_file(name, content))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([("a", "b"), ("a", None)], "item 2 has no context"),
        ([("a", "b"), ("a", "b", 1)], "item 2 has 3 fields"),
        ([("a", "b"), ()], "item 2 has 0 fields"),
        ([("a", "b", 1), ("a", "b", float("nan"))], "item 2 has no weight"),
        ([("a", "b", 1), ("a", "b", True)], "item 2: a key must be"),
        ([("a", "b"), (1.5, "b")], "item 2: a key must be"),
        ([("a", "b"), ("a\0", "b")], "item 2: a key must be"),
        ([("a", "b"), {"a", "b"}], "item 2 must be a .* tuple"),
        ([("word", "context"), ("a", "b")], "item 1 looks like a header"),
        ([{"word": 1, "context": 2}, {"word": 1, "context": 2, "weight": 3}], "2 has a weight"),
        ({"word": ["a", "b"], "context": ["c", "d"]}, "not a dict"),
        (pa.table({"word": ["a", None], "context": [1, 2]}), "row 2 has no word"),
    ],
)
def test_invalid_pair_value_names_the_item(prepare_pairs, values, message):
    with pytest.raises(UserError, match=message):
        prepare_pairs(values)


def test_pairs_span_batches_and_shards(prepare_pairs, write_file, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_SIZE", 1 << 15)
    monkeypatch.setattr(pairs, "BATCH_ROWS", 1000)
    monkeypatch.setattr(writer, "SHARD_TOKENS", 4096)
    lines = [f"w{index % 7} c{index % 2} {1 + index % 2}\n" for index in range(14_000)]
    corpus = prepare_pairs(write_file("a.txt", "".join(lines)))
    assert corpus.fingerprint == prepare_pairs(lines).fingerprint
    words, contexts = count_pairs(corpus).select_vocabularies(CommonConfig())
    assert (words.counts.tolist(), contexts.counts.tolist()) == ([2000] * 7, [7000] * 2)
    assert [corpus.words()[index] for index in contexts.ids] == ["c1", "c0"]
    np.testing.assert_allclose(contexts.totals, np.array([14_000, 7000]) / 1.5)
    with pytest.raises(UserError, match="line 14001 has 2 fields"):
        prepare_pairs(write_file("b.txt", "".join(lines) + "a b\n"))


def test_pair_files_must_agree_on_weights(prepare_pairs, write_file):
    files = [write_file("a", "a b\n"), write_file("empty", ""), write_file("b", "a b 1\n")]
    with pytest.raises(UserError, match=r"only one of .*a and .*b has weights"):
        prepare_pairs(files)


def test_pair_table_warns_of_a_possible_weight_column(prepare_pairs, write_file, caplog):
    assert prepare_pairs(write_file("a.csv", "word,context,count\na,b,3\n")).pair_width == 2
    assert "ignoring the column 'count'" in caplog.text


def test_max_tokens_keeps_whole_pairs(prepare_pairs, decode_sentences):
    for source in (ROWS, prepare_pairs(ROWS)):
        corpus = prepare_pairs(source, max_tokens=4)
        assert decode_sentences(corpus) == ["Cat nsubj/C++ 2.5", "NA 7 0.5"]


@pytest.mark.parametrize("options", [{"phrases": 1}, {"tokenizer": "text"}, {"column": "word"}])
def test_text_options_are_rejected_for_pairs(prepare_pairs, options):
    with pytest.raises(UserError, match="has no effect on pairs"):
        prepare_pairs(ROWS, **options)

import csv
import gzip
import json
import tracemalloc

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from w2vjax.corpus import blocks
from w2vjax.errors import UserError

TEXTS = ['Red, "ripe"; fruit.', "Two\n\nparts"]
SENTENCES = ["red ripe fruit", "two", "parts"]


@pytest.fixture(params=["jsonl", "csv", "tsv", "parquet"])
def write_table(request, tmp_path):
    """A function that writes named columns, in each format."""

    def write_columns(**columns):
        path = tmp_path / f"table.{request.param}"
        data = pa.table(columns)
        if request.param == "parquet":
            pq.write_table(data, path)
        elif request.param == "jsonl":
            path.write_text("".join(json.dumps(row) + "\n" for row in data.to_pylist()))
        else:
            with path.open("w", newline="") as file:
                dialect = "excel" if request.param == "csv" else "excel-tab"
                rows = zip(*columns.values(), strict=True)
                csv.writer(file, dialect).writerows([list(columns), *rows])
        return path

    return write_columns


def test_column_named_text_is_preferred(read_sentences, write_table):
    assert read_sentences(write_table(title=["No", "Never"], text=TEXTS)) == SENTENCES
    assert read_sentences(write_table(title=["No", "Never"], Text=TEXTS)) == SENTENCES


def test_only_text_column_is_used(read_sentences, write_table):
    assert read_sentences(write_table(id=[1, 2], body=TEXTS, score=[0.5, 1e-9])) == SENTENCES


def test_several_text_columns_require_column_option(read_sentences, write_table):
    path = write_table(id=[1, 2], title=["No", "Never"], body=TEXTS)
    with pytest.raises(UserError, match=r"table\..*one of 'title', 'body' with --column"):
        read_sentences(path)
    assert read_sentences(path, column="body") == SENTENCES
    with pytest.raises(UserError, match=r"no column 'bdy'.*'body'"):
        read_sentences(path, column="bdy")


def test_empty_cells_keep_their_index_and_are_logged(prepare_corpus, write_table, caplog):
    path = write_table(id=[1, 2, 3], text=["one two", None, "three"])
    corpus = prepare_corpus(path)
    assert corpus.document_bounds.tolist() == [0, 2, 2, 3]
    assert corpus.get_document_names() == [f"{path}:{row}" for row in (1, 2, 3)]
    assert "empty in 1 of its rows" in caplog.text


def test_long_cell_is_read_completely(prepare_corpus, write_table):
    assert prepare_corpus(write_table(text=["word " * 100_000, "end"])).counts.tolist() == [
        100_000,
        1,
    ]


def test_column_option_requires_table(prepare_corpus, write_file):
    with pytest.raises(UserError, match=r"--column body.*\.csv"):
        prepare_corpus(write_file("table.txt", "id,body\n1,words"), column="body")


@pytest.mark.parametrize(
    "content",
    [
        "\ufefftext,id\r\nred fox,1\r\nblue jay,2",
        "id;text\n1,5;red fox\n2;blue jay\n",
        "id\ttext\n1\tred fox\n2\tblue jay\n",
        'id, text \n1, "red, fox"\n2, blue jay\n',
        "sep=;\nid;text\n1;red fox\n2;blue jay\n",
        "Birds, and beasts\n\nid,text\n1,red fox\n2,blue jay\n",
        "Birds and beasts\n\nid,body\n1,red fox\n2,blue jay\n",
        "Birds and beasts,\n,\nid,body\n1,red fox\n2,blue jay\n",
        "\nid,text,,\n1,red fox,,\n,,,\n\n2,blue jay\n",
        "day,body\n2024-01-02T10:00:00Z,red fox\n2024-01-03T10:00:00Z,blue jay\n",
        "body\nred fox\nblue jay\n",
    ],
)
def test_csv_variants_give_same_sentences(read_sentences, write_file, content):
    assert read_sentences(write_file("a.csv", content)) == ["red fox", "blue jay"]


def test_csv_header_is_not_confused_with_row(read_sentences, write_file):
    path = write_file("a.csv", "kind,body\ntext,red fox\ntext,blue jay\n")
    with pytest.raises(UserError, match="'kind', 'body'"):
        read_sentences(path)
    assert read_sentences(write_file("b.csv", 'body\n"red fox\n\nblue, jay"\n')) == [
        "red fox",
        "blue jay",
    ]


def test_tsv_keeps_literal_quotes(read_sentences, write_file):
    path = write_file("a.tsv", 'id\ttext\n1\t"Go" he said\n2\t"Unclosed\n3\tend\n')
    assert read_sentences(path) == ["go he said", "unclosed", "end"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "id,text\n1,fine\n2,red, fox\n", "line 3 has 3 fields"),
        ("a.csv", "text\nfine\nred, fox\n", "line 3 has 2 fields"),
        ("a.csv", "body\nred, fox\nblue, jay\n", "line 2 has 2 fields"),
        ("a.csv", "id,text\n1,red\nfox\n", "line 3 has 1 field"),
        ("a.csv", 'id,text\n1,"red\n2,fox\n', "line 2 has a stray quotation mark"),
        ("a.csv", "1,The first of many rows\n2,And the second\n", "no header row"),
        ("a.csv", "1,Great\n2,Awful\n", "no header row"),
        ("a.csv", "cats sleep\ndogs bark at night\n", "no header row"),
        ("a.csv", "0.5,Great\n1.5,Awful\n", "no header row"),
        ("a.csv", "Great\nAwful\nGreat\n", "no header row"),
        ("a.tsv", "Great!\nAwful\n", "no header row"),
        ("a.csv", "text,text\nred,fox\n", "2 columns named 'text'"),
        ("a.jsonl", '{"text": "a"}\n\n{"text": "b', "line 3 is not a complete JSON value"),
        ("a.jsonl", '{"text": "a"}\n{"body": "b"}\n', "line 2 has no 'text'"),
        ("a.jsonl", '{"text": "a"}\n{"text": {"b": 1}}\n', "line 2.*dict"),
        ("a.json", '[\n {"text": "a"},\n {"text', "line 3 is not valid JSON"),
        ("a.json", '[{"text": "a"}\n{"text": "b"}]', "line 1 is not valid JSON"),
        ("a.json", '[{"text": "a"}]\n[{"text": "b"}]', "Text follows the list"),
        ("a.json", '[{"text": "a"}, 7]', "item 2 is not an object"),
        ("a.parquet", "PAR1 and no more", "corrupt"),
    ],
)
def test_invalid_table_error_names_location(prepare_corpus, write_file, name, content, message):
    with pytest.raises(UserError, match=f"{name}.*{message}"):
        prepare_corpus(write_file(name, content))


def test_compressed_table_is_read(read_sentences, write_file):
    assert read_sentences(write_file("a.CSV.gz", gzip.compress(b"id,text\n1,red fox\n"))) == [
        "red fox"
    ]


def test_column_of_token_lists_is_not_normalized(read_sentences, write_file):
    path = write_file("a.jsonl", '{"id": "x", "tokens": ["Red", "fox", "."]}\n')
    assert read_sentences(path, column="tokens") == ["Red fox ."]


def test_json_array_of_objects_is_read(read_sentences, write_file):
    path = write_file(
        "a.json", '[\n  {\n    "id": 1,\n    "text": "Red fox"\n  },\n{"text": "dog"}]'
    )
    assert read_sentences(path) == ["red fox", "dog"]


def test_json_array_is_read_in_bounded_memory(prepare_corpus, write_file, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_SIZE", 1 << 14)
    path = write_file("a.json", json.dumps([{"text": "red fox", "more": "x" * 2000}] * 4000))
    tracemalloc.start()
    try:
        corpus = prepare_corpus(path)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert corpus.counts.tolist() == [4000, 4000]
    assert peak < path.stat().st_size / 2


def test_column_option_confirms_header_with_spaces(read_sentences, write_file):
    assert read_sentences(write_file("a.csv", "My review\nred fox\n"), column="my review") == [
        "red fox"
    ]


@pytest.fixture(params=["jsonl", "json", "parquet"])
def write_records(request, tmp_path):
    """A function that writes dicts, in each format that has lists and nested objects."""

    def write_rows(*rows):
        path = tmp_path / f"table.{request.param}"
        if request.param == "parquet":
            pq.write_table(pa.Table.from_pylist(rows), path)
        else:
            is_array = request.param == "json"
            path.write_text(json.dumps(rows) if is_array else "\n".join(map(json.dumps, rows)))
        return path

    return write_rows


@pytest.mark.parametrize(
    ("value", "column", "expected"),
    [
        (["Red", "fox"], "data", ["Red fox"]),
        ([10, 2], "data", ["10 2"]),
        ("10 2", "data", ["10 2"]),
        ({"body": "Red fox", "size": 2}, "data.body", ["red fox"]),
        ({"a": {"b": ["Red", "fox"]}}, "data.a.b", ["Red fox"]),
    ],
)
def test_metadata_column_is_never_chosen_over_other_text(
    prepare_corpus, decode_sentences, write_records, value, column, expected
):
    path = write_records({"source": "news", "data": value})
    with pytest.raises(UserError, match=f"one of 'source', '{column}' with --column"):
        prepare_corpus(path)
    assert decode_sentences(prepare_corpus(path, column=column)) == expected
    corpus = prepare_corpus(write_records({"id": 1, "vector": [0.5, 1.5], "data": value}))
    assert decode_sentences(corpus) == expected
    assert f"--column '{column}'" in corpus.format_summary()


def test_list_of_objects_is_rejected(prepare_corpus, write_records):
    path = write_records({"source": "chat", "messages": [{"content": "Hello"}]})
    with pytest.raises(UserError, match="one of 'source', 'messages'"):
        prepare_corpus(path)
    with pytest.raises(UserError, match=r"1: 'messages' has a token that is.*not a string"):
        prepare_corpus(path, column="messages")


def test_missing_nested_object_is_empty_document(prepare_corpus, write_records):
    path = write_records({"doc": {"body": "red fox"}}, {"doc": None}, {"doc": {"body": "dog"}})
    assert prepare_corpus(path).document_bounds.tolist() == [0, 2, 2, 3]


def test_cell_of_sentences_requires_lists_option(read_sentences, write_records):
    path = write_records({"text": ["The cat sat.", "The dog ran."]})
    with pytest.raises(UserError, match="--lists sentences"):
        read_sentences(path)
    assert read_sentences(path, lists="sentences") == ["the cat sat", "the dog ran"]


@pytest.mark.parametrize(
    ("name", "content"), [("a.json", "[[10, 2], [2, 3]]"), ("a.jsonl", "[10, 2]\n[2, 3]\n")]
)
def test_json_lists_without_objects_are_token_lists(read_sentences, write_file, name, content):
    assert read_sentences(write_file(name, content)) == ["10 2", "2 3"]


@pytest.mark.parametrize(
    "items",
    ["11,12,13", "11|12|13", "11;12", "[1.0, 2.0]", "(11, 12)", "['1', '2']", "B1,B2", "[7]"],
)
def test_string_of_ids_is_text_column(prepare_corpus, write_table, items):
    with pytest.raises(UserError, match="one of 'user', 'items' with --column"):
        prepare_corpus(write_table(user=["alice smith"], items=[items]))


def test_list_of_whole_floats_is_text_column(read_sentences, write_records):
    with pytest.raises(UserError, match="one of 'user', 'items' with --column"):
        read_sentences(write_records({"user": "alice smith", "items": [1.0, 2.0]}))
    assert read_sentences(write_records({"body": "red fox", "vector": [0.0, 0.5]})) == ["red fox"]


@pytest.mark.parametrize(("early", "late"), [(None, "red fox"), ("7", "7 8")])
def test_late_text_column_requires_column_option(read_sentences, write_table, early, late):
    path = write_table(source=["news site"] * 251, body=[early] * 250 + [late])
    with pytest.raises(UserError, match=r"(line 25[12] |parquet).*'source', 'body' with --column"):
        read_sentences(path)
    assert read_sentences(path, column="body")[-1] == late
    assert read_sentences(path, column="source") == ["news site"] * 251


@pytest.mark.parametrize(
    ("early", "late", "column"),
    [
        ({"tokens": []}, {"tokens": ["red", "fox"]}, "tokens"),
        ({}, {"text": "red fox"}, "text"),
        ({"page": {"size": 1}}, {"page": {"body": "red fox"}}, "page.body"),
    ],
)
def test_late_text_field_is_rejected(prepare_corpus, early, late, column):
    rows = [{"source": "news site"} | fields for fields in [early] * 250 + [late]]
    with pytest.raises(UserError, match=f"item 251 .*'source', '{column}' with --column"):
        prepare_corpus(rows)


def test_late_numbers_and_names_do_not_change_column(read_sentences, write_table):
    names = [f"name{index}" for index in range(251)]
    path = write_table(id=names, body=["red fox"] * 251, score=[None] * 250 + [1e-9])
    assert read_sentences(path, name_column="id") == ["red fox"] * 251


@pytest.mark.parametrize("value", ["5", "1e-3", "2024-01-02"])
def test_csv_name_above_numbers_shows_header(read_sentences, write_file, caplog, value):
    path = write_file("a.csv", f"review text,stars\nred fox,{value}\nblue jay,\n")
    assert read_sentences(path) == ["red fox", "blue jay"]
    assert not caplog.text
    with pytest.raises(UserError, match="no header row"):
        read_sentences(write_file("b.csv", f"red fox,NULL\nblue jay,{value}\n"))


@pytest.mark.parametrize("word", ["Excellent", "tweet"])
def test_csv_first_row_of_one_word_is_logged_as_header(read_sentences, write_file, caplog, word):
    path = write_file("a.csv", f"{word}\ndogs bark\n")
    assert read_sentences(path, column=word) == ["dogs bark"]
    assert not caplog.text
    assert read_sentences(path) == ["dogs bark"]
    assert f"reading '{word}' as the header" in caplog.text

"""What counts as a document, and what it is named."""

import pyarrow as pa
import pyarrow.parquet
import pytest

from w2vjax.errors import UserError


def test_documents_option_splits_lines(prepare_corpus, write_file):
    path = write_file("a.txt", "\ufeffRed fox. Dog\r\n\r\nowl")
    corpus = prepare_corpus(path, documents="lines")
    assert corpus.get_document_names() == [f"{path}:{line}" for line in (1, 2, 3)]
    assert corpus.document_bounds.tolist() == [0, 3, 3, 4]
    assert corpus.words() == prepare_corpus(path).words()


def test_name_column_names_documents(prepare_corpus, decode_sentences, write_file, tmp_path):
    paths = [
        write_file("a.csv", "Title,body\nThe Fox,red fox\n"),
        write_file("b.jsonl", '{"title": 7, "body": "old dog"}\n'),
        tmp_path / "c.parquet",
    ]
    pa.parquet.write_table(pa.table({"title": ["x", "y"], "body": ["owl", "elk"]}), paths[2])
    corpus = prepare_corpus(paths, name_column="title")
    assert corpus.get_document_names() == ["The Fox", "7", "x", "y"]
    assert decode_sentences(corpus) == ["red fox", "old dog", "owl", "elk"]
    assert prepare_corpus(corpus.path, max_tokens=5).get_document_names() == ["The Fox", "7", "x"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "id,text\n1,red\n1,fox\n", "a second document is named '1'"),
        ("a.csv", "id,text\n1,red\n,fox\n", "line 3 has no name in 'id'"),
        ("a.csv", "key,text\n1,red\n", "choose one of 'key', 'text' with --name-column"),
        ("a.txt", "red fox", r"--name-column is for .*, not .*a\.txt"),
    ],
)
def test_name_column_rejects_missing_or_duplicate_names(
    prepare_corpus, write_file, name, content, message
):
    with pytest.raises(UserError, match=message):
        prepare_corpus(write_file(name, content), name_column="id")


def test_dict_keys_name_documents(prepare_corpus, decode_sentences):
    corpus = prepare_corpus({"one": "Red fox.", 2: ["old", "dog"]})
    assert (corpus.get_document_names(), decode_sentences(corpus)) == (
        ["one", "2"],
        ["red fox", "old dog"],
    )

"""Rows keep their position and their label when they are read for downstream tasks."""

import pytest

from w2vjax.config import CorpusConfig
from w2vjax.downstream.reading import read_labelled, read_texts
from w2vjax.errors import UserError

PLAIN_ROWS = "a\tplain row\n" * 300
QUOTE_ROWS = 'a\t"opens a quote\nb\tsecond row\na\tcloses it"\n'


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'text\ncat\n""\ndog\n'),
        ("a.csv", "text\ncat\n\ndog\n\n"),
        ("a.csv", "id,text\n1,cat\n,\n\n3,dog\n"),
        ("a.tsv", 'text\ncat\n""\ndog\n'),
        ("a.tsv", "id\ttext\n1\tcat\n\t\n3\tdog\n"),
        ("a.jsonl", '{"text": "cat"}\n{"text": NaN}\n{"text": "dog"}\n'),
        ("a.json", '[{"text": "cat"}, {"text": NaN}, {"text": "dog"}]'),
        ("a.txt", "cat\n\ndog\n"),
    ],
)
def test_read_texts_keeps_empty_rows(write_file, name, content):
    path = write_file(name, content)
    names, texts = read_texts(path, CorpusConfig(documents="lines"))
    assert (names[-1], texts) == (f"{path}:3", ["cat", "", "dog"])


@pytest.mark.parametrize("label", ["null", "NaN", '""'])
def test_read_labelled_rejects_missing_label(write_file, label):
    path = write_file("a.jsonl", f'{{"text": "a", "label": 0}}\n{{"text": "b", "label": {label}}}')
    with pytest.raises(UserError, match="line 2 has no label in 'label'"):
        read_labelled(path)


def test_read_labelled_skips_rows_with_neither_text_nor_label(write_file):
    path = write_file("a.csv", "text,label\ncat,x\n,\n,y\n,\n")
    assert read_labelled(path) == (["cat", ""], ["x", "y"])


@pytest.mark.parametrize("first_rows", ["", PLAIN_ROWS], ids=["early", "late"])
def test_tsv_quoting_is_chosen_at_first_quote(write_file, first_rows):
    texts, _ = read_labelled(write_file("a.tsv", "label\ttext\n" + first_rows + QUOTE_ROWS))
    assert texts[first_rows.count("\n") :] == ['"opens a quote', "second row", 'closes it"']
    texts, _ = read_labelled(write_file("b.tsv", f'label\ttext\n{first_rows}a\t"two\nlines"\n'))
    assert texts[first_rows.count("\n") :] == ["two\nlines"]


@pytest.mark.parametrize(
    ("first_row", "last_rows", "message"),
    [
        ('a\t"quoted"\n', QUOTE_ROWS, "line 303 starts either a quoted cell or 3 rows"),
        ('a\t"quoted"\n', 'a\t"Go" he said\n', "line 303 has a stray quotation mark"),
        ('a\t"Go" he said\n', 'a\t"two\nlines"\n', "line 304 has 1 field"),
    ],
)
def test_tsv_row_that_contradicts_dialect_is_rejected(write_file, first_row, last_rows, message):
    with pytest.raises(UserError, match=message):
        read_labelled(write_file("a.tsv", "label\ttext\n" + first_row + PLAIN_ROWS + last_rows))

"""`w2vjax embed`, `w2vjax classes` and `word_classes`."""

import csv
from pathlib import Path

import numpy as np
import pytest

from w2vjax import UserError, Vectors, load
from w2vjax.cli.main import main
from w2vjax.downstream import word_classes
from w2vjax.table_formats import unescape_spreadsheet_text
from w2vjax.vectors import save

VECTORS = Vectors(
    ["the", "cat", "dog", "bond", "stock"],
    [[1, 1, 1], [2, 0, 0], [3, 0.5, 0], [0, 0, 2], [0, 0.5, 4]],
)


@pytest.fixture(autouse=True)
def _work_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(VECTORS, "v.bin")


def test_embed_reads_lines_rows_and_files(capsys):
    Path("t.txt").write_bytes(b"\xef\xbb\xbfThe cat\r\n\r\nbond")
    Path("t.csv").write_text('id;review\n1;"dog\ndog"\n')
    assert main(["embed", "v.bin", "t.txt", "t.csv", "--out", "t.npy"]) == 0
    assert np.load("t.npy").tolist() == [[1.5, 0.5, 0.5], [0, 0, 0], [0, 0, 2], [3, 0.5, 0]]
    assert "zero vector: number 2" in capsys.readouterr().err
    assert main(["embed", "v.bin", "t.txt", "t.csv", "--documents", "files", "--out", "t.vec"]) == 0
    assert load("t.vec").index_to_key == ["t.txt", "t.csv:1"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", 'text\ncat\n""\ndog\n'),
        ("t.csv", "text\ncat\n\ndog\n"),
        ("t.csv", "id,text\n1,cat\n2,\n3,dog\n"),
        ("t.tsv", "id\ttext\n1\tcat\n\t\n3\tdog\n"),
        ("t.txt", "cat\n\ndog\n"),
        ("t.txt", "cat\r\n \r\ndog"),
        ("t.jsonl", '{"text": "cat"}\n{"text": null}\n{"text": "dog"}\n'),
        ("t.jsonl", '{"text": ["cat"]}\n{"text": []}\n{"text": ["dog"]}\n'),
    ],
)
def test_embed_keeps_position_of_empty_row(name, content, capsys):
    Path(name).write_bytes(content.encode())
    assert main(["embed", "v.bin", name, "--out", "t.vec"]) == 0
    actual = load("t.vec")
    assert actual.index_to_key == [f"{name}:{row}" for row in (1, 2, 3)]
    assert actual.vectors.tolist() == [[2, 0, 0], [0, 0, 0], [3, 0.5, 0]]
    assert "zero vector: number 2" in capsys.readouterr().err


def test_embed_keeps_empty_first_and_last_lines():
    Path("t.txt").write_text("\ncat\n\n")
    assert main(["embed", "v.bin", "t.txt", "--out", "t.npy"]) == 0
    assert np.load("t.npy")[:, 0].tolist() == [0, 2, 0]


def test_embed_keeps_name_of_empty_row():
    Path("t.csv").write_text("id,text\na,\nb,cat\nc,\n")
    assert main(["embed", "v.bin", "t.csv", "--name-column", "id", "--out", "t.vec"]) == 0
    assert load("t.vec")[["a", "b", "c"]][:, 0].tolist() == [0, 2, 0]


def test_embed_reads_lists_as_sentences():
    Path("t.jsonl").write_text('{"text": ["Cat!", "Bond."]}\n')
    assert main(["embed", "v.bin", "t.jsonl", "--lists", "sentences", "--out", "t.npy"]) == 0
    assert np.load("t.npy").tolist() == [[1, 0, 1]]


@pytest.mark.parametrize("name", ["t.npy.gz", "t.safetensors.gz", "t.txt.bak"])
def test_embed_rejects_unknown_output_suffix(name, capsys):
    assert main(["embed", "missing.bin", "t.txt", "--out", name]) == 1
    assert "--out must end in .npy" in capsys.readouterr().err


def test_embed_rejects_duplicate_keys(capsys):
    Path("t.csv").write_text("id,text\nx,cat\nx,dog\n")
    assert main(["embed", "v.bin", "t.csv", "--name-column", "id", "--out", "t.vec"]) == 1
    assert "2 texts are named 'x'" in capsys.readouterr().err


@pytest.mark.parametrize(
    "command",
    [
        "embed v.bin t.txt --out a.npy",
        "embed v.bin t.txt --out a.vec",
        "classes v.bin --classes 2 --out a.txt",
    ],
)
def test_command_replaces_output_only_with_overwrite(command, capsys):
    Path("t.txt").write_text("cat\n")
    (output_path := Path(command.split()[-1])).write_bytes(b"previous")
    assert main(command.split()) == 1
    assert "--overwrite" in capsys.readouterr().err
    assert output_path.read_bytes() == b"previous"
    assert main([*command.split(), "--overwrite"]) == 0
    assert output_path.read_bytes() != b"previous"


def test_word_classes_ignore_vector_length():
    vectors = Vectors("abcd", [[1, 0], [0, 1], [50, 1], [1, 50]])
    assert word_classes(vectors, 2) == {"a": 0, "b": 1, "c": 0, "d": 1}


def test_word_classes_reject_more_classes_than_words():
    with pytest.raises(UserError, match="--classes must be from 1 to the 5 words"):
        word_classes(VECTORS, 6)


def test_classes_command_writes_and_prints_classes(capsys):
    assert main(["classes", "v.bin", "--classes", "3", "--out", "classes.txt"]) == 0
    assert Path("classes.txt").read_text() == "the 0\ncat 1\ndog 1\nbond 2\nstock 2\n"
    assert main(["classes", "v.bin", "--classes", "3"]) == 0
    assert capsys.readouterr().out.splitlines()[-1].split() == ["2", "2", "bond", "stock"]


def test_classes_command_escapes_formulas():
    words = ["=cmd()", "'=x", "@user", "a,=cmd()", "a;+b", "a =b", '"=c', "1,000"]
    save(Vectors(words, np.ones((len(words), 2))), "v.safetensors")
    assert main(["classes", "v.safetensors", "--classes", "1", "--out", "classes.txt"]) == 0
    lines = Path("classes.txt").read_text().splitlines()
    assert (lines[0], lines[-1]) == ("'=cmd() 0", "1,000 0")
    for delimiter in " ,;\t":
        cells = [cell for row in csv.reader(lines, delimiter=delimiter) for cell in row]
        assert not any(cell.startswith(tuple("=+-@")) for cell in cells)
    rows = csv.reader(lines, delimiter=" ")
    assert [unescape_spreadsheet_text(word) for word, _ in rows] == words

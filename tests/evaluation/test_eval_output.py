"""The output formats of `w2vjax eval`."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

from w2vjax.cli.main import main
from w2vjax.evaluation import WordPairs, evaluate, format_results
from w2vjax.evaluation.benchmarks import HEADLINE_WORD_PAIRS
from w2vjax.vectors import Vectors

FILES = {
    "a_1.vec": "3 2\ncat 1 0\ndog 0 1\nowl 1 2\n",
    "=b.vec": "3 2\ncat 1 0\ndog 1 0.1\nowl 0 1\n",
    "pairs.csv": ",word1,word2,similarity\n0,cat,dog,1.5\n1,cat,owl,3\n2,dog,owl,2\n3,,,\n",
    "sets.txt": ": birds\ndog owl cat\n: unknown\ndog owl elk\n",
}
COMMAND = ["eval", "a_1.vec", "=b.vec", "--similarity", "pairs.csv", "--outliers", "sets.txt"]


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, content in FILES.items():
        Path(name).write_text(content)


def test_csv_has_a_row_for_each_score_with_its_comparison(capsys):
    assert main([*COMMAND, "--format", "csv"]) == 0
    rows = list(csv.DictReader(capsys.readouterr().out.splitlines()))
    columns = ("vectors", "benchmark", "section", "metric", "score", "covered", "difference")
    assert [tuple(row[name] for name in columns) for row in rows[:7]] == [
        ("a_1.vec", "pairs.csv", "", "Spearman", "0.5", "3", ""),
        ("a_1.vec", "sets.txt", "", "Accuracy", "100.0", "1", ""),
        ("a_1.vec", "sets.txt", "", "OPP", "100.0", "1", ""),
        ("a_1.vec", "sets.txt", "birds", "Accuracy", "100.0", "1", ""),
        ("a_1.vec", "sets.txt", "unknown", "Accuracy", "", "0", ""),
        ("'=b.vec", "pairs.csv", "", "Spearman", "-1.0", "3", "-1.5"),
        ("'=b.vec", "sets.txt", "", "Accuracy", "0.0", "1", "-100.0"),
    ]
    assert len(rows) == 10


def test_csv_includes_the_mean_rho():
    vectors = Vectors(["cat", "dog", "owl"], np.array([[1, 0], [0, 1], [1, 2]]))
    pairs = [("cat", "dog"), ("cat", "owl"), ("dog", "owl")]
    report = evaluate(vectors, [WordPairs(name, pairs, [1, 3, 2]) for name in HEADLINE_WORD_PAIRS])
    *_, row = csv.DictReader(format_results(["v"], [report], format="csv").splitlines())
    assert (row["benchmark"], row["score"], row["analogy_method"]) == ("mean_rho", "0.5", "3CosAdd")


@pytest.mark.parametrize(
    ("name", "expected_parts"),
    [
        (
            "scores.md",
            ["| pairs.csv | Spearman | a_1.vec | 0.500 |", "| =b.vec | -1.000 | -1.500 |"],
        ),
        ("scores.tex", [r"pairs.csv & Spearman & a\_1.vec & 0.500 &", r"& 100.0\% &", "% Each"]),
        ("scores.txt", ["a_1.vec\n\nSimilarity"]),
    ],
)
def test_out_format_follows_the_suffix(name, expected_parts, capsys):
    assert main([*COMMAND, "--out", name]) == 0
    assert capsys.readouterr().out == ""
    text = Path(name).read_text(encoding="utf-8")
    assert [part for part in expected_parts if part not in text] == []


def test_out_replaces_a_file_only_with_overwrite(capsys):
    Path("scores.json").write_text("old")
    assert main([*COMMAND, "--out", "scores.json"]) == 1
    assert "--overwrite" in capsys.readouterr().err
    assert Path("scores.json").read_text() == "old"
    assert main([*COMMAND, "--out", "scores.json", "--overwrite"]) == 0
    first, second = json.loads(Path("scores.json").read_text())
    assert first["similarity"]["pairs.csv"]["rho"] == 0.5
    assert second["comparison"]["pairs.csv"]["difference"] == -1.5


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--json --format csv", "--json conflicts with --format csv"),
        ("--out scores.xlsx", "add --format"),
        ("--overwrite", "only to a file given with --out"),
    ],
)
def test_eval_rejects_conflicting_output_flags(flags, message, capsys):
    assert main([*COMMAND, *flags.split()]) == 1
    assert message in capsys.readouterr().err

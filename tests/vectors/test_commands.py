"""The commands that read vectors, run through `main`."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from w2vjax.cli.main import main
from w2vjax.vectors import Vectors, load, save
from w2vjax.vectors.subwords import Subwords

FILES = {
    "v.txt": "man 1 0 0\nwoman 1 1 0\nking 1 0 1\nqueen 1 1 1\napple 0 -1 -1\n",
    "odd.txt": "c++ 1 0\nwell-known 1 1\n. . . 0 1\n- -1 1\n\x1b[2J 1 2\n日本 2 1\n",
    "pairs.csv": "man,king,9,1\nman,queen,5,2\nman,apple,1,3\nman,x,1,4\n",
    "questions.txt": "man woman king queen\nman woman king apple\n",
    "sets.txt": "man king queen apple\n",
}
# A new process shows what the commands themselves import.
PROGRAM = """
import sys
from w2vjax.cli.main import main
for line in sys.argv[1:]:
    assert main(line.split()) == 0, line
    assert not {"jax", "tensorflow", "gensim", "scipy"} & sys.modules.keys(), line
"""


@pytest.fixture(autouse=True)
def _write_input_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, content in FILES.items():
        Path(name).write_text(content, encoding="utf-8")


@pytest.fixture
def run_command(capsys):
    """Return a function from a command line to its parsed JSON, or its single-spaced text."""

    def run_command(line):
        assert main(shlex.split(line)) == 0
        out = capsys.readouterr().out
        return json.loads(out) if "--json" in line else " ".join(out.split())

    return run_command


def test_commands_need_no_jax_or_unicode_terminal():
    lines = [
        "eval v.txt v.txt",
        "similar odd.txt c++",
        "convert v.txt v.bin",
        "align v.txt v.txt",
        "plot v.txt king --out plot.png",
    ]
    command = [sys.executable, "-c", PROGRAM, *lines]
    result = subprocess.run(
        command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert result.returncode == 0, result.stderr
    assert result.stdout.count(rb"\u65e5\u672c") == 1


def test_similar_ignores_broken_pipe():
    save(Vectors(map(str, range(30_000)), np.ones((30_000, 2))), "long.bin")
    command = [sys.executable, "-m", "w2vjax", "similar", "long.bin", "0", "--topn", "30000"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


def test_eval_compares_models(run_command):
    out = run_command("eval v.txt v.txt")
    assert out.count("family 100.0% 100.0 to 100.0 2/506") == 2
    assert "Google 2/19,544 v.txt 100.0% v.txt 100.0% +0.0 +0.0 to +0.0 1.0000" in out


def test_eval_prints_json_for_custom_benchmarks(run_command):
    flags = "--similarity pairs.csv --score-column 3 --analogies questions.txt --outliers sets.txt"
    first, second = run_command(f"eval v.txt odd.txt --json --candidates 4 {flags}")
    assert first["vectors"] == "v.txt"
    one = pytest.approx(1)
    assert first["similarity"] == {
        "pairs.csv": {"rho": one, "interval": [one, one], "covered": 3, "total": 4, "coverage": 75}
    }
    score = first["analogy"]["questions.txt"]
    assert (score["accuracy"], score["coverage"], first["rules"]["candidates"]) == (100, 50, 4)
    assert first["outliers"]["sets.txt"]["opp"] == 100
    assert second["comparison"]["pairs.csv"]["covered"] == 0
    [both] = run_command("eval v.txt --json --outliers sets.txt --with-bundled")
    assert list(both["outliers"]) == ["8-8-8", "sets.txt"]


@pytest.mark.parametrize(
    "line",
    [
        "similar v.txt king - man + woman",
        "similar v.txt 'king - man + woman'",
        "similar v.txt 'king -man +woman'",
        "similar v.txt king-man+woman",
        "similar v.txt king + woman − man --method mul",
        "analogy v.txt man king woman",
        "analogy v.txt man king woman --method mul",
    ],
)
def test_analogy_syntaxes_agree(run_command, line):
    vectors = load("v.txt")
    query = vectors.most_similar_cosmul if "mul" in line else vectors.most_similar
    [(_, score)] = query(["king", "woman"], ["man"], 1)
    neighbors = [{"word": "queen", "score": pytest.approx(score)}]
    expected = {"positive": ["king", "woman"], "negative": ["man"], "neighbours": neighbors}
    assert run_command(f"{line} --topn 1 --json") == [expected]
    assert run_command(f"{line} --topn 1").endswith(f"queen {score:.3f}")


def test_similar_accepts_words_with_signs_or_spaces(run_command):
    results = run_command("similar odd.txt c++ well-known '. . .' --json")
    assert [result["positive"] for result in results] == [["c++"], ["well-known"], [". . ."]]
    assert run_command("similar odd.txt - --json")[0]["positive"] == ["-"]
    assert r" \x1b[2J 0.447" in run_command("similar odd.txt c++")


def test_similar_restricts_answers(run_command):
    for option in "--limit", "--candidates":
        assert run_command(f"similar v.txt man {option} 2") == "man Cosine woman 0.707"


def test_odd_one_out_prints_outlier(run_command):
    assert run_command("odd-one-out v.txt king apple queen").startswith("apple Word")
    assert run_command("odd-one-out v.txt king apple queen --json")["odd_one_out"] == "apple"


def test_convert_round_trips_all_formats(run_command):
    for step in (
        "v.txt a.bin.gz",
        "a.bin.gz b.safetensors",
        "b.safetensors c.vec",
        "c.vec d --format glove",
    ):
        assert "5 words, 3 dimensions" in run_command(f"convert {step}")
    assert Path("d").read_text() == FILES["v.txt"]
    run_command("convert odd.txt c.vec --spaces-as _ --limit 3 --overwrite")
    assert load("c.vec").index_to_key == ["c++", "well-known", "._._."]
    run_command("convert v.txt board --format projector")
    assert Path("board/metadata.tsv").read_text().split() == load("v.txt").index_to_key


def test_convert_keeps_documents_or_reports_their_loss(run_command):
    model = load("odd.txt").replaced(documents=load("v.txt"))
    model.text_rules = {"tokenizer": "whitespace"}
    save(model, "a.safetensors")
    assert "Only" not in run_command("convert a.safetensors b.safetensors --spaces-as _")
    copy = load("b.safetensors")
    assert (len(copy.documents), copy.text_rules) == (5, model.text_rules)
    assert "vectors of the documents" in run_command("convert b.safetensors c.bin")


def test_convert_keeps_contexts_or_reports_their_loss(run_command):
    save(load("odd.txt").replaced(contexts=load("v.txt")), "a.safetensors")
    assert "Only" not in run_command("convert a.safetensors b.safetensors --spaces-as _")
    assert load("b.safetensors").contexts.index_to_key == load("v.txt").index_to_key
    assert "vectors of the contexts" in run_command("convert b.safetensors c.bin")


def test_eval_reports_ngram_use(run_command):
    save(load("v.txt").replaced(subwords=Subwords(np.eye(3), 2, 3)), "v.safetensors")
    line = "eval v.safetensors --similarity pairs.csv --score-column 3"
    assert (
        "4/4 100.0% Case is folded; items with an unknown word are scored by its n-"
        in run_command(line)
    )
    out = run_command(f"{line} --vocabulary-only")
    assert "3/4 75.0% Case is folded; items with an unknown word are skipped" in out


def test_align_translates_saves_and_lists_moved_words(run_command):
    matrix = np.random.default_rng(0).normal(size=(50, 4))
    words = [f"w{i}" for i in range(50)]
    save(Vectors(words, matrix), "en.bin")
    save(Vectors([f"{word}o" for word in words], matrix[:, ::-1]), "it.bin")
    Path("en-it.txt").write_text("".join(f"{word} {word}o\n" for word in words))
    line = "align en.bin it.bin --dictionary en-it.txt --translate w3"
    result = run_command(f"{line} --out mapped.bin --json")
    assert (result["anchors"], result["precision"]["1"]["correct"]) == (40, 10)
    assert result["translations"]["w3"][0]["word"] == "w3o"
    assert "at 1 100.0% 100.0 to 100.0 10/10" in run_command(line)
    np.testing.assert_allclose(load("mapped.bin").vectors, matrix[:, ::-1], atol=1e-5)

    matrix[5] *= -1
    save(Vectors(words, matrix), "later.bin")
    assert run_command("align en.bin later.bin --json")["moved"][0]["word"] == "w5"
    assert "in the target w5 -1.000" in run_command("align en.bin later.bin")


def test_plot_reads_pairs_from_flags_and_file(run_command):
    Path("royal.csv").write_text("King,Queen\nprince,princess\n")
    assert (
        run_command("plot v.txt --pairs man woman --pairs-file royal.csv --out p.html")
        == "p.html: 4 words"
    )
    assert '"arrows": [[0, 1], [2, 3]]' in Path("p.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("eval", "at least one"),
        ("eval absent.bin", "absent.bin: no such file"),
        ("eval v.txt --candidates -1", "--candidates"),
        ("eval v.txt --encoding klingon", "klingon"),
        ("eval v.txt --analogies absent.txt", "absent.txt"),
        ("eval v.txt --score-column 3", "--similarity"),
        ("similar v.txt", "expected a word"),
        ("similar v.txt king -", "expected a word"),
        ("similar v.txt Kign", "did you mean 'king'?"),
        ("similar v.txt king --topn 0", "--topn"),
        ("analogy v.txt man king wman", "did you mean 'man', 'woman'?"),
        ("odd-one-out v.txt man king", "three"),
        ("odd-one-out v.txt man king queen aple", "did you mean 'apple'?"),
        ("convert v.txt v.txt", "--overwrite"),
        ("convert v.txt absent/v.bin", "no directory absent"),
        ("convert v.txt . --format glove --overwrite", "is a directory"),
        ("convert v.txt v.csv", "--format"),
        ("convert odd.txt v.bin", "--spaces-as"),
        ("align v.txt odd.txt", "--dictionary"),
        ("align v.txt v.txt --held-out 0.5", "--held-out"),
        ("plot v.txt --out p.png", "at least two words"),
        ("plot v.txt king --out p.png --method tsne --seed 4294967296", "--seed"),
        ("plot v.txt king --out p.jpg", ".png"),
        ("similar v.txt king --topn 0 --method mul", "--topn"),
        ("align v.txt v.txt --out v.txt", "--overwrite"),
        ("plot v.txt kign --out p.png", "did you mean 'king'?"),
        ("plot v.txt --pairs man woman king --out p.png", "'king' is unpaired"),
        ("plot v.txt king --out p.png --font Absent", "--font"),
    ],
)
def test_invalid_input_prints_one_line_and_writes_nothing(capsys, line, message):
    assert main(line.split()) == 1
    out, err = capsys.readouterr()
    [error] = err.splitlines()
    assert message in error
    assert (out, {path.name for path in Path().iterdir()}) == ("", FILES.keys())


def test_plot_replaces_output_only_with_overwrite(run_command, capsys):
    Path("p.html").write_text("old")
    assert main(["plot", "v.txt", "king", "--out", "p.html"]) == 1
    assert "--overwrite" in capsys.readouterr().err
    assert Path("p.html").read_text() == "old"
    run_command("plot v.txt king --out p.html --overwrite")
    assert "queen" in Path("p.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "line",
    [
        "similar run.safetensors {}",
        "similar run.safetensors {} - man + woman --method mul",
        "analogy run.safetensors man {} woman",
        "odd-one-out run.safetensors man woman {}",
        "align run.safetensors run.safetensors --translate {}",
        "plot run.safetensors {} man --neighbours 4 --out p.html --overwrite",
    ],
)
def test_commands_normalize_queries(run_command, line):
    key, query = "a\u0916\u093c", "A\u0959"  # NFC decomposes U+0959.
    vectors = load("v.txt").replaced(
        index_to_key=["man", "woman", key, "queen", "apple"], text_rules={"tokenizer": "text"}
    )
    save(vectors, "run.safetensors")
    assert run_command(line.format(query)).replace(query, key) == run_command(line.format(key))

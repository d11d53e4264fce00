"""Reports of sweeps with synthetic results."""

import csv
import io
import json
import math
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

from w2vjax.cli.main import main
from w2vjax.errors import UserError
from w2vjax.sweeps import Estimate, estimate_difference, grid, report, sweep
from w2vjax.sweeps.directory import write_result
from w2vjax.sweeps.scoring import compute_stability
from w2vjax.table_formats import escape_latex
from w2vjax.vectors import Vectors, save_model

ANALOGY = {(8, 2): [10, 11, 12], (8, 5): [11, 12, 10.5], (16, 2): [20, 21, 22], (16, 5): [30]}
MARKUP = "=a|b_ $x^$ <i>&\\%#\x1b"
SETTINGS = grid(dim=[8, 16], window=[2, 5], seed=range(3))


def finish_run(run, analogy, neighbors=((1, 2), (0, 2)), vectors=None):
    result = {
        "scores": {"analogy": analogy, "mean_rho": None, "MEN": 0.5},
        "coverage": {"analogy": 80.0, "mean_rho": 0.0, "MEN": 50.0},
        "neighbours": neighbors,
        "seconds": 4.0,
        "words_per_second": 6000.0,
    }
    write_result(run.path, result)
    save_model(vectors or Vectors("ab", [[analogy], [1]]), run.path / "model.safetensors")


def compute_bias(vectors):
    return {"bias": vectors["a"][0] / 10}


@pytest.fixture
def out(topics, tmp_path, tasks):
    """A sweep whose last setting has one finished run, one failed run and one pending run."""
    runs = sweep(topics, tmp_path / "sweep", SETTINGS)
    for run, analogy in zip(runs, np.concatenate(list(ANALOGY.values())), strict=False):
        finish_run(run, analogy, [[1, 2 + run.options["seed"] // 2], [0, 2]])
    write_result(runs[10].path, {"error": "it diverged"})
    return tmp_path / "sweep"


def split_cells(text):
    return [[cell.strip() for cell in line.split("  ") if cell] for line in text.splitlines()]


def get_series(figure):
    lines, labels = figure.axes[0].get_legend_handles_labels()
    return {label: line.get_xydata() for label, line in zip(labels, lines, strict=True)}


def test_estimates_have_student_and_welch_intervals():
    # t(0.975) is 4.3027 for 2 degrees of freedom, and 2.7764 for 4.
    assert Estimate.from_sample([1, 2, 3, None]) == pytest.approx((2, 4.3027 / 3**0.5), 1e-4)
    expected = (10, 2.7764 * math.sqrt(2 / 3))
    assert estimate_difference([11, 12, 13], [1, 2, 3]) == pytest.approx(expected, 1e-4)
    assert estimate_difference([1, 2, 3], [7] * 5) == pytest.approx((-5, 4.3027 / 3**0.5), 1e-4)
    assert estimate_difference([1], [5, 6]) == (-4.5, None)
    assert estimate_difference([1, 1], [1, 1]).is_significant is False
    assert estimate_difference([None], [1]).is_significant is None


def test_compute_stability_averages_neighbor_overlap():
    assert compute_stability([[[1, 2], [3, 4]], [[2, 1], [4, 5]]]) == 75
    assert compute_stability([[[1, 2]]]) is None


def test_report_summarizes_unfinished_sweep(out):
    means, differences, notes = str(report(out, scores=["Analogy"])).split("\n\n")
    assert split_cells(means)[1] == ["8", "2", "3", "11.0 ± 2.5", "80.0%", "83.3%", "4.0", "6,000"]
    assert split_cells(means)[4] == ["16", "5", "1/3", "30.0", "80.0%", "-", "4.0", "6,000"]
    assert split_cells(differences)[1:] == [
        ["8", "5", "+0.2 ± 2.1", "no"],
        ["16", "2", "+10.0 ± 2.3", "yes"],
        ["16", "5", "+19.0", "?"],
    ]
    assert "from dim=8 window=2" in notes
    assert "Not finished: 1 of 12 runs.\ndim=16,window=5,seed=1 failed: it diverged" in notes


def test_report_lists_sweep_without_results(topics, tmp_path, tasks, capsys):
    sweep(topics, tmp_path, grid(dim=[8, 16]))
    assert main(["report", str(tmp_path)]) == 0
    rows = split_cells(capsys.readouterr().out)[1:3]
    assert [row[:3] for row in rows] == [["8", "0/1", "-"], ["16", "0/1", "-"]]


def test_report_shows_selected_columns(out, capsys):
    flags = "--scores MEN --columns seconds --plots none"
    assert main(["report", str(out), *flags.split()]) == 0
    output = capsys.readouterr().out
    header, first_row, *_ = split_cells(output)
    assert header == ["dim", "window", "MEN", "Seconds"]
    assert first_row == ["8", "2", "0.500 ± 0.000", "4.0"]
    assert "Δ" not in output and "Stability" not in output


def test_partial_baseline_matches_other_options(out):
    rows = list(csv.DictReader(io.StringIO(report(out, baseline={"dim": 16}).table("csv"))))
    assert [row["baseline"] for row in rows] == ["dim=16 window=2", "dim=16 window=5", "", ""]
    first = rows[0]
    assert (first["analogy difference"], first["analogy beyond noise"]) == ("-10.0", "True")
    assert (first["MEN"], first["MEN coverage"], first["mean_rho"]) == ("0.5", "50.0", "")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"baseline": {"dim": 7}}, "no setting has --baseline dim=7"),
        ({"scores": ["men2"]}, r"no score 'men2'.*MEN"),
        ({"minimize": "bias"}, "no score 'bias'"),
        ({"columns": "time"}, "--columns takes seeds"),
        ({"metrics": lambda vectors: {"MEN": 1}}, "'MEN', which is a benchmark's name"),
    ],
)
def test_report_rejects_invalid_argument(out, arguments, message):
    with pytest.raises(UserError, match=message):
        report(out, **arguments)


def test_report_rejects_other_directory(tmp_path):
    with pytest.raises(UserError, match="is not a sweep"):
        report(tmp_path)


def test_report_computes_metrics_with_intervals_and_plots(out):
    actual = report(out, metrics=compute_bias, scores="bias", columns=["coverage", "differences"])
    means, differences, _ = map(split_cells, str(actual).split("\n\n"))
    assert means[:2] == [["dim", "window", "bias"], ["8", "2", "1.10 ± 0.25"]]
    assert differences[2] == ["16", "2", "+1.00 ± 0.23", "yes"]
    assert get_series(actual.figures["by-dim"])["window=2"][:, 1] == pytest.approx([1.1, 2.1])


def test_sweep_replaces_metrics_of_all_earlier_runs(topics, out):
    sweep(topics, out, SETTINGS[:1], metrics=compute_bias)
    assert report(out).settings[2].get_values("bias") == pytest.approx([2, 2.1, 2.2])
    (run,) = sweep(topics, out, SETTINGS[:1], metrics=lambda vectors: {"bias": len(vectors)})
    assert run.scores["bias"] == 2
    assert report(out).settings[2].get_values("bias") == [2, 2, 2]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({}, ["30.0"]),
        ({"maximize": "bias"}, ["30.0", "3.00"]),
        ({"minimize": "bias"}, [r"1.10 $\pm$ 0.25", "30.0"]),
    ],
)
def test_latex_marks_best_scores(out, arguments, expected):
    latex = report(out, metrics=compute_bias, **arguments).table("latex")
    assert [x.partition("}")[0] for x in latex.split(r"\textbf{\boldmath ")[1:]] == expected


def test_figures_show_scores_with_units_and_separate_error_bars(out):
    records = [{"words": 10, "analogy": 1.0}, {"words": 20}, {"words": 30, "analogy": 2.0}]
    partial_log = "".join(json.dumps(record) + "\n" for record in records) + '{"words": 4'
    (out / "runs/dim=16,window=5,seed=1/metrics.jsonl").write_text(partial_log)
    figures = report(out, scores="analogy").figures
    assert {name: figure.axes[0].get_xlabel() for name, figure in figures.items()} == {
        "by-dim": "dim (dimensions)",
        "by-window": "window (words)",
        "by-time": "Training time (seconds)",
        "curves": "Training progress (words)",
    }
    assert figures["by-dim"].axes[0].get_ylabel() == "Analogy (% correct)"
    by_dim, by_time = get_series(figures["by-dim"]), get_series(figures["by-time"])
    np.testing.assert_allclose(by_dim["window=2"], [[7.9, 11], [15.9, 21]])
    np.testing.assert_allclose(by_dim["window=5"][:, 0], [8.1, 16.1])
    np.testing.assert_allclose([x[0, 0] for x in by_time.values()], [4, 4.05, 4.1, 4.15])
    assert by_time["dim=16 window=5"][0, 1] == 30
    assert get_series(figures["curves"])["dim=16 window=5"].tolist() == [[10, 1], [30, 2]]


def test_report_has_short_repr(out):
    actual = report(out)
    assert repr(actual) == "<Report of 4 settings, with scores ['analogy', 'mean_rho']>"
    assert repr(actual.settings[0]) == "Setting(options={'dim': 8, 'window': 2})"


def test_report_replaces_files_only_in_own_directory(out, tmp_path, capsys):
    paper = tmp_path / "paper"
    paper.mkdir()
    (paper / "table.tex").write_text("mine")
    command = ["report", str(out), "--plots", "none"]
    assert [main(command), main(command), main([*command, "--out", str(paper)])] == [0, 0, 1]
    assert "table.tex exists; give --overwrite" in capsys.readouterr().err
    assert {path.name: path.read_text() for path in paper.iterdir()} == {"table.tex": "mine"}
    assert main([*command, "--out", str(paper), "--overwrite"]) == 0
    assert (paper / "table.tex").read_text() == (out / "report/table.tex").read_text()


def test_report_escapes_names_in_every_format(tmp_path, tasks, capsys):
    corpus, out = tmp_path / "a.jsonl", tmp_path / "sweep"
    corpus.write_text((json.dumps({MARKUP: "red fox", "b": "old dog"}) + "\n") * 5)
    for run in sweep(corpus, out, grid(column=[MARKUP, "b"])):
        finish_run(run, 10)
    assert main(["report", str(out), "--plots", "svg"]) == 0
    escaped = MARKUP.replace("\x1b", r"\x1b")
    assert escaped in capsys.readouterr().out
    files = {path.name: path.read_text() for path in (out / "report").iterdir()}
    assert not any("\x1b" in text for text in files.values())
    assert list(csv.reader(io.StringIO(files["table.csv"])))[1][0] == "'" + escaped
    assert r"| =a\|b\_ \$x^\$ \<i\>\&\\%\#\\x1b | 1 |" in files["table.md"]
    assert (
        r"=a\textbar{}b\_ \$x\textasciicircum{}\$ \textless{}i\textgreater{}\&\textbackslash{}\%\#"
        in files["table.tex"]
    )
    assert escaped in ElementTree.fromstring(files["by-column.svg"]).itertext()
    table = ElementTree.fromstring(report(out)._repr_html_().partition("</table>")[0] + "</table>")
    assert "".join(table.find("tbody/tr/td").itertext()) == escaped
    assert escape_latex("[a] --b") == "{[}a{]} -{}-b"


def test_report_scores_own_benchmarks_without_jax(topics, tmp_path, tasks):
    (run,) = sweep(topics, tmp_path / "sweep", [{}])
    finish_run(run, 10, vectors=Vectors("abcd", [[1, 0], [1, 1], [0, 1], [-1, -1]]))
    (tmp_path / "pairs.txt").write_text("a b 0 9\na c 1 1\na z 2 5\nb z 3 5\n")
    (tmp_path / "sets.txt").write_text("a b c d\nb c d a\n")
    script = "import sys; from w2vjax.cli.main import main; main(); print('jax' in sys.modules)"
    flags = "sweep --similarity pairs.txt --score-column 4 --outliers sets.txt --plots none"
    command = [sys.executable, "-c", script, "report", *flags.split()]
    output = subprocess.check_output(command, text=True, cwd=tmp_path)
    assert split_cells(output)[1][5:9] == ["1.000", "50.0%", "50.0", "100.0%"]
    assert output.endswith("False\n")


def test_report_rescores_under_other_rules(topics, tmp_path, tasks):
    (run,) = sweep(topics, tmp_path, [{}])
    # `dog` is nearer than `queen` to king - man + woman.
    words = ["man", "woman", "king", "queen", "dog"]
    rows = [[1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 1, 1], [-1, 1, 1]]
    finish_run(run, 10, vectors=Vectors(words, rows))
    reports = [report(tmp_path, **x) for x in ({}, {"candidates": 4}, {"limit": 4}, {"limit": 3})]
    assert [x.settings[0].get_values("analogy") for x in reports] == [[10], [100], [100], [None]]
    assert report(tmp_path, candidates=0).settings[0].get_values("analogy")[0] < 100
    assert "Scored with --candidates 4 --method 3CosAdd." in str(reports[1])


def test_report_omits_option_that_only_some_models_read(topics, tmp_path, tasks):
    sweep(topics, tmp_path, grid(model=["cbow", "svd"]), epochs=2)
    assert [setting.name for setting in report(tmp_path).settings] == ["model=cbow", "model=svd"]
    sweep(topics, tmp_path, grid(model="skipgram"))
    assert report(tmp_path).settings[0].name == "epochs=2 model=cbow"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex and booktabs")
def test_latex_table_compiles(tmp_path, tasks):
    names = [MARKUP, "[x]*", "*{~}", "тема", "文本 😀", "Größe żółć þ", "a\nb ^^M \"q\" ``z'' ,,"]
    corpus = tmp_path / "a.jsonl"
    corpus.write_text((json.dumps(dict.fromkeys(names, "red fox")) + "\n") * 5)
    failed, *runs = sweep(corpus, tmp_path / "sweep", grid(column=names, seed=[0, 1]))
    write_result(failed.path, {"error": "".join(names)})
    for index, run in enumerate(runs):
        finish_run(run, index % 5)
    report(tmp_path / "sweep").save(tmp_path, plots=None)
    assert r"\textbf" in (tmp_path / "table.tex").read_text()
    document = (
        r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{table}\end{document}"
    )
    subprocess.run(["pdflatex", "-halt-on-error", document], cwd=tmp_path, input=b"", check=True)
    assert (tmp_path / "texput.pdf").read_bytes().startswith(b"%PDF")

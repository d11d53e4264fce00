"""Sweeps that train. tests/launch has the Slurm array."""

import json
import os
import re
import shutil
import signal
import subprocess
import time

import pytest

import w2vjax
from w2vjax.cli.main import main
from w2vjax.corpus import STATE_OF_THE_UNION
from w2vjax.evaluation import evaluate
from w2vjax.sweeps import grid, report, sweep
from w2vjax.training import provenance
from w2vjax.training.run_directory import RunDirectory, read_metrics

OPTIONS = {"dim": 8, "epochs": 1, "optimizer": "sgd", "max_tokens": 60_000, "workers": 1}
USER_MODULE = """
import os, signal
from w2vjax.models.skipgram import SkipGram

class Raising(SkipGram):
    def __init__(self, *_):
        raise ZeroDivisionError("my bug")

class Killed(SkipGram):
    def __init__(self, *_):
        os.kill(os.getpid(), signal.SIGKILL)

def get_first_value(vectors):
    return {"first": vectors.vectors[0, 0]}
"""


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Three runs that fail in different ways, and then four valid runs, on one worker."""
    directory = tmp_path_factory.mktemp("running")
    (directory / "sweep_test_models.py").write_text(USER_MODULE)
    settings = [
        *grid(model=["sweep_test_models:Killed", "sweep_test_models:Raising"]),
        {"learning_rate": 1000},
        *grid(learning_rate=[0.02, 0.03], seed=[0, 1]),
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(directory)
        patch.delenv("JAX_COMPILATION_CACHE_DIR", raising=False)
        options = OPTIONS | {"metrics": "sweep_test_models:get_first_value", "evaluations": 1}
        return sweep(STATE_OF_THE_UNION, directory / "sweep", settings, **options)


def test_sweep_records_failures_and_continues(runs):
    killed, raising, diverged, *valid = runs
    assert "was killed" in killed.error
    assert raising.error == "ZeroDivisionError: my bug"
    assert "sweep_test_models.py" in (raising.path / "sweep.log").read_text()
    assert "diverged" in diverged.error
    assert [(run.is_finished, run.error) for run in valid] == [(True, None)] * 4


def test_sweep_compiles_once_for_all_seeds_and_rates(runs):
    programs = [x.name.partition("-")[0] for x in runs[0].path.parents[1].glob("compiled/jit_*")]
    assert any("on_replica" in name for name in programs)
    assert len(programs) == len(set(programs))


def test_run_repeats_from_recorded_options(runs, tmp_path):
    manifest = json.loads((runs[-1].path / "config.json").read_text())
    repeated = w2vjax.train(STATE_OF_THE_UNION, tmp_path, **manifest["options"])
    assert repeated.vectors.tobytes() == w2vjax.load(runs[-1].path).vectors.tobytes()
    assert manifest["corpus"]["fingerprint"] == RunDirectory(tmp_path).open_corpus().fingerprint
    assert {"python", "w2vjax", "jax", "numpy"} < set(manifest["versions"])
    assert manifest["commits"] == provenance.get_commits()


def test_sweep_takes_corpus_and_options_from_recorded_run(runs, tmp_path, tasks):
    (run,) = sweep(out=tmp_path, settings=grid(seed=[5]), config=runs[-1].path / "config.json")
    assert run.options.items() >= (runs[-1].options | {"seed": 5}).items()
    assert tasks[0].corpus.startswith(str(runs[-1].path.parent))


def test_renamed_sweep_keeps_its_runs_and_corpus(runs, tmp_path, tasks):
    original = runs[0].path.parents[1]
    renamed = shutil.move(original, tmp_path / "renamed")
    try:
        corpus = RunDirectory(renamed / "runs" / runs[-1].name).open_corpus()
        (run,) = sweep(STATE_OF_THE_UNION, renamed, [{"learning_rate": 0.03, "seed": 1}], **OPTIONS)
        assert (corpus.num_tokens, run.scores, tasks) == (60_000, runs[-1].scores, [])
    finally:
        shutil.move(renamed, original)


def test_report_has_scores_of_runs(runs):
    setting = report(runs).settings[-1]
    expected = [evaluate(w2vjax.load(run.path)) for run in setting.runs]
    assert setting.get_values("mean_rho") == pytest.approx([x.mean_rho for x in expected])
    google = expected[0].analogy["Google"]
    assert setting.get_coverage("analogy") == google.coverage
    semantic, syntactic = map(setting.get_coverage, ("semantic", "syntactic"))
    assert semantic * 8869 + syntactic * 10675 == pytest.approx(100 * google.covered)
    assert 0 < setting.stability < 100
    result = setting.results[0]
    assert result["seconds"] * result["words_per_second"] == pytest.approx(60_000)


def test_sweep_computes_metrics_during_and_after_training(runs):
    expected = w2vjax.load(runs[-1].path).vectors[0, 0]
    assert runs[-1].scores["first"] == expected
    assert read_metrics(runs[-1].path)[-1]["first"] == pytest.approx(expected)
    assert report(runs).figures["curves"].axes[-1].get_ylabel() == "first"


def test_get_commits_marks_changed_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert provenance.get_commits()["working_folder"] is None
    (tmp_path / "model.py").write_text("1")
    for command in ("init", "add .", "-c user.name=a -c user.email=a@example.com commit -m a"):
        subprocess.run(["git", *command.split()], check=True, capture_output=True)
    commit = provenance.get_commits()["working_folder"]
    assert re.fullmatch("[0-9a-f]{40,64}", commit)
    (tmp_path / "model.py").write_text("22")
    assert provenance.get_commits()["working_folder"] == commit + "-dirty"


def test_interrupted_sweep_resumes(topics, tmp_path, launch, capsys):
    flags = "--grid seed=0,1 --dim 16 --epochs 50 --batch-tokens 2048"
    arguments = ["sweep", topics, "--out", tmp_path, *flags.split()]
    process, deadline = launch(*arguments, start_new_session=True), time.monotonic() + 120
    while not any(path.stat().st_size for path in tmp_path.glob("runs/*/metrics.jsonl")):
        assert time.monotonic() < deadline and process.poll() is None
        time.sleep(0.02)
    os.killpg(process.pid, signal.SIGINT)  # As a terminal does at Ctrl-C.
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 130
    assert not any(run.error for run in report(tmp_path).settings[0].runs)

    assert main(list(map(str, arguments))) == 0
    assert "Seeds" in capsys.readouterr().out
    assert len(report(tmp_path).settings[0].results) == 2
    assert any("resuming at batch" in x.read_text() for x in tmp_path.glob("runs/*/sweep.log"))

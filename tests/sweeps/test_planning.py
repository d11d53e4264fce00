"""The runs of a sweep, their names, and the checks that precede training."""

import itertools
import json
import sys
from pathlib import Path

import numpy as np
import pytest

from w2vjax.cli.main import main
from w2vjax.config import CorpusConfig
from w2vjax.corpus import PreparedCorpus, prepare
from w2vjax.errors import UserError
from w2vjax.models.seam import choose_epochs
from w2vjax.sweeps import grid, report, running, sweep
from w2vjax.sweeps.devices import Devices
from w2vjax.sweeps.directory import to_directory_name, write_result
from w2vjax.sweeps.settings import parse_axes

pytestmark = pytest.mark.usefixtures("tasks")

USER_MODULE = """
from w2vjax.objectives.negative_sampling import NegativeSampling

class Hinge(NegativeSampling):
    @classmethod
    def defaults(cls, config):
        return super().defaults(config) | {"margin": 1.0, "squared": False}
"""


@pytest.fixture
def out(tmp_path):
    return tmp_path / "sweep"


@pytest.fixture
def user_module(tmp_path, monkeypatch):
    path = tmp_path / "planning_losses.py"
    path.write_text(USER_MODULE)
    monkeypatch.syspath_prepend(tmp_path)
    yield path
    del sys.modules[path.stem]


@pytest.fixture
def periods(tmp_path, monkeypatch):
    """Write early.txt and late.txt in the current directory."""
    monkeypatch.chdir(tmp_path)
    Path("early.txt").write_text("red fox\n" * 5)
    Path("late.txt").write_text("old dog\n" * 100_000)


def get_names(runs):
    return [run.name for run in runs]


def get_words(tasks):
    return [PreparedCorpus.open(task.corpus).words() for task in tasks]


def test_parse_axes_converts_values_by_option():
    arguments = ["max-tokens=1e6,none", "subsample=0,1e-4", "column=2020,text", "corpus=1990"]
    assert parse_axes([*arguments, "custom=1,0.5,true,soft"], "--grid") == {
        "max_tokens": [1_000_000, None],
        "subsample": [0, 0.0001],
        "column": ["2020", "text"],
        "corpus": ["1990"],
        "custom": [1, 0.5, True, "soft"],
    }


def test_sweep_names_runs_by_differing_options(topics, out):
    runs = sweep(topics, out, grid(dim=np.array([8, 16]), model="cbow", seed=range(2)), epochs=1)
    assert get_names(runs) == [f"dim={dim},model=cbow,seed={x}" for dim in (8, 16) for x in (0, 1)]
    assert get_names(sweep(topics, out, [{"dim": 8}], epochs=2)) == ["epochs=2,dim=8"]


def test_sweep_trains_only_new_or_unfinished_runs(topics, out, tasks):
    finished, failed, pending = sweep(topics, out, grid(dim=[8, 16, 24]))
    write_result(finished.path, {"scores": {}})
    write_result(failed.path, {"error": "no"})
    # 5 is the default window, and the checkpoint interval changes no result.
    runs = sweep(topics, out, grid(window=[5, 2], dim=[8, 16, 24]), checkpoint_seconds=7)
    assert runs[:3] == [finished, failed, pending]
    assert get_names(runs[3:]) == [f"window=2,dim={dim}" for dim in (8, 16, 24)]
    assert [task.path for task in tasks] == [run.path for run in runs[1:]]
    assert {task.options["checkpoint_seconds"] for task in tasks} == {7}


def test_run_names_are_safe_and_unique(topics, out, tasks, tmp_path):
    table = tmp_path / "a.csv"
    table.write_text("../a b,..;a b\n" + "red fox,old dog\n" * 5)
    runs = sweep(table, out, [{"column": "../a b"}, {"column": "../a b", "window": None}])
    assert get_names(runs) == ["column=.._a_b"] * 2
    assert sweep(table, out, grid(column=["../a b", "..;a b"]))[1].name == "column=.._a_b+2"
    assert get_words(tasks) == [["fox", "red"], ["dog", "old"]]
    assert to_directory_name({"column": "тема" * 50}) == "column=" + ("тема" * 50)[:71]
    assert runs[0].path.parent == out / "runs"
    first, second = (sweep(topics, tmp_path / "b", [{}], **x)[0] for x in ({"dim": 8}, {}))
    assert get_names([first, second]) == ["defaults", "defaults+2"]


def test_sweep_drops_option_where_it_has_no_effect(topics, out, tasks):
    runs = sweep(topics, out, grid(phrases=[0, 1], phrase_threshold=[5, 50]))
    expected = ["phrases=0"] * 2 + [f"phrases=1,phrase_threshold={x}" for x in (5, 50)]
    assert (get_names(runs), len(tasks)) == (expected, 3)
    runs = sweep(topics, out, grid(model=["cbow", "svd"], negatives=[2, 15]), replicas=2)
    assert get_names(runs)[2:] == ["model=svd"] * 2
    assert [task.device_count for task in tasks] == [2, 2, 1]
    with pytest.raises(UserError, match="--negatives has no effect on --model svd"):
        sweep(topics, out, grid(negatives=[2, 15]), model="svd")


def test_sweep_honors_or_rejects_options_of_prepared_corpus(topics, out, tasks, tmp_path):
    config = CorpusConfig(phrases=1, tokenizer="whitespace")
    corpus = prepare(topics, tmp_path / "corpus", config)
    with pytest.raises(UserError, match="--phrases 1, not 0"):
        sweep(corpus.path, out, grid(phrases=[0, 1]))
    with pytest.raises(UserError, match="--tokenizer whitespace, not text"):
        sweep(corpus.path, out, [{}], tokenizer="text")
    unset, explicit = sweep(corpus.path, out, grid(phrases=[None, 1]))
    assert (unset, len(tasks)) == (explicit, 1)
    assert (unset.options["phrases"], unset.options["tokenizer"]) == (1, "whitespace")


def test_sweep_reuses_released_runs_of_prepared_corpus(topics, out, tmp_path):
    corpus = prepare(topics, tmp_path / "corpus", CorpusConfig(tokenizer="whitespace"))
    runs = sweep(corpus.path, out, [{}])
    manifest = json.loads((out / "sweep.json").read_text())
    entry = manifest["runs"]["defaults"]
    del entry["fingerprints"], entry["options"]["schedule"], entry["options"]["warmup"]
    entry["options"]["tokenizer"] = "text"
    (out / "sweep.json").write_text(json.dumps(manifest))
    assert sweep(corpus.path, out, [{}]) == runs


def test_sweep_reads_text_once_for_all_sizes(topics, out, tasks):
    class CountingCorpus:
        read_count = 0

        def __iter__(self):
            self.read_count += 1
            return iter(topics.read_text().splitlines())

    source = CountingCorpus()
    sweep(source, out, grid(max_tokens=[1000, 5000], phrases=[0, 1], seed=[0, 1]))
    corpora = [PreparedCorpus.open(task.corpus) for task in tasks[::2]]
    assert [corpus.num_tokens for corpus in corpora[::2]] == [1000, 5000]
    assert [corpus.config.phrases for corpus in corpora] == [0, 1, 0, 1]
    assert source.read_count == 1


def test_default_epochs_are_shared_by_all_sizes(out, tasks, tmp_path):
    corpus = prepare([["red", "fox"] * 200_000], tmp_path / "corpus")
    expected = choose_epochs(corpus.num_tokens)
    assert expected != choose_epochs(1000)
    sweep(corpus.path, out, grid(max_tokens=[1000, None]))
    assert [task.options["epochs"] for task in tasks] == [expected] * 2
    sweep(corpus.path, out, [{"epochs": 2}, {}, {"model": "svd"}], max_tokens=2000)
    assert [task.options.get("epochs") for task in tasks] == [2, expected, None]


def test_grid_rejects_too_many_runs_before_listing_them(topics, out):
    assert len(grid(dim=range(100), seed=range(100))) == 10_000
    with pytest.raises(UserError, match="at most 10,000 runs at once, and this one has 1,000,000,"):
        grid(**dict.fromkeys("abcd", range(1000)))
    with pytest.raises(UserError, match="this one has more"):
        grid(seed=itertools.count())
    with pytest.raises(UserError, match="this one has more"):
        sweep(topics, out, itertools.repeat({}))
    assert not out.exists()


def test_sweep_reuses_generator_for_several_tokenizers(out, tasks):
    sweep(iter(["Red fox"] * 5), out, grid(tokenizer=["text", "whitespace"]))
    assert get_words(tasks) == [["fox", "red"], ["Red", "fox"]]


@pytest.mark.usefixtures("periods")
def test_corpus_axis_gives_each_run_its_corpus(out, tasks, capsys):
    assert (
        main(["sweep", "--out", str(out), "--grid", "corpus=early.txt,late.txt", "seed=0,1"]) == 0
    )
    assert get_words(tasks) == [["fox", "red"]] * 2 + [["dog", "old"]] * 2
    assert {task.options["epochs"] for task in tasks} == {choose_epochs(200_000)}
    assert [x.name for x in report(out).settings] == ["corpus=early.txt", "corpus=late.txt"]
    runs = sweep(out=out, settings=grid(corpus=[Path("late.txt"), "./early.txt"]))
    assert get_names(runs) == ["corpus=late.txt,seed=0", "corpus=early.txt,seed=0"]


@pytest.mark.usefixtures("periods")
def test_corpus_axis_rejects_changed_or_invalid_corpus(out):
    sweep(out=out, settings=grid(corpus=["early.txt"]))
    Path("early.txt").write_text("red hen\n" * 5)
    with pytest.raises(UserError, match="another corpus"):
        sweep(out=out, settings=grid(corpus=["early.txt"]))
    with pytest.raises(UserError, match="corpus is in the grid too"):
        sweep("late.txt", out, grid(corpus=["early.txt"]))
    with pytest.raises(UserError, match="must be a path, glob or tfds:NAME, not a list"):
        sweep(out=out, settings=[{"corpus": ["red fox"]}])
    with pytest.raises(UserError, match="name a corpus"):
        sweep(out=out, settings=[{}])


@pytest.mark.usefixtures("periods")
def test_config_file_supplies_corpus_options_and_grid(tmp_path, tasks, monkeypatch):
    config = tmp_path / "sweep.toml"
    config.write_text('corpus = "early.txt"\ndim = 8\n[grid]\nmin-count = [1, 2]\nseed = [0, 1]')
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")

    def run_command(out, flags=""):
        assert main(["sweep", "--config", str(config), "--out", out, *flags.split()]) == 0
        return [tuple(x.options.get(k) for k in ("dim", "min_count", "seed")) for x in tasks]

    assert run_command("a") == [(8, 1, 0), (8, 1, 1), (8, 2, 0), (8, 2, 1)]
    assert run_command("b", "--min-count 3 --dim 4") == [(4, 3, 0), (4, 3, 1)]
    assert run_command("c", "--grid seed=7 dim=2") == [(2, 1, 7), (2, 2, 7)]
    config.write_text('[grid]\ncorpus = ["early.txt"]')
    assert get_names(sweep(out="d", config=config)) == ["corpus=early.txt"]
    assert get_words(tasks) == [["fox", "red"]]


def test_declared_option_is_axis_and_flag(topics, out, tasks, user_module):
    flags = "--grid objective=nce,planning_losses:Hinge margin=0.5,1 --squared true"
    assert main(["sweep", str(topics), "--out", str(out), *flags.split()]) == 0
    values = [(task.options.get("margin"), task.options.get("squared")) for task in tasks]
    assert str(values) == "[(None, None), (0.5, True), (1.0, True)]"
    (default,) = sweep(topics, out, [{"objective": "planning_losses:Hinge", "squared": True}])
    assert default.name.endswith("Hinge,margin=1")


def test_changed_user_code_makes_earlier_runs_stale(topics, out, user_module):
    def run_sweep(*margins):
        settings = grid(objective="planning_losses:Hinge", margin=margins)
        return [run.path for run in sweep(topics, out, [{}, *settings])]

    def get_reported_paths():
        return [run.path for setting in report(out).settings for run in setting.runs]

    original = run_sweep(1, 2)
    user_module.write_text(USER_MODULE + "    scale = 2\n")
    changed = run_sweep(1)
    assert changed[0] == original[0] and changed[1] not in original
    assert get_reported_paths() == changed
    assert "Left out: 2 runs whose user code" in str(report(out))
    user_module.write_text(USER_MODULE)
    assert run_sweep(1, 2) == get_reported_paths() == original


def test_warm_start_is_checked_and_identifies_run(topics, out, tmp_path):
    start = tmp_path / "start.txt"
    start.write_text("2 3\nt0w0 1 2 3\nt0w1 3 2 1\n")
    with pytest.raises(UserError, match="has --dim 3, not 100"):
        sweep(topics, out, grid(dim=[3, 100]), start_from=start)
    explicit, inherited = sweep(topics, out, grid(dim=[3, None]), start_from=start)
    assert explicit == inherited
    start.write_text("2 3\nt0w0 9 2 3\nt0w1 3 2 1\n")
    assert sweep(topics, out, [{}], start_from=start)[0].path != inherited.path


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--grid dim=8,0", "--dim must be an integer from 1 to 100,000, not 0"),
        ("--grid dim=8,big", "not 'big'"),
        ("--grid dims=8", "there is no option 'dims'; try dim"),
        ("--grid dim=8, 16", "--grid takes NAME=VALUE,VALUE"),
        ("--grid dim=8 --grid dim=9", "names dim twice"),
        ("--grid dim=8 --dim 9", "--dim is in the grid too"),
        ("--grid model=cbow,skipgarm", "--model must be"),
        ("--grid min_count=1,9999", "min_count=9999: no word reaches"),
        ("--grid start_from=none,missing.bin", "missing.bin"),
        ("--grid schedule=linear,missing:decay", "missing:decay cannot be imported"),
        ("--grid seed=0 --metrics missing:bias", "missing:bias cannot be imported"),
        ("--grid metrics=a:b", "metrics cannot be an axis"),
        ("--grid seed=0 --workers 0", "--workers must be"),
        ("--grid seed=0 --coordinator auto", "leave it out of a sweep"),
        ("", "give a --grid"),
    ],
)
def test_invalid_setting_starts_no_run(topics, out, tasks, capsys, flags, message):
    assert main(["sweep", str(topics), "--out", str(out), *flags.split()]) == 1
    assert message in capsys.readouterr().err.splitlines()[-1]
    assert not tasks
    assert not (out / "sweep.json").exists()


def test_sweep_rejects_other_corpus_and_other_directory(topics, out, tmp_path):
    sweep(topics, out, [{}])
    manifest = (out / "sweep.json").read_bytes()
    with pytest.raises(UserError, match="another corpus"):
        sweep(["red fox"] * 5, out, [{"tokenizer": "whitespace"}])
    sweep(["red fox"] * 5, tmp_path / "other", [{}])
    with pytest.raises(UserError, match="a sweep on another corpus"):
        sweep(tmp_path / "other/corpora/defaults", out, [{}])
    assert (out / "sweep.json").read_bytes() == manifest
    with pytest.raises(UserError, match="is not a sweep"):
        sweep(topics, tmp_path, [{}])
    with pytest.raises(UserError, match="`out` must be a path, not a list"):
        sweep(topics, grid(dim=[8]))


def test_allocate_workers_gives_disjoint_devices(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,5,6,7,9")
    monkeypatch.setattr("os.sched_getaffinity", lambda _: set(range(6)), raising=False)
    allocations = Devices("gpu", 5).allocate_workers(devices_per_worker=2, max_workers=9)
    assert [x.environment["CUDA_VISIBLE_DEVICES"] for x in allocations] == ["4,5", "6,7"]
    assert [x.cores for x in allocations] == [[0, 1, 2], [3, 4, 5]]
    counts = [len(Devices("cpu", 6).allocate_workers(*x)) for x in [(1, 9), (1, 2), (8, 9)]]
    assert counts == [6, 2, 1]


def test_sweep_rejects_more_replicas_than_gpus(topics, out, monkeypatch):
    monkeypatch.setattr(running, "detect_devices", lambda: Devices("gpu", 5))
    with pytest.raises(UserError, match="at most the 5 devices"):
        sweep(topics, out, grid(replicas=[1, 6]))

"""Compile for GPUs and lower for TPUs, on a machine that has neither."""

import importlib.util
import json
import os
import re
import subprocess
import sys

import jax
import numpy as np
import pytest

from w2vjax.cli.main import main
from w2vjax.config import CorpusConfig, UserOptions
from w2vjax.corpus import prepare
from w2vjax.models.registry import MODELS, OBJECTIVES
from w2vjax.training.estimate import list_collective_bytes, trace_plan
from w2vjax.training.plan import plan_run
from w2vjax.training.program import compile_program
from w2vjax.training.targets import TARGETS, get_compiler_options

needs_compiler = pytest.mark.skipif(
    not importlib.util.find_spec("jax_cuda13_plugin"), reason="needs the `plan` extra"
)
WORD_COUNT, DIM = 20_011, 64
CASES = [
    {"model": "skipgram", "objective": "hierarchical-softmax"},
    {"model": "cbow", "objective": "nce"},
    {"model": "fasttext", "objective": "negative-sampling"},
    {"model": "doc2vec", "doc2vec": "dm", "optimizer": "adam"},
    {"model": "nnlm", "objective": "softmax"},
    {"model": "glove"},
    {"model": "pairs"},
]
each_case = pytest.mark.parametrize("options", CASES, ids=lambda options: options["model"])


@pytest.fixture(scope="module")
def corpora(tmp_path_factory):
    """The same rows of two words, for each value of `--documents` that a model implies."""
    random = np.random.default_rng(0)
    words = random.permutation([*range(WORD_COUNT), *random.integers(50, size=60_000 - WORD_COUNT)])
    rows = words.astype(str).reshape(-1, 2).tolist()
    return {
        name: prepare(rows, tmp_path_factory.mktemp("prepared"), CorpusConfig(documents=name))
        for name in ("files", "pairs")
    }


@pytest.fixture
def corpus(corpora, request):
    options = request.getfixturevalue("options") if "options" in request.fixturenames else {}
    return corpora[UserOptions.from_dict(options).corpus.documents]


def plan_for_h100(corpus, device_count=1, **options):
    sizes = {"dim": DIM, "min_count": 1, "step_tokens": 200, "batch_tokens": 4096}
    user_options = UserOptions.from_dict(sizes | options)
    return plan_run(user_options, corpus, TARGETS["h100"].describe_hardware(device_count))


def compile_for_h100(corpus, device_count=1, **options):
    plan = plan_for_h100(corpus, device_count, **options)
    traced = trace_plan(plan, TARGETS["h100"].create_devices(device_count))
    return compile_program(traced, get_compiler_options())


def assert_updates_in_place(program):
    for function in filter(None, [program.train_round, program.sync_replicas]):
        copied_shapes = re.findall(r"= f32\[([\d,]+)\]\S* copy(?:-start)?\(", function.as_text())
        for table in program.abstract_state.tables.values():
            _, row_count, width = table.sharding.shard_shape(table.shape)
            assert not [x for x in copied_shapes if x.endswith(f"{row_count},{width}")]
            assert max(list_collective_bytes(function), default=0) < row_count * width * 4 / 2
        memory = function.memory_analysis()
        assert memory.output_size_in_bytes - memory.alias_size_in_bytes < 1000


def assert_static_step_loop(program):
    assert f'"known_trip_count":{{"n":"{program.static_steps}"}}' in program.train_round.as_text()


def test_cases_cover_every_model_and_objective():
    assert {case["model"] for case in CASES} == set(MODELS) - {"svd"}
    assert {case.get("objective") for case in CASES} > set(OBJECTIVES)


@needs_compiler
@each_case
def test_model_compiles_for_h100_without_copying_a_table(corpus, options):
    program = compile_for_h100(corpus, **options)
    assert_updates_in_place(program)
    assert_static_step_loop(program)


@needs_compiler
@pytest.mark.parametrize(("replicas", "shards"), [(8, 1), (1, 8)])
def test_skipgram_compiles_for_eight_h100s(corpus, replicas, shards):
    program = compile_for_h100(corpus, 8, replicas=replicas, shards=shards)
    assert_updates_in_place(program)
    assert_static_step_loop(program)
    assert bool(list_collective_bytes(program.train_round)) == (shards > 1)
    shard_bytes = WORD_COUNT * DIM * 4 // shards
    assert program.train_round.memory_analysis().temp_size_in_bytes < shard_bytes


def lower_for_platform(corpus, platform, **options):
    """Return the StableHLO of an accelerator's step for `platform`."""
    plan = plan_for_h100(corpus, **options)
    traced = trace_plan(plan, jax.devices(), static_steps=5).train_round
    return traced.lower(lowering_platforms=(platform,)).as_text()


@each_case
def test_model_lowers_for_tpu(corpus, options):
    assert "stablehlo.scatter" in lower_for_platform(corpus, "tpu", **options)


def test_accelerator_program_has_no_cpu_barriers(corpus):
    barrier_counts = [
        lower_for_platform(corpus, platform, model="cbow").count("optimization_barrier")
        for platform in ("cpu", "cuda", "tpu")
    ]
    assert barrier_counts[0] > barrier_counts[1] == barrier_counts[2] == 2


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_precision_reaches_every_product(corpus, platform):
    def list_precisions(**options):
        text = lower_for_platform(corpus, platform, model="cbow", **options)
        return set(re.findall(r"dot_general.*precision = \[(\w+), \1\]", text))

    assert list_precisions(precision="float32") == {"HIGHEST"}
    assert list_precisions() == {"DEFAULT"}
    with jax.default_matmul_precision("highest"):
        assert list_precisions() == {"HIGHEST"}


def test_plan_command_reports_the_options_that_train_records(topics, tmp_path, capsys):
    arguments = [str(topics), "--out", str(tmp_path / "run"), "--dim", "16", "--replicas", "2"]
    arguments += ["--epochs", "1"]
    assert main(["plan", *arguments, "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert not (tmp_path / "run").exists()
    assert main(["train", *arguments]) == 0
    assert report["options"] == json.loads((tmp_path / "run/config.json").read_text())["options"]
    assert report["bytes_per_device"] > report["state_bytes"] > 3 * 200 * 16 * 4
    assert report["fits"]
    assert report["sync_exchange_bytes"] > report["step_exchange_bytes"] == 0


@needs_compiler
def test_plan_command_allocates_no_table_and_says_what_does_not_fit(capsys):
    flags = "--zipf 100000000 1000000 --dim 20000 --step-tokens 200 --batch-tokens 2048"
    assert main(["plan", *flags.split(), "--target", "a100"]) == 0
    output = capsys.readouterr().out
    assert re.search(r"state and batch +160,0\d\d\.\d MB", output)
    assert re.search(r"Fits +no", output)


@needs_compiler
def test_cpu_training_prints_nothing_about_the_cuda_plugin(topics, tmp_path):
    environment = {name: x for name, x in os.environ.items() if name != "JAX_PLATFORMS"}
    command = [sys.executable, "-m", "w2vjax", "train", topics, "--out", tmp_path, "--epochs", "1"]
    errors = subprocess.run(command, env=environment, capture_output=True, text=True).stderr
    labels = {line.partition(":")[0] for line in errors.splitlines() if line}
    assert labels == {"corpus", "model", "layout", "training"}

"""Sharded tables and replicas, on eight simulated devices."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx
from trainers import create_trainer

import w2vjax
from w2vjax import UserError, system
from w2vjax.config import JobConfig, TrainConfig, UserOptions
from w2vjax.corpus import prepare
from w2vjax.models.registry import get_model_class
from w2vjax.models.skipgram import SkipGram
from w2vjax.training import state
from w2vjax.training.defaults import resolve_config
from w2vjax.training.estimate import list_collective_bytes
from w2vjax.training.mesh import Hardware, MeshShape, choose_mesh_shape, get_max_safe_replicas
from w2vjax.training.plan import plan_run
from w2vjax.training.replica_sync import USES_PER_MERGE, MergeSchedule, combine_changes
from w2vjax.training.zipf_corpus import ZipfCorpus


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Most of its 20,000 words occur once."""
    random = np.random.default_rng(0)
    words = random.permutation([*range(20_000), *random.integers(50, size=200_000)])
    return prepare([list(map(str, words))], tmp_path_factory.mktemp("prepared"))


def train_rounds(corpus, mesh_shape, model_class=None, static_steps=None, **options):
    config = TrainConfig(min_count=1, step_tokens=96, batch_tokens=1024, **options)
    config = resolve_config(config, corpus, 1, "cpu")
    model = (model_class or get_model_class(config.model))(corpus, config)
    trainer, replicas = create_trainer(model, corpus, mesh_shape, static_steps), mesh_shape.replicas
    for first_batch in range(0, 3 * replicas, replicas):
        batches = np.stack([trainer.batches(first_batch + replica) for replica in range(replicas)])
        trainer.run_round(batches, first_batch).block_until_ready()
    return trainer


@pytest.mark.parametrize(
    ("model", "mesh_shape", "shard_width"),
    [("skipgram", (1, 7), 44), ("cbow", (1, 8), 38), ("skipgram", (2, 4), 76)],
)
def test_sharding_keeps_the_result_and_exchanges_no_table(corpus, model, mesh_shape, shard_width):
    replicas, shards = mesh_shape
    unsharded, sharded = (
        train_rounds(corpus, MeshShape(replicas, x), model=model, dim=300, first_accumulator=0.1)
        for x in (1, shards)
    )
    shard_shape = (1, 20_000, shard_width)
    for table in sharded.state.tables.values():
        assert [x.data.shape for x in table.addressable_shards] == [shard_shape] * replicas * shards
    exchanged_bytes = list_collective_bytes(sharded.program.train_round)
    assert 0 < max(exchanged_bytes) < np.prod(shard_shape) * 4 / 100

    expected, actual = unsharded.finalize_state().tables, sharded.finalize_state().tables
    assert abs(expected["output"]).max() > 0.01
    for name in expected:
        np.testing.assert_allclose(actual[name], expected[name], atol=1e-5)


def test_replicas_exchange_few_rows_and_end_merged(corpus, monkeypatch):
    trainer = train_rounds(corpus, MeshShape(8, 1))
    assert not list_collective_bytes(trainer.program.train_round)
    assert 0 < max(list_collective_bytes(trainer.program.sync_replicas)) < 20_000 * 100 * 4 / 20
    assert np.ptp(trainer.state.tables["input"], axis=0).max() > 0
    expected = state.merge_replicas(jax.tree.map(np.array, trainer.state), trainer.widths)
    assert_close = partial(jax.tree.map, partial(np.testing.assert_allclose, atol=1e-6))
    assert_close(trainer.take_snapshot().tables, expected.tables)
    assert_close(trainer.finalize_state(), expected)


def test_snapshot_gathers_only_chunks_of_the_replicas(corpus, monkeypatch):
    trainer, gathered_sizes = train_rounds(corpus, MeshShape(4, 2)), []

    def record_size(function):
        def call_and_record(*arguments, **options):
            result = function(*arguments, **options)
            gathered_sizes.extend(leaf.size for leaf in jax.tree.leaves(result))
            return result

        return call_and_record

    monkeypatch.setattr(state, "GATHER_ROWS", 999)
    for owner, name in (state, "_take_rows"), (state.multihost_utils, "process_allgather"):
        monkeypatch.setattr(owner, name, record_size(getattr(owner, name)))
    assert trainer.take_snapshot().tables["input"].shape == (20_000, 100)
    assert max(gathered_sizes) == 4 * 1000 * 104


class Scaled(SkipGram):
    """A model with a dense parameter."""

    def __init__(self, corpus, config):
        super().__init__(corpus, config)
        self.scale = nnx.Param(jnp.ones(config.dim))

    def loss(self, rows, step):
        return super().loss(rows | {"input": rows["input"] * self.scale[...]}, step)


@pytest.mark.parametrize(
    ("static_steps", "options"),
    [
        (3, {}),
        (20, {"objective": "hierarchical-softmax"}),
        (20, {"model_class": Scaled, "optimizer": "adam"}),
    ],
    ids=["too few", "too many", "momentum"],
)
def test_static_loop_matches_the_dynamic_loop(corpus, static_steps, options):
    expected, actual = (
        train_rounds(corpus, MeshShape(1, 1), static_steps=count, dim=8, **options).finalize_state()
        for count in (0, static_steps)
    )
    jax.tree.map(partial(np.testing.assert_allclose, rtol=1e-3, atol=1e-4), actual, expected)


def test_eight_replicas_learn(topics, tmp_path, purity, caplog):
    vectors = w2vjax.train(topics, tmp_path, dim=16, epochs=20, subsample=0.01, replicas=8)
    assert purity(vectors) > 0.95
    assert "may give worse vectors" in caplog.text


def test_combine_changes_sums_disagreement_and_averages_agreement():
    first = [[2.0, 0], [1, 0], [4, 4], [0, 0]]
    second = [[0.0, 0], [0, 1], [4, 4], [0, 0]]
    assert combine_changes(np.array([first, second])).tolist() == [[2, 0], [1, 1], [4, 4], [0, 0]]


def test_merge_schedule_follows_the_uses():
    frequencies = np.array([3, 1, 0.5, 0.25, 0.1])
    schedule, counts = MergeSchedule(frequencies * USES_PER_MERGE / 2, replicas=2), np.zeros(8)
    for round_index in range(1000):
        counts[schedule.sample_rows(round_index) * 2 + np.arange(2)[:, None]] += 1
    assert counts[:5] == pytest.approx(1000 * frequencies.clip(max=1), abs=3)


def test_dense_parameters_train_and_stay_equal_on_all_replicas(corpus):
    (scales,) = jax.tree.leaves(train_rounds(corpus, MeshShape(2, 2), Scaled, dim=5).state.dense)
    assert scales.shape == (2, 5)
    assert np.array_equal(*np.asarray(scales))
    assert (np.asarray(scales) != 1).all()


@pytest.mark.parametrize("options", [{}, {"model": "cbow", "objective": "hierarchical-softmax"}])
def test_row_padding_keeps_the_result(corpus, options):
    built_in = get_model_class(options.get("model", "skipgram"))
    padded, unpadded = (
        train_rounds(corpus, MeshShape(2, 1), model_class, dim=5, **options).state.tables["input"]
        for model_class in (built_in, type("Subclass", (built_in,), {}))
    )
    assert (padded.shape[2], unpadded.shape[2]) == (8, 5)
    np.testing.assert_allclose(padded, np.pad(unpadded, [(0, 0), (0, 0), (0, 3)]), atol=1e-5)


def describe_hardware(device_count, platform="gpu", process_count=1):
    return Hardware(platform, platform, device_count, process_count, 10**10)


@pytest.mark.parametrize(
    ("hardware", "token_count", "gigabytes", "options", "expected"),
    [
        (describe_hardware(2, "cpu"), 17e6, 0.1, {}, (2, 1)),
        (describe_hardware(2, "cpu"), 1e5, 0.1, {}, (1, 1)),
        (describe_hardware(8, "cpu"), 52e6, 0.1, {}, (8, 1)),
        (describe_hardware(2, "cpu", process_count=2), 1e5, 0.1, {}, (1, 2)),
        (describe_hardware(8), 1e9, 1, {}, (8, 1)),
        (describe_hardware(8), 2e6, 1, {}, (2, 1)),
        (describe_hardware(8), 1e9, 12, {}, (4, 2)),
        (describe_hardware(8), 1e9, 60, {}, (1, 8)),
        (describe_hardware(8), 1e9, 1, {"shards": 4}, (2, 4)),
        (describe_hardware(8), 1e9, 1, {"replicas": 1, "shards": 1}, (1, 1)),
    ],
)
def test_mesh_shape_follows_devices_tables_and_corpus(
    hardware, token_count, gigabytes, options, expected
):
    max_replicas = get_max_safe_replicas(int(token_count), "adagrad")
    actual = choose_mesh_shape(JobConfig(**options), max_replicas, gigabytes * 1e9, hardware)
    assert actual == expected


def plan_on_gpus(word_count=10**5, **options):
    corpus = ZipfCorpus(10**9, word_count)
    return plan_run(UserOptions.from_dict(options), corpus, describe_hardware(8))


def test_plan_gives_sgd_one_replica_and_small_steps():
    adagrad, sgd = plan_on_gpus(), plan_on_gpus(optimizer="sgd")
    assert (adagrad.mesh_shape, adagrad.config.step_tokens) == ((8, 1), int(2 * (10**9 / 8) ** 0.5))
    assert sgd.mesh_shape == (1, 1)
    assert sgd.config.step_tokens <= 1000


def test_plan_counts_the_optimizer_state():
    assert plan_on_gpus(optimizer="adam").table_bytes == 3 * plan_on_gpus().table_bytes


def test_plan_rejects_an_impossible_mesh():
    with pytest.raises(UserError, match="at most the 8 devices"):
        plan_on_gpus(replicas=3, shards=3)
    with pytest.raises(UserError, match=r"needs 12\.0 GB of memory on each device, and 8\.0 GB"):
        plan_on_gpus(10**6, dim=12_000).check_memory_budget()


def test_memory_budget_follows_the_cgroup_limit(topics, tmp_path, monkeypatch):
    (tmp_path / "job/step").mkdir(parents=True)
    for name, text in {"cgroup": "0::/job/step", "job/step/memory.max": "max"}.items():
        (tmp_path / name).write_text(text + "\n")
    (tmp_path / "job/memory.max").write_text("100000000\n")
    monkeypatch.setattr(system, "CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(system, "PROCESS_CGROUP", tmp_path / "cgroup")
    with pytest.raises(UserError, match=r"needs 0\.2 GB .* 0\.1 GB is available: lower --dim"):
        w2vjax.train(topics, tmp_path / "run", dim=100_000)

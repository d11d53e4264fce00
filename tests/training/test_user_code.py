"""A user's own model, objective, options, metrics and callbacks."""

import json
import re
import sys
import types
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from interruption import act_at_batch
from tensorboardX.proto.event_pb2 import Event

import w2vjax
from w2vjax import UserError
from w2vjax.cli.main import main
from w2vjax.models.cbow import CBOW
from w2vjax.models.skipgram import SkipGram
from w2vjax.models.word2vec import Word2Vec
from w2vjax.objectives.negative_sampling import NegativeSampling
from w2vjax.source_hash import hash_source
from w2vjax.training.run_directory import read_metrics

SMALL = {"dim": 16, "epochs": 4, "subsample": 0.01}
RELEASED_EXAMPLE = """
import jax
import jax.numpy as jnp
from flax import nnx

from w2vjax.models.cbow import CBOW
from w2vjax.objectives.negative_sampling import NegativeSampling


class Positional(CBOW):
    def __init__(self, corpus, config):
        super().__init__(corpus, config)
        self.weights = nnx.Param(jnp.ones((2 * config.window + 1, config.dim)))

    def encode(self, rows, step):
        inside, sizes = self.task.window(step)
        offsets = self.task.shape.offsets.astype(int)
        weights = self.weights[...][offsets.clip(-self.config.window, self.config.window)]
        total = jnp.einsum("bcw,cwd,bwd->bcd", inside, weights, rows["input"])
        return total / jnp.maximum(sizes, 1)[..., None], sizes > 0


class Hinge(NegativeSampling):
    def loss(self, hidden, outputs, examples):
        scores = jnp.einsum("bcd,bnd->bcn", hidden, outputs)
        true, noise = jnp.split(scores, [examples.targets.shape[1]], axis=2)
        against = self.negatives * jax.nn.relu(1 + noise).mean(axis=2)
        return (examples.weights * jax.nn.relu(1 - true)).sum() + (examples.totals * against).sum()
"""


class Margin(NegativeSampling):
    """At zero scores, its loss is `margin` for each pair and each of its 5 negatives."""

    @classmethod
    def defaults(cls, config):
        return super().defaults(config) | {"margin": 1.0, "label": "none", "is_tied": False}

    def __init__(self, counts, config, block):
        super().__init__(counts, config, block)
        self.margin = config.margin

    def loss(self, hidden, outputs, examples):
        scores = jnp.einsum("bcd,bnd->bcn", hidden, outputs)
        true, noise = jnp.split(scores, [examples.targets.shape[1]], axis=2)
        noise_loss = self.negatives * jax.nn.relu(self.margin + noise).mean(axis=2)
        true_loss = examples.weights * jax.nn.relu(self.margin - true)
        return true_loss.sum() + (examples.totals * noise_loss).sum()


def test_released_example_trains_and_its_changes_are_detected(
    topics, tmp_path, purity, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "released.py").write_text(RELEASED_EXAMPLE)
    options = {
        "model": "released:Positional",
        "objective": "released:Hinge",
        "dim": 16,
        "epochs": 5,
    }
    search_path = list(sys.path)
    assert purity(w2vjax.train(topics, "run", **options)) > 0.95
    assert (w2vjax.vectors.load_tables("run")["weights"] != 1).any()
    assert sys.path == search_path

    (tmp_path / "released.py").write_text(RELEASED_EXAMPLE.replace("1 + noise", "2 + noise"))
    with pytest.raises(UserError, match=r"the code of your model.* has changed"):
        w2vjax.train(topics, "run", **options)


def test_declared_option_is_a_typed_flag_and_keyword(topics, tmp_path):
    objective = w2vjax.config.TrainConfig(objective=Margin).objective
    flags = f"--objective {objective} --margin 0.5 --label=007 --is-tied True --dim 16 --epochs 5"
    assert main(["train", *flags.split(), str(topics), "--out", str(tmp_path)]) == 0
    options = json.loads((tmp_path / "config.json").read_text())["options"]
    assert [options[name] for name in ("margin", "label", "is_tied")] == [0.5, "007", True]
    assert read_metrics(tmp_path)[0]["loss"] == pytest.approx(6 * 0.5, rel=0.05)

    keywords = {"objective": Margin, "label": "007", "is_tied": True, "dim": 16, "epochs": 5}
    assert len(w2vjax.train(topics, tmp_path, **keywords, margin=0.5)) == 200
    for margin, message in (2, r"--margin 0\.5, not 2\.0"), (None, "not the default"):
        with pytest.raises(UserError, match=message):
            w2vjax.train(topics, tmp_path, **keywords, margin=margin)


class WithoutCounts(SkipGram):
    def export(self, corpus, tables):
        return w2vjax.Vectors(corpus.words(len(tables["input"])), tables["input"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"objective": Margin, "margin": "wide"}, "--margin must be a number, not 'wide'"),
        ({"objective": Margin, "margn": 1}, "there is no option 'margn'; try margin"),
        ({"margin": 1}, "there is no option 'margin'"),
        ({"objective": CBOW}, "must be a subclass of w2vjax's Objective"),
        ({"model": Margin}, "must be a subclass of w2vjax's Model"),
        ({"model": Word2Vec}, "must define encode, inputs"),
        ({"model": WithoutCounts}, r"must export Vectors\(words, matrix, counts\)"),
        ({"metrics": "absent:score"}, "--metrics absent:score cannot be imported"),
        ({"metrics": "weat"}, "--metrics weat cannot be imported"),
        ({"schedule": "optax:cosine_decay_schedule"}, "must map a fraction to a number"),
        ({"callbacks": print}, "callbacks must be a list"),
    ],
    ids=str,
)
def test_invalid_user_code_gets_one_line(topics, tmp_path, options, message):
    with pytest.raises(UserError, match=message):
        w2vjax.train(topics, tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


def test_user_optimizer_resumes_on_another_mesh(topics, tmp_path, purity):
    def create_optimizer(learning_rate):
        return optax.chain(optax.clip(5), optax.rmsprop(learning_rate))

    options = SMALL | {"optimizer": create_optimizer, "schedule": lambda x: 1 - x, "dim": 15}
    with act_at_batch(20), pytest.raises(KeyboardInterrupt):
        w2vjax.train(topics, tmp_path, **options, replicas=2, shards=2)
    assert purity(w2vjax.train(topics, tmp_path, **options)) > 0.95


def test_callbacks_see_each_epoch_and_can_finish_the_run(topics, tmp_path):
    epochs = []
    callbacks = [epochs.append, lambda end: 1, lambda end: np.equal(end.epoch, 3)]
    vectors = w2vjax.train(topics, tmp_path, **SMALL, replicas=2, callbacks=callbacks)
    assert [end.epoch for end in epochs] == [1, 2, 3]
    assert epochs[0].loss > epochs[1].loss > epochs[2].loss > 0
    assert not np.allclose(epochs[0].vectors.vectors, vectors.vectors)
    np.testing.assert_allclose(epochs[2].vectors.vectors, vectors.vectors, atol=1e-5)
    assert read_metrics(tmp_path)[-1]["epoch"] == pytest.approx(3, abs=0.1)


def read_event_values(path, tag):
    data, values = path.read_bytes(), []
    while data:
        size = int.from_bytes(data[:8], "little")
        event, data = Event.FromString(data[12 : 12 + size]), data[16 + size :]
        values += [value.simple_value for value in event.summary.value if value.tag == tag]
    return values


def test_metrics_and_snapshots_follow_the_run(topics, tmp_path):
    def measure_vectors(vectors):
        return {"norm": np.linalg.norm(vectors.vectors), "zero": 0, "missing": float("nan")}

    options = {"metrics": measure_vectors, "evaluations": 2, "snapshots": 2}
    vectors = w2vjax.train(topics, tmp_path, **SMALL, **options)
    records = [record for record in read_metrics(tmp_path) if "norm" in record]
    snapshots = [w2vjax.load(tmp_path / f"snapshots/epoch-{x}.safetensors") for x in (2, 4)]
    assert [x["norm"] for x in records] == [np.linalg.norm(x.vectors) for x in snapshots]
    assert [x["missing"] for x in records] == [None, None]
    assert np.array_equal(snapshots[1].vectors, vectors.vectors)
    assert read_event_values(next((tmp_path / "tensorboard").iterdir()), "zero") == [0, 0]


def test_speed_is_a_mean_over_several_rounds(topics, tmp_path, monkeypatch):
    """On this clock a round takes a second, but the host sees the last two end together."""
    clock = types.SimpleNamespace(now=0.0, perf_counter=lambda: clock.now, time=lambda: clock.now)
    run_round = w2vjax.training.trainer.Trainer.run_round

    def run_timed_round(*arguments):
        clock.now += 1
        return run_round(*arguments)

    monkeypatch.setattr("w2vjax.training.trainer.Trainer.run_round", run_timed_round)
    monkeypatch.setattr("w2vjax.training.metrics.time", clock)
    w2vjax.train(topics, tmp_path, **SMALL)
    records = read_metrics(tmp_path)
    expected = records[-1]["words"] / records[-1]["batch"]
    assert max(record["words_per_second"] for record in records) < 1.1 * expected


def test_source_hash_of_a_notebook_follows_only_what_it_uses():
    def hash_cells(*cells):
        namespace = {"__name__": "__main__", "NegativeSampling": NegativeSampling}
        for cell in cells:
            exec(cell, namespace)
        return hash_source(namespace["Loss"])

    helper = "MARGIN = 1\ndef shift(x):\n    return x + MARGIN"
    loss = "class Loss(NegativeSampling):\n def loss(self, x):\n  return shift(super().loss(x))"
    expected = hash_cells(helper, loss)
    assert hash_cells("unrelated = 5", helper, "\n\n" + loss) == expected
    assert hash_cells(helper, loss, "MARGIN = 2") != expected
    assert hash_cells(helper.replace("+", "-"), loss) != expected
    assert hash_cells(helper, loss.replace("(x))", "(-x))")) != expected


class Power:
    def __init__(self, exponent):
        self.exponent = exponent

    def __call__(self, fraction):
        return (1 - fraction) ** self.exponent


@pytest.mark.parametrize(
    "create_schedule",
    [
        Power,
        lambda x: Power(x).__call__,
        lambda x: optax.linear_schedule(1, x, 1),
        lambda x: partial(pow, exp=x),
        lambda x: lambda fraction, options=types.SimpleNamespace(x=x): options.x,  # noqa: B008
    ],
)
def test_source_hash_follows_the_settings_of_a_callable(create_schedule):
    first, same, other = (hash_source(create_schedule(x)) for x in (1, 1, 2))
    assert first == same != other


def test_failing_metric_keeps_the_training(topics, tmp_path, caplog):
    with pytest.raises(ZeroDivisionError):
        w2vjax.train(topics, tmp_path, **SMALL, metrics=lambda vectors: 1 / 0)
    with caplog.at_level("INFO", "w2vjax"):
        actual = w2vjax.train(topics, tmp_path, **SMALL)
    assert re.search(r"resuming at batch (\d+) of \1", caplog.text)
    assert np.array_equal(actual.vectors, w2vjax.train(topics, **SMALL).vectors)

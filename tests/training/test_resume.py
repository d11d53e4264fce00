"""Runs that are stopped, killed, corrupted or moved, and then resumed."""

import errno
import gc
import json
import logging
import os
import re
import resource
import shutil
import socket
import subprocess
import sys
import time
import warnings
from pathlib import Path
from typing import ClassVar

import fsspec
import jax
import numpy as np
import pytest
from fsspec.implementations.memory import MemoryFileSystem
from interruption import act_at_batch, send_interrupt

import w2vjax
from w2vjax import UserError
from w2vjax.cli.main import main
from w2vjax.config import to_flag
from w2vjax.io.object_store import Mirror
from w2vjax.training.checkpoints import Checkpoints
from w2vjax.training.run_directory import RunDirectory

OPTIONS = {"dim": 16, "epochs": 20, "subsample": 0.01, "replicas": 2, "reader": "direct"}
LAUNCH = Path(__file__).parents[2] / "launch"


def format_flags(**options):
    return [
        str(argument) for name, x in (OPTIONS | options).items() for argument in (to_flag(name), x)
    ]


def list_checkpoints(run):
    names = [path.parent.name for path in run.glob("checkpoints/*/commit_success.txt")]
    return sorted(int(name) for name in names if name.isdigit())


def wait_until(condition, process):
    while not condition():
        assert process.poll() is None, process.communicate()
        time.sleep(0.002)


def read_outcome(run):
    """Return what must not depend on how a run was interrupted."""
    records = map(json.loads, (run / "metrics.jsonl").read_text().splitlines())
    files = [(run / name).read_bytes() for name in ("vectors.bin", "model.safetensors")]
    return files, [(record["batch"], record["loss"], record["learning_rate"]) for record in records]


def train_with_action(batch_index, action, topics, run):
    with act_at_batch(batch_index, action):
        w2vjax.train(topics, run, **OPTIONS)


@pytest.fixture(scope="module")
def expected_outcome(topics, tmp_path_factory):
    run = tmp_path_factory.mktemp("uninterrupted")
    w2vjax.train(topics, run, **OPTIONS)
    return read_outcome(run)


@pytest.fixture(scope="module")
def _interrupted_run(topics, tmp_path_factory):
    run = tmp_path_factory.mktemp("stopped")
    for batch in (50, 100):
        with pytest.raises(KeyboardInterrupt):
            train_with_action(batch, send_interrupt, topics, run)
    return run


@pytest.fixture
def interrupted_run(_interrupted_run, tmp_path):
    """A run that Ctrl-C stopped twice."""
    return shutil.copytree(_interrupted_run, tmp_path / "run")


def test_resume_after_ctrl_c_is_exact(topics, interrupted_run, expected_outcome, caplog):
    assert list_checkpoints(interrupted_run) == [52, 102]
    with pytest.raises(UserError, match="has not finished"):
        w2vjax.load(interrupted_run)
    with caplog.at_level("INFO", "w2vjax"):
        w2vjax.train(topics, interrupted_run, **OPTIONS | {"reader": "tf.data"})
    assert "resuming at batch 102" in caplog.text
    assert read_outcome(interrupted_run) == expected_outcome


def test_resume_from_any_batch_is_exact(topics, tmp_path, expected_outcome):
    last = (expected_outcome[1][-1][0] - 1) // 2
    round_indices = np.random.default_rng(0).choice(np.arange(2, last - 2, 2), 4, replace=False)
    for batch in 2 * np.array([0, *sorted(round_indices), last]):
        with pytest.raises(KeyboardInterrupt):
            train_with_action(batch, send_interrupt, topics, tmp_path)
    w2vjax.train(topics, tmp_path, **OPTIONS)
    assert read_outcome(tmp_path) == expected_outcome


def test_resume_after_sigterm_and_sigkill_is_exact(topics, tmp_path, expected_outcome, launch):
    command = ["train", topics, "--out", tmp_path, *format_flags(checkpoint_seconds=0)]
    job = launch(*command)
    wait_until(lambda: list_checkpoints(tmp_path), job)
    with pytest.raises(UserError, match="another job is training"):
        w2vjax.train(topics, tmp_path, **OPTIONS)
    job.terminate()
    errors = job.communicate()[1]
    assert job.returncode == 143
    assert f"saved at batch {list_checkpoints(tmp_path)[-1]} of" in errors

    before = list_checkpoints(tmp_path)[-1]
    job = launch(*command)
    wait_until(lambda: max(list_checkpoints(tmp_path), default=0) > before + 8, job)
    wait_until(
        lambda: (
            {int(x.name) for x in tmp_path.glob("checkpoints/[0-9]*")}
            > {*list_checkpoints(tmp_path)}
        ),
        job,
    )
    job.kill()
    job.wait()
    with (tmp_path / "metrics.jsonl").open("a") as file:
        file.write('{"batch": 9')
    w2vjax.train(topics, tmp_path, **OPTIONS)
    assert read_outcome(tmp_path) == expected_outcome


def flip_bit(checkpoint):
    largest = max(checkpoint.glob("state/**/d/*"), key=lambda path: path.stat().st_size)
    data = bytearray(largest.read_bytes())
    data[len(data) // 2] ^= 1
    largest.write_bytes(data)


def empty_every_file(checkpoint):
    for path in checkpoint.rglob("*"):
        if path.is_file():
            path.write_bytes(b"")


def truncate_data(checkpoint):
    for path in checkpoint.glob("state/**/d/*"):
        path.write_bytes(path.read_bytes()[:100])


def delete_data(checkpoint):
    shutil.rmtree(checkpoint / "state/ocdbt.process_0")


@pytest.mark.parametrize(
    "corrupt_checkpoint", [flip_bit, empty_every_file, truncate_data, delete_data]
)
def test_corrupt_checkpoint_falls_back_to_the_previous_one(
    topics, interrupted_run, expected_outcome, caplog, corrupt_checkpoint
):
    corrupt_checkpoint(interrupted_run / "checkpoints" / "102")
    with caplog.at_level("INFO", "w2vjax"):
        w2vjax.train(topics, interrupted_run, **OPTIONS)
    assert "checkpoint 102 is corrupt" in caplog.text
    assert "resuming at batch 52" in caplog.text
    assert read_outcome(interrupted_run) == expected_outcome


@pytest.mark.parametrize(
    "error",
    [
        MemoryError(),
        jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory while trying to allocate"),
        PermissionError("Permission denied"),
        ValueError("UNAVAILABLE: the connection was reset"),
    ],
    ids=repr,
)
def test_read_failure_is_not_called_corruption(topics, interrupted_run, monkeypatch, error):
    """Only the newest checkpoint fails, so going back to the older one would lose work."""
    read_checkpoint = Checkpoints._read_checkpoint

    def fail_on_newest(self, batch_index, program):
        if batch_index == 102:
            raise error
        return read_checkpoint(self, batch_index, program)

    records = (interrupted_run / "metrics.jsonl").read_text()
    monkeypatch.setattr(Checkpoints, "_read_checkpoint", fail_on_newest)
    with pytest.raises(UserError, match=r"cannot restore .*102.* is unchanged") as caught:
        w2vjax.train(topics, interrupted_run, **OPTIONS)
    assert not re.search("corrupt|delete", str(caught.value))
    assert list_checkpoints(interrupted_run) == [52, 102]
    assert (interrupted_run / "metrics.jsonl").read_text() == records


def test_restore_keeps_checkpoints_that_are_all_corrupt(topics, interrupted_run):
    for checkpoint in ("52", "102"):
        flip_bit(interrupted_run / "checkpoints" / checkpoint)
    with pytest.raises(UserError, match=r"every checkpoint in .* is corrupt"):
        w2vjax.train(topics, interrupted_run, **OPTIONS)
    assert list_checkpoints(interrupted_run) == [52, 102]


def test_resume_holds_the_tables_once(topics, interrupted_run, monkeypatch):
    """The tables are on the devices once, and never while the checkpoint is being read."""
    read_checkpoint, table_counts = Checkpoints._read_checkpoint, []

    def count_tables(*_):
        table_counts.append(sum(array.shape == (2, 200, 16) for array in jax.live_arrays()))

    def count_and_read(*arguments):
        count_tables()
        return read_checkpoint(*arguments)

    gc.collect()
    count_tables()
    monkeypatch.setattr(Checkpoints, "_read_checkpoint", count_and_read)
    train_with_action(102, count_tables, topics, interrupted_run)
    assert np.diff(table_counts).tolist() == [0, 2]


def test_checkpoints_work_without_directory_renames(
    topics, interrupted_run, expected_outcome, monkeypatch
):
    def reject_directories(rename):
        def rename_file(source, *arguments, **options):
            if Path(source).is_dir():
                raise OSError(errno.EMFILE, "a flat bucket cannot rename a directory")
            return rename(source, *arguments, **options)

        return rename_file

    for name in ("rename", "replace"):
        monkeypatch.setattr(os, name, reject_directories(getattr(os, name)))
    flip_bit(interrupted_run / "checkpoints" / "102")
    with pytest.raises(KeyboardInterrupt):
        train_with_action(70, send_interrupt, topics, interrupted_run)
    w2vjax.train(topics, interrupted_run, **OPTIONS)
    assert read_outcome(interrupted_run) == expected_outcome


def test_uncommitted_checkpoint_is_ignored_without_warnings(
    topics, interrupted_run, expected_outcome, caplog
):
    (interrupted_run / "checkpoints/102/commit_success.txt").unlink()
    with (
        caplog.at_level("INFO"),
        warnings.catch_warnings(action="error", category=DeprecationWarning),
    ):
        w2vjax.train(topics, interrupted_run, **OPTIONS)
    assert "resuming at batch 52" in caplog.text
    assert not [
        x for x in caplog.records if x.levelno >= logging.WARNING and "deprecat" in x.message
    ]
    assert read_outcome(interrupted_run) == expected_outcome


def test_full_disk_is_reported_and_keeps_the_checkpoints(topics, interrupted_run, expected_outcome):
    # A limit on file size makes writes fail as a full disk does, and needs no mount.
    script = (
        f"import resource, sys; resource.setrlimit({resource.RLIMIT_FSIZE}, (10_000, 10_000));"
        "from w2vjax.cli.main import main; sys.exit(main())"
    )
    command = ["train", topics, "--out", interrupted_run, *format_flags(checkpoint_seconds=0)]
    job = subprocess.run([sys.executable, "-Bc", script, *command], capture_output=True, text=True)
    assert job.returncode == 1
    assert "cannot write a checkpoint" in job.stderr.splitlines()[-1]
    assert list_checkpoints(interrupted_run) == [52, 102]
    w2vjax.train(topics, interrupted_run, **OPTIONS)
    assert read_outcome(interrupted_run) == expected_outcome


def test_divergence_keeps_the_last_good_checkpoint(topics, interrupted_run, expected_outcome):
    def raise_learning_rate(trainer):
        trainer.learning_rates = np.full_like(trainer.learning_rates, 1e30)

    with pytest.raises(UserError, match="diverged"):
        train_with_action(110, raise_learning_rate, topics, interrupted_run)
    assert list_checkpoints(interrupted_run) == [52, 102]
    assert not (interrupted_run / "vectors.bin").exists()
    w2vjax.train(topics, interrupted_run, **OPTIONS)
    assert read_outcome(interrupted_run) == expected_outcome


@pytest.mark.parametrize(("replicas", "shards"), [(1, 1), (1, 3), (4, 2)])
def test_resume_works_on_another_mesh(
    topics, interrupted_run, expected_outcome, purity, replicas, shards
):
    vectors = w2vjax.train(
        topics, interrupted_run, **OPTIONS | {"replicas": replicas, "shards": shards}
    )
    assert purity(vectors) > 0.98
    records = read_outcome(interrupted_run)[1]
    batches = [batch for batch, _, _ in records]
    assert batches == sorted(set(batches))
    assert batches[-1] == expected_outcome[1][-1][0]
    losses = [loss for batch, loss, _ in records if batch > 102]
    assert max(losses) < records[0][1] / 2


def find_free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


def launch_processes(launch, topics, run, **options):
    """Start two processes with one device each."""
    address = find_free_address()
    shared = [
        "train",
        topics,
        "--out",
        run,
        *format_flags(coordinator=address, processes=2, **options),
    ]
    return [launch(*shared, "--process", number, devices=1) for number in range(2)]


@pytest.mark.parametrize("lost_process", [0, 1])
def test_lost_process_stops_the_job_which_resumes(
    topics, tmp_path, expected_outcome, launch, lost_process
):
    jobs = launch_processes(launch, topics, tmp_path, checkpoint_seconds=0)
    wait_until(lambda: list_checkpoints(tmp_path), jobs[0])
    jobs.pop(lost_process).kill()
    # When the coordinator is the one lost, JAX's own message may come first.
    errors = jobs[0].communicate(timeout=120)[1]
    assert "lost contact with another process" in errors or "another task died" in errors
    assert jobs[0].returncode
    w2vjax.train(topics, tmp_path, **OPTIONS)
    assert read_outcome(tmp_path)[0] == expected_outcome[0]


def test_two_processes_stop_together_and_match_one(topics, tmp_path, expected_outcome, launch):
    jobs = launch_processes(launch, topics, tmp_path, checkpoint_seconds=0)
    wait_until(lambda: list_checkpoints(tmp_path), jobs[0])
    jobs[1].terminate()
    assert [job.wait(120) for job in jobs] == [143, 143]

    command = [sys.executable, LAUNCH / "local.py", "2", topics, "--out", tmp_path, *format_flags()]
    resumed = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert resumed.returncode == 0, resumed.stderr
    assert "in 2 processes" in resumed.stderr
    assert read_outcome(tmp_path) == expected_outcome


def test_error_in_one_process_stops_all(tmp_path, launch):
    for job in launch_processes(launch, tmp_path / "missing.txt", tmp_path / "run"):
        assert "is not a file or" in job.communicate(timeout=120)[1].splitlines()[-1]
        assert job.returncode == 1


def test_profile_is_recorded(topics, interrupted_run, tmp_path):
    w2vjax.train(topics, interrupted_run, **OPTIONS, profile=str(tmp_path / "profile"))
    assert any(tmp_path.glob("profile/**/*.xplane.pb"))


class Bucket(MemoryFileSystem):
    """An in-memory object store. A file appears when it is closed; none can be changed."""

    protocol = "s3"
    store: ClassVar = {}
    pseudo_dirs: ClassVar = [""]
    fail_on = None

    @classmethod
    def _strip_protocol(cls, path):
        return super()._strip_protocol(path.removeprefix("s3://"))

    def _open(self, path, mode="rb", **options):
        assert mode in ("rb", "wb")
        if mode == "wb" and self.fail_on and path.endswith(self.fail_on):
            raise ConnectionError("the network is down")
        return super()._open(path, mode, **options)


@pytest.fixture
def bucket():
    fsspec.register_implementation("s3", Bucket, clobber=True)
    Bucket.store.clear()
    return Bucket.store


def test_corpus_and_run_work_on_an_object_store(topics, expected_outcome, bucket, monkeypatch):
    corpus, run = "s3://bucket/corpus", "s3://bucket/run"
    assert main(["prepare", str(topics), "--out", corpus]) == 0
    with pytest.raises(KeyboardInterrupt):
        train_with_action(50, send_interrupt, corpus, run)
    with monkeypatch.context() as patch, pytest.raises(UserError, match="network is down"):
        patch.setattr(Bucket, "fail_on", "vectors.bin")
        w2vjax.train(corpus, run, **OPTIONS)
    assert "/bucket/run/model.safetensors" not in bucket
    with pytest.raises(UserError, match="--dim 16, not 8"):
        w2vjax.train(corpus, run, **OPTIONS | {"dim": 8})

    assert main(["train", corpus, "--out", run, *format_flags()]) == 0
    assert read_outcome(Mirror(run).local) == expected_outcome


def test_newest_job_owns_a_run_on_an_object_store(topics, bucket):
    def start_second_job(_):
        RunDirectory("s3://bucket/run").take_ownership()

    with pytest.raises(UserError, match="another job has taken over"):
        train_with_action(50, start_second_job, topics, "s3://bucket/run")
    assert "/bucket/run/corpus/corpus.json" in bucket
    assert not any("checkpoints" in name for name in bucket)


def test_run_on_primary_process_broadcasts_its_result(tmp_path):
    script = """
import sys, time
import orbax.checkpoint.multihost
from w2vjax.config import JobConfig
from w2vjax.training import distributed
distributed.POLL_SECONDS = 0.01
job = JobConfig(coordinator=sys.argv[1], processes=2, process=int(sys.argv[2]))
with distributed.initialize_distributed(job):
    print(distributed.run_on_primary_process(lambda: time.sleep(0.2) or ["é", sys.argv[2]]))
"""
    command = [sys.executable, "-c", script, find_free_address()]
    jobs = [subprocess.Popen([*command, x], stdout=subprocess.PIPE, text=True) for x in "01"]
    outputs = [job.communicate(timeout=120)[0].splitlines()[-1] for job in jobs]
    assert outputs == ["['é', '0']"] * 2

"""`slurm.sbatch` on a real one-node Slurm cluster that listens on loopback."""

import getpass
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

import w2vjax
from w2vjax.sweeps import report

SCRIPT = Path(__file__).parents[2] / "launch" / "slurm.sbatch"
PROGRAMS = ("mungekey", "munged", "slurmctld", "slurmd", "sbatch")
# With config_overrides, Slurm schedules cores and GPUs that the machine does not have.
SLURM_CONFIG = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser={user}
SlurmdUser={user}
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={directory}/munge.socket,cred_expire=5
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
StateSaveLocation={directory}
SlurmdSpoolDir={directory}
SlurmctldPidFile={directory}/slurmctld.pid
SlurmdPidFile={directory}/slurmd.pid
GresTypes=gpu
NodeName={host} NodeAddr=127.0.0.1 CPUs=16 Gres=gpu:2
PartitionName=all Nodes={host} Default=YES State=UP
"""


def wait_until(condition, timeout_seconds=180):
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def write_cluster_config(directory):
    with socket.socket() as first, socket.socket() as second:
        for listener in (first, second):
            listener.bind(("127.0.0.1", 0))
        ports = [listener.getsockname()[1] for listener in (first, second)]
    host = socket.gethostname().partition(".")[0]
    Path(directory, "slurm.conf").write_text(
        SLURM_CONFIG.format(host=host, user=getpass.getuser(), ports=ports, directory=directory)
    )
    Path(directory, "gres.conf").write_text(f"Name=gpu File={directory}/gpu[0-1]\n")
    for index in (0, 1):
        Path(directory, f"gpu{index}").touch()


@pytest.fixture(scope="module")
def run_slurm():
    """A function that runs a Slurm command against the cluster, and returns its output."""
    if not all(map(shutil.which, PROGRAMS)) or os.geteuid():
        pytest.skip("needs Slurm and MUNGE installed, and root to start them")
    with tempfile.TemporaryDirectory() as directory:
        write_cluster_config(directory)
        environment = os.environ | {
            "SLURM_CONF": f"{directory}/slurm.conf",
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "JAX_NUM_CPU_DEVICES": "1",
        }

        def run_command(*arguments):
            command = list(map(str, arguments))
            result = subprocess.run(command, env=environment, capture_output=True, text=True)
            return result.stdout.strip()

        run_command("mungekey", "--create", f"--keyfile={directory}/key")
        munged = ["munged", "-F", "--force", f"--socket={directory}/munge.socket"]
        munged += [f"--{name}-file={directory}/{name}" for name in ("key", "pid", "seed")]
        daemons = []
        try:
            for command in (munged, ["slurmctld", "-D"], ["slurmd", "-D"]):
                daemons.append(subprocess.Popen(command, env=environment, cwd=directory))
                wait_until(Path(directory, "munge.socket").exists)
            wait_until(lambda: run_command("sinfo", "--noheader", "--format=%t") == "idle")
            yield run_command
        finally:
            run_command("scancel", "--me")
            for daemon in reversed(daemons):
                daemon.terminate()
                daemon.wait()


def get_job_states(run_slurm, job_id):
    return run_slurm("squeue", "--noheader", "--states=all", "--format=%T", "-j", job_id).split()


def test_gpu_job_gets_cores_for_each_gpu_or_fails(run_slurm, tmp_path):
    stub = tmp_path / "w2vjax"
    stub.write_text('#!/bin/sh\nscontrol show step "$SLURM_JOB_ID.0" | grep -o " CPUs=[0-9]*"\n')
    stub.chmod(0o755)
    documented = re.search(r"--cpus-per-gpu=\d+", SCRIPT.read_text())[0]

    def run_job(*flags):
        log = tmp_path / f"log-{len(flags)}"
        path = f"--export=ALL,PATH={tmp_path}:{os.environ['PATH']}"
        resources = ["--ntasks=1", "--gpus-per-task=2", *flags]
        job_id = run_slurm("sbatch", "--parsable", path, f"--output={log}", *resources, SCRIPT)
        wait_until(lambda: get_job_states(run_slurm, job_id) in (["COMPLETED"], ["FAILED"]))
        return *get_job_states(run_slurm, job_id), log.read_text().strip()

    assert run_job(documented) == ("COMPLETED", "CPUs=8")
    message = f"1 CPU core(s) cannot supply batches to 2 GPU(s): pass {documented} to sbatch"
    assert run_job() == ("FAILED", message)


def test_job_requeues_and_resumes(run_slurm, topics, tmp_path):
    run_path, log = tmp_path / "run", tmp_path / "log"
    options = {"dim": 16, "epochs": 80, "batch_tokens": 2048, "replicas": 2, "reader": "direct"}
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    arguments = [SCRIPT, topics, "--out", run_path, *flags]
    job_id = run_slurm("sbatch", "--parsable", "--ntasks=2", f"--output={log}", *arguments)

    def count_records():
        path = run_path / "metrics.jsonl"
        return len(path.read_text().splitlines()) if path.exists() else 0

    # First the signal before the time limit, then an external requeue, as in a preemption.
    for stop_count, command in enumerate(["scancel --batch --signal=USR1", "scontrol requeue"], 1):
        record_count = count_records()
        wait_until(lambda record_count=record_count: count_records() > record_count)
        run_slurm(*command.split(), job_id)
        wait_until(lambda: get_job_states(run_slurm, job_id) == ["PENDING"])
        assert log.read_text().count("saved at batch") == 2 * stop_count

    # This run overlaps the delay before Slurm restarts a requeued job.
    w2vjax.train(topics, tmp_path / "uninterrupted", **options)
    wait_until(lambda: get_job_states(run_slurm, job_id) == ["COMPLETED"])
    assert "resuming at batch" in log.read_text()
    expected = (tmp_path / "uninterrupted/vectors.bin").read_bytes()
    assert (run_path / "vectors.bin").read_bytes() == expected


def test_array_shares_a_sweep_and_requeues_one_job(run_slurm, topics, tmp_path):
    sweep_path = tmp_path / "sweep"
    flags = "--dim 16 --epochs 150 --batch-tokens 2048 --reader direct --workers 1"
    arguments = [SCRIPT, topics, "--out", sweep_path, *flags.split(), "--grid", "seed=0,1,2"]
    output = f"--output={tmp_path}/log-%a"
    array_id = run_slurm("sbatch", "--parsable", "--array=1-2", output, *arguments)

    def count_started_runs():
        return sum(path.stat().st_size > 0 for path in sweep_path.glob("runs/*/metrics.jsonl"))

    wait_until(lambda: count_started_runs() > 1)
    # The last job's own id is also the whole array's.
    run_slurm("scancel", "--batch", "--signal=USR1", f"{array_id}_2")
    wait_until(lambda: get_job_states(run_slurm, f"{array_id}_2") == ["PENDING"])
    wait_until(lambda: get_job_states(run_slurm, array_id) == ["COMPLETED"] * 2)

    stop_counts = [(tmp_path / f"log-{index}").read_text().count("stopping") for index in (1, 2)]
    assert stop_counts == [0, 1]
    (setting,) = report(sweep_path).settings
    logs = "".join(path.read_text() for path in sweep_path.glob("runs/*/sweep.log"))
    assert len(setting.results) == 3
    assert (logs.count("layout:"), logs.count("resuming at batch")) == (4, 1)

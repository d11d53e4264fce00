"""Divide this machine's devices among a sweep's workers."""

import os
import subprocess
import sys
from typing import NamedTuple

import numpy as np

from w2vjax.errors import UserError
from w2vjax.system import CPU_COUNT

_QUERY_SCRIPT = "import jax; print(jax.default_backend(), jax.local_device_count())"


class Allocation(NamedTuple):
    """The resources of one worker."""

    environment: dict[str, str]
    """The environment variables that select its devices."""
    cores: list[int]
    """Its CPU affinity. Empty if the operating system has none."""


class Devices(NamedTuple):
    """This machine's JAX platform, and its number of accelerators or CPU cores."""

    platform: str
    device_count: int

    def allocate_workers(self, devices_per_worker: int, max_workers: int) -> list[Allocation]:
        """Return up to `max_workers` disjoint allocations. A TPU is not divided."""
        worker_count = max(min(self.device_count // devices_per_worker, max_workers), 1)
        worker_count = 1 if self.platform == "tpu" else worker_count
        cores = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
        visible_gpus = os.environ.get("CUDA_VISIBLE_DEVICES")
        gpu_ids = visible_gpus.split(",") if visible_gpus else [*map(str, range(self.device_count))]
        allocations = []
        for index, worker_cores in enumerate(np.array_split(np.array(cores, int), worker_count)):
            environment = {"JAX_NUM_CPU_DEVICES": str(devices_per_worker)}
            if self.platform == "gpu":
                worker_gpus = gpu_ids[index * devices_per_worker :][:devices_per_worker]
                environment["CUDA_VISIBLE_DEVICES"] = ",".join(worker_gpus)
            allocations.append(Allocation(environment, worker_cores.tolist()))
        return allocations


def detect_devices() -> Devices:
    """Query JAX in a subprocess, since a process that initializes JAX reserves the accelerators.

    Raises:
        UserError: JAX cannot initialize.
    """
    if os.environ.get("JAX_PLATFORMS") == "cpu":
        return Devices("cpu", CPU_COUNT)
    command = [sys.executable, "-P", "-c", _QUERY_SCRIPT]
    process = subprocess.run(command, capture_output=True, text=True)
    if process.returncode:
        reason = process.stderr.strip().rpartition("\n")[2]
        raise UserError(f"JAX cannot start in a new process: {reason}")
    platform, device_count = process.stdout.split()[-2:]
    return Devices(platform, CPU_COUNT if platform == "cpu" else int(device_count))

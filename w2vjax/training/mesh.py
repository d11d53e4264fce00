"""Describe the devices, and arrange them as a mesh of (replica, column)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import jax
import numpy as np
from jax.sharding import Mesh

from w2vjax.config import JobConfig
from w2vjax.errors import UserError
from w2vjax.system import get_host_memory

REPLICA, COLUMN = "replica", "column"
TABLE_MEMORY_FRACTION = 0.8
"""The fraction of an accelerator's memory that the tables and a step's workspace may fill."""


@dataclass(frozen=True)
class Hardware:
    """What planning needs to know of a job's devices. They need not be attached."""

    platform: str
    device_kind: str
    device_count: int
    process_count: int
    memory_bytes: int
    """The memory that JAX may allocate on an accelerator. CPU devices share their host's."""

    @classmethod
    def from_attached_devices(cls) -> Self:
        """Describe the devices of JAX's default backend."""
        device = jax.local_devices()[0]
        memory_bytes = (device.memory_stats() or {}).get("bytes_limit") or get_host_memory()
        counts = jax.device_count(), jax.process_count()
        return cls(device.platform, device.device_kind, *counts, memory_bytes)


class MeshShape(NamedTuple):
    """`replicas` copies of the model, each split by column over `shards` devices."""

    replicas: int
    shards: int

    @property
    def device_count(self) -> int:
        """The number of devices in the mesh."""
        return self.replicas * self.shards

    def create_mesh(self, devices: Sequence[Any]) -> Mesh:
        """Return a mesh with an equal number of each process's `devices`, in order."""
        processes = sorted({device.process_index for device in devices})
        local_count = self.device_count // len(processes)
        selected = [[x for x in devices if x.process_index == i][:local_count] for i in processes]
        return Mesh(np.array(selected).reshape(self), (REPLICA, COLUMN))

    def divide_table_bytes(self, table_bytes: int) -> int:
        """Return the bytes on each device. A replica also stores the base of the rows it owns."""
        return math.ceil(table_bytes * (1 + (self.replicas > 1) / self.replicas) / self.shards)


def get_max_safe_replicas(token_count: int, optimizer: str | None) -> int:
    """Return the most replicas that keep the quality: each needs enough text between merges.

    Where replicas agree, a merge averages them, which with plain SGD lowers the learning rate.
    """
    return 1 if optimizer in (None, "sgd") else 1 + math.isqrt(token_count // 1_000_000)


def choose_mesh_shape(
    job: JobConfig, max_safe_replicas: int, table_bytes: int, hardware: Hardware
) -> MeshShape:
    """Return as many replicas as are safe and fit in memory, on as few shards as they fit on.

    Sharding changes no result, but makes the devices wait for each other in every step. If no
    shape fits, the result is the one that needs the least memory.

    Raises:
        UserError: No mesh of these devices has the replicas and shards that `job` requests.
    """
    device_count, process_count = hardware.device_count, hardware.process_count
    candidates = [
        MeshShape(replicas, shards)
        for replicas in ([job.replicas] if job.replicas else range(1, device_count + 1))
        for shards in ([job.shards] if job.shards else range(1, device_count // replicas + 1))
        if replicas * shards <= device_count and replicas * shards % process_count == 0
    ]
    if not candidates:
        multiple = f", and a multiple of the {process_count} processes" * (process_count > 1)
        raise UserError(
            f"--replicas times --shards must be at most the {device_count} devices{multiple}"
        )
    is_cpu = hardware.platform == "cpu"
    available_bytes = math.inf if is_cpu else hardware.memory_bytes * TABLE_MEMORY_FRACTION

    def rank_shape(shape: MeshShape) -> tuple[float, ...]:
        excess_bytes = max(shape.divide_table_bytes(table_bytes) - available_bytes, 0)
        excess_replicas = max(shape.replicas - max_safe_replicas, 0)
        return excess_bytes, excess_replicas, -shape.replicas / shape.shards**2

    return min(candidates, key=rank_shape)

"""Compile-only GPUs, for which a program can be compiled on a machine that has none."""

import importlib.util
from pathlib import Path
from typing import Any, NamedTuple

from jax.experimental import topologies

from w2vjax.errors import UserError
from w2vjax.training.mesh import Hardware

JAX_MEMORY_FRACTION = 0.75
"""The fraction of a GPU's memory that JAX allocates by default."""
_TARGET_CONFIG = """
gpu_device_info {{
  threads_per_block_limit: 1024 threads_per_warp: 32 threads_per_core_limit: 2048
  block_dim_limit_x: 2147483647 block_dim_limit_y: 65535 block_dim_limit_z: 65535
  registers_per_core_limit: 65536 registers_per_block_limit: 65536 shared_memory_per_block: 49152
  shared_memory_per_core: {shared_memory_bytes} shared_memory_per_block_optin: {block_memory_bytes}
  core_count: {core_count} fpus_per_core: {fpus_per_core} clock_rate_ghz: {clock_ghz}
  memory_bandwidth: {memory_bandwidth} l2_cache_size: {l2_bytes} device_memory_size: {memory_bytes}
  cuda_compute_capability {{ major: {compute_capability} }}
}}
runtime_version {{ major: 13 }} platform_name: "CUDA" dnn_version_info {{ major: 9 minor: 12 }}
device_description_str: "{device_kind}"
"""


class Target(NamedTuple):
    """The figures of a GPU model that XLA's `GpuTargetConfigProto` needs."""

    device_kind: str
    compute_capability: int
    core_count: int
    fpus_per_core: int
    clock_ghz: float
    shared_memory_bytes: int
    l2_bytes: int
    memory_bytes: int
    memory_bandwidth: int

    def describe_hardware(self, device_count: int, process_count: int = 1) -> Hardware:
        """Return the description of `device_count` such GPUs, for `plan_run`."""
        memory_bytes = int(self.memory_bytes * JAX_MEMORY_FRACTION)
        return Hardware("gpu", self.device_kind, device_count, process_count, memory_bytes)

    def create_devices(self, device_count: int) -> list[Any]:
        """Return compile-only devices, or raise `UserError` if the `plan` extra is missing."""
        get_compiler_options()
        config = _TARGET_CONFIG.format(
            **self._asdict(), block_memory_bytes=self.shared_memory_bytes - 1024
        )
        return topologies.get_topology_desc(
            self.device_kind, "cuda", target_config=config, topology=f"1x1x{device_count}"
        ).devices


TARGETS = {
    "h100": Target(
        "NVIDIA H100 80GB HBM3", 9, 132, 128, 1.98, 233472, 52428800, 84929347584, 3352320000000
    ),
    "a100": Target(
        "NVIDIA A100-SXM4-80GB", 8, 108, 64, 1.41, 167936, 41943040, 84987740160, 2039040000000
    ),
}


def get_compiler_options() -> dict[str, str]:
    """Return XLA's options for compile-only devices, or raise `UserError` without `.[plan]`."""
    nvidia = importlib.util.find_spec("nvidia")
    roots = (Path(root, "cu13") for root in (nvidia and nvidia.submodule_search_locations) or [])
    cuda_root = next((root for root in roots if (root / "nvvm").is_dir()), None)
    if not cuda_root or not importlib.util.find_spec("jax_cuda13_plugin"):
        raise UserError(
            "--target needs JAX's CUDA compiler, on Linux: run `pip install '.[plan]'` in "
            "w2vjax's directory"
        )
    return {"xla_gpu_cuda_data_dir": str(cuda_root)}

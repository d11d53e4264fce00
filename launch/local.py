"""Run one training job as several processes on this machine.

    python launch/local.py PROCESSES CORPUS --out RUN [train's flags]

The GPUs in CUDA_VISIBLE_DEVICES, or else the cores, are divided equally among the processes.
"""

import os
import signal
import socket
import subprocess
import sys

from w2vjax.system import CPU_COUNT


def build_environment(process_index: int, process_count: int) -> dict[str, str]:
    """Return the environment that restricts process `process_index` to its own devices."""
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": str(max(CPU_COUNT // process_count, 1))}
    if not (visible_devices := os.environ.get("CUDA_VISIBLE_DEVICES")):
        # Each process would otherwise preallocate most of every accelerator's memory.
        return environment | {"JAX_PLATFORMS": "cpu"}
    gpus = visible_devices.split(",")
    if len(gpus) % process_count:
        sys.exit(
            f"{process_count} processes cannot share CUDA_VISIBLE_DEVICES={visible_devices} equally"
        )
    return environment | {"CUDA_VISIBLE_DEVICES": ",".join(gpus[process_index::process_count])}


def main(process_count: int, train_arguments: list[str]) -> int:
    """Start the processes, wait for them, and return the highest exit status."""
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{listener.getsockname()[1]}"
    command = [sys.executable, "-m", "w2vjax", "train", *train_arguments, "--coordinator", address]
    processes = [
        subprocess.Popen(
            [*command, "--processes", str(process_count), "--process", str(index)],
            env=build_environment(index, process_count),
        )
        for index in range(process_count)
    ]
    # The terminal sends SIGINT to the whole process group. SIGTERM must be forwarded.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: [process.terminate() for process in processes])
    statuses = [process.wait() for process in processes]
    if min(statuses) < 0:
        print("a process was killed: rerun the command to resume", file=sys.stderr)
    return max(map(abs, statuses))


if __name__ == "__main__":
    if len(sys.argv) < 3 or not sys.argv[1].isdigit() or not int(sys.argv[1]):
        sys.exit(__doc__)
    sys.exit(main(int(sys.argv[1]), sys.argv[2:]))

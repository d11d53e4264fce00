"""Run tasks in worker processes, each with its own devices.

A thread pool schedules the tasks, and each thread waits on a subprocess. A process pool cannot
replace the subprocesses: `multiprocessing` runs the user's script again in each worker, and the
worker's exit status must tell a killed run, which is a failure, from a preempted one.
"""

import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple

from w2vjax.sweeps.devices import Allocation, Devices
from w2vjax.sweeps.directory import read_result, write_result
from w2vjax.sweeps.scoring import summarize_result
from w2vjax.sweeps.settings import Options
from w2vjax.terminal import escape_control_characters

log = logging.getLogger(__name__)


class Task(NamedTuple):
    """The input of a worker for one run."""

    path: Path
    corpus: str
    """The location of the prepared corpus."""
    options: Options
    user_code: bytes
    """The user code in `options` that the worker cannot import, from `export_user_code`."""
    source_hash: str | None
    """The hash of the user code in `options` when the sweep started."""
    device_count: int
    attempt_id: str
    """A run that failed under this id is not tried again under it."""


class Worker:
    """A process that starts with its first task, and again after a task kills it.

    Args:
        allocation: Its devices.
        cache_directory: The directory of JAX's persistent compilation cache.
    """

    def __init__(self, allocation: Allocation, cache_directory: Path) -> None:
        self._cores = allocation.cores
        self._environment = {
            "JAX_COMPILATION_CACHE_DIR": str(cache_directory),
            "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
            **os.environ,
            # The worker must find the user's modules where this process does.
            "PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path),
            **allocation.environment,
        }
        self._process: subprocess.Popen[bytes] | None = None
        self._lock, self._is_terminated = threading.Lock(), False

    def run_task(self, task: Task) -> None:
        """Send `task` and wait for its end. If the process dies, record that as the run's error.

        Raises:
            KeyboardInterrupt: The process received SIGINT.
            SystemExit: The process received SIGTERM.
        """
        with self._lock:
            if self._is_terminated:
                return
            process = self._process = self._process or self._start_process()
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError):
            pickle.dump(task, process.stdin)
            process.stdin.flush()
        if process.stdout.readline():
            return
        self.close()
        status = process.returncode
        if status in (128 + signal.SIGINT, -signal.SIGINT):
            raise KeyboardInterrupt
        if status in (128 + signal.SIGTERM, -signal.SIGTERM):
            raise SystemExit(128 + signal.SIGTERM)
        error = f"its process exited with status {status}"
        if status == -signal.SIGKILL:
            error = "its process was killed, perhaps for lack of memory: try fewer --workers"
        if "scores" not in read_result(task.path):
            write_result(task.path, {"error": error, "attempt": task.attempt_id})

    def _start_process(self) -> subprocess.Popen[bytes]:
        command = [sys.executable, "-P", "-m", "w2vjax.sweeps.worker"]
        process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=self._environment
        )
        if self._cores:
            os.sched_setaffinity(process.pid, self._cores)
        return process

    def terminate(self) -> None:
        """Send SIGTERM, at which the run saves a checkpoint, and accept no further task."""
        with self._lock:
            self._is_terminated = True
            if process := self._process:
                process.terminate()

    def close(self) -> None:
        """Close the process's input, and wait for it to exit."""
        if process := self._process:
            process.communicate()
            self._process = None


def run_tasks(
    tasks: list[Task], devices: Devices, max_workers: int | None, cache_directory: Path
) -> None:
    """Run `tasks` on up to `max_workers` workers, in groups with the same device count.

    SIGTERM stops the workers as Ctrl-C does, and then raises `SystemExit`.
    """
    groups: dict[int, list[Task]] = {}
    for task in tasks:
        groups.setdefault(task.device_count, []).append(task)
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            previous_handler = signal.signal(signal.SIGTERM, lambda x, _: sys.exit(128 + x))
            stack.callback(signal.signal, signal.SIGTERM, previous_handler or signal.SIG_DFL)
        completed_count = 0
        for device_count, group in groups.items():
            worker_count = min(max_workers or len(group), len(group))
            allocations = devices.allocate_workers(device_count, worker_count)
            workers = [Worker(allocation, cache_directory) for allocation in allocations]
            _run_group(group, workers, completed_count, len(tasks))
            completed_count += len(group)


def _run_group(
    tasks: list[Task], workers: list[Worker], completed_count: int, total_count: int
) -> None:
    idle_workers: SimpleQueue[Worker] = SimpleQueue()

    def run_on_idle_worker(task: Task) -> Path:
        worker = idle_workers.get()
        try:
            worker.run_task(task)
        finally:
            idle_workers.put(worker)
        return task.path

    with ExitStack() as stack:
        for worker in workers:
            idle_workers.put(worker)
            stack.callback(worker.close)
        executor = stack.enter_context(ThreadPoolExecutor(len(workers)))
        try:
            futures = [executor.submit(run_on_idle_worker, task) for task in tasks]
            for number, future in enumerate(as_completed(futures), completed_count + 1):
                _log_result(future.result(), f"[{number}/{total_count}]")
        except BaseException:
            log.warning("saving and stopping: rerun the command to resume")
            for worker in workers:
                worker.terminate()
            raise


def _log_result(run_path: Path, progress: str) -> None:
    result = read_result(run_path)
    if "error" in result:
        error = escape_control_characters(result["error"])
        log.warning("%s %s failed: %s", progress, run_path.name, error)
    else:
        summary = summarize_result(result) if result else "another job is running it"
        log.info("%s %s: %s", progress, run_path.name, summary)

"""The process that trains and scores a sweep's runs, one after another."""

import os
import pickle
import signal
import sys
import time
import traceback
from contextlib import ExitStack, suppress
from typing import Any

from w2vjax.errors import UserError, summarize_error
from w2vjax.io.directory import lock_directory
from w2vjax.runtime import configure_logging, configure_process
from w2vjax.sweeps import scoring
from w2vjax.sweeps.directory import read_result, write_result
from w2vjax.sweeps.pool import Task
from w2vjax.training.run_directory import SWEEP_LOG, SWEEP_RESULT, RunDirectory
from w2vjax.user_code import hash_user_code, install_user_code

CLAIM_DIRECTORY = ".sweep"
"""Its lock marks a run as taken. `train` holds the lock of the run directory itself."""


def serve_tasks() -> None:
    """Run each pickled `Task` on standard input, and write a line to standard output after it."""
    configure_process()
    configure_logging()
    # The runs' output is redirected to their logs.
    reply_descriptor = os.dup(sys.stdout.fileno())
    # Either error means that the sweep's process has closed the pipes.
    with suppress(EOFError, BrokenPipeError):
        while True:
            _run_task(pickle.load(sys.stdin.buffer))
            os.write(reply_descriptor, b"\n")


def _run_task(task: Task) -> None:
    """Run `task` and write its result, unless another job is running it or has run it."""
    with ExitStack() as stack:
        try:
            stack.enter_context(lock_directory(task.path / CLAIM_DIRECTORY, "the run is taken"))
        except UserError:
            return
        previous_result = read_result(task.path)
        if "scores" in previous_result or previous_result.get("attempt") == task.attempt_id:
            return
        (task.path / SWEEP_RESULT).unlink(missing_ok=True)
        with (task.path / SWEEP_LOG).open("ab") as log_file:
            for stream in (sys.stdout, sys.stderr):
                stream.flush()
                os.dup2(log_file.fileno(), stream.fileno())
        try:
            result = _train_and_score(task)
        except Exception as error:
            traceback.print_exc()
            prefix = "" if isinstance(error, UserError) else f"{type(error).__name__}: "
            result = {"error": prefix + summarize_error(error), "attempt": task.attempt_id}
        write_result(task.path, result)


def _train_and_score(task: Task) -> dict[str, Any]:
    # Imported after `configure_process`, which makes the import of JAX faster.
    from w2vjax.training.train import train

    install_user_code(task.user_code)
    if hash_user_code(task.options) != task.source_hash:
        raise UserError("the user code changed while the sweep was running: rerun the command")
    was_trained, start_time = RunDirectory(task.path).is_finished, time.perf_counter()
    vectors = train(task.corpus, task.path, **task.options)
    total_seconds = None if was_trained else time.perf_counter() - start_time
    return scoring.score_vectors(vectors) | scoring.read_speed(task.path, total_seconds)


if __name__ == "__main__":
    try:
        serve_tasks()
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)

"""Jobs of several processes: initialization, agreement, and work for the primary process."""

import ipaddress
import json
import logging
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils

from w2vjax.config import JobConfig
from w2vjax.errors import UserError, summarize_error
from w2vjax.runtime import disable_preemption_service, limit_exit_time

log = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 20
EXIT_TIMEOUT_SECONDS = 15
POLL_SECONDS = 1.0
_CONNECTION_ERRORS = ("Gloo", "NCCL", "UNAVAILABLE")


def _is_loopback(address: str) -> bool:
    host = address.rpartition(":")[0].strip("[]")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@contextmanager
def initialize_distributed(job: JobConfig) -> Iterator[None]:
    """Connect to the other processes of `job`, if it has any, and exit when one is lost."""
    if job.coordinator and not jax.distributed.is_initialized():
        disable_preemption_service()
        if job.coordinator == "auto":
            jax.distributed.initialize(heartbeat_timeout_seconds=HEARTBEAT_SECONDS)
        else:
            jax.distributed.initialize(
                job.coordinator,
                job.processes,
                job.process,
                # Detection may query a cloud's metadata server, and every value is known.
                cluster_detection_method="deactivate",
                coordinator_bind_address=job.coordinator if _is_loopback(job.coordinator) else None,
                heartbeat_timeout_seconds=HEARTBEAT_SECONDS,
            )
    try:
        yield
    except Exception as error:
        if not jax.distributed.is_initialized():
            raise
        is_runtime_error = isinstance(error, jax.errors.JaxRuntimeError | ValueError)
        if not (is_runtime_error and any(name in str(error) for name in _CONNECTION_ERRORS)):
            # If only this process failed, the others wait in a collective until it is gone.
            limit_exit_time(EXIT_TIMEOUT_SECONDS)
            raise
        log.error(
            "lost contact with another process (%s): rerun the same commands to resume",
            summarize_error(error),
        )
        # A normal exit would wait for the lost process.
        os._exit(1)


def is_primary_process() -> bool:
    """Return whether this process is the one that prepares, logs and exports."""
    return jax.process_index() == 0


def sum_over_processes(values: np.ndarray) -> np.ndarray:
    """Return the sum of `values` over all processes."""
    if jax.process_count() == 1:
        return values
    return multihost_utils.process_allgather(values).sum(axis=0)


def any_process(condition: bool) -> bool:
    """Return whether `condition` is true in any process."""
    return bool(sum_over_processes(np.array(condition, np.int32)))


def run_on_primary_process(function: Callable[[], Any]) -> Any:
    """Call `function` in the primary process, and return its JSON-serializable result in all.

    `function` must not communicate with other processes.

    Raises:
        UserError: In the other processes, if `function` raised an exception.
    """
    if jax.process_count() == 1:
        return function()
    if not is_primary_process():
        _poll_until_set(None)
        outcome = _broadcast_json(None)
        if "error" in outcome:
            raise UserError(f"process 0 stopped: {outcome['error']}")
        return outcome["result"]

    is_finished, outcome = Event(), {}
    with ThreadPoolExecutor(1) as executor:
        polling = executor.submit(_poll_until_set, is_finished)
        try:
            outcome["result"] = function()
        except BaseException as error:
            outcome["error"] = summarize_error(error)
            raise
        finally:
            is_finished.set()
            polling.result()
            _broadcast_json(outcome)
    return outcome["result"]


def _poll_until_set(event: Event | None) -> None:
    """Wait in short collectives: a single one would time out while a large corpus is prepared."""
    while not any_process(event is not None and event.wait(POLL_SECONDS)):
        pass


def _broadcast_json(value: Any) -> Any:
    payload = np.frombuffer(json.dumps(value).encode(), np.uint8)
    size = int(multihost_utils.broadcast_one_to_all(np.int32(len(payload))))
    received = multihost_utils.broadcast_one_to_all(np.resize(payload, size).astype(np.int32))
    return json.loads(np.asarray(received, np.uint8).tobytes())

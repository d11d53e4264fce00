"""Save every replica's state with Orbax, and restore it on any mesh."""

import dataclasses
import errno
import logging
import os
import re
import shutil
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import orbax.checkpoint as ocp

from w2vjax.errors import UserError, summarize_error, translate_errors
from w2vjax.training.distributed import any_process, run_on_primary_process
from w2vjax.training.mesh import REPLICA
from w2vjax.training.metrics import DivergenceError, Progress
from w2vjax.training.program import Program
from w2vjax.training.run_directory import CHECKPOINTS_DIRECTORY, RunDirectory
from w2vjax.training.state import State, merge_replicas, replicate_state

log = logging.getLogger(__name__)

KEPT_CHECKPOINTS = 2
_CORRUPTION_STATUS = re.compile(r"\b(DATA_LOSS|NOT_FOUND|OUT_OF_RANGE|FAILED_PRECONDITION)\b")
"""TensorStore reports invalid, missing and truncated files as `ValueError` with these codes."""
_DISK_ERRORS = [os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)]


class CorruptCheckpointError(Exception):
    """A checkpoint's files are missing, truncated or altered."""


def _flatten_state(state: State) -> dict[str, Any]:
    leaves = jax.tree.leaves_with_path(state)
    return {jax.tree_util.keystr(path, simple=True, separator="-"): x for path, x in leaves}


def _summarize_array(array: Any) -> tuple[Any, Any]:
    """Return the sum of the bits modulo 2³², which no sharding changes, and finiteness."""
    return array.view(f"u{array.itemsize}").sum(dtype=np.uint32), abs(array.sum()) < jnp.inf


def _compute_checksums(arrays: dict[str, Any]) -> tuple[dict[str, int], bool]:
    """Return each array's checksum, and whether all are finite. No array leaves its device."""
    summarize_all = partial(jax.tree.map, _summarize_array)
    is_on_mesh = all(isinstance(array, jax.Array) for array in arrays.values())
    summaries = jax.device_get((_summarize_on_mesh if is_on_mesh else summarize_all)(arrays))
    checksums = {name: int(checksum) for name, (checksum, _) in summaries.items()}
    return checksums, all(is_finite for _, is_finite in summaries.values())


_summarize_on_mesh = jax.jit(partial(jax.tree.map, _summarize_array))


def _is_corruption(error: BaseException | None) -> bool:
    """Return whether `error` shows invalid files, and not a lack of memory, access or network."""
    if error is None:
        return False
    return (
        isinstance(error, CorruptCheckpointError | FileNotFoundError | LookupError | UnicodeError)
        or type(error).__name__ == "JSONDecodeError"
        or (isinstance(error, ValueError) and bool(_CORRUPTION_STATUS.search(str(error))))
        or _is_corruption(error.__cause__)
    )


class Checkpoints:
    """The newest checkpoints of `run`, each in a directory named for the number of batches done."""

    def __init__(self, run: RunDirectory) -> None:
        self._run, self._directory = run, run.path / CHECKPOINTS_DIRECTORY
        self._name = f"{run.name}/{CHECKPOINTS_DIRECTORY}"
        self._executor = ThreadPoolExecutor(1)
        self._pending_write: Future[None] | None = None
        registry = ocp.handlers.DefaultCheckpointHandlerRegistry()
        # Trained floats do not compress.
        self._handler = ocp.PyTreeCheckpointHandler(use_compression=False)
        registry.add("state", ocp.args.PyTreeSave, self._handler)
        registry.add("state", ocp.args.PyTreeRestore, self._handler)
        options = ocp.CheckpointManagerOptions(
            preservation_policy=ocp.checkpoint_managers.LatestN(KEPT_CHECKPOINTS),
            cleanup_tmp_directories=True,
            # A mounted bucket cannot rename directories, so a file marks a checkpoint as complete.
            atomicity_options=ocp.options.AtomicityOptions(ocp.options.AtomicityMode.COMMIT_FILE),
        )
        self._manager = ocp.CheckpointManager(
            self._directory, options=options, handler_registry=registry
        )

    @property
    def saved_batches(self) -> list[int]:
        """The batch index of each complete checkpoint, the newest first."""
        return sorted(self._manager.all_steps(), reverse=True)

    def save(self, state: State, progress: Progress) -> None:
        """Start to write a `state` that is on the mesh, or a single copy that is on the host.

        Raises:
            DivergenceError: The state is not finite.
            UserError: This or the previous checkpoint could not be written.
        """
        table = next(iter(state.tables.values()))
        if isinstance(table, jax.Array):
            mesh_shape = dict(table.sharding.mesh.shape)  # type: ignore[attr-defined]
        else:
            state, mesh_shape = jax.tree.map(lambda x: x[None], state), {REPLICA: 1}
        arrays = _flatten_state(state)
        checksums, is_finite = _compute_checksums(arrays)
        if not is_finite:
            raise DivergenceError("a vector holds NaN or infinity")
        metadata = {
            "progress": dataclasses.asdict(progress),
            "mesh": mesh_shape,
            "checksums": checksums,
        }
        items = ocp.args.Composite(
            state=ocp.args.PyTreeSave(arrays), facts=ocp.args.JsonSave(metadata)
        )
        self._wait_for_write()
        with self._translate_write_errors():
            self._manager.save(progress.batch, args=items)
        self._pending_write = self._executor.submit(self._finish_write)

    def _finish_write(self) -> None:
        with self._translate_write_errors():
            self._manager.wait_until_finished()
        self._run.upload_changes()

    def _wait_for_write(self) -> None:
        pending_write, self._pending_write = self._pending_write, None
        if pending_write:
            pending_write.result()

    def _translate_write_errors(self) -> AbstractContextManager[None]:
        def format_message(reason: str) -> str:
            reason = next((text for text in _DISK_ERRORS if text in reason), reason)
            return (
                f"cannot write a checkpoint in {self._name} ({reason}): free disk space or fix "
                "that directory, then rerun the command to resume from the last complete checkpoint"
            )

        return translate_errors(format_message, (OSError, ValueError))

    def close(self) -> None:
        """Wait until every checkpoint is written."""
        with self._executor:
            self._wait_for_write()
        # The manager would raise again what `_wait_for_write` has reported.
        with suppress(OSError, ValueError):
            self._manager.close()

    def restore(self, program: Program) -> tuple[State, Progress]:
        """Return the newest valid checkpoint, placed on the mesh of `program`.

        Raises:
            UserError: Every checkpoint is corrupt, or one cannot be read for another reason.
        """
        corrupt: dict[int, str] = {}
        for batch in self.saved_batches:
            restored, error = None, None
            try:
                restored = self._read_checkpoint(batch, program)
            # Orbax and TensorStore raise many kinds of exception.
            except Exception as read_error:
                error = read_error.with_traceback(None)
            reason = summarize_error(error) if error else "another process could not read it"
            if any_process(error is not None and not _is_corruption(error)):
                raise UserError(
                    f"cannot restore {self._name}/{batch} ({reason}). The checkpoint is unchanged: "
                    "check the free memory and the access to it, then rerun the command"
                ) from error
            if not any_process(restored is None) and restored:
                self._quarantine_checkpoints(corrupt)
                return restored
            corrupt[batch] = reason
        raise UserError(
            f"every checkpoint in {self._name} is corrupt ({corrupt[max(corrupt)]}): restore that "
            "directory from a backup, or delete it to train from the start"
        )

    def _read_checkpoint(self, batch: int, program: Program) -> tuple[State, Progress]:
        request = ocp.args.Composite(facts=ocp.args.JsonRestore())
        metadata = self._manager.restore(batch, args=request)["facts"]
        abstract = program.abstract_state
        stored = abstract._replace(bases=abstract.tables if metadata["mesh"][REPLICA] > 1 else {})
        targets = _flatten_state(stored)
        # A checkpoint's rows may have less padding than the program's.
        is_direct = metadata["mesh"] == dict(program.mesh.shape) and self._has_shapes(
            batch, _flatten_state(abstract)
        )
        restore_args = {
            name: ocp.ArrayRestoreArgs(sharding=target.sharding)
            if is_direct
            else ocp.RestoreArgs(restore_type=np.ndarray)
            for name, target in targets.items()
        }
        request = ocp.args.Composite(
            state=ocp.args.PyTreeRestore(dict.fromkeys(targets, 0), restore_args=restore_args)
        )
        arrays = self._manager.restore(batch, args=request)["state"]
        if _compute_checksums(arrays)[0] != metadata["checksums"]:
            raise CorruptCheckpointError("its checksums do not match")
        state = jax.tree.unflatten(jax.tree.structure(stored), [arrays[name] for name in targets])
        if not is_direct:
            widths = {name: table.width for name, table in program.parts.tables.items()}
            state = replicate_state(merge_replicas(state, widths), abstract)
        return state, Progress(**metadata["progress"])

    def _has_shapes(self, batch: int, targets: dict[str, Any]) -> bool:
        stored = self._handler.metadata(self._manager.directory / str(batch) / "state").tree
        return all(tuple(stored[name].shape) == target.shape for name, target in targets.items())

    def _quarantine_checkpoints(self, corrupt: dict[int, str]) -> None:
        """Move the `corrupt` checkpoints aside, so that their batches can be saved again."""

        def move_checkpoint(batch: int) -> None:
            # Where a directory cannot be renamed, this copies it and deletes the original.
            destination = self._directory / f"damaged-{batch}-{time.time_ns()}"
            shutil.move(self._directory / str(batch), destination)

        for batch, reason in corrupt.items():
            log.warning("checkpoint %d is corrupt (%s): using an earlier one", batch, reason)
            run_on_primary_process(partial(move_checkpoint, batch))
            self._manager.reload()

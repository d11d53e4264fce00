"""Monitor a run: the progress bar, `metrics.jsonl`, TensorBoard's events, and divergence."""

import json
import math
import sys
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from w2vjax.errors import UserError
from w2vjax.io.atomic import write_atomically
from w2vjax.progress import ProgressBar
from w2vjax.runtime import import_tensorboard
from w2vjax.training.distributed import is_primary_process, sum_over_processes
from w2vjax.training.loop import Round
from w2vjax.training.run_directory import METRICS_FILE, RunDirectory, read_metrics
from w2vjax.training.trainer import Trainer

EVENTS_DIRECTORY = "tensorboard"
AXIS_KEYS = ("batch", "words", "epoch", "seconds", "time")
"""The keys of a record that locate it in the run. TensorBoard plots the others."""
TRAINING_KEYS = ("loss", "learning_rate", "words_per_second")
DIVERGENCE_ROUNDS = 5
"""AdaGrad recovers from a shorter spike of the loss, which a tiny vocabulary can cause."""
SPEED_WINDOW_ROUNDS = 20
"""The speed is a mean over at least this many rounds, since the host sees a round's end late."""


class DivergenceError(UserError):
    """The learning rate was too high."""

    def __init__(self, symptom: str) -> None:
        super().__init__(
            f"training diverged ({symptom}), so no vectors were exported: "
            "train in a new directory with a lower --learning-rate"
        )


@dataclass
class Progress:
    """What a checkpoint stores so that the records continue. The fields are checkpoint keys."""

    batch: int = 0
    seconds: float = 0.0
    first_loss: float | None = None
    loss: float = 0.0
    """The sum since the last record, like `weight`."""
    weight: float = 0.0


class MetricsWriter:
    """Appends records in `directory`. It drops those after `start_batch`, which will recur."""

    def __init__(self, directory: Path, start_batch: int) -> None:
        self._path = directory / METRICS_FILE
        records = [record for record in read_metrics(directory) if record["batch"] <= start_batch]
        with write_atomically(self._path) as temporary_path:
            temporary_path.write_text("".join(json.dumps(record) + "\n" for record in records))
        for stale_path in (directory / EVENTS_DIRECTORY).glob("events.out.tfevents.*"):
            stale_path.unlink()
        self._events = import_tensorboard().SummaryWriter(
            str(directory / EVENTS_DIRECTORY), max_queue=1000, flush_secs=5
        )
        for record in records:
            self._write_event(record)

    def write_record(self, record: dict[str, Any]) -> None:
        """Append `record` to `metrics.jsonl` and to the events."""
        with self._path.open("a") as file:
            file.write(json.dumps(record) + "\n")
        self._write_event(record)

    def _write_event(self, record: dict[str, Any]) -> None:
        for tag, value in record.items():
            if tag not in AXIS_KEYS and value is not None:
                self._events.add_scalar(tag, value, record["words"], record["time"])

    def close(self) -> None:
        """Write the pending events."""
        self._events.close()


class MetricsHook:
    """Accumulates the loss, and writes a record for each 1% of the run or each 1,000 batches.

    It reads a round's loss only after the next round has started, so the devices never wait.

    Args:
        trainer: The trainer of the run.
        progress: The position at which the loop starts. The hook updates it.
        divergence_ratio: The multiple of the first loss at which `DivergenceError` is raised.
        run: The run directory. Only the primary process writes there, and shows a progress bar.
    """

    def __init__(
        self, trainer: Trainer, progress: Progress, divergence_ratio: float, run: RunDirectory
    ) -> None:
        directory = run.path if is_primary_process() else None
        self.progress, self._trainer, self._divergence_ratio = progress, trainer, divergence_ratio
        self._pending_round: Round | None = None
        self.is_paused = False
        """Whether a block of `pause_clock` is running, or has raised an exception."""
        self._pending_scores: dict[str, float | None] = {}
        self._epoch_totals, self._high_loss_rounds = np.zeros(2), 0
        self._writer = MetricsWriter(directory, progress.batch) if directory else None
        self._record_interval = min(max(len(trainer.batches) // 100, 1), 1000)
        self._start_time = time.perf_counter() - progress.seconds
        window_size = max(SPEED_WINDOW_ROUNDS, self._record_interval // trainer.replicas)
        self._speed_window = deque([(self._word_count, progress.seconds)], window_size + 1)
        self._progress_bar = ProgressBar(
            desc="training",
            initial=self._word_count,
            total=trainer.batches.words,
            unit=" words",
            unit_scale=True,
            # A log file gets few updates.
            mininterval=0.2 if sys.stderr.isatty() else 30,
            maxinterval=60,
            disable=not directory,
        )

    @property
    def _word_count(self) -> int:
        return self._trainer.batches.words * self.progress.batch // len(self._trainer.batches)

    def __call__(self, current_round: Round) -> None:
        self.flush()
        self._pending_round = current_round

    @contextmanager
    def pause_clock(self, current_round: Round) -> Iterator[None]:
        """Wait for `current_round`, and leave the block's time out of the run's seconds."""
        current_round.loss_sample.block_until_ready()
        paused_at, self.is_paused = time.perf_counter(), True
        yield
        self.is_paused = False
        self._start_time += time.perf_counter() - paused_at

    def add_scores(self, scores: dict[str, float | None]) -> None:
        """Give the pending round a record with `scores`, or raise `UserError` if a name exists."""
        if taken := scores.keys() & {*AXIS_KEYS, *TRAINING_KEYS, *self._pending_scores}:
            raise UserError(f"--metrics gave {min(taken)!r}, which {METRICS_FILE} has: rename it")
        self._pending_scores |= scores

    def take_epoch_loss(self) -> float | None:
        """Return the mean loss of the rounds since the previous call, including the pending one."""
        loss, weight = self._epoch_totals + (pending_totals := self._read_loss(self._pending_round))
        self._epoch_totals = -pending_totals
        return float(loss / weight) if weight > 0 else None

    @staticmethod
    def _read_loss(started_round: Round | None) -> np.ndarray:
        shards = started_round.loss_sample.addressable_shards if started_round else []
        local_sum = sum((np.asarray(x.data)[0] for x in shards if not x.replica_id), np.zeros(2))
        return sum_over_processes(local_sum.astype(np.float32)).astype(float)

    def flush(self) -> None:
        """Wait for the pending round, and add it to `progress`.

        Raises:
            DivergenceError: The loss has grown too much, or is not finite.
        """
        finished_round, self._pending_round, progress = self._pending_round, None, self.progress
        if not finished_round:
            return
        loss, weight = self._read_loss(finished_round).tolist()
        self._epoch_totals += loss, weight
        if weight:
            progress.first_loss = progress.first_loss or loss / weight
            self._check_divergence(progress.first_loss, loss / weight, finished_round.is_last)
        first_batch, progress.batch = finished_round.batches.start, finished_round.batches.stop
        progress.seconds = time.perf_counter() - self._start_time
        progress.loss += loss
        progress.weight += weight
        self._speed_window.append((self._word_count, progress.seconds))
        is_due = progress.batch // self._record_interval > first_batch // self._record_interval
        if self._pending_scores or is_due or finished_round.is_last:
            scores, self._pending_scores = self._pending_scores, {}
            self._write_record(float(self._trainer.learning_rates[first_batch]), scores)
        self._progress_bar.update(self._word_count - self._progress_bar.n)

    def _check_divergence(self, first_loss: float, loss: float, is_last_round: bool) -> None:
        is_high = not loss <= self._divergence_ratio * first_loss
        self._high_loss_rounds = self._high_loss_rounds + 1 if is_high else 0
        is_lasting = is_last_round or self._high_loss_rounds >= DIVERGENCE_ROUNDS
        if is_high and (is_lasting or not math.isfinite(loss)):
            raise DivergenceError(f"the loss went from {first_loss:.3g} to {loss:.3g}")

    def _write_record(self, learning_rate: float, scores: dict[str, float | None]) -> None:
        progress, batches = self.progress, self._trainer.batches
        earlier_words, earlier_seconds = self._speed_window[0]
        speed = (self._word_count - earlier_words) / (progress.seconds - earlier_seconds)
        loss = progress.loss / progress.weight if progress.weight else None
        record = {
            "batch": progress.batch,
            "words": self._word_count,
            "epoch": round(
                self._trainer.program.parts.config.epochs * progress.batch / len(batches), 4
            ),
            "loss": loss,
            "learning_rate": learning_rate,
            "words_per_second": round(speed),
            "seconds": round(progress.seconds, 3),
            "time": round(time.time(), 3),
            **scores,
        }
        if self._writer:
            self._writer.write_record(record)
        if loss is not None:
            self._progress_bar.set_postfix_str(f"loss {loss:.3f}", refresh=False)
        progress.loss = progress.weight = 0.0

    def close(self) -> None:
        """Close the progress bar and the files."""
        self._progress_bar.close()
        if self._writer:
            self._writer.close()

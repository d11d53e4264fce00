"""The loop's hooks for signals, profiling, callbacks, evaluation, snapshots and checkpoints."""

import signal
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import jax
import numpy as np

from w2vjax.evaluation import evaluate
from w2vjax.training.callbacks import Callback, EpochEnd
from w2vjax.training.distributed import any_process, is_primary_process
from w2vjax.training.loop import Round
from w2vjax.training.metrics import MetricsHook
from w2vjax.training.trainer import Trainer
from w2vjax.user_code import compute_metrics
from w2vjax.vectors import Vectors, save_model

if TYPE_CHECKING:
    from w2vjax.training.checkpoints import Checkpoints

PROFILED_ROUNDS = range(2, 8)


class SignalHook(ExitStack):
    """Stops every process after SIGTERM or Ctrl-C in any. A second Ctrl-C raises at once."""

    def __enter__(self) -> Self:
        self._signals: list[int] = []
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGTERM, signal.SIGINT):
                previous_handler = signal.signal(number, self._handle_signal) or signal.SIG_DFL
                self.callback(signal.signal, number, previous_handler)
        return self

    def _handle_signal(self, number: int, _: Any) -> None:
        if number == signal.SIGINT and number in self._signals:
            raise KeyboardInterrupt
        self._signals.append(number)

    def __call__(self, current_round: Round) -> None:
        current_round.should_stop |= self.is_interrupted()

    def is_interrupted(self) -> bool:
        """Return whether any process has received a signal."""
        return any_process(bool(self._signals))

    def create_exception(self) -> BaseException:
        """Return the exception that ends the process as the signal would have."""
        if signal.SIGINT in self._signals:
            return KeyboardInterrupt()
        return SystemExit(128 + signal.SIGTERM)


class ProfileHook(ExitStack):
    """Records a JAX profile of `PROFILED_ROUNDS` in `directory`, unless that is None."""

    def __init__(self, directory: str | None) -> None:
        super().__init__()
        self._directory = directory

    def __call__(self, current_round: Round) -> None:
        if self._directory and current_round.index + 1 == PROFILED_ROUNDS.start:
            current_round.loss_sample.block_until_ready()
            self.enter_context(jax.profiler.trace(self._directory))
        elif self._directory and current_round.index + 1 == PROFILED_ROUNDS.stop:
            current_round.loss_sample.block_until_ready()
            self.close()


def _is_true(result: object) -> bool:
    """Other true values, such as the count that `file.write` returns, are not a request to stop."""
    return result is True or (getattr(result, "dtype", None) == np.bool_ and bool(result))


@dataclass
class CallbackHook:
    """Calls the user's `callbacks` after each of the `epochs`. Returning True finishes the run."""

    callbacks: Sequence[Callback]
    epochs: int
    get_vectors: Callable[[], Vectors]
    metrics: MetricsHook

    def __call__(self, current_round: Round) -> None:
        if self.callbacks and current_round.completes_interval(self.epochs):
            with self.metrics.pause_clock(current_round):
                loss = self.metrics.take_epoch_loss()
                epoch = EpochEnd(
                    current_round.count_intervals(self.epochs), loss, self.get_vectors()
                )
                results = [callback(epoch) for callback in self.callbacks]
            current_round.should_finish = any_process(any(map(_is_true, results)))


@dataclass
class EvaluationHook:
    """Scores the vectors `count` times, with any `user_metrics`, and records the scores."""

    count: int
    user_metrics: str | None
    get_vectors: Callable[[], Vectors]
    metrics: MetricsHook

    def __call__(self, current_round: Round) -> None:
        is_final = current_round.is_last and bool(self.count or self.user_metrics)
        if is_final or current_round.completes_interval(self.count):
            with self.metrics.pause_clock(current_round):
                vectors = self.get_vectors()
                report = evaluate(vectors, vocabulary_only=True)
                scores = {"analogy": report.analogy_accuracy, "mean_rho": report.mean_rho}
                user_scores = (
                    compute_metrics(self.user_metrics, vectors) if self.user_metrics else {}
                )
            self.metrics.add_scores(scores)
            self.metrics.add_scores(user_scores)


@dataclass
class SnapshotHook:
    """Saves the vectors `count` times in the run's `epochs`, as `epoch-N.safetensors`."""

    count: int
    epochs: int
    directory: Path
    get_vectors: Callable[[], Vectors]
    metrics: MetricsHook

    def __call__(self, current_round: Round) -> None:
        if current_round.completes_interval(self.count):
            epoch = self.epochs * current_round.count_intervals(self.count) / self.count
            with self.metrics.pause_clock(current_round):
                vectors = self.get_vectors()
                if is_primary_process():
                    self.directory.mkdir(exist_ok=True)
                    save_model(vectors, self.directory / f"epoch-{epoch:g}.safetensors")


@dataclass
class CheckpointHook:
    """Saves every `interval_seconds`, and when the loop stops before the last round."""

    interval_seconds: float
    checkpoints: Checkpoints
    trainer: Trainer
    metrics: MetricsHook
    _saved_at: float = field(default_factory=time.monotonic)

    def __call__(self, current_round: Round) -> None:
        is_due = any_process(time.monotonic() >= self._saved_at + self.interval_seconds)
        if (is_due or current_round.should_stop) and not current_round.is_last:
            self.metrics.flush()
            self.checkpoints.save(self.trainer.share_state(), self.metrics.progress)
            self._saved_at = time.monotonic()

"""The training loop. It runs rounds and calls hooks; everything else is a hook."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from jaxtyping import Array, Float

from w2vjax.pipeline.loader import load_rounds
from w2vjax.training.trainer import Trainer


@dataclass
class Round:
    """A round that has been started. The devices may still be working on it."""

    index: int
    """It counts from the start of this job."""
    batches: range
    batch_count: int
    """The number of batches in the whole run."""
    loss_sample: Float[Array, "replicas 2"]
    should_stop: bool = False
    """A hook sets it, in every process alike, to interrupt the run after this round."""
    should_finish: bool = False
    """Likewise, to end the run early and export its vectors."""

    @property
    def is_last(self) -> bool:
        """Whether the round ends the run."""
        return self.should_finish or self.batches.stop == self.batch_count

    def completes_interval(self, interval_count: int) -> bool:
        """Return whether the round completes one of `interval_count` equal parts of the run."""
        before = self.batches.start * interval_count // self.batch_count
        return before < self.count_intervals(interval_count)

    def count_intervals(self, interval_count: int) -> int:
        """Return how many of `interval_count` equal parts of the run are done after the round."""
        return self.batches.stop * interval_count // self.batch_count


class Hook(Protocol):
    """A function that every process calls after it has started a round."""

    def __call__(self, current_round: Round, /) -> None: ...


def run_loop(trainer: Trainer, start_batch: int, reader: str, hooks: Sequence[Hook]) -> bool:
    """Train from `start_batch` to the last batch, or until a hook stops the loop.

    Args:
        trainer: The state and the compiled program.
        start_batch: The number of batches that are already done.
        reader: "tf.data" or "direct".
        hooks: They are called in order after each round.

    Returns:
        Whether the run is finished, and not interrupted.
    """
    batch_count, replicas = len(trainer.batches), trainer.replicas
    rounds = load_rounds(trainer.batches, start_batch, replicas, trainer.local_replicas, reader)
    for index, local_batches in enumerate(rounds):
        first_batch = start_batch + index * replicas
        loss_sample = trainer.run_round(local_batches, first_batch)
        batches = range(first_batch, min(first_batch + replicas, batch_count))
        current_round = Round(index, batches, batch_count, loss_sample)
        for hook in hooks:
            hook(current_round)
        if current_round.should_stop or current_round.should_finish:
            return current_round.is_last
    return True

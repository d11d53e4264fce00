"""Act in a chosen round of a run."""

import signal
from contextlib import contextmanager
from unittest.mock import patch

from w2vjax.training.trainer import Trainer


def send_interrupt(_trainer):
    signal.raise_signal(signal.SIGINT)


@contextmanager
def act_at_batch(batch_index, action=send_interrupt):
    """Call `action(trainer)` before the round that includes `batch_index`."""
    run_round = Trainer.run_round

    def act_and_run_round(trainer, local_batches, first_batch):
        if first_batch <= batch_index < first_batch + trainer.replicas:
            action(trainer)
        return run_round(trainer, local_batches, first_batch)

    with patch.object(Trainer, "run_round", act_and_run_round):
        yield

"""The learning rate of each batch. It is an input of the step, so it is never compiled in."""

import math

import numpy as np

from w2vjax.config import TrainConfig
from w2vjax.errors import UserError, translate_errors
from w2vjax.user_code import import_user_object


def compute_learning_rates(config: TrainConfig, batch_count: int) -> np.ndarray:
    """Return a rate for each of `batch_count` batches: a linear warm-up, and then the schedule.

    Raises:
        UserError: A user's schedule gives a factor that is negative or not finite.
    """
    warmup_count = min(round(config.warmup * batch_count), batch_count - 1)
    peak, final, count = (
        config.learning_rate,
        config.final_learning_rate,
        batch_count - warmup_count,
    )
    fractions = np.arange(count) / count
    if config.schedule == "linear":
        rates = np.linspace(peak, final, count, endpoint=False)
    elif config.schedule == "cosine":
        rates = final + (peak - final) * (1 + np.cos(np.pi * fractions)) / 2
    elif config.schedule == "constant":
        rates = np.full(count, peak)
    else:
        get_factor = import_user_object("--schedule", config.schedule)
        with translate_errors(
            lambda reason: (
                f"--schedule {config.schedule} must map a fraction to a number: {reason}"
            ),
            TypeError,
        ):
            rates = peak * np.array([float(get_factor(x)) for x in fractions.tolist()])
        if invalid := [i for i, rate in enumerate(rates) if not 0 <= rate < math.inf]:
            raise UserError(
                f"--schedule {config.schedule} gives {rates[invalid[0]] / peak} at "
                f"{fractions[invalid[0]]:g}: it must give a finite factor of at least 0"
            )
    warmup_rates = rates[0] * np.arange(1, warmup_count + 1) / (warmup_count + 1)
    return np.concatenate([warmup_rates, rates]).astype(np.float32)

"""List the explicit training examples of a text, for inspection."""

from collections.abc import Sequence
from typing import NamedTuple

from w2vjax.config import TrainConfig
from w2vjax.corpus import tokenize
from w2vjax.pipeline.blocks import BlockShape, compute_window_weights


class Pair(NamedTuple):
    """Skip-gram predicts `context` from `centre`, with this `weight` in the loss."""

    centre: str
    context: str
    weight: float


class Window(NamedTuple):
    """CBOW predicts `centre` from `context`, which is shown at its maximum width."""

    context: tuple[str, ...]
    centre: str


def _list_pairs_by_center(text: str | Sequence[str], window: int) -> list[list[Pair]]:
    shape = BlockShape(block_count=1, center_count=1, window=TrainConfig(window=window).window)
    weights = compute_window_weights(shape)[0].tolist()
    return [
        [
            Pair(center, words[index], round(weight, 6))
            for index, weight in enumerate(weights, start=center_index - window)
            if weight and 0 <= index < len(words)
        ]
        for words in (tokenize(text) if isinstance(text, str) else [text])
        for center_index, center in enumerate(words)
    ]


def skipgram_examples(text: str | Sequence[str], window: int = 5) -> list[Pair]:
    """Return the (center, context) pairs of a text, before subsampling.

    Args:
        text: A text, or a list of tokens.
        window: The maximum distance of a context word.

    Raises:
        UserError: `window` is not a positive integer.
    """
    return [pair for pairs in _list_pairs_by_center(text, window) for pair in pairs]


def cbow_examples(text: str | Sequence[str], window: int = 5) -> list[Window]:
    """Return the (context, center) examples of a text, before subsampling.

    Args:
        text: A text, or a list of tokens.
        window: The maximum distance of a context word.

    Raises:
        UserError: `window` is not a positive integer.
    """
    return [
        Window(tuple(pair.context for pair in pairs), pairs[0].centre)
        for pairs in _list_pairs_by_center(text, window)
        if pairs
    ]

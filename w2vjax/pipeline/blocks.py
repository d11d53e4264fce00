"""On the device: subsample a batch, compact it, and cut it into blocks of windows."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int32, PRNGKeyArray

from w2vjax.pipeline.rows import materialize_on_cpu
from w2vjax.pipeline.sampling import draw_uniform


@dataclass(frozen=True)
class BlockShape:
    """A step has `block_count` blocks of `center_count` tokens, plus `margin` more on each side."""

    block_count: int
    center_count: int
    window: int
    is_clipped: bool = False
    """Whether the margin is narrower than the window, so that a block lacks some of its pairs."""

    @property
    def margin(self) -> int:
        """The tokens on each side. Clipping omits at most a quarter of the pairs at any offset."""
        return max(self.window - self.is_clipped * self.center_count // 4, 0)

    @property
    def width(self) -> int:
        """The number of tokens in a block."""
        return self.center_count + 2 * self.margin

    @property
    def center_slice(self) -> slice:
        """The positions of the center words in a block."""
        return slice(self.margin, self.margin + self.center_count)

    @property
    def offsets(self) -> Float[np.ndarray, "centers width"]:
        """The position of each token of a block, relative to each center word."""
        positions = np.arange(self.width, dtype=np.float32)
        return positions - positions[self.center_slice, None]


class WindowExtent(NamedTuple):
    """The number of tokens on each side of a center word that are in its window and sentence."""

    left: Float[Array, "*blocks centers"]
    right: Float[Array, "*blocks centers"]


class Blocks(NamedTuple):
    """A batch's blocks. Only the first `step_count` steps are valid."""

    words: Int32[Array, "steps blocks width"]
    extent: WindowExtent
    labels: Int32[Array, "steps blocks centers"]
    step_count: Int32[Array, ""]


def cut_blocks(
    tokens: Int32[Array, "spans span_tokens"],
    keep_probabilities: Float[Array, "words"],
    key: PRNGKeyArray,
    shape: BlockShape,
    labels: Int32[Array, "spans span_tokens"] | None = None,
) -> Blocks:
    """Subsample a batch, and return the remaining tokens in blocks.

    Padding is word 0 with label −1, in a sentence of its own, so it forms no pair.

    Args:
        tokens: Word ids, or `~id` at the start of a sentence.
        keep_probabilities: For each word. Ids beyond this array are always dropped.
        key: The random key for subsampling.
        shape: The shape of a step.
        labels: An integer for each token, such as its document's index. None gives zeros.
    """
    starts_sentence = jnp.less(tokens, 0).at[:, 0].set(True).ravel()
    words = jnp.where(tokens < 0, ~tokens, tokens).ravel()
    probabilities = keep_probabilities.at[words].get(mode="fill", fill_value=0)
    is_kept = draw_uniform(key, words.shape) < probabilities
    kept_counts, sentences = jnp.cumsum(is_kept), jnp.cumsum(starts_sentence)

    window, step_tokens = shape.window, shape.block_count * shape.center_count
    max_steps = -(-tokens.size // step_tokens)
    max_centers = max_steps * step_tokens
    size = max_centers + 2 * window
    indices = jnp.where(is_kept, kept_counts - 1 + window, size)
    words = jnp.zeros(size, jnp.int32).at[indices].set(words, mode="drop")
    sentences = (-jnp.arange(size)).at[indices].set(sentences, mode="drop")
    labels = (
        jnp.full(size, -1).at[indices].set(0 if labels is None else labels.ravel(), mode="drop")
    )

    def measure_extent(direction: int) -> Array:
        center, *context = (
            sentences[window + direction * distance :][:max_centers]
            for distance in range(window + 1)
        )
        return sum(((other == center).astype(float) for other in context), jnp.zeros(max_centers))

    # A step's blocks are `step_count` apart, so they come from different spans.
    step_count = -(-kept_counts[-1] // step_tokens)
    block_indices = jnp.arange(max_steps)[:, None] + step_count * jnp.arange(shape.block_count)

    def interleave_blocks(stream: Array, length: int = shape.center_count) -> Array:
        slice_block = partial(jax.lax.dynamic_slice_in_dim, stream, slice_size=length)
        return jax.vmap(jax.vmap(slice_block))(block_indices * shape.center_count)

    extents = materialize_on_cpu((measure_extent(-1), measure_extent(1)))
    return Blocks(
        interleave_blocks(words[window - shape.margin :], shape.width),
        WindowExtent(*map(interleave_blocks, extents)),
        interleave_blocks(labels[window:]),
        step_count,
    )


def draw_window_extent(extent: WindowExtent, key: PRNGKeyArray, window: int) -> WindowExtent:
    """Limit each center word's `extent` to a width that is drawn uniformly from 1 to `window`."""
    widths = 1 + jnp.floor(draw_uniform(key, extent.left.shape) * window)
    return WindowExtent(*(jnp.minimum(side, widths) for side in extent))


def mask_window(
    extent: WindowExtent, shape: BlockShape, weights: Float[Array | np.ndarray, "..."]
) -> Float[Array, "*blocks centers width"]:
    """Return `weights` for the tokens within `extent`, and 0 for the others and the center word."""
    offsets = shape.offsets
    is_inside = (offsets >= -extent.left[..., None]) & (offsets <= extent.right[..., None])
    return jnp.where(is_inside, weights * (offsets != 0), 0)


def compute_window_weights(shape: BlockShape) -> Float[np.ndarray, "centers width"]:
    """Return (w − |o| + 1)/w: the probability that a width drawn from 1..w includes offset o.

    It is divided by the fraction of the pairs at that offset that lie within a block.
    """
    distances = abs(shape.offsets)
    probabilities = np.maximum(shape.window - distances + 1, 0) / shape.window
    fractions = 1 - np.maximum(distances - shape.margin, 0) / shape.center_count
    return np.where(distances != 0, probabilities / fractions, 0).astype(np.float32)


def sum_window_weights(extent: WindowExtent, window: int) -> Float[Array, "*blocks centers"]:
    """Return the expected sum of `compute_window_weights` within each center word's `extent`."""
    left, right = (size * (2 * window + 1 - size) / (2 * window) for size in extent)
    return left + right

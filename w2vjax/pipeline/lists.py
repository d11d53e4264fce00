"""Variable-length lists of rows, packed into a block's fixed number of slots.

Padding each list to the longest would more than double the work. A block has slots for the typical
total instead, and one that needs more runs in several *passes*, each for some of its words.
"""

import math
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Bool, Float, Int, Int32

from w2vjax.pipeline.constants import Constant
from w2vjax.pipeline.rows import gather_rows, materialize_on_cpu

ABSENT = -1
"""The id that masks a word which belongs to another pass. Its list is empty."""
SLOT_MARGIN = 2.2
"""A block's slots exceed its mean total by this many standard deviations."""


class Lists(nnx.Module):
    """A list of integers for each word.

    Args:
        owners: Word `owners[i]` has `values[i]` in its list.
        values: The lists' items.
        probabilities: Each word's probability at a position of a block.
        width: The number of words in a block.
    """

    def __init__(
        self,
        owners: Int[np.ndarray, "n"],
        values: Int[np.ndarray, "n"],
        probabilities: Float[np.ndarray, "words"],
        width: int,
    ) -> None:
        sizes = np.bincount(owners, minlength=len(probabilities))
        mean_size, max_size = probabilities @ sizes, max(int(sizes.max()), 1)
        margin = SLOT_MARGIN * math.sqrt(width * probabilities @ (sizes - mean_size) ** 2)
        self.slot_count = max(math.ceil((width * mean_size + margin) / 8) * 8, max_size)
        self.max_passes = math.ceil(width / (self.slot_count // max_size))
        # The last entry of each array serves ABSENT and the empty slots.
        self.sizes = Constant(np.append(sizes, 0).astype(np.int32))
        self.starts = Constant(np.append(0, sizes.cumsum()).astype(np.int32))
        self.values = Constant(np.append(values[owners.argsort(stable=True)], 0).astype(np.int32))

    def assign_passes(self, words: Int32[Array, "blocks width"]) -> Int32[Array, "blocks width"]:
        """Return, for each of `words`, the index of the pass that has slots for its list."""

        def assign_pass(carry: tuple[Array, Array], size: Array) -> tuple[tuple[Array, ...], Array]:
            pass_index, used_slots = carry
            is_full = used_slots + size > self.slot_count
            pass_index += is_full
            return (pass_index, jnp.where(is_full, 0, used_slots) + size), pass_index

        zeros = jnp.zeros(len(words), jnp.int32)
        return jax.lax.scan(assign_pass, (zeros, zeros), self.sizes[...][words.T])[1].T  # type: ignore[arg-type]

    def pack(
        self, words: Int32[Array, "blocks width"]
    ) -> tuple[Int32[Array, "blocks slots"], Int32[Array, "blocks slots"]]:
        """Return each slot's value, and its word's index in `words`; if empty, 0 and `width`."""
        width, sizes, slots = words.shape[1], self.sizes[...][words], jnp.arange(self.slot_count)
        ends = (sizes[:, None] * np.tri(width, dtype=np.int32)).sum(axis=2)
        owners = (slots >= ends[..., None]).sum(axis=1)
        # Without the barriers, a CPU would repeat each lookup for every slot and every consumer.
        shifts = materialize_on_cpu(self.starts[...][words] + sizes - ends)
        indices = slots + jnp.take_along_axis(shifts, owners, 1, mode="clip")
        values = gather_rows(self.values[...], indices.clip(max=len(self.values[...]) - 1))
        return materialize_on_cpu((values * (owners < width), owners))


def schedule_passes(
    passes: Sequence[Int32[Array, "blocks _"]], block_count: Int32[Array, ""], max_passes: int
) -> tuple[Int32[Array, "runs"], Int32[Array, "runs"], Int32[Array, ""]]:
    """Schedule a run of each of the first `block_count` blocks for each combination of `passes`.

    Returns:
        Each run's block, its index among that block's runs, and the number of valid runs.
    """
    blocks = jnp.arange(len(passes[0]))
    run_counts = jnp.where(blocks < block_count, math.prod(x[:, -1] + 1 for x in passes), 0)
    run_blocks = jnp.repeat(blocks, run_counts, total_repeat_length=len(blocks) * max_passes)
    first_runs = run_counts.cumsum() - run_counts
    return run_blocks, jnp.arange(len(run_blocks)) - first_runs[run_blocks], run_counts.sum()


def mask_passes(
    passes: Sequence[Int32[Array, "blocks _"]], run_index: Int32[Array, "blocks"]
) -> list[Bool[Array, "blocks _"]]:
    """Return, for each of `passes`, the mask of the words in each block's run `run_index`.

    The masks are empty beyond a block's last run.
    """
    masks = []
    for word_passes in passes:
        run_index, pass_index = jnp.divmod(run_index, word_passes[:, -1] + 1)
        masks.append(word_passes == pass_index[:, None])
    return [mask & (run_index == 0)[:, None] for mask in masks]

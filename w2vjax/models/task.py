"""The prediction task of the word2vec family: which words a block's centers predict, and how."""

import math
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float, Int32, PRNGKeyArray

from w2vjax.config import TrainConfig
from w2vjax.models.registry import get_objective_class
from w2vjax.objectives.seam import Block, Examples, Objective
from w2vjax.pipeline.blocks import (
    BlockShape,
    WindowExtent,
    compute_window_weights,
    cut_blocks,
    draw_window_extent,
    mask_window,
    sum_window_weights,
)
from w2vjax.pipeline.constants import Constant
from w2vjax.pipeline.lists import ABSENT, Lists, mask_passes, schedule_passes
from w2vjax.pipeline.rows import materialize_on_cpu
from w2vjax.pipeline.sampling import compute_keep_probabilities

BLOCK_CENTERS = 20
Target = Literal["context", "center"]


class Step(NamedTuple):
    """The text of one update, with its random draws."""

    words: Int32[Array, "*blocks width"]
    centers: Int32[Array, "*blocks centers"]
    targets: Int32[Array, "*blocks targets"]
    extent: WindowExtent
    labels: Int32[Array, "*blocks centers"]
    """Each center word's document, or 0 if the model has no documents; −1 for padding."""
    drawn: Int32[Array, "*blocks drawn"]


def get_group_size(config: TrainConfig) -> int:
    """Return the number of blocks whose center words are each other's noise words, or else 1."""
    return config.shared_negatives + 1 if config.noise == "in-batch" else 1


def count_group_tokens(config: TrainConfig) -> int:
    """Return the center words in one group of full blocks, the minimum limit of a step."""
    return BLOCK_CENTERS * get_group_size(config)


class Task(nnx.Module):
    """Turns batches into steps, and hidden vectors into a loss. It holds no trained value.

    Args:
        counts: The vocabulary's counts.
        config: The resolved options.
        predicts: Whether a hidden vector predicts the "context" words or the "center" word.
    """

    center_lists: Lists | None
    """The rows of each center word, if their number varies. A center may then be `ABSENT`."""

    def __init__(self, counts: np.ndarray, config: TrainConfig, predicts: Target) -> None:
        self.config, self.predicts = config, predicts
        group_size = get_group_size(config)
        tokens_per_member = max(config.step_tokens // group_size, 1)
        center_count = min(BLOCK_CENTERS, tokens_per_member)
        self.shape = BlockShape(
            block_count=tokens_per_member // center_count * group_size,
            center_count=center_count,
            window=config.window or 0,
            is_clipped=config.window_widths == "clipped",
        )
        keep = compute_keep_probabilities(counts, config.subsample, config.subsample_formula)
        self.keep_probabilities = Constant(keep.astype(np.float32))
        objective_class = get_objective_class(config.objective)
        self.objective: Objective = objective_class(counts, config, self.describe_block(counts))

    @staticmethod
    def limit_step_tokens(config: TrainConfig, model_limit: int) -> int:
        """Return `model_limit` as the objective of `config` lowers it, but at least one group."""
        limit = get_objective_class(config.objective).limit_step_tokens(config, model_limit)
        return max(limit, count_group_tokens(config))

    def describe_block(self, counts: np.ndarray) -> Block:
        """Return a block's sizes, and the distribution of its words, given their `counts`."""
        shape, kept_counts = self.shape, counts * self.keep_probabilities[...]
        is_context = self.predicts == "context"
        block_count, center_count = shape.block_count, shape.center_count
        if (group_size := get_group_size(self.config)) > 1:
            block_count, center_count = block_count * center_count // group_size, group_size
        return Block(
            block_count,
            center_count,
            target_count=shape.width if is_context else center_count,
            max_pairs=2 * shape.window if is_context else 1,
            probabilities=kept_counts / kept_counts.sum(),
        )

    @property
    def _lists_by_field(self) -> dict[str, Lists]:
        candidates = {
            "centers": getattr(self, "center_lists", None),
            "targets": getattr(self.objective, "lists", None),
        }
        return {field: lists for field, lists in candidates.items() if lists}

    def create_steps(
        self, tokens: Array, key: PRNGKeyArray, labels: Array | None = None
    ) -> tuple[Any, Int32[Array, ""]]:
        """Return the input of `select_step` for a batch of `tokens`, and the number of steps."""
        subsample_key, noise_key, width_key = jax.random.split(key, 3)
        shape = self.shape
        words, extent, labels, step_count = cut_blocks(
            tokens, self.keep_probabilities[...], subsample_key, shape, labels
        )
        centers = words[..., shape.center_slice]
        if self.config.window_widths == "drawn":
            extent = draw_window_extent(extent, width_key, shape.window)
        targets = words if self.predicts == "context" else centers
        drawn = self.objective.draw(targets, noise_key)
        steps = Step(words, centers, targets, extent, labels, drawn)
        if not (lists := self._lists_by_field):
            return steps, step_count

        blocks = jax.tree.map(lambda x: jax.lax.collapse(x, 0, 2), steps)
        passes = [lists[field].assign_passes(getattr(blocks, field)) for field in lists]
        max_passes = math.prod(lists[field].max_passes for field in lists)
        *runs, run_count = schedule_passes(passes, step_count * shape.block_count, max_passes)
        return (blocks, passes, runs), -(-run_count // shape.block_count)

    def select_step(self, steps: Any, index: Array) -> Step:
        """Return step `index` of the result of `create_steps`."""
        if not self._lists_by_field:
            return jax.tree.map(lambda x: x[index], steps)
        blocks, passes, runs = steps
        run_blocks, run_indices = (x.reshape(-1, self.shape.block_count)[index] for x in runs)
        step, passes = jax.tree.map(lambda x: x[run_blocks], (blocks, passes))
        masks = zip(self._lists_by_field, mask_passes(passes, run_indices), strict=True)
        fields = {field: jnp.where(mask, getattr(step, field), ABSENT) for field, mask in masks}
        return step._replace(**materialize_on_cpu(fields))

    def window(
        self, step: Step
    ) -> tuple[Float[Array, "blocks centers width"], Float[Array, "blocks centers"]]:
        """Return the weight of each word of a block in each center's context, and their sums."""
        extent, shape = step.extent, self.shape
        if self.config.window_widths == "drawn":
            return mask_window(extent, shape, jnp.ones(())), extent.left + extent.right
        weights = mask_window(extent, shape, compute_window_weights(shape))
        return weights, sum_window_weights(extent, shape.window)

    def _group_centers(self, values: Array) -> Array:
        """For in-batch noise, return `values` in new blocks, whose words are far apart."""
        if (group_size := get_group_size(self.config)) == 1:
            return values
        group_count = math.prod(values.shape[:2]) // group_size
        groups = values.reshape(group_size, group_count, *values.shape[2:]).swapaxes(0, 1)
        # Merged axes fix the layout, so that a CPU copies once. The columns may be sharded.
        return materialize_on_cpu(jax.lax.collapse(groups, 0, 2)).reshape(groups.shape)

    def _get_objective_ids(self, step: Step) -> tuple[Array, Array]:
        targets = self._group_centers(step.targets)
        return targets, targets[:, :0] if self.config.noise == "in-batch" else step.drawn

    def get_output_ids(self, step: Step) -> Array:
        """Return the ids of the output rows that `step` needs."""
        return self.objective.rows(*self._get_objective_ids(step))

    def compute_loss(
        self, hidden: Float[Array, "blocks centers dim"], mask: Array, outputs: Array, step: Step
    ) -> tuple[Array, Array]:
        """Return the summed loss of the center words, weighted by `mask`, and the total weight."""
        totals = jnp.broadcast_to(mask, step.centers.shape).astype(float)
        if self.predicts == "context":
            extent = WindowExtent(step.extent.left * totals, step.extent.right * totals)
            weights, totals = self.window(step._replace(extent=extent))
        else:
            hidden, totals = map(self._group_centers, (hidden, totals))
            weights = totals[..., None] * np.eye(totals.shape[1], dtype=np.float32)
        if "targets" in self._lists_by_field:
            weights *= (step.targets != ABSENT)[:, None]
            totals = weights.sum(axis=2)
        examples = Examples(*self._get_objective_ids(step), weights, totals)
        return self.objective.loss(hidden, outputs, examples), totals.sum()

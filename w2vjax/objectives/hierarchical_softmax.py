"""Hierarchical softmax (Morin and Bengio 2005) on a Huffman tree, as in word2vec."""

from functools import partial
from typing import Any, NamedTuple, override

import jax
import jax.numpy as jnp
import numpy as np
import scipy
from jaxtyping import Array, Int

from w2vjax.config import TrainConfig
from w2vjax.objectives.products import (
    compute_logistic_loss,
    compute_paired_scores,
    compute_scores,
    pool_rows,
    split_rows,
)
from w2vjax.objectives.seam import Block, Examples, Objective
from w2vjax.pipeline.constants import Constant
from w2vjax.pipeline.lists import Lists
from w2vjax.pipeline.rows import gather_rows, materialize_on_cpu

TOP_NODES = 32
"""This many nodes nearest the root are on most paths, so a block gathers each of them once."""


class Paths(NamedTuple):
    """An entry for each node on each word's path. Nodes are numbered by weight, the root first."""

    words: Int[np.ndarray, "n"]
    nodes: Int[np.ndarray, "n"]
    codes: Int[np.ndarray, "n"]
    """1 where the path takes the heavier branch."""

    def to_matrix(self, values: np.ndarray, word_count: int) -> scipy.sparse.csr_array:
        """Return one of `values` for each entry, as a sparse array of words by nodes."""
        shape = word_count, word_count
        return scipy.sparse.csr_array((values, (self.words, self.nodes)), shape, np.float32)


def build_huffman_paths(counts: np.ndarray) -> Paths:
    """Return the paths of the Huffman tree of `counts`, which must be in descending order."""
    size = len(counts)
    # Entries below `size` are words. Node n is entry size + n, and is created after node n + 1.
    weights = [*counts.tolist(), *[np.inf] * size]
    parents, codes = np.full((2, 2 * size), -1)
    next_word, next_node = size - 1, 2 * size - 2
    for node in reversed(range(size - 1)):
        weight = 0.0
        for code in (0, 1):
            if next_word >= 0 and weights[next_word] < weights[next_node]:
                child, next_word = next_word, next_word - 1
            else:
                child, next_node = next_node, next_node - 1
            parents[child], codes[child] = node, code
            weight += weights[child]
        weights[size + node] = weight

    words = entries = np.arange(size)
    levels = []
    while len(words):
        has_parent = parents[entries] >= 0
        words, entries = words[has_parent], entries[has_parent]
        levels.append((words, parents[entries], codes[entries]))
        entries = size + parents[entries]
    return Paths(*map(np.concatenate, zip(*levels, strict=True)))


class HierarchicalSoftmax(Objective):
    """A word's probability is the product of σ(±score) along its path. Output row n is node n."""

    rows_are_words = False
    lists: Lists

    @classmethod
    @override
    def defaults(cls, config: TrainConfig) -> dict[str, Any]:
        return {"export": "input"}

    @staticmethod
    @override
    def limit_step_tokens(config: TrainConfig, model_limit: int) -> int:
        # Every pair updates the root, so plain SGD is stable only in small steps.
        return 20 if config.optimizer == "sgd" else model_limit // 3

    def __init__(self, counts: np.ndarray, config: TrainConfig, block: Block) -> None:
        words, nodes, codes = build_huffman_paths(counts)
        self.top_count, self.max_pairs = min(TOP_NODES, len(counts)), block.max_pairs
        is_deep = nodes >= self.top_count
        coded_nodes = (2 * nodes + codes)[is_deep]
        self.lists = Lists(words[is_deep], coded_nodes, block.probabilities, block.target_count)
        # Two bit masks for each word: the top nodes on its path, and those with code 1.
        masks = [
            np.bincount(words[selected], 2.0 ** nodes[selected], minlength=len(counts) + 1)
            for selected in (~is_deep, ~is_deep & (codes == 1))
        ]
        self.masks = Constant(np.array(masks, np.uint32))

    @override
    def uses(self, counts: np.ndarray, block: Block) -> np.ndarray:
        words, nodes, _ = build_huffman_paths(counts)
        uses = np.bincount(nodes, super().uses(counts, block)[words], len(counts)).astype(float)
        uses[: self.top_count] = block.block_count
        return uses

    @override
    def rows(self, targets: Array, drawn: Array) -> Array:
        top_nodes = jnp.broadcast_to(jnp.arange(self.top_count), (len(targets), self.top_count))
        return jnp.concatenate([top_nodes, self.lists.pack(targets)[0] >> 1], axis=1)

    @override
    def loss(self, hidden: Array, outputs: Array, examples: Examples) -> Array:
        masks = materialize_on_cpu(self.masks[...][:, examples.targets])
        top_nodes = np.arange(self.top_count, dtype=np.uint32)[:, None]
        # For each top node and target: whether the path has the node, and whether with code 1.
        top_bits = (masks[:, :, None] >> top_nodes & 1).astype(float)
        coded_nodes, owners = self.lists.pack(examples.targets)
        target_count, codes = examples.targets.shape[1], coded_nodes & 1
        is_filled, owners = owners < target_count, owners.clip(max=target_count - 1)

        if self.max_pairs == 1:
            # A deep node is scored only against the center word on whose path it is.
            select_owners = partial(jax.vmap(gather_rows), ids=owners)
            top_rows, deep_rows = split_rows(outputs, self.top_count)
            top_totals, top_positives = top_bits * examples.totals[:, None]
            top_scores = compute_scores(top_rows, hidden)
            scores = compute_paired_scores(select_owners(hidden), deep_rows)
            totals = select_owners(examples.totals) * is_filled
            deep_loss = compute_logistic_loss(scores, totals, totals * codes)
            return compute_logistic_loss(top_scores, top_totals, top_positives) + deep_loss

        # Likewise for each deep node, which is on the path of one target.
        is_owner = (owners[:, None] == np.arange(target_count)[:, None]) & is_filled[:, None]
        deep_bits = is_owner, is_owner & (codes[:, None] == 1)
        totals, positives = (
            pool_rows(examples.weights, materialize_on_cpu(jnp.concatenate(bits, axis=2)))
            for bits in zip(top_bits.mT, deep_bits, strict=True)
        )
        return compute_logistic_loss(compute_scores(hidden, outputs), totals, positives)

    @override
    def compute_log_probabilities(self, scores: np.ndarray, counts: np.ndarray) -> np.ndarray:
        paths = build_huffman_paths(counts)
        ones, zeros = (paths.to_matrix(paths.codes == code, len(counts)) for code in (1, 0))
        log_expit = scipy.special.log_expit
        return log_expit(scores) @ ones.T + log_expit(-scores) @ zeros.T

    @override
    def compute_word_vectors(self, table: np.ndarray, counts: np.ndarray) -> np.ndarray:
        # The gradient of a word's log probability at a hidden vector of 0.
        paths = build_huffman_paths(counts)
        return paths.to_matrix(paths.codes - 0.5, len(counts)) @ table

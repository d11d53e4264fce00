"""`make_dataset`: explicit batches of word2vec examples, for a training loop of one's own."""

import importlib.util
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate
from tempfile import TemporaryDirectory
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from w2vjax.config import CorpusConfig, TrainConfig
from w2vjax.config.base import Option
from w2vjax.corpus import Corpus, PreparedCorpus, prepare
from w2vjax.corpus.vocabulary import get_vocabulary_counts
from w2vjax.errors import UserError
from w2vjax.pipeline.blocks import BlockShape, cut_blocks, draw_window_extent, mask_window
from w2vjax.pipeline.sampling import (
    Sampler,
    compute_keep_probabilities,
    compute_noise_probabilities,
)
from w2vjax.pipeline.spans import SpanBatches, choose_span_tokens
from w2vjax.runtime import disable_autotuning, import_tensorflow

BUFFER_POSITIONS = 1 << 21
"""The tokens of a shuffle buffer, times the positions in each one's window."""
NOISE_WORDS = 1 << 16
"""The noise words that one call draws. A fixed number needs only one compilation."""


def make_dataset(
    corpus: Corpus | PreparedCorpus,
    model: Literal["skipgram", "cbow"] = "skipgram",
    *,
    batch_size: int = 4096,
    window: int = 5,
    negatives: int = 5,
    subsample: float = 1e-3,
    noise_exponent: float = 0.75,
    min_count: int = 5,
    max_vocab: int | None = None,
    epochs: int = 1,
    seed: int = 0,
    process_index: int | None = None,
    process_count: int | None = None,
    **corpus_options: Any,
) -> Any:
    """Return a `tf.data.Dataset` of shuffled word2vec examples with their noise words.

    The processes get disjoint examples and the same number of batches. The last partial batch is
    dropped. Each iteration over the dataset gives the same batches.

    Args:
        corpus: Anything that `prepare` takes.
        model: "skipgram" for an example for each pair, or "cbow" for one for each center word.
        batch_size: The examples in each of this process's batches.
        window: The maximum distance of a context word. Each center word draws its own width.
        negatives: The noise words of each example.
        subsample: The threshold for dropping frequent words; 0 keeps all.
        noise_exponent: Noise words are drawn in proportion to their count to this power.
        min_count: Words that occur less often are left out.
        max_vocab: Keep only this many of the most frequent words.
        epochs: Passes over the corpus, each with new random draws.
        seed: The seed of all random draws, which every process must share.
        process_index: The shard to return. None means `jax.process_index()`.
        process_count: The number of shards. None means `jax.process_count()`.
        **corpus_options: The options of `w2vjax prepare`, with `_` for `-`.

    Returns:
        A dataset of dicts of int32 word ids: `center` (batch_size,), `negatives` (batch_size,
        negatives) and `context`, which is (batch_size,) for skip-gram. For CBOW, `context` is
        (batch_size, 2·window), and `mask` is 1 where it has a word and 0 elsewhere. The dataset's
        attributes `words` and `counts` give each id's word and count.

    Raises:
        UserError: An argument or the corpus is invalid, the examples do not fill one batch, or
            TensorFlow is not installed.
    """
    if model not in ("skipgram", "cbow"):
        raise UserError(f"model must be 'skipgram' or 'cbow', not {model!r}")
    config = TrainConfig(
        model=model,
        window=window,
        negatives=negatives,
        subsample=subsample,
        noise_exponent=noise_exponent,
        min_count=min_count,
        max_vocab=max_vocab,
        epochs=epochs,
        seed=seed,
    )
    batch_size = _validate_integer("batch_size", batch_size, minimum=1)
    process_count = jax.process_count() if process_count is None else process_count
    process_count = _validate_integer("process_count", process_count, minimum=1)
    process_index = jax.process_index() if process_index is None else process_index
    process_index = _validate_integer(
        "process_index", process_index, minimum=0, maximum=process_count - 1
    )
    if not importlib.util.find_spec("tensorflow"):
        raise UserError("make_dataset returns a tf.data.Dataset: install TensorFlow")
    # The corpus's memory maps outlive its directory.
    with TemporaryDirectory(prefix="w2vjax-") as directory:
        prepared = prepare(corpus, directory, CorpusConfig(**corpus_options))  # type: ignore[arg-type]

    buffers = ExampleBuffers(prepared, config, process_index, process_count)
    dataset = _batch_buffers(buffers, batch_size)
    dataset.words, dataset.counts = prepared.words(len(buffers.counts)), buffers.counts
    return dataset


def _validate_integer(name: str, value: Any, **bounds: float) -> int:
    option = Option("", annotation=int, **bounds)
    try:
        return option.validate_value(name, value)
    except UserError:
        raise UserError(f"{name} must be {option.describe_values()}, not {value!r}") from None


class ExampleBuffers:
    """One process's shuffled examples, as a pure function of a buffer's index.

    Every process finds the windows of every buffer, which is cheap, and takes an equal share of
    its examples. With spans of their own, the processes would get different numbers of batches.
    """

    def __init__(
        self, corpus: PreparedCorpus, config: TrainConfig, process_index: int, process_count: int
    ) -> None:
        self.config, self.process_index, self.process_count = config, process_index, process_count
        self.counts = get_vocabulary_counts(corpus, config)
        span_tokens = choose_span_tokens(config.window)
        buffer_tokens = min(BUFFER_POSITIONS // (2 * config.window), corpus.num_tokens)
        span_count = -(-buffer_tokens // span_tokens)
        self.spans = SpanBatches(corpus, config.epochs, config.seed, span_count, span_tokens)
        keep = compute_keep_probabilities(self.counts, config.subsample).astype(np.float32)
        sampler = Sampler(compute_noise_probabilities(self.counts, config.noise_exponent))
        shape = BlockShape(block_count=1, center_count=1, window=config.window)

        def cut_windows(tokens: Array, key_data: Array) -> tuple[Array, Array, Array]:
            subsample_key, width_key = jax.random.split(_wrap_key(key_data))
            words, extent, _, count = cut_blocks(tokens, jnp.asarray(keep), subsample_key, shape)
            extent = draw_window_extent(extent, width_key, shape.window)
            return words[:, 0], mask_window(extent, shape, jnp.ones(()))[:, 0, 0] > 0, count

        self._cut_windows = jax.jit(cut_windows)
        self._draw_noise = jax.jit(lambda x: sampler.draw_words(_wrap_key(x), (NOISE_WORDS, 1)))

    def __call__(self, buffer_index: int) -> dict[str, np.ndarray]:
        """Return the examples of buffer `buffer_index`, in the form of a batch."""
        config, window = self.config, self.config.window
        key_data = np.random.SeedSequence([config.seed, buffer_index]).generate_state(2)
        with _use_host():
            words, mask, count = jax.device_get(
                self._cut_windows(self.spans(buffer_index), key_data)
            )
        is_skipgram = config.model == "skipgram"
        indices = np.flatnonzero(mask[:count] if is_skipgram else mask[:count].any(axis=1))
        size = len(indices) // self.process_count
        random = np.random.default_rng([config.seed, buffer_index, self.process_index + 1])
        indices = random.permutation(indices[self.process_index :: self.process_count][:size])

        if is_skipgram:
            centers = words[:, window].take(indices // words.shape[1])
            examples = {"center": centers, "context": words.take(indices)}
        else:
            words, mask = words.take(indices, axis=0), mask.take(indices, axis=0)
            context, mask = (np.delete(x, window, axis=1) for x in (words * mask, mask))
            examples = {"center": words[:, window], "context": context, "mask": mask.astype("i4")}
        noise_count = size * config.negatives
        keys = random.integers(2**32, size=(noise_count // NOISE_WORDS + 1, 2), dtype=np.uint32)
        with _use_host():
            noise = np.concatenate(list(map(self._draw_noise, keys)))
        return examples | {"negatives": noise[:noise_count].reshape(size, config.negatives)}


def _wrap_key(key_data: Array) -> Array:
    return jax.random.wrap_key_data(key_data, impl="threefry2x32")


@contextmanager
def _use_host() -> Iterator[None]:
    """Compute on this process's CPU with 32-bit types, whatever the training loop uses."""
    with jax.default_device(jax.local_devices(backend="cpu")[0]), jax.enable_x64(False):
        yield


def _batch_buffers(buffers: ExampleBuffers, batch_size: int) -> Any:
    """Return the examples of `buffers` in batches, or raise `UserError` if they fill none."""
    buffer_count, first = len(buffers.spans), buffers(0)
    sizes = (len(buffers(index)["center"]) for index in range(1, buffer_count))
    if not any(total >= batch_size for total in accumulate(sizes, initial=len(first["center"]))):
        raise UserError(
            f"the corpus gives a process fewer examples than batch_size={batch_size}: lower "
            "batch_size, min_count or subsample to keep more, or raise epochs"
        )
    tf = import_tensorflow()
    shapes = {name: (None, *array.shape[1:]) for name, array in first.items()}

    def load_arrays(index: Any) -> list[np.ndarray]:
        return list(buffers(int(index)).values())

    @tf.autograph.experimental.do_not_convert
    def load_tensors(index: Any) -> dict[str, Any]:
        tensors = tf.numpy_function(load_arrays, [index], [tf.int32] * len(shapes), stateful=False)
        return {k: tf.ensure_shape(x, shapes[k]) for k, x in zip(shapes, tensors, strict=True)}

    dataset = tf.data.Dataset.range(buffer_count).map(load_tensors).prefetch(1)
    return disable_autotuning(dataset.rebatch(batch_size, drop_remainder=True))

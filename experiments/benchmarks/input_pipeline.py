"""Measure the tokens per second that each reader delivers, with an accelerator's batch size.

python -m experiments.benchmarks.input_pipeline CORPUS.txt
"""

import statistics
import tempfile
import time
from pathlib import Path

import tyro

from w2vjax.config import CorpusConfig, TrainConfig
from w2vjax.corpus import prepare
from w2vjax.models.initializers import use_abstract_tables
from w2vjax.models.skipgram import SkipGram
from w2vjax.pipeline.loader import load_rounds
from w2vjax.training.defaults import resolve_config


def main(corpus: tyro.conf.Positional[Path], repeats: int = 5) -> None:
    """Read a default skip-gram run's batches with each reader, and print the median speed."""
    with tempfile.TemporaryDirectory() as directory, use_abstract_tables():
        prepared = prepare(corpus, directory, CorpusConfig(tokenizer="whitespace"))
        config = resolve_config(TrainConfig(), prepared, 1, "gpu")
        batches = SkipGram(prepared, config).batches(prepared)
        for reader in ("tf.data", "direct"):
            speeds = []
            for _ in range(repeats):
                rounds = load_rounds(batches, 0, 1, [0], reader)
                start = time.perf_counter()
                speeds.append(sum(x.size for x in rounds) / (time.perf_counter() - start))
            speed = statistics.median(speeds) / 1e6
            print(f"{reader}: {speed:.0f}M tokens/s in batches of {config.batch_tokens:,}")


if __name__ == "__main__":
    tyro.cli(main)

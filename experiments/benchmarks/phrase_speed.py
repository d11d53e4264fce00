"""Compare the speed and the result of phrase detection with gensim's.

    python -m experiments.benchmarks.phrase_speed CORPUS.txt

Each side is a whole process, from a file of tokenized text to a corpus on disk with its phrases
joined. gensim applies the phrases with a frozen model, which is its fastest method.
"""

import statistics
import tempfile
from pathlib import Path

import tyro

from experiments.benchmarks.harness import time_process
from w2vjax.config import CorpusConfig
from w2vjax.corpus import PreparedCorpus, prepare

GENSIM_SCRIPT = """
import sys
from gensim.models.phrases import Phrases
def read_sentences():
    with open(sys.argv[1], encoding="utf-8") as lines:
        yield from map(str.split, lines)
model = Phrases(read_sentences()).freeze()
with open(sys.argv[2], "w", encoding="utf-8") as file:
    file.writelines(" ".join(model[sentence]) + "\\n" for sentence in read_sentences())
"""


def main(corpus: tyro.conf.Positional[Path], repeats: int = 3) -> None:
    """Time w2vjax `repeats` times before and after gensim, on one uncompressed tokenized file."""
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)

        def time_preparation(index: int) -> float:
            flags = ["--tokenizer", "whitespace", "--phrases", 1, "--out", directory / str(index)]
            return time_process("-m", "w2vjax", "prepare", corpus, *flags).seconds

        durations = list(map(time_preparation, range(repeats)))
        gensim_seconds = time_process("-c", GENSIM_SCRIPT, corpus, directory / "gensim.txt").seconds
        durations += map(time_preparation, range(repeats, 2 * repeats))

        actual = PreparedCorpus.open(directory / "0")
        config = CorpusConfig(tokenizer="whitespace")
        expected = prepare(directory / "gensim.txt", directory / "gensim", config)
        print(actual.format_summary())
        print(f"the same text as gensim's: {actual.fingerprint == expected.fingerprint}")
    median = statistics.median(durations)
    print(f"w2vjax {median:.2f} s ({min(durations):.2f} to {max(durations):.2f})")
    print(f"gensim {gensim_seconds:.2f} s: {gensim_seconds / median:.1f} times as long")


if __name__ == "__main__":
    tyro.cli(main)

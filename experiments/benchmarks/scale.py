"""Measure how training time and memory grow with the corpus and with the vocabulary.

    python -m experiments.benchmarks.scale CORPUS.txt

The large corpora are copies of the given one: unchanged, and each with its words renamed. Each run
is a whole process that trains one epoch.
"""

import tempfile
from pathlib import Path

import tyro

from experiments.benchmarks.harness import add_word_suffix, train_w2vjax, write_plain_text

MIN_COUNT = 5


def main(corpus: tyro.conf.Positional[Path], copies: int = 10) -> None:
    """Time the corpus, `copies` copies of it, and as many renamed copies."""
    with tempfile.TemporaryDirectory() as work_directory:
        text_path = Path(work_directory, "corpus.txt")
        write_plain_text(corpus, text_path)
        text = text_path.read_bytes()
        for copy_count, vocabulary_count in (1, 1), (copies, 1), (copies, copies):
            with text_path.open("wb") as file:
                for index in range(copy_count):
                    file.write(add_word_suffix(text, index % vocabulary_count))
            min_count = MIN_COUNT * copy_count // vocabulary_count
            result = train_w2vjax(text_path, {"epochs": 1, "min_count": min_count})
            print(f"text × {copy_count}, vocabulary × {vocabulary_count}: {result}", flush=True)


if __name__ == "__main__":
    tyro.cli(main)

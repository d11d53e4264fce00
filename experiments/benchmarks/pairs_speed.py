"""Compare `--model pairs` with gensim's skip-gram on the same pairs as two-word sentences.

    python -m experiments.benchmarks.pairs_speed CORPUS.txt --tokens 1000000

Each run is a whole process, from a file of `word context` lines to a vector file. gensim trains
each line in both directions, and w2vjax from the word to the context.
"""

import tempfile
from pathlib import Path

import tyro

from experiments.benchmarks.harness import (
    GENSIM_SKIPGRAM,
    train_gensim,
    train_w2vjax,
    write_plain_text,
)


def write_pairs(text_path: Path, pairs_path: Path, window: int) -> int:
    """Write a line for each word and each word within `window` of it. Return the line count."""
    pair_count = 0
    with text_path.open("rb") as lines, pairs_path.open("wb") as file:
        for words in map(bytes.split, lines):
            pairs = [
                b"%s %s\n" % (word, words[position])
                for index, word in enumerate(words)
                for position in range(max(index - window, 0), min(index + window + 1, len(words)))
                if position != index
            ]
            file.writelines(pairs)
            pair_count += len(pairs)
    return pair_count


def main(
    corpus: tyro.conf.Positional[Path],
    tokens: int | None = None,
    window: int = 2,
    epochs: int = 5,
    subsample: float = 0,
    once: bool = False,
) -> None:
    """Time w2vjax before and after gensim, so that a change in the machine's load is visible.

    Args:
        corpus: Tokenized text, which may be compressed.
        tokens: Cut the pairs from only the first this many tokens.
        window: The maximum distance of a context word. A token gives about twice as many pairs.
        epochs: The epoch count of both libraries.
        subsample: The subsampling threshold of both libraries.
        once: Do not time w2vjax again after gensim.
    """
    options = {"model": "pairs", "epochs": epochs, "subsample": subsample}
    gensim_options = GENSIM_SKIPGRAM | {"epochs": epochs, "sample": subsample, "window": 1}
    with tempfile.TemporaryDirectory() as work_directory:
        text_path, pairs_path = (Path(work_directory, x) for x in ("corpus.txt", "pairs.txt"))
        write_plain_text(corpus, text_path, tokens)
        pair_count = write_pairs(text_path, pairs_path, window)
        before = train_w2vjax(pairs_path, options)
        baseline = train_gensim(pairs_path, gensim_options)
        after = before if once else train_w2vjax(pairs_path, options)
    speedup = 2 * baseline.seconds / (before.seconds + after.seconds)
    print(f"{pair_count:,} pairs: {speedup:.1f} times gensim's speed")
    print(f"  w2vjax {before}\n  gensim {baseline}")
    if not once:
        print(f"  w2vjax {after}")


if __name__ == "__main__":
    tyro.cli(main)

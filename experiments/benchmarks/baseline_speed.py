"""Measure the speed, memory and vector quality of the count-based methods.

    python -m experiments.benchmarks.baseline_speed CORPUS.txt
    python -m experiments.benchmarks.baseline_speed CORPUS.txt --cases stanford --stanford BUILD

The corpus is tokenized text with one document per line. Each case runs in its own process, so that
it has its own peak memory. Imports and the preparation of the corpus are not timed.
"""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tyro
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

import w2vjax
from experiments.benchmarks.harness import time_isolated_call, write_plain_text
from w2vjax import counts, downstream, train
from w2vjax.config import CorpusConfig, TrainConfig
from w2vjax.corpus import PreparedCorpus, prepare
from w2vjax.counts.cooccurrence import load_or_count_pairs
from w2vjax.counts.count_file import CountFile
from w2vjax.counts.tokens import read_all_tokens
from w2vjax.evaluation import evaluate
from w2vjax.inference.explicit import load_explicit_rows

WINDOW, MIN_COUNT, DIM = 10, 5, 100
# The settings of Stanford's demo.sh. The window and the epochs are also w2vjax's defaults.
GLOVE_WINDOW, GLOVE_EPOCHS, STANFORD_X_MAX = 15, 15, 10
STANFORD_RECORD_BYTES = 16


def read_lines(directory: Path) -> list[str]:
    return (directory / "corpus.txt").read_text(encoding="utf-8").splitlines()


def encode_one_hot(directory: Path) -> str:
    return counts.one_hot(directory / "corpus").describe_size()


def compute_tfidf(directory: Path, longest_ngram: int = 1) -> str:
    bag = counts.bag_of_words(directory / "corpus", per="sentence", longest_ngram=longest_ngram)
    return counts.tfidf(bag).describe_size()


def compute_tfidf_with_sklearn(directory: Path, longest_ngram: int = 1) -> str:
    vectorizer = TfidfVectorizer(token_pattern=r"\S+", ngram_range=(1, longest_ngram))
    return f"{vectorizer.fit_transform(read_lines(directory)).nnz:,} values"


def count_pairs(directory: Path, count_memory: float = 1) -> str:
    for cache_path in directory.glob(f"corpus/*window-{WINDOW}-harmonic.counts"):
        cache_path.unlink()
    config = TrainConfig(window=WINDOW, window_weights="harmonic", count_memory=count_memory)
    count_file = load_or_count_pairs(PreparedCorpus.open(directory / "corpus"), config)
    return f"{len(count_file.entries):,} counts"


def count_pairs_with_scipy(directory: Path) -> str:
    """Sum one COO matrix for each distance, and add the transpose."""
    corpus = PreparedCorpus.open(directory / "corpus")
    (ids, is_sentence_start), size = read_all_tokens(corpus), (corpus.counts >= MIN_COUNT).sum()
    ids, sentence_ids = ids[ids < size], is_sentence_start.cumsum(dtype=np.int32)[ids < size]
    total = sparse.csr_array((size, size), dtype=np.float32)
    for distance in range(1, WINDOW + 1):
        in_sentence = sentence_ids[distance:] == sentence_ids[:-distance]
        weights = np.full(in_sentence.sum(), 1 / distance, np.float32)
        coordinates = ids[:-distance][in_sentence], ids[distance:][in_sentence]
        total += sparse.csr_array((weights, coordinates), total.shape)
    return f"{(total + total.T).nnz:,} counts"


def train_model(directory: Path, name: str, **options: Any) -> Path:
    train(directory / "corpus", directory / name, dim=DIM, **options)
    return directory / name


def print_glove_rate(entry_count: int, seconds: float) -> None:
    rate = entry_count * GLOVE_EPOCHS / seconds
    print(f"  {entry_count:,} counts, {rate / 1e6:.1f}M per second", flush=True)


def train_glove(directory: Path) -> Path:
    run = train_model(directory, "glove", model="glove", window=GLOVE_WINDOW, epochs=GLOVE_EPOCHS)
    [counts_path] = directory.glob(f"corpus/*window-{GLOVE_WINDOW}-*.counts")
    last_record = json.loads((run / "metrics.jsonl").read_text().splitlines()[-1])
    entries = CountFile(counts_path, len(w2vjax.load(run))).entries
    print_glove_rate(len(entries), last_record["seconds"])
    return run


def train_stanford_glove(directory: Path, build_directory: Path) -> Path:
    """Run the four programs of github.com/stanfordnlp/GloVe on all cores."""

    def run_program(program: str, flags: str, input_name: str, output_name: str) -> None:
        command = [build_directory.absolute() / program, "-verbose", "0", *flags.split()]
        with (
            (directory / input_name).open("rb") as stdin,
            (directory / output_name).open("wb") as stdout,
        ):
            subprocess.run(command, stdin=stdin, stdout=stdout, cwd=directory, check=True)

    run_program("vocab_count", f"-min-count {MIN_COUNT}", "corpus.txt", "vocab.txt")
    run_program("cooccur", f"-memory 4 -window-size {GLOVE_WINDOW}", "corpus.txt", "pairs.bin")
    run_program("shuffle", "-memory 2", "pairs.bin", "shuffled.bin")
    flags = (
        f"-input-file shuffled.bin -x-max {STANFORD_X_MAX} -iter {GLOVE_EPOCHS} "
        f"-threads {os.process_cpu_count()} -vector-size {DIM} -save-file stanford"
    )
    start = time.perf_counter()
    run_program("glove", flags, "vocab.txt", "glove.log")
    entry_count = (directory / "shuffled.bin").stat().st_size // STANFORD_RECORD_BYTES
    print_glove_rate(entry_count, time.perf_counter() - start)
    return directory / "stanford.txt"


def format_scores(vectors: w2vjax.Vectors | counts.LabeledMatrix) -> str:
    report = evaluate(vectors)
    return f"analogy {report.analogy_accuracy or 0:.1f}, mean ρ {report.mean_rho or 0:.3f}"


def score_explicit_rows(directory: Path) -> str:
    return format_scores(load_explicit_rows(directory / "svd"))


def embed_sentences(directory: Path) -> str:
    vectorizer = downstream.SentenceVectorizer(directory / "svd", "sif")
    return f"{len(vectorizer.fit_transform(read_lines(directory))):,} texts"


def cluster_words(directory: Path) -> str:
    return f"{len(downstream.word_classes(w2vjax.load(directory / 'svd'), 500)):,} words"


# A case returns a description, or the path of vectors to score. The three after `svd` use its run.
CASES: dict[str, Callable[[Path], str | Path]] = {
    "one-hot": encode_one_hot,
    "tfidf": compute_tfidf,
    "tfidf-scikit-learn": compute_tfidf_with_sklearn,
    "bigrams": partial(compute_tfidf, longest_ngram=2),
    "bigrams-scikit-learn": partial(compute_tfidf_with_sklearn, longest_ngram=2),
    "pairs-in-parts": partial(count_pairs, count_memory=0.1),
    "pairs": count_pairs,
    "pairs-scipy": count_pairs_with_scipy,
    "lsa": partial(train_model, name="lsa", model="svd", matrix="word-sentence"),
    "svd": partial(train_model, name="svd", model="svd"),
    "explicit": score_explicit_rows,
    "sentences": embed_sentences,
    "classes": cluster_words,
    "glove": train_glove,
}


def main(
    corpus: tyro.conf.Positional[Path],
    cases: tuple[str, ...] = tuple(CASES),
    tokens: int | None = None,
    stanford: Path = Path("GloVe/build"),
) -> None:
    """Time each case.

    Args:
        corpus: Tokenized text, which may be compressed.
        cases: Keys of CASES, or `stanford`.
        tokens: Use only the first this many tokens.
        stanford: The directory of Stanford's compiled programs.
    """
    functions = CASES | {"stanford": partial(train_stanford_glove, build_directory=stanford)}
    with tempfile.TemporaryDirectory() as directory:
        write_plain_text(corpus, text_path := Path(directory, "corpus.txt"), tokens)
        prepare(text_path, Path(directory, "corpus"), CorpusConfig(tokenizer="whitespace"))
        for name in cases:
            seconds, peak, result = time_isolated_call(functions[name], partial(Path, directory))
            description = format_scores(w2vjax.load(result)) if isinstance(result, Path) else result
            print(f"{name:<22}{seconds:7.2f} s {peak:5.2f} GB   {description}", flush=True)


if __name__ == "__main__":
    tyro.cli(main)

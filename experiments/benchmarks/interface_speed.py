"""Time every command as a whole process, and its Python call in a running process.

    python -m experiments.benchmarks.interface_speed CORPUS.txt --tokens 100000

A command that is much slower than its call has overhead of its own. Each line of the corpus is a
document. Training takes one epoch, since `training_speed` measures the loop.
"""

import contextlib
import csv
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tyro

import w2vjax
from experiments.benchmarks.harness import time_alternating_calls, time_process, write_plain_text
from w2vjax import counts, downstream, evaluation, plots, vectors
from w2vjax.config import CorpusConfig
from w2vjax.corpus import prepare

LABELED_TEXTS = 2000
LINES = CorpusConfig(documents="lines")


def read_lines() -> list[str]:
    return Path("text.txt").read_text(encoding="utf-8").splitlines()


def load_vectors() -> w2vjax.Vectors:
    return w2vjax.load("run")


# A command that writes `out...` leaves nothing behind. Later commands read the other outputs.
CALLS: dict[str, Callable[[], Any] | None] = {
    "prepare text.txt --documents lines --out corpus": lambda: prepare("text.txt", "out", LINES),
    "plan corpus": None,
    "train corpus --epochs 1 --out run": lambda: w2vjax.train("corpus", epochs=1),
    "train corpus --epochs 1 --model doc2vec --out doc2vec": (
        lambda: w2vjax.train("corpus", epochs=1, model="doc2vec")
    ),
    "train held-out.txt --epochs 1 --model nnlm --max-vocab 2000 --out nnlm": (
        lambda: w2vjax.train("held-out.txt", epochs=1, model="nnlm", max_vocab=2000)
    ),
    "sweep corpus --epochs 1 --grid seed=0,1 --out sweep": (
        lambda: w2vjax.sweep("corpus", "out", w2vjax.grid(seed=[0, 1]), epochs=1)
    ),
    "report sweep --plots none": lambda: str(w2vjax.report("sweep")),
    "eval run": lambda: evaluation.format_report(evaluation.evaluate(load_vectors())),
    "similar run first": lambda: load_vectors().most_similar("first"),
    "analogy run one two three": lambda: load_vectors().most_similar(["two", "three"], ["one"]),
    "odd-one-out run one two the": lambda: load_vectors().doesnt_match(["one", "two", "the"]),
    "plot run first --out out.png": (
        lambda: plots.save_plot(plots.arrange(load_vectors(), ["first"]), "out.png")
    ),
    "convert run out.vec": lambda: vectors.save(load_vectors(), "out.vec"),
    "align run doc2vec": lambda: vectors.align(load_vectors(), w2vjax.load("doc2vec")),
    "predict run first": lambda: w2vjax.predict("run", ["first"]),
    "perplexity nnlm held-out.txt": lambda: w2vjax.perplexity("nnlm", "held-out.txt"),
    "documents doc2vec --text first": lambda: w2vjax.infer("doc2vec", ["first"]),
    "one-hot corpus": lambda: str(counts.one_hot("corpus")),
    "bag-of-words corpus": lambda: str(counts.bag_of_words("corpus")),
    "cooccur text.txt": lambda: str(counts.cooccurrences("text.txt")),
    "embed run text.txt --out out.npy": (
        lambda: downstream.SentenceVectorizer(load_vectors()).fit_transform(read_lines())
    ),
    "classes run --classes 100": lambda: downstream.word_classes(load_vectors(), 100),
    "downstream labeled.csv --vectors run --representations tfidf mean": (
        lambda: downstream.compare_representations(
            *downstream.read_labelled("labeled.csv"),
            load_vectors(),
            representations=["tfidf", "mean"],
        )
    ),
}


def remove_outputs() -> None:
    shutil.rmtree("out", ignore_errors=True)
    for path in Path().glob("out.*"):
        path.unlink()


def main(corpus: tyro.conf.Positional[Path], tokens: int = 3_000_000) -> None:
    """Time each command and its call once, on the first `tokens` of the tokenized `corpus`."""
    corpus = corpus.resolve()
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        write_plain_text(corpus, Path("text.txt"), tokens)
        write_plain_text(corpus, Path("held-out.txt"), tokens // 10)
        texts = read_lines()[:LABELED_TEXTS]
        with Path("labeled.csv").open("w", encoding="utf-8", newline="") as file:
            rows = ((text, 4 * index // len(texts)) for index, text in enumerate(texts))
            csv.writer(file).writerows([("text", "label"), *rows])
        environment = os.environ | {"XDG_CACHE_HOME": directory}
        print(f"{'Command':>8} {'Call':>7}  Seconds")
        for command, call in CALLS.items():
            seconds = time_process("-m", "w2vjax", *command.split(), env=environment).seconds
            remove_outputs()
            call_seconds = ""
            if call:
                [duration], _ = time_alternating_calls([call], repeats=1, cleanup=remove_outputs)
                call_seconds = f"{duration:.2f}"
            print(f"{seconds:8.2f} {call_seconds:>7}  {command}", flush=True)


if __name__ == "__main__":
    tyro.cli(main)

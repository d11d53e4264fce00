"""Compare whole commands with scripts that do the same with gensim.

    python -m experiments.benchmarks.command_speed --words 1000000 --dim 100

The vectors are synthetic. gensim has its own memory-mapped file in place of `.safetensors`.
"""

import os
import tempfile
from functools import partial
from pathlib import Path

import tyro

from experiments.benchmarks.harness import time_process
from experiments.benchmarks.vector_speed import (
    generate_vectors,
    run_benchmark,
    to_gensim,
    write_questions,
)
from w2vjax.evaluation import Analogies, WordPairs, bundled
from w2vjax.vectors import save

W2VJAX_CANDIDATES = 30_000
GENSIM_PRELUDE = """
from gensim.models import KeyedVectors
def load_native(): return KeyedVectors.load("v.kv", mmap="r")
def load_binary(): return KeyedVectors.load_word2vec_format("v.bin", binary=True)
"""
# gensim has no intervals, outliers, Procrustes or plots, so NumPy and the usual libraries stand in.
BASELINE_SCRIPTS = {
    "similar v.safetensors king": "print(load_native().most_similar('king'))",
    "similar v.bin king": "print(load_binary().most_similar('king'))",
    "convert v.bin out.safetensors": "load_binary().save('out.kv')",
    "convert v.safetensors out.bin": "load_native().save_word2vec_format('out.bin', binary=True)",
    "eval v.safetensors": f"""
import contextlib, glob
v = load_native()
for name in glob.glob("*.pairs"):
    with contextlib.suppress(ValueError):  # No pair is in the vocabulary.
        print(v.evaluate_word_pairs(name))
for name in glob.glob("*.questions"):
    print(v.evaluate_word_analogies(name, {W2VJAX_CANDIDATES})[0])
""",
    "align v.safetensors v.safetensors": """
import numpy as np
a, b = load_native(), load_native()
x, y = (np.array([v.get_vector(w, norm=True) for w in a.index_to_key[:5000]]) for v in (a, b))
u, _, vt = np.linalg.svd(x.T @ y)
for row in np.vecdot(x @ u @ vt, y).argsort()[:10]:
    print([v.most_similar(a.index_to_key[row], topn=4) for v in (a, b)])
""",
    "plot v.safetensors king --out out.png": """
from matplotlib import pyplot
from sklearn.decomposition import PCA
v = load_native()
words = ["king", *dict(v.most_similar("king", topn=30))]
points = PCA(2).fit_transform(v[words])
pyplot.scatter(*points.T)
for word, point in zip(words, points):
    pyplot.annotate(word, point)
pyplot.savefig("out.png", dpi=150)
""",
}


def write_benchmarks(directory: Path) -> None:
    """Write the bundled word pairs and analogies to `directory`, in gensim's formats."""
    for index, benchmark in enumerate(bundled()):
        if isinstance(benchmark, Analogies):
            write_questions(benchmark, directory / f"{index}.questions")
        elif isinstance(benchmark, WordPairs):
            rows = zip(benchmark.pairs, benchmark.ratings, strict=True)
            text = "".join(f"{first}\t{second}\t{rating}\n" for (first, second), rating in rows)
            (directory / f"{index}.pairs").write_text(text, encoding="utf-8")


def main(
    words: int = 1_000_000, dim: int = 100, repeats: int = 3, only: tuple[str, ...] = ()
) -> None:
    """Time each command, or those named by `only`, on `words` × `dim` vectors."""
    vectors = generate_vectors(words, dim, W2VJAX_CANDIDATES)
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        write_benchmarks(directory)
        to_gensim(vectors).save(str(directory / "v.kv"))
        save(vectors, directory / "v.safetensors")
        save(vectors, directory / "v.bin")
        os.sync()
        run_python = partial(time_process, cwd=directory)
        for command, script in BASELINE_SCRIPTS.items():
            if not only or command.split()[0] in only:
                run_benchmark(
                    command,
                    partial(run_python, "-m", "w2vjax", *command.split()),
                    partial(run_python, "-c", GENSIM_PRELUDE + script),
                    repeats,
                    cleanup=lambda: [path.unlink() for path in directory.glob("out.*")],
                )


if __name__ == "__main__":
    tyro.cli(main)

"""Compare training speed and vector quality with gensim's.

    python -m experiments.benchmarks.training_speed CORPUS.txt
    python -m experiments.benchmarks.training_speed CORPUS.txt --tokens 100000 --cases defaults

Each run is a whole process, from a file of tokenized text to a vector file.
"""

import json
import statistics
import tempfile
from pathlib import Path
from typing import Any

import tyro

from experiments.benchmarks.harness import (
    GENSIM_CBOW,
    GENSIM_SKIPGRAM,
    train_gensim,
    train_w2vjax,
    write_plain_text,
)

EQUAL = {"epochs": 5, "subsample": 1e-3}
"""gensim's defaults. Both libraries default to window 5, 5 negatives and a minimum count of 5."""
SKIPGRAM = EQUAL | {"shared_negatives": 12, "window_widths": "clipped", "learning_rate": 0.25}
"""With these cheaper estimates of the same loss, skip-gram still scores above gensim."""
TREE = {"objective": "hierarchical-softmax"}
GENSIM_TREE = GENSIM_SKIPGRAM | {"hs": 1, "negative": 0}
GENSIM_FASTTEXT = GENSIM_SKIPGRAM | {"class": "FastText"}
GENSIM_DOC2VEC = {"class": "Doc2Vec", "epochs": 5}
DOC2VEC = EQUAL | {"model": "doc2vec", "documents": "lines"}
# gensim's keywords and w2vjax's options.
CASES: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "skipgram": (GENSIM_SKIPGRAM, SKIPGRAM),
    "defaults": (GENSIM_SKIPGRAM, {}),
    "fast": (GENSIM_SKIPGRAM, {"preset": "fast"}),
    "tf-data": (GENSIM_SKIPGRAM, SKIPGRAM | {"reader": "tf.data"}),
    "skipgram-300": (
        GENSIM_SKIPGRAM | {"vector_size": 300},
        SKIPGRAM | {"dim": 300, "learning_rate": 0.18},
    ),
    "cbow": (GENSIM_CBOW, EQUAL | {"model": "cbow"}),
    "cbow-defaults": (GENSIM_CBOW, {"model": "cbow"}),
    "tree": (GENSIM_TREE, EQUAL | TREE),
    "tree-defaults": (GENSIM_TREE, TREE),
    "fasttext": (GENSIM_FASTTEXT, SKIPGRAM | {"model": "fasttext"}),
    "fasttext-defaults": (GENSIM_FASTTEXT, {"model": "fasttext"}),
    "dbow": (GENSIM_DOC2VEC | {"dm": 0}, DOC2VEC),
    "dm": (GENSIM_DOC2VEC | {"dm": 1, "alpha": 0.05}, DOC2VEC | {"doc2vec": "dm"}),
    "dim-50": (GENSIM_SKIPGRAM | {"vector_size": 50}, EQUAL | {"dim": 50}),
    "window-2": (GENSIM_SKIPGRAM | {"window": 2}, EQUAL | {"window": 2}),
    "window-15": (GENSIM_SKIPGRAM | {"window": 15}, EQUAL | {"window": 15}),
    "negatives-15": (GENSIM_SKIPGRAM | {"negative": 15}, EQUAL | {"negatives": 15}),
    "every-word": (GENSIM_SKIPGRAM | {"min_count": 1}, EQUAL | {"min_count": 1}),
}


def main(
    corpus: tyro.conf.Positional[Path],
    cases: tuple[str, ...] = ("skipgram", "defaults", "fast"),
    tokens: int | None = None,
    sentence: int | None = None,
    vocabularies: int = 1,
    gensim: str = "{}",
    epochs: int | None = None,
    repeats: int = 3,
    warm: bool = False,
) -> None:
    """Time w2vjax before and after gensim, so that a change in the machine's load is visible.

    Args:
        corpus: Tokenized text, which may be compressed.
        cases: Keys of CASES. Those with the same gensim keywords share one run of gensim.
        tokens: Use only the first this many tokens.
        sentence: Split the lines into sentences of this many words.
        vocabularies: Rename the words, so that the lines cycle through this many vocabularies.
        gensim: Additional keywords for gensim, as JSON, such as {"alpha": 0.05}.
        epochs: Override the epoch count of both libraries.
        repeats: The runs of w2vjax, whose median time gives the speed-up.
        warm: Let w2vjax's runs share a compilation cache. Otherwise each starts with an empty one.
    """
    overrides = {"epochs": epochs} if epochs else {}
    groups: dict[str, list[str]] = {}
    for name in cases:
        keywords = CASES[name][0] | overrides | json.loads(gensim)
        groups.setdefault(json.dumps(keywords), []).append(name)
    with tempfile.TemporaryDirectory() as work_directory:
        text_path = Path(work_directory, "corpus.txt")
        variables = {"XDG_CACHE_HOME": work_directory} if warm else {}
        write_plain_text(corpus, text_path, tokens, sentence, vocabularies)
        for keywords_text, names in groups.items():
            seconds: dict[str, list[float]] = {name: [] for name in names}
            for repeat in range(repeats):
                for name in names:
                    options = CASES[name][1] | overrides
                    result = train_w2vjax(text_path, options, **variables)
                    seconds[name].append(result.seconds)
                    print(f"{name:>18} {result}", flush=True)
                if repeat == 0:
                    baseline = train_gensim(text_path, json.loads(keywords_text))
                    print(f"{'gensim':>18} {baseline}", flush=True)
            for name in names:
                speedup = baseline.seconds / statistics.median(seconds[name])
                print(f"{name}: {speedup:.1f} times gensim's speed", flush=True)


if __name__ == "__main__":
    tyro.cli(main)

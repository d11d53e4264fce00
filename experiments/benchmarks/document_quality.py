"""Compare Doc2Vec's classification accuracy with gensim's.

    python -m experiments.benchmarks.document_quality TRAIN.tsv TEST.tsv

Each line is a label, a tab, and tokenized text. Each library trains on the training texts and
infers vectors for the test texts. Logistic regression is fitted to the standardized unit vectors of
the former and scored on the latter.
"""

import os
import tempfile
import time
from pathlib import Path

import numpy as np
import tyro
from gensim.models.doc2vec import Doc2Vec, TaggedDocument
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler

import w2vjax

Texts = list[list[str]]


def read_examples(path: Path) -> tuple[list[str], Texts]:
    """Return the labels and the token lists in `path`."""
    rows = [line.split("\t") for line in path.read_text(encoding="utf-8").splitlines()]
    return [label for label, _ in rows], [text.split() for _, text in rows]


def embed_with_w2vjax(train: Texts, test: Texts, variant: str, epochs: int) -> list[np.ndarray]:
    """Return the trained vectors of `train` and the inferred vectors of `test`."""
    with tempfile.TemporaryDirectory() as run_directory:
        model = w2vjax.train(train, run_directory, model="doc2vec", doc2vec=variant, epochs=epochs)
        return [np.array(model.documents.vectors), w2vjax.infer(run_directory, test)]


def embed_with_gensim(train: Texts, test: Texts, variant: str, epochs: int) -> list[np.ndarray]:
    """Return the trained vectors of `train` and the inferred vectors of `test`."""
    documents = [TaggedDocument(words, [index]) for index, words in enumerate(train)]
    options = {"dm": 1, "alpha": 0.05} if variant == "dm" else {"dm": 0}
    model = Doc2Vec(documents, **options, epochs=epochs, workers=os.process_cpu_count())
    return [model.dv.vectors, np.array([model.infer_vector(words) for words in test])]


def main(train: Path, test: Path, /, epochs: int = 10) -> None:
    """Print each library's accuracy, for PV-DBOW and PV-DM."""
    train_labels, train_texts = read_examples(train)
    test_labels, test_texts = read_examples(test)
    for variant in ("dbow", "dm"):
        for name, embed in (("w2vjax", embed_with_w2vjax), ("gensim", embed_with_gensim)):
            start = time.perf_counter()
            train_vectors, test_vectors = embed(train_texts, test_texts, variant, epochs)
            seconds = time.perf_counter() - start
            classifier = make_pipeline(
                Normalizer(), StandardScaler(), LogisticRegression(max_iter=1000)
            )
            classifier.fit(train_vectors, train_labels)
            accuracy = 100 * classifier.score(test_vectors, test_labels)
            print(f"{variant:4} {name}: accuracy {accuracy:.1f} in {seconds:.0f} s", flush=True)


if __name__ == "__main__":
    tyro.cli(main)

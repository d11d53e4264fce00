"""Turn texts into features by each representation, fitted on one fold's training texts alone."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

import w2vjax
from w2vjax.downstream.sentences import SentenceVectorizer, Weighting
from w2vjax.vectors import Vectors

Representation = Literal["bag-of-words", "tfidf", "mean", "tfidf-mean", "sif", "doc2vec"]

WEIGHTINGS: dict[str, Weighting] = {"mean": "mean", "tfidf-mean": "tfidf", "sif": "sif"}
"""The `SentenceVectorizer` weighting of each representation that averages word vectors."""


@dataclass
class Fold:
    """One split of the token lists. Without `pretrained`, skip-gram is trained on `train_texts`."""

    train_texts: list[list[str]]
    test_texts: list[list[str]]
    pretrained: Vectors | None
    train_options: Mapping[str, Any]

    def compute_features(self, representation: str) -> tuple[Any, Any]:
        """Return the feature matrices of the training texts and of the test texts."""
        if representation == "bag-of-words":
            return self._counts
        if representation == "tfidf":
            return _apply_transformer(TfidfTransformer(), *self._counts)
        if representation == "doc2vec":
            with self._train_model("doc2vec") as (run_directory, _):
                # Both sets are inferred, so that their vectors have the same distribution.
                inferred = w2vjax.infer(run_directory, [*self.train_texts, *self.test_texts])
            return inferred[: len(self.train_texts)], inferred[len(self.train_texts) :]
        vectorizer = SentenceVectorizer(self._word_vectors, WEIGHTINGS[representation])
        return _apply_transformer(vectorizer, self.train_texts, self.test_texts)

    @cached_property
    def _counts(self) -> tuple[Any, Any]:
        return _apply_transformer(CountVectorizer(analyzer=list), self.train_texts, self.test_texts)

    @cached_property
    def _word_vectors(self) -> Vectors:
        if self.pretrained is not None:
            return self.pretrained
        with self._train_model("skipgram") as (_, vectors):
            return vectors

    @contextmanager
    def _train_model(self, model: str) -> Iterator[tuple[str, Vectors]]:
        """Yield a temporary run directory and the vectors of `model` on the training texts."""
        options = {"model": model, "reader": "direct", **self.train_options}
        with tempfile.TemporaryDirectory(prefix="w2vjax-", ignore_cleanup_errors=True) as directory:
            yield directory, w2vjax.train(self.train_texts, directory, **options)


def _apply_transformer(transformer: Any, train: Any, test: Any) -> tuple[Any, Any]:
    return transformer.fit_transform(train), transformer.transform(test)

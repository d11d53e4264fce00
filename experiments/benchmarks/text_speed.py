"""Compare the tools for texts, and the WordNet baseline, with other libraries.

    python -m experiments.benchmarks.text_speed LABELED.csv VECTORS

The table has the columns `text` and `label`. WordNet needs NLTK's data. Each case runs on a small
and a large input, each in its own process, so that no cache is warm. Reading the files is not
timed, nor is any import but JAX's.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tyro
from gensim.models import KeyedVectors
from nltk.corpus import wordnet
from scipy.stats import spearmanr
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.metrics import normalized_mutual_info_score
from sklearn.model_selection import GridSearchCV, ShuffleSplit, StratifiedKFold
from sklearn.svm import LinearSVC

from experiments.benchmarks.harness import time_isolated_call
from w2vjax import Vectors, counts, downstream, load
from w2vjax.downstream.classes import MAX_ITERATIONS
from w2vjax.downstream.comparison import SVM_C_VALUES, VALIDATION_STRIDE
from w2vjax.downstream.representations import WEIGHTINGS
from w2vjax.downstream.sentences import Weighting
from w2vjax.evaluation import WordPairs, bundled
from w2vjax.evaluation.wordnet import evaluate_wordnet

FOLD_COUNT, CLASS_COUNT, SMALL_TEXT_COUNT, SMALL_WORD_COUNT = 3, 500, 500, 5000


class Inputs(NamedTuple):
    texts: list[str]
    labels: list[str]
    vectors: Vectors
    gensim_vectors: KeyedVectors
    pairs: WordPairs


def count_terms(inputs: Inputs, tfidf: bool = False, longest_ngram: int = 1) -> str:
    bag = counts.bag_of_words(inputs.texts, longest_ngram=longest_ngram)
    return f"{(counts.tfidf(bag) if tfidf else bag).matrix.nnz:,} values"


def count_terms_with_sklearn(inputs: Inputs, tfidf: bool = False, longest_ngram: int = 1) -> str:
    vectorizer_class = TfidfVectorizer if tfidf else CountVectorizer
    vectorizer = vectorizer_class(token_pattern=r"\w+", ngram_range=(1, longest_ngram))
    return f"{vectorizer.fit_transform(inputs.texts).nnz:,} values"


def average_vectors(inputs: Inputs, weighting: Weighting = "mean") -> str:
    means = downstream.SentenceVectorizer(inputs.vectors, weighting).fit_transform(inputs.texts)
    return f"norm {np.linalg.norm(means):.1f}"


def average_vectors_with_gensim(inputs: Inputs) -> str:
    get_mean = partial(inputs.gensim_vectors.get_mean_vector, pre_normalize=False)
    means = [get_mean(words) for words in map(str.split, inputs.texts) if words]
    return f"norm {np.linalg.norm(means):.1f}"


def describe_clusters(vectors: Vectors, classes: Any) -> str:
    sums = np.zeros((CLASS_COUNT, vectors.vector_size))
    np.add.at(sums, classes, vectors.get_normed_vectors())
    return f"mean cosine to the center {np.linalg.norm(sums, axis=1).sum() / len(vectors):.4f}"


def cluster_words(inputs: Inputs) -> str:
    classes = downstream.word_classes(inputs.vectors, CLASS_COUNT)
    return describe_clusters(inputs.vectors, list(classes.values()))


def cluster_words_with_sklearn(inputs: Inputs) -> str:
    kmeans = KMeans(CLASS_COUNT, max_iter=MAX_ITERATIONS, random_state=0)
    return describe_clusters(
        inputs.vectors, kmeans.fit_predict(inputs.vectors.get_normed_vectors())
    )


def score_wordnet(inputs: Inputs) -> str:
    return f"ρ {evaluate_wordnet('path', [inputs.pairs]).similarity[inputs.pairs.name].rho:.3f}"


def score_wordnet_with_nltk(inputs: Inputs) -> str:
    def compute_similarity(first_word: str, second_word: str) -> float:
        scores = [
            first_sense.path_similarity(second_sense)
            for part_of_speech in "nv"
            for first_sense in wordnet.synsets(first_word, part_of_speech)
            for second_sense in wordnet.synsets(second_word, part_of_speech)
        ]
        return max(scores, default=np.nan)

    similarities = [compute_similarity(*pair) for pair in inputs.pairs.pairs]
    return f"ρ {spearmanr(similarities, inputs.pairs.ratings, nan_policy='omit').statistic:.3f}"


def cross_validate(inputs: Inputs, representations: Any = ("tfidf",)) -> str:
    comparison = downstream.compare_representations(
        inputs.texts, inputs.labels, representations=representations, folds=FOLD_COUNT
    )
    return f"\n{comparison}"


def cross_validate_with_sklearn(inputs: Inputs) -> str:
    """Run the same search for the SVM's C, and the same k-means."""
    texts, labels, scores = np.array(inputs.texts, object), np.array(inputs.labels), []
    splitter = StratifiedKFold(FOLD_COUNT, shuffle=True, random_state=0)
    for train, test in splitter.split(texts, labels):
        tfidf = TfidfVectorizer()
        x_train, x_test = tfidf.fit_transform(texts[train]), tfidf.transform(texts[test])
        split = ShuffleSplit(1, test_size=1 / VALIDATION_STRIDE, random_state=0)
        search = GridSearchCV(LinearSVC(), {"C": SVM_C_VALUES}, cv=split)
        accuracy = search.fit(x_train, labels[train]).score(x_test, labels[test])
        clusters = KMeans(len(set(labels)), n_init=3, random_state=0).fit(x_train).predict(x_test)
        scores.append((accuracy, normalized_mutual_info_score(labels[test], clusters)))
    return "accuracy {:.1f}, NMI {:.1f}".format(*100 * np.mean(scores, axis=0))


CASES: dict[str, Callable[[Inputs], str]] = {
    "bag": count_terms,
    "bag-peer": count_terms_with_sklearn,
    "tfidf": partial(count_terms, tfidf=True),
    "tfidf-peer": partial(count_terms_with_sklearn, tfidf=True),
    "bigrams": partial(count_terms, tfidf=True, longest_ngram=2),
    "bigrams-peer": partial(count_terms_with_sklearn, tfidf=True, longest_ngram=2),
    "mean": average_vectors,
    "mean-peer": average_vectors_with_gensim,
    "sif": partial(average_vectors, weighting="sif"),
    "classes": cluster_words,
    "classes-peer": cluster_words_with_sklearn,
    "wordnet": score_wordnet,
    "wordnet-peer": score_wordnet_with_nltk,
    "downstream": cross_validate,
    "downstream-peer": cross_validate_with_sklearn,
    "downstream-averages": partial(cross_validate, representations=tuple(WEIGHTINGS)),
    "downstream-doc2vec": partial(cross_validate, representations=("doc2vec",)),
}


def load_inputs(table_path: Path, vectors_path: Path, size: str) -> Inputs:
    """Read the `small` or `large` inputs."""
    texts, labels = downstream.read_labelled(table_path)
    is_small = size == "small"
    stride = max(len(texts) // SMALL_TEXT_COUNT, 1) if is_small else 1
    vectors = load(vectors_path, limit=SMALL_WORD_COUNT if is_small else None)
    gensim_vectors = KeyedVectors(vectors.vector_size)
    gensim_vectors.add_vectors(vectors.index_to_key, vectors.vectors)
    (pairs,) = (x for x in bundled() if x.name == ("RG-65" if is_small else "MEN"))
    return Inputs(texts[::stride], labels[::stride], vectors, gensim_vectors, pairs)


def main(table: Path, vectors: Path, /, cases: tuple[str, ...] = tuple(CASES)) -> None:
    """Time each case.

    Args:
        table: Labeled texts, as `w2vjax downstream` takes them.
        vectors: A run directory or a vector file.
        cases: Keys of CASES.
    """
    for name in cases:
        for size in "small", "large":
            setup = partial(load_inputs, table, vectors, size)
            seconds, _, description = time_isolated_call(CASES[name], setup)
            print(f"{name:<20}{size}{seconds:7.2f} s {description}", flush=True)


if __name__ == "__main__":
    tyro.cli(main)

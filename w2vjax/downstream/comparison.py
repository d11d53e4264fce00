"""Cross-validate representations of labeled texts on classification and on clustering."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any, get_args

import numpy as np
import pyarrow as pa
from sklearn import metrics
from sklearn.cluster import KMeans
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from w2vjax.config import TrainConfig
from w2vjax.corpus.documents import is_missing
from w2vjax.corpus.new_text import Texts
from w2vjax.downstream.representations import WEIGHTINGS, Fold, Representation
from w2vjax.downstream.sentences import SentenceVectorizer
from w2vjax.downstream.tokens import Tokenizer, tokenize_texts
from w2vjax.errors import UserError
from w2vjax.terminal import format_table
from w2vjax.vectors import Vectors

log = logging.getLogger(__name__)

REPRESENTATIONS: tuple[Representation, ...] = get_args(Representation)
SVM_C_VALUES = (0.1, 1, 10)
VALIDATION_STRIDE = 4
"""One training text in this many is held out to choose the SVM's C."""
METRIC_NAMES = {"accuracy": "Accuracy", "macro_f1": "Macro F1", "nmi": "NMI", "ari": "ARI"}


@dataclass(frozen=True)
class Comparison:
    """The result of `compare_representations`. `print` shows it as a table.

    Attributes:
        scores: `scores[representation][metric]` has a percentage for each fold. The metrics are
            `accuracy`, `macro_f1`, `nmi` and `ari`.
        labels: The number of texts with each label.
        folds: The number of folds.
    """

    scores: dict[str, dict[str, list[float]]]
    labels: dict[str, int]
    folds: int

    def to_dict(self) -> dict[str, Any]:
        """Return the attributes as JSON-serializable values."""
        return asdict(self)

    def __str__(self) -> str:
        table = [["Representation", *METRIC_NAMES.values()]]
        for name, scores in self.scores.items():
            columns = (scores[metric] for metric in METRIC_NAMES)
            table.append([name, *(f"{np.mean(x):.1f} ± {np.std(x, ddof=1):.1f}" for x in columns)])
        text_count, majority_count = sum(self.labels.values()), max(self.labels.values())
        return (
            f"{format_table(table, '<>>>>')}\n\n"
            f"{text_count:,} texts with {len(self.labels)} labels; the majority class is "
            f"{100 * majority_count / text_count:.1f}% of them.\n"
            f"Percentages: the mean ± the standard deviation over {self.folds} test folds.\n"
            "Accuracy and F1 are a linear SVM's; NMI and ARI are those of k-means."
        )


def compare_representations(
    texts: Texts,
    labels: Iterable[Any],
    vectors: Vectors | None = None,
    *,
    representations: Sequence[Representation] = REPRESENTATIONS,
    folds: int = 5,
    tokenizer: Tokenizer | None = None,
    dim: int = 100,
    epochs: int | None = None,
    min_count: int = 5,
    seed: int = 0,
) -> Comparison:
    """Score each representation on the same tokens and folds. Nothing is fitted on a test fold.

    A row whose text or label is empty, None, NaN or `pandas.NA` is excluded and logged. So are
    the rows of a label with too few distinct texts to appear in every fold.

    Args:
        texts: Strings or token lists.
        labels: The class of each text.
        vectors: The word vectors to average. Without them, skip-gram is trained in each fold.
        representations: The names of the representations to compare.
        folds: The number of stratified folds. Identical texts share a fold.
        tokenizer: Overrides the tokenizer that `vectors` were trained with.
        dim: The dimension of the skip-gram and Doc2Vec models that are trained in each fold.
        epochs: Their number of epochs. None chooses it from the amount of text.
        min_count: Their minimum word count.
        seed: The seed of the folds, the models and the classifiers.

    Returns:
        Each fold's scores for a linear SVM and for k-means.

    Raises:
        UserError: An option is invalid, `texts` and `labels` differ in length, or fewer than two
            labels have enough texts.
    """
    options: dict[str, Any] = {"dim": dim, "epochs": epochs, "min_count": min_count, "seed": seed}
    random_state = TrainConfig(**options).seed % 2**32
    if not representations or set(representations) - set(REPRESENTATIONS):
        raise UserError(f"--representations must be among {', '.join(REPRESENTATIONS)}")
    if folds < 2:
        raise UserError(f"--folds must be at least 2, not {folds}")
    token_lists, targets = _filter_examples(
        tokenize_texts(texts, vectors, tokenizer).to_lists(),
        list(map(_format_label, labels)),
        folds,
    )
    if vectors is not None and WEIGHTINGS.keys() & set(representations):
        SentenceVectorizer(vectors).fit_transform(token_lists)  # Logs the coverage once.

    scores: dict[str, dict[str, list[float]]] = {
        name: {metric: [] for metric in METRIC_NAMES} for name in representations
    }
    fold_indices = _assign_folds(token_lists, targets, folds, random_state)
    for index in range(folds):
        log.info("fold %d of %d", index + 1, folds)
        train, test = np.flatnonzero(fold_indices != index), np.flatnonzero(fold_indices == index)
        fold = Fold(
            [token_lists[i] for i in train], [token_lists[i] for i in test], vectors, options
        )
        for name in scores:
            with _suppress_logging():
                x_train, x_test = map(normalize, fold.compute_features(name))
            values = _score_features(x_train, targets[train], x_test, targets[test], random_state)
            for metric, value in values.items():
                scores[name][metric].append(100 * float(value))
    return Comparison(scores, dict(Counter(targets.tolist()).most_common()), folds)


def _format_label(label: Any) -> str:
    """Return the class name of `label`, or "" if it is missing."""
    if isinstance(label, pa.Scalar):
        label = label.as_py()
    elif isinstance(label, np.generic):
        label = label.item()
    if is_missing(label):
        return ""
    # pandas turns a column of integers into floats when one is missing.
    is_integral = isinstance(label, float) and label.is_integer()
    return str(int(label) if is_integral else label).strip()


def _filter_examples(
    token_lists: list[list[str]], labels: list[str], fold_count: int
) -> tuple[list[list[str]], np.ndarray]:
    """Drop and log the texts that have no tokens, no label, or a label too rare to test."""
    if len(token_lists) != len(labels):
        raise UserError(f"{len(token_lists):,} texts need as many labels, not {len(labels):,}")
    examples = [example for example in zip(token_lists, labels, strict=True) if all(example)]
    if missing_count := len(labels) - len(examples):
        log.warning("excluded %d texts that have no words or no label", missing_count)
    min_texts = max(fold_count, VALIDATION_STRIDE)
    class_sizes = Counter({tuple(tokens): label for tokens, label in reversed(examples)}.values())
    classes = {label for label, size in class_sizes.items() if size >= min_texts}
    if len(classes) < 2:
        raise UserError(
            f"--folds {fold_count} needs two labels with at least {min_texts} distinct texts each"
        )
    if rare_labels := sorted({label for _, label in examples} - classes):
        log.warning("excluded the labels with under %d texts: %.200s", min_texts, rare_labels)
    if len(set(map(str.casefold, classes))) < len(classes):
        log.warning("labels that differ only in case are separate classes: %.200s", sorted(classes))
    examples = [(tokens, label) for tokens, label in examples if label in classes]
    return [tokens for tokens, _ in examples], np.array([label for _, label in examples])


def _assign_folds(
    token_lists: list[list[str]], labels: np.ndarray, fold_count: int, random_state: int
) -> np.ndarray:
    """Return each text's stratified fold. Duplicates share a fold, so that no label leaks."""
    first_indices: dict[tuple[str, ...], int] = {}
    originals = [first_indices.setdefault(tuple(x), i) for i, x in enumerate(token_lists)]
    unique, fold_indices = np.unique(originals), np.zeros(len(labels), int)
    splitter = StratifiedKFold(fold_count, shuffle=True, random_state=random_state)
    for index, (_, test) in enumerate(splitter.split(unique, labels[unique])):
        fold_indices[unique[test]] = index
    return fold_indices[originals]


def _score_features(
    x_train: Any, y_train: np.ndarray, x_test: Any, y_test: np.ndarray, random_state: int
) -> dict[str, float]:
    validation = np.argsort(y_train, kind="stable")[1::VALIDATION_STRIDE]
    split = np.setdiff1d(np.arange(len(y_train)), validation), validation
    search = GridSearchCV(LinearSVC(random_state=random_state), {"C": SVM_C_VALUES}, cv=[split])
    predictions = search.fit(x_train, y_train).predict(x_test)
    kmeans = KMeans(len(set(y_train)), n_init=3, random_state=random_state)
    clusters = kmeans.fit(x_train).predict(x_test)
    return {
        "accuracy": metrics.accuracy_score(y_test, predictions),
        "macro_f1": metrics.f1_score(y_test, predictions, average="macro"),
        "nmi": metrics.normalized_mutual_info_score(y_test, clusters),
        "ari": metrics.adjusted_rand_score(y_test, clusters),
    }


@contextmanager
def _suppress_logging() -> Iterator[None]:
    """Hide this package's messages below ERROR, which each fold would repeat."""
    package_logger = logging.getLogger("w2vjax")
    level = package_logger.level
    package_logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        package_logger.setLevel(level)

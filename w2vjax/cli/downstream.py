"""`w2vjax downstream`."""

from json import dumps
from pathlib import Path
from typing import Literal

from w2vjax.downstream.comparison import REPRESENTATIONS, compare_representations
from w2vjax.downstream.reading import read_labelled
from w2vjax.downstream.representations import Representation
from w2vjax.downstream.tokens import Tokenizer
from w2vjax.vectors import load


def downstream(
    table: Path,
    /,
    vectors: Path | None = None,
    representations: tuple[Representation, ...] = REPRESENTATIONS,
    folds: int = 5,
    column: str | None = None,
    label_column: str = "label",
    encoding: str = "utf-8",
    lists: Literal["tokens", "sentences"] | None = None,
    tokenizer: Tokenizer | None = None,
    dim: int = 100,
    epochs: int | None = None,
    min_count: int = 5,
    seed: int = 0,
    json: bool = False,
) -> None:
    """Compare representations of labeled texts on classification and clustering.

    Args:
        table: A CSV, TSV, JSON Lines or Parquet file with a text and its label in each row.
        vectors: The word vectors to average. Without them, skip-gram is trained in each fold.
        representations: The representations to compare.
        folds: The number of cross-validation folds.
        column: The column that holds the texts. None: `text`, or the only other one with words.
        label_column: The column that holds the labels.
        encoding: The table's encoding.
        lists: What a list in a table's cell contains. None: tokens, unless most contain spaces.
        tokenizer: None: the one that the vectors were trained with, else `text`.
        dim: The dimension of the skip-gram and Doc2Vec models that are trained in each fold.
        epochs: Their number of epochs. None: chosen from the amount of text.
        min_count: Their minimum word count.
        seed: The seed of the folds, the models and the classifiers.
        json: Print each fold's scores as JSON.
    """
    texts, labels = read_labelled(
        table, column=column, label_column=label_column, encoding=encoding, lists=lists
    )
    comparison = compare_representations(
        texts,
        labels,
        load(vectors) if vectors else None,
        representations=representations,
        folds=folds,
        tokenizer=tokenizer,
        dim=dim,
        epochs=epochs,
        min_count=min_count,
        seed=seed,
    )
    print(dumps(comparison.to_dict(), indent=2) if json else comparison)

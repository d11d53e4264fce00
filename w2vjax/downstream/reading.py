"""Read texts and their labels with the corpus readers."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from w2vjax.config import CorpusConfig
from w2vjax.corpus import PreparedCorpus
from w2vjax.corpus.documents import Document
from w2vjax.corpus.readers.sources import resolve_sources
from w2vjax.errors import UserError

Files = str | os.PathLike[str] | Iterable[Path]


def read_texts(files: Files, config: CorpusConfig) -> tuple[list[str], list[Document]]:
    """Return the name and the text or token list of each document, including the empty ones.

    Raises:
        UserError: `files` are empty, are invalid under `config`, or are a prepared corpus.
    """
    inputs = resolve_sources(files)
    if isinstance(inputs, PreparedCorpus):
        raise UserError(f"{inputs.name} is a prepared corpus: give its text instead")
    names: list[str] = []
    texts: list[Document] = []
    for source in inputs.open_sources(config):
        documents = source.read_documents()
        row_names = (f"{source.name}:{row + 1}" for row in range(len(documents)))
        names += (source.names or row_names) if source.has_rows else [source.name]
        texts += documents
    if not texts:
        raise UserError("there is no text to read: the input is empty")
    return names, texts


def read_labelled(
    file: str | os.PathLike[str],
    *,
    column: str | None = None,
    label_column: str = "label",
    encoding: str = "utf-8",
    lists: Literal["tokens", "sentences"] | None = None,
) -> tuple[list[Document], list[str]]:
    """Return the texts and the labels of a table.

    Args:
        file: A CSV, TSV, JSON, JSON Lines or Parquet file.
        column: The column of texts. None means `text`, or else the only other one with text.
        label_column: The column of labels.
        encoding: The file's encoding.
        lists: What a list in a cell contains. None means tokens, unless most contain spaces.

    Returns:
        Each row's text or token list, and each row's label as a string.

    Raises:
        UserError: The table is invalid, a column is absent, or a row's label is missing.
    """
    config = CorpusConfig(column=column, name_column=label_column, encoding=encoding, lists=lists)
    try:
        labels, texts = read_texts(file, config)
    except UserError as error:
        # To the corpus readers, a label is the document's name.
        message = str(error).replace("--name-column", "--label-column")
        raise UserError(message.replace("has no name in", "has no label in")) from error
    if texts == labels:
        raise UserError(f"{file}: --column and --label-column must name different columns")
    return texts, labels

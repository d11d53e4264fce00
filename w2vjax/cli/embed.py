"""`w2vjax embed`."""

from collections import Counter
from pathlib import Path
from typing import Literal

import numpy as np
import tyro

from w2vjax.cli.files import VECTOR_FILE_DEFAULTS, VectorFileOptions, check_output
from w2vjax.config import CorpusConfig
from w2vjax.downstream.reading import read_texts
from w2vjax.downstream.sentences import SIF_SMOOTHING, SentenceVectorizer, Weighting
from w2vjax.downstream.tokens import Tokenizer
from w2vjax.errors import UserError
from w2vjax.io.atomic import write_atomically
from w2vjax.vectors import Vectors, save
from w2vjax.vectors.saving import SUFFIXES, choose_format


def embed(
    vectors: tyro.conf.Positional[Path],
    texts: tyro.conf.Positional[list[Path]],
    out: Path,
    weighting: Weighting = "mean",
    sif_smoothing: float = SIF_SMOOTHING,
    documents: Literal["lines", "files"] = "lines",
    column: str | None = None,
    name_column: str | None = None,
    lists: Literal["tokens", "sentences"] | None = None,
    tokenizer: Tokenizer | None = None,
    text_encoding: str = "utf-8",
    overwrite: bool = False,
    reading: VectorFileOptions = VECTOR_FILE_DEFAULTS,
) -> None:
    """Compute a weighted mean of word vectors for each line of a file or row of a table.

    Args:
        vectors: A run directory or a vector file.
        texts: Files, directories or globs.
        out: A .npy matrix, or a vector file (.safetensors, .bin, .vec).
        weighting: Weight words equally, by TF-IDF in these texts, or by smooth inverse frequency.
        sif_smoothing: SIF weights a word of frequency p by a / (a + p). This is a.
        documents: Whether each line of a plain file gets a vector, or the whole file.
        column: The column that holds the text in a table.
        name_column: The column that holds the keys for a vector file. None: FILE:ROW.
        lists: What a list in a table's cell contains. None: tokens, unless most contain spaces.
        tokenizer: Overrides the tokenizer that the vectors were trained with.
        text_encoding: The encoding of the texts.
        overwrite: Replace the output if it exists.
    """
    if not texts:
        raise UserError("name the texts after the vectors: files, directories or globs")
    if out.suffix != ".npy":
        try:
            choose_format(out, None)
        except UserError:
            raise UserError(f"{out}: --out must end in .npy, {', '.join(SUFFIXES)}") from None
    check_output(out, overwrite)
    try:
        config = CorpusConfig(
            documents=documents,
            column=column,
            name_column=name_column,
            lists=lists,
            encoding=text_encoding,
        )
        names, input_texts = read_texts(texts, config)
    except UserError as error:
        raise UserError(str(error).replace("--encoding", "--text-encoding")) from error
    if out.suffix != ".npy":
        [(name, count)] = Counter(names).most_common(1)
        if count > 1:
            raise UserError(
                f"{count} texts are named {name!r}, and a vector file needs distinct keys: "
                "choose another --name-column, or an --out that ends in .npy"
            )
    matrix = SentenceVectorizer(
        reading.load(vectors), weighting, sif_smoothing=sif_smoothing, tokenizer=tokenizer
    ).fit_transform(input_texts)
    if out.suffix == ".npy":
        with write_atomically(out) as temporary_path:
            np.save(temporary_path, matrix)
    else:
        save(Vectors(names, matrix), out)
    print(f"{out}: {len(matrix):,} texts, {matrix.shape[1]} dimensions")

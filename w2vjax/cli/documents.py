"""`w2vjax documents`."""

from json import dumps
from pathlib import Path

import w2vjax
from w2vjax.cli.queries import check_ranking_options, format_neighbors
from w2vjax.errors import UserError


def documents(
    run: Path,
    /,
    name: str | None = None,
    text: str | None = None,
    topn: int = 10,
    json: bool = False,
) -> None:
    """Find the documents of a Doc2Vec run that are most similar to one of them, or to new text.

    Args:
        run: A run directory of doc2vec.
        name: A document of the run: a file's name, or FILE:ROW.
        text: A new document, whose vector is inferred.
        topn: How many documents to show.
        json: Print a JSON list.
    """
    check_ranking_options(topn, 0)
    if (name is None) == (text is None):
        raise UserError("give either --name or --text")
    vectors = w2vjax.load(run).documents
    if vectors is None:
        raise UserError(f"{run} has no document vectors: train with --model doc2vec")
    if name is not None and name not in vectors:
        example = next((key for key in vectors if name in key), vectors.index_to_key[0])
        raise UserError(f"{run} has no document named {name!r}; one of its names is {example!r}")
    vector = w2vjax.infer(run, [text or ""])[0] if name is None else vectors[name]
    if not vector.any():
        raise UserError("the document has no word that the run was trained on")
    neighbors = vectors.most_similar(vector if name is None else name, topn=topn)
    if json:
        print(dumps([{"document": key, "score": score} for key, score in neighbors], indent=2))
    else:
        print(format_neighbors("Document", "Cosine", neighbors))

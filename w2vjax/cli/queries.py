"""`w2vjax similar`, `w2vjax analogy` and `w2vjax odd-one-out`."""

from json import dumps
from pathlib import Path
from typing import Literal

from w2vjax.cli.files import VECTOR_FILE_DEFAULTS, VectorFileOptions
from w2vjax.errors import UserError
from w2vjax.terminal import escape_control_characters, format_table
from w2vjax.vectors.arithmetic import WordSum, format_sum, parse_sums
from w2vjax.vectors.keyed_vectors import Neighbors, Vectors

Method = Literal["add", "mul"]


def similar(
    vectors: Path,
    words: list[str],
    /,
    topn: int = 10,
    method: Method = "add",
    candidates: int = 0,
    json: bool = False,
    file_options: VectorFileOptions = VECTOR_FILE_DEFAULTS,
) -> None:
    """Show the nearest neighbors of words, or of a sum such as king - man + woman.

    Args:
        vectors: A run directory or a vector file.
        words: Words, each of which gets its own list, or words joined by + and -.
        topn: How many neighbors to show.
        method: `add` (3CosAdd) ranks by the cosine to the sum; `mul` (3CosMul) multiplies cosines.
        candidates: Answer from this many of the most frequent words; 0 for all.
        json: Print a JSON list, with one object for each word or sum.
    """
    check_ranking_options(topn, candidates)
    loaded = file_options.load(vectors)
    _print_neighbors(loaded, parse_sums(words, loaded), topn, method, candidates, json)


def analogy(
    vectors: Path,
    a: str,
    b: str,
    c: str,
    /,
    topn: int = 10,
    method: Method = "add",
    candidates: int = 0,
    json: bool = False,
    file_options: VectorFileOptions = VECTOR_FILE_DEFAULTS,
) -> None:
    """A is to B as C is to what? For example: man king woman.

    Args:
        vectors: A run directory or a vector file.
        a: The word to subtract.
        b: What A becomes.
        c: The word to change in the same way.
        topn: How many answers to show.
        method: `add` is 3CosAdd, and `mul` is 3CosMul.
        candidates: Answer from this many of the most frequent words; 0 for all.
        json: Print JSON, as `similar` does.
    """
    check_ranking_options(topn, candidates)
    _print_neighbors(file_options.load(vectors), [([b, c], [a])], topn, method, candidates, json)


def odd_one_out(
    vectors: Path,
    words: list[str],
    /,
    json: bool = False,
    file_options: VectorFileOptions = VECTOR_FILE_DEFAULTS,
) -> None:
    """Find the word that does not belong with the others.

    Args:
        vectors: A run directory or a vector file.
        words: Three or more words.
        json: Print a JSON object.
    """
    if len(set(words)) < 3:
        raise UserError("give at least three different words")
    loaded = file_options.load(vectors)
    loaded[words]  # An unknown word may be the odd one, so it must raise an error.
    ranked = [(word, cosine) for cosine, word in reversed(loaded.rank_by_centrality(words))]
    if json:
        print(dumps({"odd_one_out": ranked[0][0], "words": serialize_neighbors(ranked)}, indent=2))
    else:
        print(escape_control_characters(ranked[0][0]), end="\n\n")
        print(format_neighbors("Word", "Cosine to the mean", ranked))


def check_ranking_options(topn: int, candidates: int) -> None:
    """Raise `UserError` unless `topn` is at least 1 and `candidates` is at least 0."""
    if topn < 1:
        raise UserError(f"--topn must be at least 1, not {topn}")
    if candidates < 0:
        raise UserError(f"--candidates must be positive, or 0 for every word, not {candidates}")


def format_neighbors(title: str, score_name: str, neighbors: Neighbors) -> str:
    """Return a terminal table of `neighbors`, under the column names `title` and `score_name`."""
    rows = [(f"  {word}", f"{score:.3f}") for word, score in neighbors]
    return format_table([(title, score_name), *rows], "<>")


def serialize_neighbors(neighbors: Neighbors) -> list[dict[str, str | float]]:
    """Return `neighbors` as JSON objects with `word` and `score`."""
    return [{"word": word, "score": score} for word, score in neighbors]


def _print_neighbors(
    vectors: Vectors, sums: list[WordSum], topn: int, method: Method, candidates: int, json: bool
) -> None:
    query = vectors.most_similar if method == "add" else vectors.most_similar_cosmul
    results = [(terms, query(*terms, topn, restrict_vocab=candidates)) for terms in sums]
    if json:
        records = [
            {"positive": positive, "negative": negative, "neighbours": serialize_neighbors(answers)}
            for (positive, negative), answers in results
        ]
        print(dumps(records, indent=2))
    else:
        score_name = "Cosine" if method == "add" else "3CosMul"
        tables = (
            format_neighbors(format_sum(*terms), score_name, answers) for terms, answers in results
        )
        print("\n\n".join(tables))

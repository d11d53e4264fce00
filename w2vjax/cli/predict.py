"""`w2vjax predict` and `w2vjax perplexity`."""

from json import dumps
from pathlib import Path

import w2vjax
from w2vjax.cli.queries import format_neighbors, serialize_neighbors
from w2vjax.terminal import format_table


def predict(run: Path, context: list[str], /, topn: int = 10, json: bool = False) -> None:
    """Show the likely words for a context, with their probabilities.

    Args:
        run: A run directory of skipgram, cbow, fasttext or nnlm.
        context: The words around the word to predict or, for nnlm, before it.
        topn: How many words to show.
        json: Print a JSON list.
    """
    predictions = w2vjax.predict(run, " ".join(context), topn)
    if json:
        print(dumps(serialize_neighbors(predictions), indent=2))
    else:
        print(format_neighbors("Word", "Probability", predictions))


def perplexity(
    run: Path,
    held_out: list[Path],
    /,
    order: int = 3,
    column: str | None = None,
    json: bool = False,
) -> None:
    """Score the neural language model on held-out text, beside Kneser-Ney n-grams.

    Args:
        run: A run directory of nnlm.
        held_out: Files, directories or globs that the run was not trained on.
        order: The n of the n-grams, which are counted in the run's corpus.
        column: The column that contains the text, if the held-out files are tables.
        json: Print a JSON object.
    """
    result = w2vjax.perplexity(run, held_out, order, column)
    if json:
        print(dumps(result._asdict(), indent=2))
        return
    model_names = ["Neural", f"Kneser-Ney {order}-gram", "Their mean"]
    rows = [(name, f"{value:.1f}") for name, value in zip(model_names, result, strict=False)]
    print(format_table([("Model", "Perplexity"), *rows], "<>"))
    print(f"\n{result.tokens:,} tokens, after removing {result.unknown:,} unknown ones")

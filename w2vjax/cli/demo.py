"""`w2vjax demo`."""

import shlex

import w2vjax
from w2vjax.cli.train import train
from w2vjax.corpus import STATE_OF_THE_UNION
from w2vjax.evaluation import evaluate, format_report

EXAMPLE_WORDS = ("war", "tax", "france", "railroad", "children", "freedom")


def demo(out: str = "runs/demo") -> None:
    """Train on the State of the Union addresses, score the vectors, and show some neighbors.

    Args:
        out: The run directory.
    """
    train([STATE_OF_THE_UNION], out, {}, {}, {})
    vectors = w2vjax.load(out)
    print(f"\n{format_report(evaluate(vectors), sections=False)}\n\nNearest neighbors")
    for word in EXAMPLE_WORDS:
        print(f"{word:>10}: {', '.join(dict(vectors.most_similar(word, topn=6)))}")
    print(f"\nTwo million words give modest scores. Try: w2vjax similar {shlex.quote(out)} peace")

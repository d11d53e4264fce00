"""Dimension and data must grow together: more of only one gives less than more of both.

Mikolov et al. 2013a (arXiv 1301.3781), Table 2. Every size has the paper's settings. The default
size is the nine cells up to 98M tokens and d=300, and `--size paper` is all 24. A cell that needs
more tokens than the corpus has is left out.

    python experiments/papers/dimension_and_data.py CORPUS --seeds 1 [--size paper]

Expected, as results_page.py reads it from results/:
"Both beat more dimensions alone" (119.5M): `analogy` is 37.6 against 24.9.
"""

from claims import Claim
from command import main
from experiment import Experiment, Settings

TOKEN_MILLIONS = (24, 49, 98, 196, 391, 783)
PUBLISHED_ACCURACIES = {
    50: (13.4, 15.7, 18.6, 19.1, 22.5, 23.2),
    100: (19.4, 23.1, 27.8, 28.7, 33.4, 32.2),
    300: (23.2, 29.2, 35.3, 38.6, 43.7, 45.9),
    600: (24.0, 30.1, 36.5, 40.8, 46.6, 50.4),
}
"""For each dimension, the accuracy at each of `TOKEN_MILLIONS`."""
OPTIONS = {
    "model": "cbow",
    "preset": "classic",
    "objective": "hierarchical-softmax",
    "window": 4,
    "epochs": 3,
    "learning_rate": 0.025,
    "subsample": 0,
    "max_vocab": 30_000,
}


def format_label(dim: int, token_millions: int) -> str:
    """Return the label of one cell of the table."""
    return f"d={dim}, {token_millions}M"


def get_settings(is_paper_size: bool) -> Settings:
    """Return every cell if `is_paper_size`, and otherwise the nine smallest."""
    return {
        format_label(dim, millions): OPTIONS | {"dim": dim, "exact_tokens": millions * 10**6}
        for dim in PUBLISHED_ACCURACIES
        for millions in TOKEN_MILLIONS
        if is_paper_size or (dim <= 300 and millions <= 98)
    }


EXPERIMENT = Experiment(
    "dimension_and_data",
    "Dimension against amount of data",
    "Mikolov et al. 2013a (arXiv 1301.3781), Table 2",
    "24M to 783M tokens",
    get_settings,
    [
        Claim("Both beat more dimensions alone", "d=300, 98M", "d=300, 24M", "35.3 against 23.2"),
        Claim("Both beat more data alone", "d=300, 98M", "d=50, 98M", "35.3 against 18.6"),
    ],
    notes="""\
Every `--size` has the paper's settings and rules: CBOW with the hierarchical softmax, 4 words on
each side, 3 epochs of SGD from 0.025, no subsampling, and only the 30,000 most frequent words in
the vocabulary and the questions. The text differs: the paper's is Google News. A cell takes its
tokens from the start of the corpus, and has its own vocabulary, so its own subset of the questions.
We draw each window's width from 1 to 4, as word2vec.c does; the paper states this only for
skip-gram.

The default size is the nine cells up to 98M tokens and d=300, and `--size paper` is every cell that
the corpus reaches. A dash is a cell that has not been run.""",
)

if __name__ == "__main__":
    main(EXPERIMENT)

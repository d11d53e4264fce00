"""GloVe answers more analogies than skip-gram, CBOW and an SVD of log counts.

Pennington, Socher and Manning 2014 (EMNLP, D14-1162), Table 2.

    python experiments/papers/glove_and_others.py CORPUS [--size paper]

Expected, as results_page.py reads it from results/:
"GloVe beats skip-gram" (17M): `analogy` is 32.9 against 43.4.
"""

from claims import Claim
from command import main
from experiment import Experiment, Settings

PAPER_SIZE = {"max_tokens": 6 * 10**9, "max_vocab": 400_000}
PAPER_GLOVE_OPTIONS = {
    "x_max": 100,
    "x_exponent": 0.75,
    "subsample": 0,
    "learning_rate": 0.05,
    "schedule": "constant",
    "epochs": 100,
    "export": "sum",
}
SVD_L_OPTIONS = {
    "model": "svd",
    "weighting": "log",
    "window_weights": "harmonic",
    "max_contexts": 10_000,
}


def get_settings(is_paper_size: bool) -> Settings:
    """Return the settings of the paper if `is_paper_size`, and otherwise those for a laptop."""
    size = PAPER_SIZE | {"dim": 300} if is_paper_size else {}
    common = size | {"window": 10}
    word2vec = (
        common | {"negatives": 10} | ({"preset": "classic", "epochs": 1} if is_paper_size else {})
    )
    return {
        "GloVe": common | {"model": "glove"} | (PAPER_GLOVE_OPTIONS if is_paper_size else {}),
        "skip-gram": word2vec | {"model": "skipgram"},
        "CBOW": word2vec | {"model": "cbow"},
        "SVD-L": common | SVD_L_OPTIONS,
    }


EXPERIMENT = Experiment(
    "glove_and_others",
    "GloVe against skip-gram, CBOW and SVD",
    "Pennington, Socher and Manning 2014 (EMNLP, D14-1162)",
    "6B tokens",
    get_settings,
    [
        Claim("GloVe beats skip-gram", "GloVe", "skip-gram", "71.7 against 69.1"),
        Claim("GloVe beats CBOW", "GloVe", "CBOW", "71.7 against 65.7"),
        Claim("GloVe beats SVD of log counts", "GloVe", "SVD-L", "71.7 against 60.1"),
    ],
    notes="""\
The paper's SVD-L factorizes log(1 + X), with only the 10,000 most frequent words as contexts, and
so does ours.""",
)

if __name__ == "__main__":
    main(EXPERIMENT)

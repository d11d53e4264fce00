"""Subwords help with syntax and rare words, most of all on little data, but not with semantics.

Bojanowski et al. 2017 (arXiv 1607.04606), Table 2 and Figure 1.

    python experiments/papers/subwords.py CORPUS [--size paper]

Expected, as results_page.py reads it from results/:
"Subwords help with syntax" (17M): `syntactic` is 73.4 against 39.9.
"""

from claims import Claim
from command import main
from experiment import Experiment, Settings

PAPER_SUBWORD_OPTIONS = {"learning_rate": 0.05, "noise_exponent": 0.5}


def get_settings(is_paper_size: bool) -> Settings:
    """Return the settings of the paper if `is_paper_size`, and otherwise those for a laptop."""
    size = {"dim": 300, "preset": "classic"} if is_paper_size else {}
    common = size | {"epochs": 5, "window": 5, "negatives": 5, "subsample": 1e-4}
    subwords = {"model": "fasttext"} | (PAPER_SUBWORD_OPTIONS if is_paper_size else {})
    return {
        f"{name}, {percent}%": common | model | {"corpus_fraction": percent / 100}
        for percent in ((1, 2, 5, 10, 20, 50, 100) if is_paper_size else (10, 30, 100))
        for name, model in (("subwords", subwords), ("CBOW", {"model": "cbow"}))
    } | {"skip-gram, 100%": common | {"model": "skipgram"}}


FULL_CORPUS = ("subwords, 100%", "skip-gram, 100%")
TENTH_OF_CORPUS = ("subwords, 10%", "CBOW, 10%")
EXPERIMENT = Experiment(
    "subwords",
    "Subwords against skip-gram and CBOW",
    "Bojanowski et al. 2017 (arXiv 1607.04606)",
    "English Wikipedia",
    get_settings,
    [
        Claim("Subwords help with syntax", *FULL_CORPUS, "74.9 against 70.1", "syntactic"),
        Claim(
            "Subwords do not help with semantics",
            *FULL_CORPUS[::-1],
            "78.5 against 77.8",
            "semantic",
            or_equal=True,
        ),
        Claim("Subwords help with rare words", *FULL_CORPUS, score="Rare Words"),
        Claim("They beat CBOW on a tenth of the text", *TENTH_OF_CORPUS, score="Rare Words"),
    ],
    notes="""\
The baseline is skip-gram on the whole corpus, and CBOW by amount of data, as in the paper's figure.
Our Rare Words score skips pairs with an unknown word, so it does not measure the vectors that
n-grams give such words. The stored runs on the whole corpus have `--defaults-version 1`.""",
)

if __name__ == "__main__":
    main(EXPERIMENT)

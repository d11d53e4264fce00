"""Skip-gram answers more analogies than CBOW, and both more than a neural language model.

Mikolov et al. 2013a (arXiv 1301.3781), Table 3. The totals are Table 4's, at d=300.

    python experiments/papers/architectures.py CORPUS [--size paper]

Expected, as results_page.py reads it from results/:
"Skip-gram beats CBOW" (17M): `analogy` is 38.2 against 21.5.
"Skip-gram beats CBOW" (4M, laptop-classic): `analogy` is 16.3 against 8.4.
"""

from claims import Claim
from command import main
from experiment import Experiment, Settings


def get_settings(is_paper_size: bool) -> Settings:
    """Return the settings of the paper if `is_paper_size`, and otherwise those for a laptop."""
    size = {"dim": 640, "max_tokens": 320_000_000, "max_vocab": 82_000} if is_paper_size else {}
    common = size | {"epochs": 3, "objective": "hierarchical-softmax"}
    word2vec = (
        common
        | {"subsample": 0}
        | ({"preset": "classic", "learning_rate": 0.025} if is_paper_size else {})
    )
    hidden = {"hidden": 640} if is_paper_size else {}
    return {
        "skip-gram": word2vec | {"model": "skipgram", "window": 10},
        "CBOW": word2vec | {"model": "cbow", "window": 4},
        "NNLM": common | {"model": "nnlm", "window": 8} | hidden,
    }


EXPERIMENT = Experiment(
    "architectures",
    "Skip-gram, CBOW and the neural language model",
    "Mikolov et al. 2013a (arXiv 1301.3781)",
    "320M tokens, and 783M for the total",
    get_settings,
    [
        Claim("Skip-gram beats CBOW", "skip-gram", "CBOW", "53.3 against 36.1"),
        Claim(
            "Skip-gram beats CBOW on semantics", "skip-gram", "CBOW", "55 against 24", "semantic"
        ),
        Claim("CBOW beats skip-gram on syntax", "CBOW", "skip-gram", "64 against 59", "syntactic"),
        Claim(
            "Skip-gram beats the NNLM on semantics",
            "skip-gram",
            "NNLM",
            "55 against 23",
            "semantic",
        ),
        Claim("CBOW beats the NNLM on syntax", "CBOW", "NNLM", "64 against 53", "syntactic"),
    ],
    notes="""\
The semantic and syntactic figures are Table 3's: d=640, a vocabulary of 82K words, and an NNLM with
8 words of history and 640 hidden units. The total is Table 4's, at d=300. There, skip-gram is also
ahead on syntax, 55.9 against 53.1, so CBOW's lead does not hold throughout the paper itself.""",
)

if __name__ == "__main__":
    main(EXPERIMENT)

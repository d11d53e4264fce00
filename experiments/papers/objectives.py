"""Negative sampling beats NCE and the hierarchical softmax, and subsampling helps.

Mikolov et al. 2013b (arXiv 1310.4546), Table 1.

    python experiments/papers/objectives.py CORPUS [--size paper]

Expected, as results_page.py reads it from results/:
"NEG-5 beats the Huffman softmax" (17M): `analogy` is 39.0 against 34.3.
"""

from claims import Claim
from command import main
from experiment import Experiment, Settings

OBJECTIVES = {
    "NEG-5": {"negatives": 5},
    "NEG-15": {"negatives": 15},
    "Huffman": {"objective": "hierarchical-softmax"},
    "NCE-5": {"objective": "nce", "negatives": 5},
}


def get_settings(is_paper_size: bool) -> Settings:
    """Return the settings of the paper if `is_paper_size`, and otherwise those for a laptop."""
    size = {"dim": 300, "max_tokens": 10**9, "preset": "classic", "epochs": 1}
    common = (size if is_paper_size else {"epochs": 3}) | {"window": 5}
    # The paper's threshold would leave too little of a small corpus.
    subsampled = {"subsample": 1e-5 if is_paper_size else 1e-4, "subsample_formula": "paper"}
    return {
        name + suffix: common | objective | subsampling
        for suffix, subsampling in (("", {"subsample": 0}), (", subsampled", subsampled))
        for name, objective in OBJECTIVES.items()
    }


EXPERIMENT = Experiment(
    "objectives",
    "Objectives and subsampling",
    "Mikolov et al. 2013b (arXiv 1310.4546)",
    "1B tokens",
    get_settings,
    [
        Claim("NEG-5 beats the Huffman softmax", "NEG-5", "Huffman", "59 against 47"),
        Claim("NEG-5 beats NCE", "NEG-5", "NCE-5", "59 against 53"),
        Claim("NEG-15 beats NEG-5", "NEG-15", "NEG-5", "61 against 59"),
        Claim("Subsampling helps NEG-5", "NEG-5, subsampled", "NEG-5", "60 against 59"),
        Claim("Subsampling helps Huffman", "Huffman, subsampled", "Huffman", "55 against 47"),
    ],
)

if __name__ == "__main__":
    main(EXPERIMENT)

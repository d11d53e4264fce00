"""Under the same options, PPMI, SVD, SGNS and GloVe are close, and the options matter.

Levy, Goldberg and Dagan 2015 (TACL 3), Table 3 and its ablations. PPMI is the sparse matrix that
the SVD run factorizes. All four subsample by word2vec.c's √(t/f) + t/f, where the paper has √(t/f).

    python experiments/papers/same_options.py CORPUS [--size paper]

Expected, as results_page.py reads it from results/:
"SGNS beats GloVe" (17M): `analogy` is 39.0 against 13.6.
"3CosMul helps SGNS" (17M, laptop-classic): `3CosMul` is 32.1 against 33.8.
"""

from functools import partial
from pathlib import Path

from claims import Claim
from command import main
from experiment import Experiment, Options, Scores, Settings

import w2vjax
from w2vjax.evaluation import evaluate
from w2vjax.inference.explicit import load_explicit_rows
from w2vjax.sweeps.scoring import ScoringRules


def get_settings(is_paper_size: bool) -> Settings:
    """Return the settings of the paper if `is_paper_size`, and otherwise those for a laptop."""
    size = {"dim": 500, "max_tokens": 1_500_000_000, "min_count": 100} if is_paper_size else {}
    common = size | {"window": 2, "subsample": 1e-5 if is_paper_size else 1e-4, "export": "input"}
    count_options = common | {"window_weights": "linear"}
    svd = count_options | {"model": "svd", "shift": 5, "singular_exponent": 0}
    preset = {"preset": "classic"} if is_paper_size else {}
    return {
        "SGNS": common | preset | {"model": "skipgram", "negatives": 5},
        "GloVe": count_options | {"model": "glove"},
        "SVD": svd,
        "SVD, no shift": svd | {"shift": 1},
        "SVD, no smoothing": svd | {"context_smoothing": 1},
        "SVD, full weighting": svd | {"singular_exponent": 1},
    }


def compute_extra_scores(vectors_path: Path, options: Options, rules: ScoringRules) -> Scores:
    """Return the vectors' 3CosMul accuracy, and for some SVD runs the scores of their PPMI rows."""
    evaluate_rows = partial(evaluate, candidates=rules.candidates)
    vectors = w2vjax.load(vectors_path)
    scores = {"3CosMul": evaluate_rows(vectors, method="3CosMul").analogy_accuracy}
    # Scoring sparse rows is slow, and only these two settings' rows are in a claim.
    if options.get("shift") == 5 and options["singular_exponent"] == 0:
        rows = load_explicit_rows(vectors_path)
        additive = evaluate_rows(rows)
        scores["PPMI 3CosAdd"] = additive.analogy_accuracy
        scores["PPMI mean_rho"] = additive.mean_rho
        scores["PPMI 3CosMul"] = evaluate_rows(rows, method="3CosMul").analogy_accuracy
    return scores


EXPERIMENT = Experiment(
    "same_options",
    "PPMI, SVD, SGNS and GloVe under the same options",
    "Levy, Goldberg and Dagan 2015 (TACL 3)",
    "1.5B tokens",
    get_settings,
    [
        Claim("SGNS beats GloVe", "SGNS", "GloVe", "59.9 against 53.9"),
        Claim("SGNS beats SVD", "SGNS", "SVD", "59.9 against 54.7"),
        Claim("SGNS beats PPMI", "SGNS", "SVD", "59.9 against 55.3", worse_score="PPMI 3CosAdd"),
        Claim("3CosMul helps SGNS", "SGNS", "SGNS", "62.5 against 59.9", "3CosMul", "analogy"),
        Claim(
            "3CosMul helps PPMI", "SVD", "SVD", "62.9 against 55.3", "PPMI 3CosMul", "PPMI 3CosAdd"
        ),
        Claim("Context smoothing helps PPMI", "SVD", "SVD, no smoothing", score="PPMI mean_rho"),
        Claim("Shifted PMI hurts SVD", "SVD, no shift", "SVD", score="mean_rho"),
        Claim("Full weighting hurts SVD", "SVD", "SVD, full weighting", score="mean_rho"),
    ],
    compute_extra_scores,
    notes="""\
The authors' hyperwords scores analogies differently in two ways. It counts a question with an
unknown word as wrong, where we skip it. Its 3CosMul takes the cosines of PPMI rows as they are,
where ours shifts them to (1 + cosine) / 2 as for dense vectors.""",
)

if __name__ == "__main__":
    main(EXPERIMENT)

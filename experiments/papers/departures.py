"""None of w2vjax's departures from word2vec.c costs quality. Each is reverted, one at a time.

The departures are described in docs/training.md. Reverting one gives word2vec.c's behavior.
Negatives for each pair take more rows, so that setting also has steps a fifth as large.
The last two claims test defaults against their alternatives.

    python experiments/papers/departures.py CORPUS [--size paper]

Expected, as results_page.py reads it from results/:
"Nothing is lost by band weights" (17M): `analogy` is 43.8 against 41.2.
"""

from claims import Claim
from command import main
from experiment import Experiment, Settings

REVERTED_OPTIONS = {
    "shared negatives": {"noise": "per-pair"},
    "band weights": {"window_widths": "drawn"},
    "AdaGrad": {"optimizer": "sgd"},
    "large steps": {"step_tokens": 20},
    "a wider start": {"start_range": 0.5},
    "all of these": {"preset": "classic"},
}


def get_settings(is_paper_size: bool) -> Settings:
    """Return the settings of the paper if `is_paper_size`, and otherwise those for a laptop."""
    common = {"epochs": 5} | ({"dim": 300, "max_tokens": 10**9} if is_paper_size else {})
    return {
        "defaults": common,
        **{f"without {name}": common | options for name, options in REVERTED_OPTIONS.items()},
        "two replicas": common | {"replicas": 2},
        "summed vectors": common | {"export": "sum"},
        "small first accumulator": common | {"first_accumulator": 0.1},
    }


EXPERIMENT = Experiment(
    "departures",
    "Our departures from word2vec.c",
    "This project",
    "no published figures",
    get_settings,
    [
        *(
            Claim(f"Nothing is lost by {name}", "defaults", f"without {name}", or_equal=True)
            for name in REVERTED_OPTIONS
        ),
        Claim("Nothing is lost by two replicas", "two replicas", "defaults", or_equal=True),
        Claim("Input vectors beat the sum on syntax", "defaults", "summed vectors", score="MSR"),
        Claim(
            "Softer first steps help similarity",
            "defaults",
            "small first accumulator",
            score="mean_rho",
        ),
    ],
)

if __name__ == "__main__":
    main(EXPERIMENT)

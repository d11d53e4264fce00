"""On analogies between phrases, the hierarchical softmax beats NEG-15, which beats NEG-5.

Mikolov et al. 2013b (arXiv 1310.4546), Table 3. FILE is word2vec's questions-phrases.txt. Its
questions are about newspapers, teams and firms, so check their coverage on your corpus.

    python experiments/papers/phrase_analogies.py CORPUS --questions FILE [--size paper]

Expected, as results_page.py reads it from results/:
"NEG-15 beats NEG-5" (17M): `questions` is 8.1 against 5.6.
"""

import objectives
from claims import Claim
from command import main
from experiment import Experiment, Settings


def get_settings(is_paper_size: bool) -> Settings:
    """Return the settings of the paper if `is_paper_size`, and otherwise those for a laptop."""
    word_settings = objectives.get_settings(is_paper_size)
    names = ("NEG-5", "NEG-15", "Huffman")
    return {name: word_settings[f"{name}, subsampled"] | {"phrases": 2} for name in names}


EXPERIMENT = Experiment(
    "phrase_analogies",
    "Phrase analogies, with subsampling",
    "Mikolov et al. 2013b (arXiv 1310.4546)",
    "1B tokens",
    get_settings,
    [
        Claim("NEG-15 beats NEG-5", "NEG-15", "NEG-5", "42 against 27", "questions"),
        Claim("Huffman beats NEG-15", "Huffman", "NEG-15", "47 against 42", "questions"),
    ],
    required_questions="word2vec's questions-phrases.txt",
    notes="""\
The paper finds phrases in 2 to 4 passes with a falling threshold. We make 2, with one
threshold.""",
)

if __name__ == "__main__":
    main(EXPERIMENT)

"""The options of the methods that start from counts."""

from typing import Literal

from w2vjax.config.base import Config, declare_option

WindowWeights = Literal["flat", "linear", "harmonic"]
Unit = Literal["document", "sentence"]


class CountConfig(Config):
    """Options of `svd` and `glove`."""

    window_weights: WindowWeights = declare_option(
        "A pair at distance d counts 1, (w - d + 1)/w or 1/d."
    )
    count_memory: float = declare_option(
        "Gigabytes for counting pairs. A corpus that needs more is counted in parts.", minimum=1e-6
    )
    matrix: Literal["word-word", "word-document", "word-sentence"] = declare_option(
        "The matrix that SVD factorizes. The last two are latent semantic analysis."
    )
    weighting: Literal["raw", "log", "ppmi", "tfidf"] = declare_option(
        "How SVD weights the counts. Unset: `ppmi` for `word-word`, otherwise `tfidf`."
    )
    max_contexts: int | None = declare_option(
        "SVD keeps only this many of the most frequent words as contexts.", minimum=1
    )
    context_smoothing: float = declare_option(
        "PPMI raises the contexts' counts to this power; 1 is no smoothing.", minimum=0
    )
    shift: float = declare_option(
        "PPMI subtracts log(shift) from each PMI; 1 is no shift.", minimum=1e-12
    )
    singular_exponent: float = declare_option(
        "SVD weights each dimension by its singular value to this power.", minimum=0
    )
    x_max: float = declare_option(
        "The count at which a pair has its full weight in GloVe's loss.", minimum=1e-12
    )
    x_exponent: float = declare_option(
        "GloVe weights a smaller count x by (x / x_max) to this power.", minimum=0
    )


class TermConfig(Config):
    """Which terms become the columns of a bag of words."""

    per: Unit = declare_option(
        "The unit of a row. A plain text file is one document, and so is each row of a table.",
        "document",
    )
    shortest_ngram: int = declare_option("The minimum number of words in a term.", 1, minimum=1)
    longest_ngram: int | None = declare_option(
        "The maximum number of words in a term. Unset: --shortest-ngram.", minimum=1
    )
    top: int | None = declare_option("Keep only this many of the most frequent terms.", minimum=1)

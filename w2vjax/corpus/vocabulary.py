"""Apply `--min-count` and `--max-vocab` to the words of a prepared corpus."""

import numpy as np

from w2vjax.config.training import CommonConfig
from w2vjax.corpus.prepared import PreparedCorpus
from w2vjax.errors import UserError


def get_vocabulary_counts(corpus: PreparedCorpus, config: CommonConfig) -> np.ndarray:
    """Return the counts of the words that `config` selects, which have the first ids of `corpus`.

    Raises:
        UserError: No word reaches `config.min_count`, or the model would read weights as words.
    """
    if corpus.pair_width == 3 and config.model != "pairs" and ":" not in config.model:
        raise UserError("the corpus has weighted pairs, which only --model pairs can read")
    counts = corpus.counts[corpus.counts >= config.min_count][: config.max_vocab]
    if not len(counts):
        raise UserError(
            f"no word reaches --min-count {config.min_count}: the most frequent has a count of "
            f"{corpus.counts[0]}. Lower it, or give more text"
        )
    return counts

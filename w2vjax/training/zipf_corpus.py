"""A synthetic corpus of any size, to plan a run whose text is not at hand."""

from typing import override

import numpy as np
from numpy.typing import NDArray

from w2vjax.config import CorpusConfig
from w2vjax.corpus import PreparedCorpus
from w2vjax.errors import UserError


class ZipfCorpus(PreparedCorpus):
    """One document of `token_count` tokens, drawn from `word_count` words by Zipf's law.

    Raises:
        UserError: There are fewer tokens than words, or no word.
    """

    def __init__(self, token_count: int, word_count: int) -> None:
        if not 1 <= word_count <= token_count:
            raise UserError(f"--zipf needs 1 <= WORDS <= TOKENS, not {token_count} {word_count}")
        # The integral of 1/x over each rank, whose cumulative sum `read` can invert.
        weights = np.log1p(1 / np.arange(1, word_count + 1))
        self.counts = np.ceil(weights / weights.sum() * token_count).astype(np.int64)
        self.config, self.num_tokens, self.num_documents = CorpusConfig(), token_count, 1

    @override
    def words(self, n: int | None = None) -> list[str]:
        return [f"w{word_id}" for word_id in range(len(self.counts[:n]))]

    @override
    def read(self, starts: NDArray[np.int64], length: int) -> NDArray[np.int32]:
        random = np.random.default_rng(starts[:1].tolist())
        ranks = (len(self.counts) + 1) ** random.random((len(starts), length))
        return ranks.astype(np.int32).clip(max=len(self.counts)) - 1

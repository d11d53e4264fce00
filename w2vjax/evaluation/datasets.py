"""The three kinds of benchmark: word pairs, analogies and outliers."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

Question = tuple[str, ...]
Sections = dict[str, list[Question]]


@dataclass(frozen=True)
class WordPairs:
    """A word similarity benchmark.

    Args:
        name: The benchmark's key in a report.
        pairs: The pairs of words.
        ratings: The reference similarity of each pair.
    """

    name: str
    pairs: list[tuple[str, str]] = field(repr=False)
    ratings: list[float] = field(repr=False)


class EncodedAnalogies(NamedTuple):
    """Analogy questions with one row for each accepted answer."""

    words: list[str]
    word_ids: np.ndarray
    """Shape (row_count, 4): the indices in `words` of a, b, c and the answer."""
    question_starts: np.ndarray
    """The first row of each question."""


@dataclass(frozen=True)
class Analogies:
    """An analogy benchmark.

    Args:
        name: The benchmark's key in a report.
        sections: The questions of each section. (a, b, c, d) means "a is to b as c is to d", and
            any words after d are other accepted answers.
    """

    name: str
    sections: Sections = field(repr=False)

    @cached_property
    def encoded(self) -> EncodedAnalogies:
        """The questions as arrays, which are reused for every model."""
        questions = list(chain.from_iterable(self.sections.values()))
        words = list(dict.fromkeys(chain.from_iterable(questions)))
        ids = {word: index for index, word in enumerate(words)}
        rows = [
            (ids[a], ids[b], ids[c], ids[d]) for a, b, c, *answers in questions for d in answers
        ]
        answer_counts = np.array([len(question) - 3 for question in questions], int)
        starts = answer_counts.cumsum() - answer_counts
        return EncodedAnalogies(words, np.array(rows, int).reshape(-1, 4), starts)


@dataclass(frozen=True)
class Outliers:
    """An outlier detection benchmark.

    Args:
        name: The benchmark's key in a report.
        sections: The word sets of each section. The last word of a set is its outlier.
    """

    name: str
    sections: Sections = field(repr=False)


Benchmark = WordPairs | Analogies | Outliers

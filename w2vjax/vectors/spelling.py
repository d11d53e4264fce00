"""Match a query to a key: by normalization, by case folding, or by edit distance for errors."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np

from w2vjax.errors import UserError

MAX_SUGGESTIONS = 5
# Python lowercases the Turkish İ to this pair.
_DOTTED_I = "i\u0307"
# The `text` tokenizer straightens apostrophes, and drops soft hyphens, word joiners and variation
# selectors.
_TEXT_REPLACEMENTS = {"\u2019": "'", _DOTTED_I: "i"} | dict.fromkeys("\u00ad\u2060\ufe0e\ufe0f", "")

Key = str | int | np.integer
"""A word. An integer stands for its decimal string, never for a row index."""


def to_key_string(key: object) -> str:
    """Return `key` as a string. Raise `UserError` unless it is a string or an integer."""
    if isinstance(key, str):
        return key
    if isinstance(key, int | np.integer):
        return str(key)
    raise UserError(f"a key must be a string or an integer, not {type(key).__name__} {key!r:.40}")


def normalize_spelling(word: str, lowercase: bool) -> str:
    """Return `word` in Unicode NFC and, if `lowercase`, as the `text` tokenizer spells it."""
    if lowercase:
        word = word.lower()
        for old, new in _TEXT_REPLACEMENTS.items():
            word = word.replace(old, new)
    return unicodedata.normalize("NFC", word)


def fold_case(word: str) -> str:
    """Return the spelling that `word` shares with its variants in case, accents or " " for "_"."""
    return unicodedata.normalize("NFC", word.casefold().replace(_DOTTED_I, "i")).replace(" ", "_")


class UnknownWordError(KeyError, UserError):
    """Raised for a word that has no vector.

    Args:
        word: The word.
        vocabulary: The keys to search for near spellings, most frequent first.
    """

    def __init__(self, word: Key, vocabulary: Sequence[str] = ()) -> None:
        super().__init__(word)
        self._vocabulary = vocabulary

    @cached_property
    def near_spellings(self) -> list[str]:
        """The closest keys by edit distance. Computed on demand, so catching the error is cheap."""
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

        word = fold_case(str(self.args[0]))
        matches = process.extract(
            word,
            self._vocabulary,
            scorer=OSA.distance,
            processor=str.casefold,
            score_cutoff=min(len(word) // 3, 2),
            limit=MAX_SUGGESTIONS,
        )
        return [key for key, _, _ in matches]

    def __str__(self) -> str:
        word = self.args[0]
        message = f"{str(word)!r} is not in the vocabulary"
        if not isinstance(word, str):
            return (
                f"{message}; an integer is a key, not a row index: for a row, "
                f"write .vectors[{word}] or .index_to_key[{word}]"
            )
        suggestions = ", ".join(map(repr, self.near_spellings))
        return message + (suggestions and f"; did you mean {suggestions}?")


class FoldedIndex:
    """A case-insensitive index of `key_to_index`, in which the most frequent spelling wins."""

    def __init__(self, key_to_index: Mapping[str, int]) -> None:
        self._key_to_index = key_to_index
        self._folded_to_index: dict[str, int] = {}
        self.first_rows = np.arange(len(key_to_index))
        """For each row, the row of the most frequent spelling of its key."""
        # One call shows that folding changes no key, as in most lowercase vocabularies.
        if fold_case(all_keys := "\n".join(key_to_index)) == all_keys:
            return
        for row, key in enumerate(key_to_index):
            if (folded := fold_case(key)) != key:
                folded_row = key_to_index.get(folded, row)
                first_row = self._folded_to_index.setdefault(folded, min(row, folded_row))
                self.first_rows[row] = self.first_rows[folded_row] = first_row

    def find_rows(self, words: Iterable[str]) -> np.ndarray:
        """Return the row of each of `words`, or -1 for an unknown one."""
        rows = (
            self._folded_to_index.get(word, self._key_to_index.get(word, -1))
            for word in map(fold_case, words)
        )
        return np.fromiter(rows, int)

"""Read a list of stop words, and match it to a corpus's spelling."""

import os
from collections.abc import Iterable
from pathlib import Path

import regex

from w2vjax.corpus import PreparedCorpus
from w2vjax.corpus.tokenizers import get_tokenizer
from w2vjax.errors import UserError
from w2vjax.io.compression import open_text

StopWords = str | os.PathLike[str] | Iterable[str | int] | None

# Lines that start with `#`, and the `|` comments of Snowball's lists.
_COMMENT = regex.compile(r"(?m)^\s*#.*|\s\|.*|^\|.*")
_WORD = regex.compile(r'[^\s,;"]+')


def read_stop_words(stop_words: StopWords, encoding: str) -> list[str]:
    """Return the words of `stop_words`: "english", a file in `encoding`, an iterable, or None.

    Raises:
        UserError: The file does not exist, cannot be decoded, or has no word.
    """
    if stop_words is None:
        return []
    if not isinstance(stop_words, str | os.PathLike):
        return list(map(str, stop_words))
    if stop_words == "english":
        # Importing scikit-learn takes a second.
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        return list(ENGLISH_STOP_WORDS)
    path = Path(stop_words).expanduser()
    if not path.exists():
        raise UserError(f"--stop-words must be `english` or a file, and there is no file {path}")
    with open_text(path, encoding) as file:
        words = _WORD.findall(_COMMENT.sub("", file.read()))
    if not words:
        raise UserError(f"--stop-words {path} contains no word")
    return words


def normalize_stop_words(stop_words: list[str], corpus: PreparedCorpus) -> set[str]:
    """Return `stop_words`, and the token of each that `corpus`'s tokenizer keeps in one piece."""
    tokenize = get_tokenizer(corpus.config.tokenizer, corpus.tokenizer_version)
    token_lists = map(tokenize, stop_words)
    return {*stop_words, *(tokens[0] for tokens in token_lists if len(tokens) == 1)}

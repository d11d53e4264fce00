"""Tokenize texts by the rules of the corpus that the vectors were trained on."""

import os
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
import regex
from jaxtyping import Int

from w2vjax.corpus.chunks import unmark_tokens
from w2vjax.corpus.new_text import Texts, encode_texts
from w2vjax.errors import UserError
from w2vjax.vectors import Vectors

Tokenizer = Literal["text", "whitespace"]

_OUTER_PUNCTUATION = regex.compile(r"^\p{P}+|(?<!\p{P})\p{P}+$")


class TokenizedTexts(NamedTuple):
    """Text i is `ids[offsets[i] : offsets[i + 1]]`. A missing text has no tokens."""

    words: list[str]
    """The word of each id. A word may have several ids, and an id may be unused."""
    ids: Int[np.ndarray, "tokens"]
    offsets: Int[np.ndarray, "texts+1"]

    def to_lists(self) -> list[list[str]]:
        """Return each text's tokens."""
        tokens = np.array(self.words, object)[self.ids].tolist()
        return [tokens[start:end] for start, end in pairwise(self.offsets.tolist())]


def tokenize_texts(
    texts: Texts, vectors: Vectors | None, tokenizer: Tokenizer | None = None
) -> TokenizedTexts:
    """Tokenize `texts` by the `text_rules` of `vectors`, whose tokenizer `tokenizer` overrides.

    Raises:
        UserError: `texts` is not a sequence of strings and token lists.
    """
    if isinstance(texts, str | os.PathLike) or hasattr(texts, "columns"):
        raise UserError(f"give a list or a column of texts, not one {type(texts).__name__}")
    rules = dict((vectors and vectors.text_rules) or {})
    if tokenizer:
        rules["tokenizer"] = tokenizer
    texts = list(texts)
    words, (tokens, text_starts) = encode_texts(texts, rules)
    ids, offsets = unmark_tokens(tokens), np.append(text_starts, len(tokens))
    if vectors is None or tokenizer or rules.get("tokenizer") != "whitespace":
        return TokenizedTexts(words, ids, offsets)

    # The training corpus was already tokenized, but these strings may have attached punctuation.
    stripped_ids = np.arange(len(words), dtype=np.int32)
    for word_id, word in enumerate(words.copy()):
        in_vocabulary = word in vectors or word.lower() in vectors
        if not in_vocabulary and (stripped := _OUTER_PUNCTUATION.sub("", word)) not in ("", word):
            stripped_ids[word_id] = len(words)
            words.append(stripped)
    is_from_string = np.array([isinstance(x, str) for x in texts], bool).repeat(np.diff(offsets))
    return TokenizedTexts(words, np.where(is_from_string, stripped_ids[ids], ids), offsets)

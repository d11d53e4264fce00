"""What readers produce: sources, which yield batches of texts and packed token lists."""

import math
import numbers
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, count, repeat
from typing import Any

from w2vjax.config import CorpusConfig
from w2vjax.corpus import text_format
from w2vjax.errors import UserError

Document = str | list[str]
"""A text, or one sentence that is already a list of tokens."""
Item = str | bytes
"""A text, or a packed token list: UTF-8, with a NUL after each token.

Unlike lists, bytes cost the garbage collector nothing, and Arrow can read them without a copy.
"""

_AFTER_FIRST_WORD = re.compile(rb" [^\0 ][^\0]*+")
_THREE_WORDS = re.compile(rb" [^\0 ]++ ++[^\0 ]")


class UnversionedConfig(CorpusConfig):
    """The options with which the source of a corpus with no `tokenizer_version` is read again.

    Readers then choose the column as that corpus did, and skip the checks for ambiguous input,
    because the result is only compared with the stored corpus.
    """


@dataclass
class Source:
    """A file, dataset or iterable that is being read."""

    name: str
    batches: Iterator[list[Item]]
    has_rows: bool
    """Whether each item is a document. If not, the items are one text, split anywhere."""
    column: str | None = None
    """The column that the texts come from, if the source is a table."""
    names: list[str] | None = None
    """The rows' own names, if they have any. The list may grow as the batches are read."""
    pair_width: int | None = None
    """If the items are packed pairs, the number of tokens in a pair, or 0 if there is no pair."""

    def read_documents(self) -> list[Document]:
        """Return all of the documents, with token lists unpacked."""
        items = chain.from_iterable(self.batches)
        if not self.has_rows:
            return ["".join(map(str, items))]
        return [item if isinstance(item, str) else item.decode().split("\0")[:-1] for item in items]


def batch_items(items: Iterable[Item]) -> Iterator[list[Item]]:
    """Yield lists of `items` that each fill a sample, so that short rows share later costs."""
    batch, size, max_size = [], 0, text_format.SAMPLE_CHARACTERS
    for item in items:
        batch.append(item)
        size += len(item) + 1
        if size > max_size:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def is_missing(value: Any) -> bool:
    """Return whether `value` is None, NaN, or pandas's `NA` or `NaT`."""
    if isinstance(value, str | int):
        return False
    if isinstance(value, numbers.Real):
        return math.isnan(value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def convert_value(
    value: Any, number: int, describe_row: Callable[[int], str], joins_lists: bool = False
) -> Item:
    """Return a cell or a Python value as a text or a packed token list. A missing one is empty.

    Args:
        value: A text, an iterable of strings or integers, or a missing value.
        number: The number of the value's row.
        describe_row: Maps `number` to the start of an error message.
        joins_lists: Whether a list holds sentences, which become one text, and not tokens.
    """
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        tokens = value
    elif hasattr(value, "as_py"):  # An Arrow scalar.
        return convert_value(value.as_py(), number, describe_row, joins_lists)
    elif is_missing(value):
        return ""
    elif isinstance(value, Mapping | bytes) or not isinstance(value, Iterable):
        raise UserError(
            f"{describe_row(number)} is of type {type(value).__name__}, not a text or a token list"
            + ": put the ids of each sequence in a list" * isinstance(value, numbers.Integral)
        )
    else:
        tokens = value.tolist() if hasattr(value, "tolist") else list(value)
    if not tokens:
        return b""
    try:
        separator = "\n\n" if joins_lists else "\0"
        try:
            text = separator.join(tokens)
        except TypeError:
            text = separator.join(map(_format_token, tokens))
        if joins_lists:
            return text
        packed = (text + "\0").encode()
        if packed.count(0) == len(tokens) and "" not in tokens:
            return packed
    except TypeError, UnicodeError:
        pass
    raise UserError(
        f"{describe_row(number)} has a token that is empty, or not a string or an integer: "
        f"{repr(tokens)[:80]}"
    )


def _format_token(token: Any) -> Any:
    """Return an integer `token` in decimal, and any other unchanged."""
    if type(token) is int or (isinstance(token, numbers.Integral) and not isinstance(token, bool)):
        return str(int(token))
    return token


def convert_values(
    values: Iterable[Any], template: str, joins_lists: bool = False
) -> Iterator[Item]:
    """Apply `convert_value` to `values`. Errors start with `template.format(number)`."""
    return map(convert_value, values, count(1), repeat(template.format), repeat(joins_lists))


def check_token_lists(name: str, batches: Iterable[list[Item]]) -> Iterator[list[Item]]:
    """Yield `batches`, or raise `UserError` at one whose lists contain texts and not tokens.

    Those are sentences, rows of a table or multi-word names, which only the user can tell apart.
    """
    row_count = 0
    for batch in batches:
        lists: list[Any] = list(filter(bytes.__instancecheck__, batch))
        packed = b"".join(lists)
        # A short last batch is too small a sample to contradict the others.
        if b" " in packed and (not row_count or packed.count(0) >= 100) and _has_texts(lists):
            index, row = next((i, x) for i, x in enumerate(batch) if type(x) is bytes and b" " in x)
            example = next(token for token in row.decode().split("\0") if " " in token)
            raise UserError(
                f"{name}, row {row_count + index + 1}: the lists contain strings of several words, "
                f"such as {example[:60]!r}: give --lists sentences to tokenize every string, or "
                "--lists tokens to keep each as one token; if the rows have labels or other "
                "fields, pass only the texts"
            )
        row_count += len(batch)
        yield batch


def _has_texts(lists: list[bytes]) -> bool:
    """Return whether most words of the packed `lists` are in strings that contain spaces.

    Other fields can outnumber the words of a text, so it is also enough that half of the lists
    have a string of three or more words.
    """
    packed = b"".join(lists)
    tails = _AFTER_FIRST_WORD.findall(packed)
    if len(tails) + len(b"".join(tails).split()) > packed.count(0) - len(tails):
        return True
    return 2 * sum(map(bool, map(_THREE_WORDS.search, lists))) >= sum(map(bool, lists))

"""Parse expressions such as "king - man + woman" into positive and negative words."""

import re
from collections.abc import Container, Sequence

from w2vjax.errors import UserError

SIGNS = {"+": "+", "-": "-", "−": "-", "–": "-"}
_SIGN_PATTERN = re.compile(f"([{re.escape(''.join(SIGNS))}])")

WordSum = tuple[list[str], list[str]]
"""Positive words and negative words."""


def parse_sums(arguments: Sequence[str], vocabulary: Container[str]) -> list[WordSum]:
    """Parse a command's `arguments`. A word with no sign before it starts a new sum.

    Anything in `vocabulary`, such as "c++" or "well-known", is one word. Raises `UserError` if
    there is no word, or a sign comes last.
    """
    tokens = [token for argument in arguments for token in _split_tokens(argument, vocabulary)]
    if len(tokens) == 1 and tokens[0] in vocabulary:
        return [([tokens[0]], [])]
    sums: list[WordSum] = []
    sign = None
    for token in tokens:
        if token in SIGNS and not sign:
            sign = SIGNS[token]
            continue
        if not (sign and sums):
            sums.append(([], []))
        sums[-1][sign == "-"].append(token)
        sign = None
    if sign or not sums:
        raise UserError("expected a word, or a sum that ends in one, such as king - man + woman")
    return sums


def format_sum(positive: Sequence[str], negative: Sequence[str]) -> str:
    """Return the expression that adds the `positive` words and subtracts the `negative` ones."""
    return " - ".join([" + ".join(positive), *negative]).strip()


def _split_tokens(text: str, vocabulary: Container[str]) -> list[str]:
    if text in vocabulary:
        return [text]
    if (fields := text.split()) != [text]:
        return [token for field in fields for token in _split_tokens(field, vocabulary)]
    if text[0] in SIGNS and len(text) > 1:
        return [text[0], *_split_tokens(text[1:], vocabulary)]
    # Without a plus, "ice-cream" is an unknown word rather than a difference.
    return list(filter(None, _SIGN_PATTERN.split(text))) if "+" in text.strip("+") else [text]

"""The rules that split text into words and sentences.

A tokenizer maps text to symbols: words, `SENTENCE_END`, and each `SEGMENT_END` in its input. No
rule looks across whitespace, so the encoder splits text there and tokenizes each distinct segment
once.
"""

import html
import unicodedata
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

import regex

from w2vjax.errors import UserError

SENTENCE_END = ""
SEGMENT_END = "\0"
TOKENIZER_VERSION = 2
"""The version of the rules for new corpora. A corpus and its vectors keep their own version.

Version 2 makes each emoji a token, lower-cases `İ` to `i`, ends no sentence at the period of a unit
such as `oz.`, and needs more evidence to join lines.
"""

_LINE_END = r"[\n\x85\u2028\u2029]"
_HTML_BREAK = r"<br\b|</?(?:p|div|li|[ou]l|h[1-6])>"
_LETTERS = r"[\p{L}\p{N}][\p{L}\p{M}\p{N}]*+"
_ABBREVIATIONS = "mr|mrs|ms|messrs|dr|prof|rev|hon|gen|col|capt|lt|sgt|gov|sen|st|mt|jr|sr|vs|cf"
_UNITS = "oz|fl|lb|lbs|ct|pk|pkg|pcs|qt|pt|tsp|tbsp|ft|sq|yd"
# Unicode also gives the Emoji property to digits, #, * and some punctuation.
_PICTOGRAPH = r"[^\P{Emoji}\x00-\u2122][\p{Emoji_Modifier}\U000e0020-\U000e007f]*+"
_EMOJI = rf"\p{{Regional_Indicator}}{{2}}|[\#*]\u20e3|{_PICTOGRAPH}(?:\u200d{_PICTOGRAPH})*+"
_WHITESPACE_SYMBOL = regex.compile(rf"(\x00|[^\s\p{{Cc}}\p{{Cs}}\u200b\ufeff]+)|{_LINE_END}")
_HTML_STYLE = regex.compile(r"</?(?:[abiu]|em|strong|span|code)>", regex.IGNORECASE)
_HTML_ENTITY = regex.compile(r"&#?\w{1,32};")
# A curly apostrophe, a soft hyphen or a word joiner must not make a second spelling.
_REPLACEMENTS = {"\u2019": "'", "\u00ad": "", "\u2060": ""}
# Nor must an emoji's variation selector, or the combining dot that `"İ".lower()` adds.
_LOWER_CASE_REPLACEMENTS = {"\ufe0e": "", "\ufe0f": "", "i\u0307": "i"}


@cache
def _compile_symbol_pattern(with_units: bool, with_emoji: bool) -> regex.Pattern:
    """Return a pattern that captures only words, so `findall` gives "" for a sentence end."""
    not_after_unit = rf"(?<! (?<![\p{{L}}\p{{M}}'_]) (?:{_UNITS}) \. )" if with_units else ""
    return regex.compile(
        rf"""
        ( \x00
        | (?:\p{{L}}\.){{2,32}}+ (?![\p{{L}}\p{{N}}])           # u.s.  e.g.
        | {_LETTERS} (?: (?: ['_]                               # don't  new_york
                           | [\u200c\u200d]                     # joiners in Persian and Indic words
                           | (?<=\d)[.,](?=\d)                  # 3.14  1,000
                         ) {_LETTERS} )*+
        | (?!{_HTML_BREAK}) </?[a-z]++>                         # <unk>  </s>
        {f"| {_EMOJI}" if with_emoji else ""}
        )
        | {_LINE_END} | {_HTML_BREAK}
        | (?: [!?] | \. (?<! (?<![\w']) (?:[\p{{Ll}}]|{_ABBREVIATIONS}) \. ) {not_after_unit} )
          (?= [\p{{Pe}}\p{{Pf}}\p{{Pi}}"'_*]*+ \s )
        | (?![.!?]) \p{{Sentence_Terminal}}
        """,
        regex.VERBOSE,
    )


def split_text(text: str, version: int = TOKENIZER_VERSION) -> list[str]:
    """Return lower-case Unicode words, with `SENTENCE_END` at final punctuation and line ends."""
    text = _HTML_ENTITY.sub(lambda entity: html.unescape(entity[0]), text, concurrent=False)
    text = _HTML_STYLE.sub("", text, concurrent=False)
    for old, new in _REPLACEMENTS.items():
        text = text.replace(old, new)
    text = text.lower()
    if version >= 2:
        for old, new in _LOWER_CASE_REPLACEMENTS.items():
            text = text.replace(old, new)
    pattern = _compile_symbol_pattern(version >= 2, version >= 2 and not text.isascii())
    return pattern.findall(unicodedata.normalize("NFC", text), concurrent=False)


def split_at_whitespace(text: str, version: int = TOKENIZER_VERSION) -> list[str]:
    """Return the strings between whitespace, with `SENTENCE_END` at line ends, in any `version`."""
    return _WHITESPACE_SYMBOL.findall(unicodedata.normalize("NFC", text), concurrent=False)


TOKENIZERS: dict[str, Callable[..., list[str]]] = {
    "text": split_text,
    "whitespace": split_at_whitespace,
}


def get_tokenizer(name: str, version: int) -> Callable[[str], list[str]]:
    """Return the function from text to symbols for `--tokenizer name` with the rules of `version`.

    Raises:
        UserError: A newer w2vjax defined `name` or `version`.
    """
    if name not in TOKENIZERS or version not in range(1, TOKENIZER_VERSION + 1):
        raise UserError(f"the tokenizer {name!r} has no version {version!r}: upgrade w2vjax")
    return partial(TOKENIZERS[name], version=version)


def get_tokenizer_version(text_rules: Mapping[str, Any] | None) -> int:
    """Return the version that `text_rules` records, or the current one if they are not a corpus's.

    The rules of a corpus always have `lines`, and those of version 1 may have no version.
    """
    rules = text_rules or {}
    return rules.get("tokenizer_version", 1 if "lines" in rules else TOKENIZER_VERSION)


def normalize_key(key: str, text_rules: Mapping[str, Any] | None) -> str:
    """Return `key` as the tokenizer of `text_rules` spells it, such as `paris` for `Paris`.

    Args:
        key: A word or another key. It is returned unchanged unless all of it is one token, so
            `New York`, `C++` and `Paris,` do not change.
        text_rules: The `text_rules` of a corpus or of vectors. None means the default tokenizer.
    """
    name = (text_rules or {}).get("tokenizer", "text")
    symbols = get_tokenizer(name, get_tokenizer_version(text_rules))(key)
    if len(symbols) != 1 or not symbols[0]:
        return key
    return symbols[0] if _strip_variants(symbols[0]) == _strip_variants(key) else key


def _strip_variants(word: str) -> str:
    """Return `word` without the differences that a tokenizer may normalize."""
    word = word.lower()
    for old, new in (_REPLACEMENTS | _LOWER_CASE_REPLACEMENTS).items():
        word = word.replace(old, new)
    return unicodedata.normalize("NFC", word)

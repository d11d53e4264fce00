"""Detect hard-wrapped lines, markup, and words without spaces between them."""

import logging
import re
from collections import Counter
from itertools import pairwise

import pyarrow as pa
import pyarrow.compute as pc
import regex

from w2vjax.errors import UserError

log = logging.getLogger(__name__)

SAMPLE_CHARACTERS = 1 << 16
"""The sample's length is fixed, so that no result depends on the size of a read."""
MAX_LINES_PER_SENTENCE = 20
MAX_UNSEGMENTED_SHARE = 0.2
"""The share of a corpus's words that may be inside clauses, at two characters for a word."""
_MAX_QUOTED_CLAUSES = 4

_TERMINATOR = r"""\p{Sentence_Terminal}[\p{Pe}\p{Pf}\p{Pi}"'_*]*"""
# A period after a single letter, as in "u.s.", is no evidence of a sentence.
_POSSIBLE_SENTENCE_END = regex.compile(rf"(?<!\b\p{{L}}){_TERMINATOR}(?:\s|$)")
# Nor, from version 2, is one after a short word, which may be an abbreviation such as "oz.",
# unless it ends a paragraph and follows no number. The groups are the whitespace after the
# sentence, and the next character.
_CLEAR_SENTENCE_END = regex.compile(
    rf"""(?=\p{{Sentence_Terminal}})
    (?: (?<! \b\p{{L}} | \b\d*[A-Za-z]{{1,3}}(?=\.) ) {_TERMINATOR} (?= \s | $ )
      | (?<! \b\p{{L}} | \d (?:\ ?[A-Za-z]{{1,3}}\.?){{1,2}} ) {_TERMINATOR}
        (?= [^\S\n]*+ (?: \n\s*\n | \s*$ ) )
    ) (\s*+) (?=(.?))""",
    regex.VERBOSE,
)
_FINAL_TERMINATOR = regex.compile(rf"(?r){_TERMINATOR}")
_SINGLE_LINE_END = regex.compile(r"\n(?![^\S\n]*+\n)")
# Runs too long to be one word. Katakana words are long, so it takes two with their endings.
_UNSEGMENTED = regex.compile(
    r"[\p{Han}\p{Hiragana}、。，！？]{6,}|[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{20,}"
    r"|(?<![\p{Katakana}ー])(?:[\p{Katakana}ー]++[\p{Han}\p{Hiragana}]++){2,}"
)
# The same runs inside one token, in the syntax of Arrow's RE2.
_CLAUSE = (
    r"[\p{Han}\p{Hiragana}]{6}|[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{20}"
    r"|(?:[\p{Katakana}ー]+[\p{Han}\p{Hiragana}]+){2}"
)
_SUBTITLES = "subtitles, whose timestamps are not words: extract the text first"
_ANNOTATIONS = "whose annotations are not words: extract the tokens first, a sentence on each line"
_MARKUP_MESSAGES = {
    r"(?:<\?xml[^>]*>\s*)?<(?:mediawiki|page>)": "is a MediaWiki XML dump: for its text, use "
    "tfds:wikipedia/20230601.en or the JSON Lines of an extractor (wikiextractor --json)",
    r"<doc id=": "contains <doc> markup: run the extractor again with --json, for JSON Lines",
    r"<\?xml|<!doctype|<html": "is XML or HTML, not plain text: extract its text first",
    r"%PDF-|%!PS|\{\\rtf": "is a PDF, PostScript or RTF file: extract its text first",
    r"(?-i:WEBVTT)(?:\s|$)": f"contains WebVTT {_SUBTITLES}",
    r"(?:\d+ *\n)?[\d:]+:\d\d[,.]\d+ *--> *\d": f"contains SRT {_SUBTITLES}",
    r"\d+:\d\d:\d\d\.\d+,\d+:\d\d": f"contains SBV {_SUBTITLES}",
    r"\[Script Info\]": f"contains SubStation Alpha {_SUBTITLES}",
    r"(?:\#.*\n+)*+1(?:-\d+)?(?:\t[^\t\n]+){5}\t(?:\d+|_)(?:\t[^\t\n]+){3}(?:\n|$)": (
        f"is in CoNLL-U format, {_ANNOTATIONS}"
    ),
    r"-DOCSTART-\s": f"is in CoNLL format, {_ANNOTATIONS}",
}
_MARKUP = re.compile(rf"\s*+(?:({')|('.join(_MARKUP_MESSAGES)}))", re.IGNORECASE)
_CONLL_SUFFIXES = (".conll", ".conllu", ".conllx", ".iob", ".iob2", ".bio")
_TAG = r"(?:O|[BIESLU]-\S++)"
# After any comments, a few fields that end in a tag, or a tag and then a token.
_TAGGED_LINE = (
    rf"(?>(?:# .*\n\s*+)*+(?:(?:\S++[ \t]++){{1,9}}{_TAG}|{_TAG}[ \t]++\S++)[ \t]*+(?:\n\s*+|\Z))"
)
_TAGGED_TEXT = re.compile(rf"\s*+{_TAGGED_LINE}{{2}}(?:{_TAGGED_LINE}{{18}}|{_TAGGED_LINE}*+\Z)")


def detect_line_wrapping(text: str, tokenizer_version: int) -> bool:
    """Return whether `text` is punctuated prose whose lines end because they are full."""
    sample = text[:SAMPLE_CHARACTERS]
    lines = [line.rstrip() for line in sample.split("\n")]
    breaks = [(line, next_line) for line, next_line in pairwise(lines) if line and next_line]
    if not breaks:
        return False
    width = sorted(len(line) for line, _ in breaks)[len(breaks) * 9 // 10]
    if not 20 <= width <= 132:
        return False
    capital_count = sum(next_line.lstrip()[0].isupper() for _, next_line in breaks)
    if capital_count > 0.8 * len(breaks) and not sample.isupper():  # Headlines, or verse.
        return False
    # Lines are weighted by length, so that a table of contents counts for less than the prose.
    full_length = sum(
        len(line)
        for line, next_line in breaks
        if 0.85 * width <= len(line) + 1 + len(next_line.split(maxsplit=1)[0])
        and not _FINAL_TERMINATOR.match(line)
    )
    min_length = max(0.6 * sum(len(line) for line, _ in breaks), 0.25 * sum(map(len, lines)))
    return full_length > min_length and _has_sentences(sample, len(breaks), tokenizer_version)


def _has_sentences(sample: str, line_count: int, tokenizer_version: int) -> bool:
    if tokenizer_version == 1:
        return MAX_LINES_PER_SENTENCE * len(_POSSIBLE_SENTENCE_END.findall(sample)) >= line_count
    # In prose, sentences end inside lines and at the ends of paragraphs, and the next starts with
    # a capital. In a list of titles, the punctuation is at the end of a line.
    prose_count = title_count = 0
    has_line_end, is_cased = False, not sample.islower()
    for (gap, next_character), count in Counter(_CLEAR_SENTENCE_END.findall(sample)).items():
        has_line_end |= "\n" in gap or not next_character
        if not next_character or gap.count("\n") > 1:
            prose_count += count
        elif "\n" in gap:
            title_count += count * next_character.islower()
        elif not (is_cased and next_character.islower()):
            prose_count += count
    is_frequent = MAX_LINES_PER_SENTENCE * prose_count >= line_count
    return has_line_end and is_frequent and prose_count > title_count


def unwrap_lines(text: str) -> str:
    """Return `text` with the lines of each paragraph joined."""
    return _SINGLE_LINE_END.sub(" ", text, concurrent=False)


def check_no_markup(name: str, text: str) -> None:
    """Raise `UserError` if `text`, the start of the file `name`, is in a markup format."""
    if match := _MARKUP.match(text):
        raise UserError(f"{name} {list(_MARKUP_MESSAGES.values())[(match.lastindex or 1) - 1]}")


def check_no_tags(name: str, suffix: str, text: str) -> None:
    """Raise `UserError` if the file `name` has a CoNLL `suffix`, or `text` has a tag on each line.

    The first 20 lines of `text` decide, or all if it has fewer.
    """
    if suffix in _CONLL_SUFFIXES:
        raise UserError(
            f"{name} has the suffix of CoNLL format, {_ANNOTATIONS}, or rename it to .txt if it "
            "is plain text"
        )
    if _TAGGED_TEXT.match(text):
        raise UserError(f"{name} is in CoNLL format, {_ANNOTATIONS}")


def check_segmented(name: str, text: str) -> None:
    """Raise `UserError` if the tokens of `text`, the start of `name`, would be whole clauses."""
    sample = text[:SAMPLE_CHARACTERS]
    if sample.isascii():
        return
    if 3 * sum(map(len, _UNSEGMENTED.findall(sample))) > sum(map(len, sample.split())):
        raise UserError(
            f"{name} has no spaces between its words, so it needs segmenting: run a segmenter "
            "(jieba, MeCab), then pass its output with --tokenizer whitespace, or as token lists"
        )


def check_vocabulary_segmented(vocabulary: pa.Table, override: str | None) -> None:
    """Raise `UserError` if a substantial part of a corpus is clauses, and log a smaller part.

    Args:
        vocabulary: The `word` and the `count` of each token of the whole corpus.
        override: The option that accepts the clauses as tokens, or None if it is already set.
    """
    non_ascii = vocabulary.filter(pc.invert(pc.string_is_ascii(vocabulary["word"])))
    if not len(non_ascii):
        return
    clauses = non_ascii.filter(pc.match_substring_regex(non_ascii["word"], _CLAUSE))
    counts = clauses["count"].to_numpy()
    clause_count, token_count = int(counts.sum()), pc.sum(vocabulary["count"]).as_py()
    if not clause_count:
        return
    word_count = counts @ pc.utf8_length(clauses["word"]).to_numpy() / 2
    share = word_count / (word_count + token_count - clause_count)
    example = clauses["word"][0].as_py()[:20]
    if override and share > MAX_UNSEGMENTED_SHARE and clause_count > _MAX_QUOTED_CLAUSES:
        raise UserError(
            f"about {share:.0%} of the corpus, such as {example!r}, has no spaces between its "
            "words, so it needs segmenting: run a segmenter (jieba, MeCab) first, or give "
            f"{override} to keep each such string as one token"
        )
    if 100 * clause_count > token_count:
        log.warning(
            "%d tokens, such as %s, look like text that needs segmenting", clause_count, example
        )

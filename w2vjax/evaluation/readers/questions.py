"""Read the files whose lines have only words: analogies, outliers and dictionaries."""

from itertools import chain, pairwise, permutations
from pathlib import Path

from w2vjax import limits
from w2vjax.errors import UserError
from w2vjax.evaluation.datasets import Analogies, Outliers, Sections
from w2vjax.evaluation.readers.sections import (
    ANALOGY,
    DEFAULT_SECTION,
    OUTLIER_SET,
    PAIR,
    parse_sections,
)
from w2vjax.evaluation.readers.table import is_section
from w2vjax.io.delimited import read_word_table


def read_analogies(path: str | Path, *, encoding: str = "utf-8") -> Analogies:
    """Read analogy questions. A line `: name` starts a section.

    A line has either a question's four words or, as in BATS, a word and its answers separated by
    `/`. Every ordered pair of such lines in a section is a question.

    Args:
        path: A file, or a directory such as BATS's, in which each `.txt` file is a section.
        encoding: The encoding of the files.

    Returns:
        The benchmark, named `path`.

    Raises:
        UserError: A file is unreadable, or a line is invalid.
    """
    directory = Path(path).expanduser()
    if not directory.is_dir():
        return Analogies(str(path), _read_analogy_file(path, encoding))
    sections: Sections = {}
    for file in sorted(directory.rglob("[!.]*.txt")):
        stem = file.relative_to(directory).with_suffix("").as_posix()
        for name, questions in _read_analogy_file(file, encoding).items():
            sections[stem if name == DEFAULT_SECTION else f"{stem}/{name}"] = questions
    if not sections:
        raise UserError(f"{path}: the directory has no .txt file")
    return Analogies(str(path), sections)


def read_outliers(path: str | Path, *, encoding: str = "utf-8") -> Outliers:
    """Read a word set from each line, with its outlier last. A line `: name` starts a section.

    The layout of 8-8-8 is accepted too: one word on each line, with a blank line before the
    outliers.

    Args:
        path: The file.
        encoding: The file's encoding.

    Returns:
        The benchmark, named `path`.

    Raises:
        UserError: The file is unreadable, or a line is invalid.
    """
    rows = read_word_table(path, encoding, lambda cells: len(cells) >= 3)
    if not rows or any(len(cells) >= 3 for _, cells in rows):
        return Outliers(str(path), parse_sections(path, rows, OUTLIER_SET))
    gaps = [index for index, (a, b) in enumerate(pairwise(rows), 1) if b[0] > a[0] + 1]
    if len(gaps) != 1 or gaps[0] + 1 not in OUTLIER_SET.word_counts:
        raise UserError(
            f"{path}: expected three or more words on each line, or one word on each line "
            "with one blank line before the outliers"
        )
    words = [" ".join(cells) for _, cells in rows]
    word_sets = [(*words[: gaps[0]], outlier) for outlier in words[gaps[0] :]]
    return Outliers(str(path), {DEFAULT_SECTION: word_sets})


def read_dictionary(path: str | Path, *, encoding: str = "utf-8") -> list[tuple[str, str]]:
    """Read two words from each line, such as a word and its translation.

    Args:
        path: The file. A header with `source` and `target` selects those columns.
        encoding: The file's encoding.

    Returns:
        The pairs, in the file's order.

    Raises:
        UserError: The file is unreadable, or a line is invalid.
    """
    rows = read_word_table(path, encoding, lambda cells: len(cells) >= 2, "--pairs-encoding")
    pairs = chain.from_iterable(parse_sections(path, rows, PAIR).values())
    return [(source, target) for source, target in pairs]


def _read_analogy_file(path: str | Path, encoding: str) -> Sections:
    rows = read_word_table(path, encoding, lambda cells: len(cells) >= 4)
    # A line of a file of pairs has at most an id and two words, unless it is a title or a phrase.
    is_question = [len(cells) >= 4 for _, cells in rows if not is_section(cells)]
    if not is_question or is_question[-1] or 2 * sum(is_question) >= len(is_question):
        return parse_sections(path, rows, ANALOGY)

    rows = read_word_table(path, encoding, lambda cells: len(cells) >= 2)
    sections = parse_sections(path, rows, PAIR)
    question_count = sum(len(pairs) * (len(pairs) - 1) for pairs in sections.values())
    if not question_count:
        raise UserError(f"{path}: no line has four words, and no section has two pairs")
    hint = "every two pairs of a section make a question, so split it into sections"
    limits.check_limit(path, question_count, limits.MAX_BENCHMARK_LINES, "questions", hint)
    for name, pairs in sections.items():
        entries = [(word, _split_answers(answers)) for word, answers in pairs]
        sections[name] = [(a, b[0], c, *d) for (a, b), (c, d) in permutations(entries, 2)]
    return sections


def _split_answers(cell: str) -> list[str]:
    return [answer for answer in map(str.strip, cell.split("/")) if answer] or [cell]

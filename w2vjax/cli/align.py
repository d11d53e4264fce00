"""`w2vjax align`."""

from json import dumps
from pathlib import Path
from typing import Any, NamedTuple

from w2vjax.cli.files import VECTOR_FILE_DEFAULTS, VectorFileOptions, check_output
from w2vjax.cli.queries import check_ranking_options, format_neighbors, serialize_neighbors
from w2vjax.errors import UserError
from w2vjax.evaluation import read_dictionary
from w2vjax.evaluation.report import INTERVAL_HEADER, format_score_row
from w2vjax.evaluation.translation import hold_out, precision
from w2vjax.terminal import format_table
from w2vjax.vectors import alignment, save
from w2vjax.vectors.alignment import Alignment, Method, Pairs
from w2vjax.vectors.saving import choose_format

HELD_OUT_FRACTION = 0.2
NEIGHBOR_COUNT = 4


class _Section(NamedTuple):
    """A section of the output, as JSON values and as text."""

    data: dict[str, Any]
    text: str


def align(
    source: Path,
    target: Path,
    /,
    dictionary: Path | None = None,
    test_dictionary: Path | None = None,
    held_out: float | None = None,
    translate: tuple[str, ...] = (),
    method: Method = "procrustes",
    topn: int = 10,
    candidates: int | None = None,
    out: Path | None = None,
    overwrite: bool = False,
    json: bool = False,
    pairs_encoding: str = "utf-8",
    file_options: VectorFileOptions = VECTOR_FILE_DEFAULTS,
) -> None:
    """Map one space onto another: translate with a dictionary, or else list the words that moved.

    Args:
        source: The run directory or vector file to map.
        target: The run directory or vector file whose space it is mapped onto.
        dictionary: A file with a source word and a target word on each line, to fit the map to.
        test_dictionary: Pairs on which to measure precision, instead of held-out ones.
        held_out: The fraction of the dictionary's source words to test on. The default is 0.2.
        translate: Source words whose nearest target words to show.
        method: `procrustes` only rotates and reflects; `least-squares` fits any matrix.
        topn: How many translations, or words that moved, to show.
        candidates: Use this many of the most frequent words; 0 for all. The default is all the
            target's words with a dictionary, and the top 5,000 of both without one.
        out: Save the mapped source here, as .safetensors, .bin or .vec.
        overwrite: Replace --out if it exists.
        json: Print a JSON object.
        pairs_encoding: The encoding of the dictionaries.
    """
    check_ranking_options(topn, candidates or 0)
    if held_out is not None and (test_dictionary or not dictionary):
        raise UserError("--held-out applies only to a --dictionary with no --test-dictionary")
    if out:
        choose_format(out, None)
        check_output(out, overwrite)
    train_pairs: Pairs = read_dictionary(dictionary, encoding=pairs_encoding) if dictionary else []
    test_pairs: Pairs = []
    if test_dictionary:
        test_pairs = read_dictionary(test_dictionary, encoding=pairs_encoding)
    elif dictionary:
        fraction = HELD_OUT_FRACTION if held_out is None else held_out
        train_pairs, test_pairs = hold_out(train_pairs, fraction)

    spaces = file_options.load(source), file_options.load(target)
    if not dictionary:
        word_count = alignment.SHARED_WORD_CANDIDATES if candidates is None else candidates
        train_pairs = [(word, word) for word in alignment.find_shared_words(*spaces, word_count)]
    fitted = alignment.align(*spaces, train_pairs, method=method)
    anchor_count = len(fitted.anchors)
    unit = f"of {len(train_pairs):,} pairs" if dictionary else "shared words"
    summary = f"Fitted by {method} to {anchor_count:,} {unit}."
    sections = [_Section({"method": method, "anchors": anchor_count}, summary)]
    if test_pairs:
        sections.append(_report_precision(fitted, test_pairs, candidates or 0))
    if translate:
        sections.append(_report_translations(fitted, translate, topn, candidates))
    elif not dictionary:
        sections.append(_report_moved_words(fitted, topn))
    if out:
        save(fitted.mapped(), out)
    if json:
        print(dumps(dict(item for section in sections for item in section.data.items()), indent=2))
    else:
        print("\n\n".join(section.text for section in sections))


def _report_precision(fitted: Alignment, test_pairs: Pairs, candidates: int) -> _Section:
    scores = precision(fitted, test_pairs, candidates=candidates)
    header = ("Held-out words", "Precision", INTERVAL_HEADER, "Words", "Coverage")
    rows = [format_score_row(f"  at {k}", score) for k, score in scores.items()]
    count = min(candidates or len(fitted.target), len(fitted.target))
    return _Section(
        {"precision": {k: score.as_dict() for k, score in scores.items()}, "candidates": count},
        f"{format_table([header, *rows], '<>>>>')}\n\n"
        f"Nearest by cosine among {count:,} target words; any listed translation counts.",
    )


def _report_translations(
    fitted: Alignment, words: tuple[str, ...], topn: int, candidates: int | None
) -> _Section:
    results = list(
        zip(words, fitted.translate(words, topn, restrict_vocab=candidates), strict=True)
    )
    return _Section(
        {"translations": {word: serialize_neighbors(neighbors) for word, neighbors in results}},
        "\n\n".join(format_neighbors(word, "Cosine", neighbors) for word, neighbors in results),
    )


def _report_moved_words(fitted: Alignment, topn: int) -> _Section:
    records, rows = [], [("Moved most", "Cosine", "Near it in the source", "Near it in the target")]
    for word, cosine in fitted.moved()[:topn]:
        source, target = (
            list(dict(vectors.most_similar(word, topn=NEIGHBOR_COUNT)))
            for vectors in (fitted.source, fitted.target)
        )
        records.append({"word": word, "cosine": cosine, "source": source, "target": target})
        rows.append((word, f"{cosine:.3f}", ", ".join(source), ", ".join(target)))
    return _Section({"moved": records}, format_table(rows, "<><<"))

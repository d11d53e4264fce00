"""`w2vjax classes`."""

import csv
import re
from pathlib import Path

from w2vjax.cli.files import VECTOR_FILE_DEFAULTS, VectorFileOptions, check_output
from w2vjax.downstream.classes import word_classes
from w2vjax.io.atomic import write_atomically
from w2vjax.table_formats import escape_spreadsheet_text
from w2vjax.terminal import format_table

MAX_PRINTED_WORDS = 8
_EMBEDDED_FORMULA = re.compile(r"[,;\t]\s*[-+=@]")


def classes(
    vectors: Path,
    /,
    classes: int,
    out: Path | None = None,
    seed: int = 0,
    overwrite: bool = False,
    reading: VectorFileOptions = VECTOR_FILE_DEFAULTS,
) -> None:
    """Cluster words into classes by k-means.

    Args:
        vectors: A run directory or a vector file.
        classes: The number of classes.
        out: A file for a word and its class on each line. Without it, each class is summarized.
        seed: The seed of the initial centers.
        overwrite: Replace the output if it exists.
    """
    if out:
        check_output(out, overwrite)
    assignments = word_classes(reading.load(vectors), classes, seed=seed)
    members: dict[int, list[str]] = {}
    for word, class_index in assignments.items():
        members.setdefault(class_index, []).append(word)
    if out:
        _write_classes(assignments, out)
        print(f"{out}: {len(assignments):,} words in {len(members):,} classes")
    else:
        rows = [
            (str(class_index), f"{len(words):,}", " ".join(words[:MAX_PRINTED_WORDS]))
            for class_index, words in members.items()
        ]
        print(format_table([("Class", "Words", "Most frequent"), *rows], ">><"))


def _write_classes(assignments: dict[str, int], path: Path) -> None:
    with (
        write_atomically(path) as temporary_path,
        temporary_path.open("w", encoding="utf-8", newline="") as file,
    ):
        plain_writer, quoting_writer = (
            csv.writer(file, delimiter=" ", lineterminator="\n", quoting=quoting)
            for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_STRINGS)
        )
        for word, class_index in assignments.items():
            # A spreadsheet splits at commas, semicolons or tabs, unless they are within quotes.
            writer = quoting_writer if _EMBEDDED_FORMULA.search(word) else plain_writer
            writer.writerow([escape_spreadsheet_text(word), class_index])

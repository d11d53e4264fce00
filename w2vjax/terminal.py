"""Format users' text for the terminal."""

import unicodedata
from collections.abc import Sequence


def escape_control_characters(text: str) -> str:
    """Return `text` with its unprintable characters as backslash escapes."""
    return "".join(ascii(c)[1:-1] if _is_control_character(c) else c for c in text)


def format_table(rows: Sequence[Sequence[str]], align: str) -> str:
    """Return `rows` in aligned columns. `align` has "<" or ">" for each; rows may be shorter."""
    cells = [
        [*map(escape_control_characters, row), *[""] * (len(align) - len(row))] for row in rows
    ]
    widths = [max(map(_measure_display_width, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join(map(_pad_cell, row, widths, align, strict=True)).rstrip() for row in cells
    )


def _is_control_character(character: str) -> bool:
    # Joiners are part of the spelling of Persian and Indic words, and of emoji.
    return not character.isprintable() and character not in "\u200c\u200d"


def _pad_cell(cell: str, width: int, alignment: str) -> str:
    padding = " " * (width - _measure_display_width(cell))
    return cell + padding if alignment == "<" else padding + cell


def _measure_display_width(cell: str) -> int:
    spacing_characters = (c for c in cell if unicodedata.category(c) not in ("Mn", "Me", "Cf"))
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in spacing_characters)

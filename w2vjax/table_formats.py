"""Format a table for the terminal, Markdown, LaTeX, HTML or CSV, with every cell escaped."""

import csv
import html
import io
import re
from collections.abc import Callable, Sequence
from typing import Any

from w2vjax.terminal import escape_control_characters, format_table

Rows = Sequence[Sequence[str]]
"""The header row, followed by the body rows."""

_LATEX_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    # After the `\\` that ends a row, `[` and `*` would be parsed as its arguments.
    | {character: f"{{{character}}}" for character in "[]*`"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "±": r"$\pm$",
        "−": "$-$",
        "ρ": r"$\rho$",
        "Δ": r"$\Delta$",
    }
)
_FORMULA_PREFIX = re.compile(r"'*\s*[-+=@]")
_UNSUPPORTED_BY_PDFLATEX = re.compile("[^ -~À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿ]+")
"""The characters that pdfLaTeX's default fonts lack. XeLaTeX and LuaLaTeX get them unescaped."""


class BoldCell(str):
    """A cell that LaTeX and HTML set in bold. Other formats treat it as an ordinary string."""


def escape_markdown(text: str) -> str:
    """Return `text` with Markdown's markup, autolinks and control characters escaped."""
    # An underscore inside a word is never markup.
    markup = r"[\\`*\[\]<>|&~$@#]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\."
    return re.sub(markup, r"\\\g<0>", escape_control_characters(text))


def escape_latex(text: str) -> str:
    """Return LaTeX source that typesets `text` literally, with any engine."""

    def format_conditional(match: re.Match[str]) -> str:
        code_points = ascii(match[0])[1:-1].translate(_LATEX_ESCAPES)
        return rf"\ifdefined\Umathchar {match[0]}\else {code_points}\fi{{}}"

    escaped = escape_control_characters(text).translate(_LATEX_ESCAPES)
    # Doubled, these characters would form a ligature: a dash or a quotation mark.
    escaped = re.sub(r"([-',])(?=\1)", r"\1{}", escaped)
    return _UNSUPPORTED_BY_PDFLATEX.sub(format_conditional, escaped)


def escape_html(text: str) -> str:
    """Return `text` for an HTML element in a notebook, where `$` would start a formula."""
    return html.escape(escape_control_characters(text)).replace("$", "<span>$</span>")


def escape_spreadsheet_text(text: str) -> str:
    """Put `'` before `text` if a spreadsheet would evaluate it, even after its leading `'`s."""
    return "'" * bool(_FORMULA_PREFIX.match(text)) + text


def unescape_spreadsheet_text(cell: str) -> str:
    """Return the text that `escape_spreadsheet_text` turned into `cell`."""
    return cell.removeprefix("'") if _FORMULA_PREFIX.match(cell) else cell


def format_markdown(rows: Rows, align: str) -> str:
    """Return `rows` as a Markdown table. `align` has "<" or ">" for each column."""
    header, *body = (" | ".join(map(escape_markdown, row)) for row in rows)
    separator = "|".join("---:" if side == ">" else "---" for side in align)
    return "\n".join([f"| {header} |", f"|{separator}|", *(f"| {row} |" for row in body)])


def format_latex(rows: Rows, align: str) -> str:
    """Return `rows` as a `tabular` for booktabs. `align` has "<" or ">" for each column."""

    def format_cell(cell: str) -> str:
        source = escape_latex(cell)
        return rf"\textbf{{\boldmath {source}}}" if isinstance(cell, BoldCell) else source

    header, *body = (" & ".join(map(format_cell, row)) + r" \\" for row in rows)
    columns = align.replace("<", "l").replace(">", "r")
    preamble = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule"]
    return "\n".join([*preamble, *body, r"\bottomrule", r"\end{tabular}"])


def format_html(rows: Rows, align: str) -> str:
    """Return `rows` as an HTML table. `align` has "<" or ">" for each column."""

    def format_cell(tag: str, cell: str, side: str) -> str:
        content = f"<b>{escape_html(cell)}</b>" if isinstance(cell, BoldCell) else escape_html(cell)
        return f'<{tag} style="text-align:{"right" if side == ">" else "left"}">{content}</{tag}>'

    def format_row(tag: str, row: Sequence[str]) -> str:
        cells = (format_cell(tag, cell, side) for cell, side in zip(row, align, strict=False))
        return f"<tr>{''.join(cells)}</tr>"

    body = "".join(format_row("td", row) for row in rows[1:])
    return f"<table><thead>{format_row('th', rows[0])}</thead><tbody>{body}</tbody></table>"


def format_csv(rows: Sequence[Sequence[Any]]) -> str:
    """Return `rows` as CSV, with numbers unrounded and no text that a spreadsheet evaluates."""

    def format_cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        return escape_control_characters(escape_spreadsheet_text(value))

    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(map(format_cell, row) for row in rows)
    return buffer.getvalue().removesuffix("\n")


STYLES: dict[str, tuple[Callable[[Rows, str], str], Callable[[str], str]]] = {
    "terminal": (format_table, escape_control_characters),
    "markdown": (format_markdown, lambda note: f"- {escape_markdown(note)}"),
    "latex": (format_latex, lambda note: f"% {escape_control_characters(note)}"),
}
"""For each format, the functions that format a table and a note below it."""

"""Write a projection in the format that the file's suffix names."""

from pathlib import Path

from w2vjax.errors import UserError
from w2vjax.io.atomic import write_atomically
from w2vjax.plots.extras import import_optional
from w2vjax.plots.page import render_page
from w2vjax.plots.projection import Projection

PLOT_FORMATS = ("png", "svg", "pdf", "html")


def get_plot_format(path: Path) -> str:
    """Return the format that `path`'s suffix names. Raise `UserError` if it is not supported."""
    if (format := path.suffix[1:].lower()) not in PLOT_FORMATS:
        raise UserError(f"{path}: end the name in one of .{', .'.join(PLOT_FORMATS)}")
    return format


def save_plot(projection: Projection, path: str | Path, *, font: str | None = None) -> None:
    """Write a plot atomically, replacing `path` if it exists.

    Args:
        projection: The result of `arrange`.
        path: A .png, .svg or .pdf file, or .html for a self-contained interactive page.
        font: An installed font, for scripts that Matplotlib's default font lacks.

    Raises:
        UserError: The suffix or `font` is unknown, or the format needs the `plot` extra.
    """
    path = Path(path).expanduser()
    if (format := get_plot_format(path)) == "html":
        content = render_page(projection, font).encode()
    else:
        figure = import_optional("w2vjax.plots.figure", format.upper())
        content = figure.render_image(projection, format, font)
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(content)

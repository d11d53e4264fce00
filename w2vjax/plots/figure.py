"""Draw a projection with Matplotlib."""

import io
import logging
import warnings
from typing import TYPE_CHECKING, Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch
from matplotlib.transforms import Affine2D
from mpl_toolkits.mplot3d import proj3d

from w2vjax.errors import UserError
from w2vjax.plots.labels import GAPS, position_labels
from w2vjax.terminal import escape_control_characters

if TYPE_CHECKING:
    from w2vjax.plots.projection import Projection

log = logging.getLogger(__name__)

DPI, POINTS_PER_INCH = 150, 72
DEFAULT_FONTS = ("DejaVu Sans", "sans-serif")
STYLE: dict[Any, Any] = {
    "font.size": 9,
    "text.parse_math": False,  # "$x$" is a word, not a formula.
    "text.usetex": False,
    "svg.fonttype": "none",  # Labels stay text that can be searched and edited.
    "svg.hashsalt": "w2vjax",
    "pdf.fonttype": 42,
    "axes.edgecolor": "#bbbbbb",
    "axes.labelcolor": "#555555",
}
REPRODUCIBLE_METADATA: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_ARROW_STYLE: dict[str, Any] = {
    "arrowstyle": "-|>",
    "mutation_scale": 9,
    "shrinkA": 3,
    "shrinkB": 3,
}


def render_image(projection: Projection, format: str, font: str | None = None) -> bytes:
    """Return `projection` as a PNG, SVG or PDF file's bytes, with labels in `font`."""
    content, metadata = io.BytesIO(), REPRODUCIBLE_METADATA.get(format)
    with (
        matplotlib.rc_context(STYLE),
        warnings.catch_warnings(record=True, action="always") as caught,
    ):
        draw_figure(projection, font).savefig(content, format=format, dpi=DPI, metadata=metadata)
    # A viewer draws an SVG's text with its own fonts.
    if format != "svg" and any("missing from" in str(warning.message) for warning in caught):
        log.warning("The font lacks some characters: name another with --font, or write .svg")
    return content.getvalue()


def draw_figure(projection: Projection, font: str | None = None) -> Figure:
    """Return a figure of `projection` that grows with its words. `font` must be installed."""
    if font and font not in font_manager.get_font_names():
        raise UserError(f"--font {font!r} is not among the fonts that Matplotlib has found")
    fonts = [font, *DEFAULT_FONTS] if font else list(DEFAULT_FONTS)
    with matplotlib.rc_context(STYLE | {"font.family": fonts}):
        scale = np.clip(np.sqrt(len(projection.words) / 50), 1, 3)
        is_3d = len(projection.axis_labels) == 3
        figure = Figure((7 * scale, (6 if is_3d else 5) * scale), DPI)
        FigureCanvasAgg(figure)
        if projection.title:
            figure.suptitle(escape_control_characters(projection.title), fontsize=12)
        sizes = np.where(np.arange(len(projection.words)) < projection.center_count, 45, 18)
        markers, bounds = (_draw_axes_3d if is_3d else _draw_axes_2d)(figure, projection, sizes)
        _draw_annotations(
            figure, projection, markers * POINTS_PER_INCH / DPI, bounds * POINTS_PER_INCH / DPI
        )
    return figure


def _draw_axes_2d(
    figure: Figure, projection: Projection, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Draw the axes and markers. Return the markers and the bounds for labels, in pixels."""
    axes: Any = figure.add_axes((0.05, 0.06, 0.93, 0.86 if projection.title else 0.92))
    axes.scatter(*projection.points.T, s=sizes, c=projection.colors)
    x_label, y_label = projection.axis_labels
    axes.set(xlabel=x_label, ylabel=y_label, xticks=[], yticks=[])
    axes.set_aspect("equal", adjustable="datalim")
    axes.margins(0.1, 0.06)
    figure.draw_without_rendering()
    return axes.transData.transform(projection.points), axes.bbox.get_points()


def _draw_axes_3d(
    figure: Figure, projection: Projection, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Do as `_draw_axes_2d`, in three dimensions."""
    axes: Any = figure.add_axes((0, 0.02, 1, 0.94), projection="3d")
    axes.scatter(*projection.points.T, s=sizes, c=projection.colors, depthshade=False)
    axes.set_aspect("equal", adjustable="datalim")
    for axis, label in zip(
        (axes.xaxis, axes.yaxis, axes.zaxis), projection.axis_labels, strict=True
    ):
        axis.set_label_text(label)
        axis.set_ticks([])
        axis.labelpad = -10
    # A vertical line to the bottom plane shows each marker's depth.
    min_z = axes.get_zlim()[0]
    axes.set_autoscale_on(False)
    for (x, y, z), color in zip(projection.points, projection.colors, strict=True):
        axes.plot([x, x], [y, y], [min_z, z], color=color, linewidth=0.5, alpha=0.2)
    figure.draw_without_rendering()
    points_2d = np.column_stack(proj3d.proj_transform(*projection.points.T, axes.get_proj())[:2])
    return axes.transData.transform(points_2d), figure.bbox.shrunk(1, 0.94).get_points()


def _draw_annotations(
    figure: Figure, projection: Projection, markers: np.ndarray, bounds: np.ndarray
) -> None:
    """Draw the arrows, labels and leader lines, given `markers` and `bounds` in points."""
    # Through transFigure, they move with the axes under savefig(bbox_inches="tight").
    transform = Affine2D().scale(*1 / (POINTS_PER_INCH * figure.get_size_inches()))
    line_style: dict[str, Any] = {"transform": transform + figure.transFigure, "color": "#999999"}
    for tail, head in projection.arrows:
        figure.add_artist(
            FancyArrowPatch(markers[tail], markers[head], lw=0.7, **_ARROW_STYLE, **line_style)
        )
    labels = [
        figure.text(0, 0, text, transform=line_style["transform"], ha="center", va="center")
        for text in map(escape_control_characters, projection.words)
    ]
    for label in labels[: projection.center_count]:
        label.set_fontweight("bold")
    sizes = np.array([label.get_window_extent().size for label in labels]) * POINTS_PER_INCH / DPI
    sizes += (3, 1)
    centers = position_labels(markers, sizes, bounds, projection.arrows)
    for label, marker, center, size in zip(labels, markers, centers, sizes, strict=True):
        if np.isnan(center).any():
            label.remove()
            continue
        label.set_position(center)
        edge = np.clip(marker, center - size / 2, center + size / 2)
        if np.hypot(*(edge - marker)) > GAPS[0] + 1:
            figure.add_artist(Line2D(*zip(marker, edge, strict=True), lw=0.4, **line_style))
    if omitted_count := int(np.isnan(centers[:, 0]).sum()):
        log.warning("%d labels do not fit: plot fewer words, or write .html", omitted_count)

"""Render a projection as one HTML file that includes its script and fetches nothing."""

import json
from dataclasses import asdict
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING

from w2vjax.terminal import escape_control_characters

if TYPE_CHECKING:
    from w2vjax.plots.projection import Projection


def render_page(projection: Projection, font: str | None = None) -> str:
    """Return the HTML of an interactive page that draws `projection`, with labels in `font`."""
    data = asdict(projection) | {
        "words": list(map(escape_control_characters, projection.words)),
        "points": projection.points.round(5).tolist(),
        "font": font,
    }
    template, script = (
        Path(__file__).with_suffix(suffix).read_text(encoding="utf-8")
        for suffix in (".html", ".js")
    )
    # With no "<" in the JSON, no word can close the element that contains it.
    escaped_json = json.dumps(data).replace("<", "\\u003c")
    return Template(template).substitute(projection=escaped_json, script=script)

"""`w2vjax plot`."""

from pathlib import Path
from typing import Literal

import tyro

from w2vjax.cli.files import VECTOR_FILE_DEFAULTS, VectorFileOptions, check_output
from w2vjax.errors import UserError
from w2vjax.evaluation import read_dictionary
from w2vjax.plots import arrange, save_plot
from w2vjax.plots.output import get_plot_format
from w2vjax.plots.projection import Method


def plot(
    vectors: tyro.conf.Positional[Path],
    out: Path,
    words: tyro.conf.Positional[tuple[str, ...]] = (),
    neighbours: int | None = None,
    pairs: tuple[str, ...] = (),
    pairs_file: Path | None = None,
    method: Method = "pca",
    dims: Literal[2, 3] = 2,
    title: str = "",
    font: str | None = None,
    seed: int = 0,
    overwrite: bool = False,
    pairs_encoding: str = "utf-8",
    file_options: VectorFileOptions = VECTOR_FILE_DEFAULTS,
) -> None:
    """Draw chosen words, their neighborhoods, or pairs joined by arrows.

    Args:
        vectors: A run directory or a vector file.
        out: The file to write: .png, .svg, .pdf, or .html for an interactive page.
        words: The words to draw.
        neighbours: Add this many neighbors of each word. The default is 30 for one word, else 0.
        pairs: Words to join by arrows, two for each: france paris italy rome.
        pairs_file: A file with such a pair on each line.
        method: PCA preserves directions, so it suits arrows; t-SNE separates clusters.
        dims: Two dimensions or three.
        title: A line above the plot.
        font: An installed font, for scripts such as Chinese that the default font lacks.
        seed: The seed of t-SNE's initialization.
        overwrite: Replace --out if it exists.
        pairs_encoding: The encoding of --pairs-file.
    """
    get_plot_format(out)
    check_output(out, overwrite)
    if len(pairs) % 2:
        raise UserError(f"--pairs needs an even number of words, and {pairs[-1]!r} is unpaired")
    word_pairs = list(zip(pairs[::2], pairs[1::2], strict=True))
    if pairs_file:
        word_pairs += read_dictionary(pairs_file, encoding=pairs_encoding)
    projection = arrange(
        file_options.load(vectors),
        words,
        neighbours=neighbours,
        pairs=word_pairs,
        method=method,
        dims=dims,
        seed=seed,
        title=title,
    )
    save_plot(projection, out, font=font)
    print(f"{out}: {len(projection.words):,} words")

"""Select the words of a plot, and project their vectors to two or three dimensions."""

import html
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from w2vjax import limits
from w2vjax.errors import UserError
from w2vjax.plots.extras import import_optional
from w2vjax.plots.page import render_page
from w2vjax.vectors import UnknownWordError, Vectors
from w2vjax.vectors.alignment import Pairs, find_pair_rows
from w2vjax.vectors.norms import normalize_rows
from w2vjax.vectors.spelling import Key

if TYPE_CHECKING:
    from matplotlib.figure import Figure

log = logging.getLogger(__name__)

Method = Literal["pca", "tsne"]

SINGLE_WORD_NEIGHBORS = 30
# Okabe and Ito's palette for color-blind readers, without its pale yellow.
COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")


@dataclass(frozen=True, eq=False)
class Projection:
    """The result of `arrange`. A notebook displays it inline.

    Attributes:
        words: The labels, in descending priority for space.
        points: The coordinates, of shape (words, 2) or (words, 3).
        colors: Each word's color.
        center_count: How many of the first words are centers of neighborhoods, drawn bold.
        arrows: Pairs of indices into `words`.
        axis_labels: A label for each dimension.
        title: The line above the plot, or "".
    """

    words: list[str]
    points: np.ndarray
    colors: list[str]
    center_count: int
    arrows: list[tuple[int, int]]
    axis_labels: list[str]
    title: str

    def to_figure(self, font: str | None = None) -> Figure:
        """Return the plot as a new Matplotlib figure, which pyplot does not manage.

        Args:
            font: An installed font, for scripts that Matplotlib's default font lacks.

        Raises:
            UserError: `font` is unknown, or the `plot` extra is not installed.
        """
        return import_optional("w2vjax.plots.figure", "to_figure").draw_figure(self, font)

    def __repr__(self) -> str:
        return f"Projection({len(self.words):,} words, {len(self.axis_labels)} dimensions)"

    def _repr_mimebundle_(self, **_: Any) -> Any:
        """Display a PNG, which every notebook viewer shows, or the page without Matplotlib."""
        if find_spec("matplotlib"):
            image = import_optional("w2vjax.plots.figure", "PNG").render_image(self, "png")
            return {"image/png": image}, {"image/png": {"width": 700}}
        return {
            "text/html": '<iframe sandbox="allow-scripts" width="100%" height="600" '
            f'srcdoc="{html.escape(render_page(self))}"></iframe>'
        }


def arrange(
    vectors: Vectors,
    words: Key | Sequence[Key] = (),
    *,
    neighbours: int | None = None,
    pairs: Pairs = (),
    method: Method = "pca",
    dims: int = 2,
    seed: int = 0,
    title: str = "",
) -> Projection:
    """Project the unit vectors of some words, their neighbors, and pairs joined by arrows.

    Args:
        vectors: The vectors to plot.
        words: The words to draw.
        neighbours: Add this many neighbors of each word. None means 30 for one word, and else 0.
        pairs: Words to join by arrows. A pair with an unknown word is logged and skipped.
        method: `pca` preserves directions, and `tsne` separates clusters.
        dims: 2 or 3.
        seed: The seed of t-SNE's initialization.
        title: A line above the plot.

    Returns:
        The projection, for `save_plot`, `to_figure` or display in a notebook.

    Raises:
        UnknownWordError: One of `words` has no vector, or no pair is known.
        UserError: An option is invalid, or there are too few or too many words.
    """
    if dims not in (2, 3) or method not in ("pca", "tsne"):
        raise UserError("--dims must be 2 or 3, and --method pca or tsne")
    centers = list(
        dict.fromkeys(map(vectors.resolve_key, [words] if isinstance(words, Key) else words))
    )
    if neighbours is None:
        neighbours = SINGLE_WORD_NEIGHBORS if len(centers) == 1 and not pairs else 0
    if neighbours < 0 or not 0 <= seed < 2**32:
        raise UserError(f"--neighbours must not be negative, and --seed must be 0 to {2**32 - 1}")
    known_pairs = _resolve_pairs(vectors, pairs)
    groups = _assign_groups(vectors, centers, neighbours, known_pairs)
    if len(groups) < 2:
        raise UserError("name at least two words, or one with --neighbours, or --pairs")

    rows = normalize_rows(vectors[list(groups)]).astype(float)
    points, axis_labels = (
        _project_with_pca(rows, dims) if method == "pca" else _project_with_tsne(rows, dims, seed)
    )
    indices = {word: index for index, word in enumerate(groups)}
    return Projection(
        words=list(groups),
        points=points,
        colors=[COLORS[group % len(COLORS)] for group in groups.values()],
        center_count=len(centers) if neighbours else 0,
        arrows=[(indices[tail], indices[head]) for tail, head in known_pairs if tail != head],
        axis_labels=axis_labels,
        title=title,
    )


def _resolve_pairs(vectors: Vectors, pairs: Pairs) -> Pairs:
    """Return the known `pairs` in the vocabulary's spelling, and log the unknown words."""
    rows = find_pair_rows(vectors, vectors, pairs)
    known_rows = rows[(rows >= 0).all(axis=1)]
    if unknown_words := [pairs[index][side] for index, side in np.argwhere(rows < 0)]:
        if not len(known_rows):
            raise UnknownWordError(unknown_words[0], vectors.index_to_key)
        log.warning("Skipped pairs with unknown words: %s", ", ".join(map(repr, unknown_words)))
    return [(vectors.index_to_key[tail], vectors.index_to_key[head]) for tail, head in known_rows]


def _assign_groups(
    vectors: Vectors, centers: list[str], neighbor_count: int, pairs: Pairs
) -> dict[str, int]:
    """Return each word's color group: its nearest center's, or that of its side of a pair."""
    groups = {word: index if neighbor_count else 0 for index, word in enumerate(centers)}
    first_pair_group = max(groups.values(), default=-1) + 1
    for pair in pairs:
        for side, word in enumerate(pair):
            groups.setdefault(word, first_pair_group + side)
    word_count = len(groups) + len(centers) * min(neighbor_count, len(vectors))
    hint = "lower --neighbours, or use `w2vjax convert --format projector`"
    limits.check_limit("the plot", word_count, limits.MAX_PLOTTED_WORDS, "words in all", hint)
    neighbor_lists = enumerate(vectors.most_similar_batch(centers, topn=neighbor_count))
    for _, group, word in sorted(
        (-cosine, group, word) for group, neighbors in neighbor_lists for word, cosine in neighbors
    ):
        groups.setdefault(word, group)
    return groups


def _project_with_pca(rows: np.ndarray, dims: int) -> tuple[np.ndarray, list[str]]:
    u, s, _ = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    points = np.zeros((len(rows), dims))
    points[:, : len(s)] = (u * s)[:, :dims]
    # A component's sign is arbitrary: fix it, so that every machine draws the same figure.
    points *= np.where(points[0] > 0, -1, 1)
    fractions = (points**2).sum(axis=0) / max((s**2).sum(), 1e-12)
    return points, [f"PC {i} ({value:.0%} of variance)" for i, value in enumerate(fractions, 1)]


def _project_with_tsne(rows: np.ndarray, dims: int, seed: int) -> tuple[np.ndarray, list[str]]:
    from sklearn.manifold import TSNE  # Slow to import.

    tsne = TSNE(
        dims,
        perplexity=min(30, max((len(rows) - 1) / 4, 1)),
        # The default learning rate is at least 50, which diverges on a few dozen points.
        learning_rate=max(len(rows) / 48, 2),
        metric="cosine",
        init="random",
        random_state=seed,
    )
    return tsne.fit_transform(rows).astype(float), [f"t-SNE {i + 1}" for i in range(dims)]

import html
import io
import sys
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread
from sklearn.decomposition import PCA

from w2vjax.errors import UserError
from w2vjax.plots import arrange, save_plot
from w2vjax.vectors import Vectors


@pytest.mark.parametrize("dims", [2, 3])
def test_arrange_pca_matches_scikit_learn(vectors, dims):
    projection = arrange(vectors, vectors.index_to_key, dims=dims)
    pca = PCA(dims)
    np.testing.assert_allclose(
        abs(projection.points), abs(pca.fit_transform(vectors.get_normed_vectors())), atol=1e-4
    )
    assert f"{pca.explained_variance_ratio_[1]:.0%}" in projection.axis_labels[1]


@pytest.mark.parametrize(("dims", "neighbor_count"), [(2, 4), (3, 20)])
def test_arrange_tsne_preserves_clusters(vectors, dims, neighbor_count):
    projection = arrange(
        vectors, ["a0", "b0", "c0"], neighbours=neighbor_count, method="tsne", dims=dims
    )
    distances = np.linalg.norm(projection.points[:, None] - projection.points, axis=2)
    nearest = distances.argsort(axis=1)[:, 1]
    assert [projection.words[i][0] for i in nearest] == [word[0] for word in projection.words]
    assert (
        len(
            {
                (word[0], color)
                for word, color in zip(projection.words, projection.colors, strict=True)
            }
        )
        == 3
    )


def test_arrange_adds_neighbors_of_single_word(vectors):
    projection = arrange(vectors, ["b3"])
    assert projection.words == ["b3", *dict(vectors.most_similar("b3", topn=30))]


def test_arrange_joins_pairs_and_logs_unknown_words(vectors, caplog):
    projection = arrange(vectors, ["c1"], pairs=[("A1", "b1"), ("a2", "absent"), ("a1", "c1")])
    assert [(projection.words[a], projection.words[b]) for a, b in projection.arrows] == [
        ("a1", "b1"),
        ("a1", "c1"),
    ]
    assert "'absent'" in caplog.text


@pytest.mark.parametrize("dims", [2, 3])
def test_labels_do_not_overlap_or_leave_figure(vectors, dims):
    figure = arrange(vectors, ["a0", "b0", "c0"], neighbours=12, dims=dims).to_figure()
    boxes = [text.get_window_extent() for text in figure.texts]
    assert len(boxes) == 39
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.get_points())


def test_omitted_labels_are_logged(caplog):
    identical = Vectors([f"word{i}" for i in range(99)], np.ones((99, 2)))
    figure = arrange(identical, identical.index_to_key).to_figure()
    assert f"{99 - len(figure.texts)} labels do not fit" in caplog.text


@pytest.mark.parametrize("dims", [2, 3])
def test_svg_escapes_words_and_is_deterministic(vectors, markup_words, tmp_path, dims):
    projection = arrange(
        vectors, markup_words, pairs=[markup_words[:2]], title="$a$ <b>\x00", dims=dims
    )
    for name in "a.svg", "b.svg":
        save_plot(projection, tmp_path / name)
    texts = ElementTree.parse(tmp_path / "a.svg").iterfind(".//{*}text")
    assert {text.text for text in texts} == {*markup_words, *projection.axis_labels, "$a$ <b>\\x00"}
    assert (tmp_path / "a.svg").read_bytes() == (tmp_path / "b.svg").read_bytes()


def test_png_has_each_color_and_logs_missing_glyphs(tmp_path, caplog):
    projection = arrange(Vectors(["日本", "東京"], np.eye(2)), pairs=[("日本", "東京")])
    save_plot(projection, tmp_path / "p.png")
    pixels = np.unique((255 * imread(tmp_path / "p.png")).round().astype("u1").view(">u4"))
    assert {f"#{pixel >> 8:06x}" for pixel in pixels} > set(projection.colors)
    assert "--font" in caplog.text


def test_missing_matplotlib_affects_only_images(vectors, tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "w2vjax.plots.figure", raising=False)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    save_plot(arrange(vectors, ["a0"]), tmp_path / "p.html")
    with pytest.raises(UserError, match=r"PNG needs matplotlib.*\[plot\]"):
        save_plot(arrange(vectors, ["a0"]), tmp_path / "p.png")
    assert [path.name for path in tmp_path.iterdir()] == ["p.html"]
    iframe = arrange(vectors, ["a0"])._repr_mimebundle_()["text/html"]
    page = iframe.partition('srcdoc="')[2].partition('"')[0]
    assert html.unescape(page) == (tmp_path / "p.html").read_text(encoding="utf-8")


def test_projection_displays_as_png(vectors, tmp_path):
    projection = arrange(vectors, ["a0", "b0"])
    save_plot(projection, tmp_path / "p.png")
    data, _ = projection._repr_mimebundle_(include=None, exclude=None)
    assert data == {"image/png": (tmp_path / "p.png").read_bytes()}
    assert repr(projection) == "Projection(2 words, 2 dimensions)"


def test_to_figure_keeps_labels_at_markers_when_cropped(vectors):
    projection = arrange(vectors, ["a0", "b0"])
    figure, offsets = projection.to_figure(), []

    def record_offset(_):
        marker = figure.axes[0].transData.transform(projection.points[0])
        label = figure.texts[0]
        offsets.append(label.get_transform().transform(label.get_position()) - marker)

    figure.canvas.mpl_connect("draw_event", record_offset)
    figure.savefig(io.BytesIO(), bbox_inches="tight", pad_inches=1)
    np.testing.assert_allclose(offsets[-1], offsets[0], atol=1)


def test_arrange_accepts_integer_keys():
    projection = arrange(Vectors([5, 6, 7], np.eye(3)), 5, neighbours=1, pairs=[(7, 5)])
    assert (projection.words, projection.arrows) == (["5", "7", "6"], [(1, 0)])

"""The interactive page, in a real browser that is offline."""

import shutil
from itertools import combinations

import numpy as np
import pytest

from w2vjax.plots import arrange, save_plot

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on the PATH")
VISIBLE_LABELS = "text.word[display=inline]"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def open_page(browser, tmp_path):
    """Yield a function that opens a projection, then check for requests and errors."""
    page = browser.new_page(offline=True, viewport={"width": 900, "height": 600})
    path, events = tmp_path / "plot.html", []
    page.on("request", lambda request: events.append(request.url))
    for name in "pageerror", "console", "dialog":
        page.on(name, lambda event: events.append(str(event)))

    def open_page(projection):
        save_plot(projection, path)
        page.goto(path.as_uri())
        return page

    yield open_page
    page.close()
    assert events == [path.as_uri()]


def get_boxes(page, selector):
    corners = "b => [b.left, b.top, b.right, b.bottom]"
    script = f"elements => elements.map(element => element.getBoundingClientRect()).map({corners})"
    return np.array(page.eval_on_selector_all(selector, script))


def get_markers(page):
    return get_boxes(page, "circle").reshape(-1, 2, 2).mean(axis=1)


def drag_mouse(page, dx, dy):
    page.mouse.move(450, 300)
    page.mouse.down()
    page.mouse.move(450 + dx, 300 + dy)
    page.mouse.up()


def test_page_escapes_words(open_page, vectors, markup_words):
    page = open_page(
        arrange(vectors, markup_words, pairs=[markup_words[:2]], title=markup_words[1])
    )
    assert page.locator("text.word").all_text_contents() == markup_words
    assert page.title() == page.text_content("h1") == markup_words[1]
    assert [page.locator(tag).count() for tag in ("script", "img", "line.arrow")] == [2, 0, 1]


def test_page_preserves_shape_and_pans(open_page, vectors):
    projection = arrange(vectors, ["a0"])
    page = open_page(projection)
    before = get_markers(page)
    actual, expected = (before - before[0]) * (1, -1), projection.points - projection.points[0]
    np.testing.assert_allclose(actual, expected * np.ptp(actual) / np.ptp(expected), atol=0.5)
    drag_mouse(page, 40, -30)
    np.testing.assert_allclose(get_markers(page), before + np.array([40, -30]), atol=0.5)
    page.click("button")
    np.testing.assert_allclose(get_markers(page), before, atol=0.5)


def test_page_rotates_in_3d(open_page, vectors):
    page = open_page(arrange(vectors, ["a0"], dims=3))
    before = get_markers(page)
    drag_mouse(page, 200, 0)
    assert np.ptp(get_markers(page) - before, axis=0)[0] > 100


def test_page_labels_never_overlap_and_can_be_revealed(open_page, vectors):
    projection = arrange(vectors, vectors.index_to_key)
    page = open_page(projection)
    for a, b in combinations(get_boxes(page, VISIBLE_LABELS), 2):
        assert (np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])).min() < 1
    visible = page.locator(VISIBLE_LABELS).all_text_contents()
    hidden = [word for word in projection.words if word not in visible]
    assert page.text_content("#status").startswith(
        f"{len(hidden)} of {len(projection.words)} labels"
    )

    page.fill("input", hidden[-1].upper())
    assert hidden[-1] in page.locator(f"{VISIBLE_LABELS}.highlighted").all_text_contents()
    page.fill("input", "")
    page.mouse.move(*get_markers(page)[projection.words.index(hidden[-1])])
    assert page.locator(f"{VISIBLE_LABELS}.highlighted").count() == 1
    page.mouse.wheel(0, -1500)
    page.wait_for_function("() => view.zoom > 1")
    page.mouse.move(5, 300)
    assert hidden[-1] in page.locator(VISIBLE_LABELS).all_text_contents()

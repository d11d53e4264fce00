import numpy as np
import pytest

from w2vjax.vectors import Vectors


@pytest.fixture(scope="session")
def markup_words():
    """Words that HTML or Matplotlib could interpret as markup."""
    return [
        "<script>",
        "</script><img src=x onerror=alert(1)>",
        "$x$",
        "$\\frac$",
        "&amp;",
        "<!--",
        "$script",
    ]


@pytest.fixture(scope="session")
def vectors(markup_words):
    """Three clusters of 40 words, a0 to c39, and the markup words."""
    rng = np.random.default_rng(0)
    keys = [f"{letter}{i}" for letter in "abc" for i in range(40)]
    clusters = 2 * rng.normal(size=(3, 20)).repeat(40, axis=0) + rng.normal(size=(120, 20))
    return Vectors(
        keys + markup_words, np.vstack([clusters, rng.normal(size=(len(markup_words), 20))])
    )

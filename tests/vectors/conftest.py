import pytest


@pytest.fixture(scope="session")
def get_gensim_file():
    """Return a function from a name to the path of one of gensim's test files."""
    from gensim.test.utils import datapath

    return datapath

import itertools

import numpy as np
import pytest

from w2vjax.config import CorpusConfig
from w2vjax.corpus import prepare


@pytest.fixture
def prepare_corpus(tmp_path):
    """A function that prepares a corpus in a new directory on each call."""
    directories = (tmp_path / "prepared" / str(index) for index in itertools.count())
    return lambda corpus, text_rules=None, **options: prepare(
        corpus, next(directories), CorpusConfig(**options), text_rules
    )


@pytest.fixture
def decode_sentences():
    """A function that returns each sentence of a prepared corpus as one string."""

    def decode_corpus(corpus):
        words, tokens = corpus.words(), corpus.read(np.array([0]), corpus.num_tokens)[0]
        sentences = np.split(tokens, np.flatnonzero(tokens < 0))
        assert not len(sentences[0])
        return [" ".join(words[max(i, ~i)] for i in sentence) for sentence in sentences[1:]]

    return decode_corpus


@pytest.fixture
def read_sentences(prepare_corpus, decode_sentences):
    """A function that prepares a corpus and returns its sentences."""
    return lambda corpus, **options: decode_sentences(prepare_corpus(corpus, **options))


@pytest.fixture
def write_file(tmp_path):
    """A function that writes text or bytes to a file, with no line-end translation."""

    def write_content(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_content

"""Queries are normalized as the corpus was."""

import numpy as np
import pytest

from w2vjax.corpus.tokenizers import TOKENIZERS
from w2vjax.vectors import Vectors
from w2vjax.vectors.spelling import FoldedIndex
from w2vjax.vectors.subwords import Subwords

MATRIX = np.random.default_rng(0).normal(size=(3, 4))
# NFC decomposes U+0959, and composes e with U+0301.
WORDS = [
    "\u0959\u0924\u094d\u092e",
    "cafe\u0301",
    "Paris",
    "don\u2019t",
    "co\xadop",
    "İzmir",
    "ΟΔΟΣ",
    "\u2764\ufe0f",
]


def make_vectors(key, tokenizer=None):
    text_rules = tokenizer and {"tokenizer": tokenizer}
    return Vectors(["a", key, "b"], MATRIX, [3, 2, 1]).replaced(text_rules=text_rules)


@pytest.mark.parametrize("tokenizer", TOKENIZERS)
@pytest.mark.parametrize("word", WORDS)
def test_query_finds_token_that_tokenizer_made_from_it(word, tokenizer):
    [key] = TOKENIZERS[tokenizer](word)
    vectors = make_vectors(key, tokenizer)
    assert word in vectors
    assert (vectors.get_index(word), vectors.get_vecattr(word, "count")) == (1, 2)
    for query in (
        lambda word: vectors[[word]].tolist(),
        lambda word: vectors.get_mean_vector([word, "a"]).tolist(),
        lambda word: vectors.most_similar(word),
        lambda word: vectors.most_similar_cosmul("a", word),
        lambda word: vectors.n_similarity([word, "b"], ["a"]),
        lambda word: vectors.closer_than(word, "a"),
    ):
        assert query(word) == query(key)


@pytest.mark.parametrize(
    ("key", "word"), [("café", "cafe\u0301"), ("cafe\u0301", "café"), ("\u0959", "\u0916\u093c")]
)
def test_query_matches_any_unicode_form_without_text_rules(key, word):
    assert make_vectors(key).get_index(word) == 1


def test_exact_key_wins_over_normalized_key():
    vectors = Vectors(["café", "cafe\u0301", "b"], MATRIX)
    assert [vectors.get_index(key) for key in vectors] == [0, 1, 2]


def test_query_keeps_case_unless_corpus_was_lowercased():
    assert "Paris" not in make_vectors("paris")
    assert "Paris" not in make_vectors("paris", "whitespace")
    assert "A" not in make_vectors("Paris", "text")  # Token lists keep their case.


def test_unseen_word_is_normalized_before_hashing():
    vectors = make_vectors("c", "text").replaced(subwords=Subwords(np.eye(4), 2, 3))
    np.testing.assert_array_equal(
        vectors["CAFE\u0301"], vectors.subwords.compose_vectors(["café"])[0]
    )


@pytest.mark.parametrize("key", ["izmir", "i\u0307zmir"])
def test_dotted_capital_matches_both_lowercase_spellings(key):
    vectors = make_vectors(key, "text")
    assert (
        vectors.get_index("İzmir") == FoldedIndex(vectors.key_to_index).find_rows(["İzmir"])[0] == 1
    )

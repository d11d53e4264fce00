from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from w2vjax.errors import UserError


def test_strings_are_tokenized_as_texts(read_sentences):
    assert read_sentences(["The cat. A dog", "Fish\r\nswim"]) == [
        "the cat",
        "a dog",
        "fish",
        "swim",
    ]


def test_token_lists_are_not_normalized(prepare_corpus, decode_sentences):
    corpus = prepare_corpus([["New York", "."], [], ("a", "a"), np.array(["a"]), "A text"])
    assert corpus.words() == ["a", ".", "New York", "text"]
    assert decode_sentences(corpus) == ["New York .", "a a", "a", "a text"]
    assert corpus.document_bounds.tolist() == [0, 2, 2, 4, 5, 7]


def test_generator_is_read_completely(read_sentences):
    expected = [f"w{number} end" for number in range(500)]
    assert read_sentences(text for text in expected) == expected
    assert read_sentences(text.split() for text in expected) == expected


def test_generator_may_reuse_its_list(read_sentences):
    def reuse_list():
        tokens = [""]
        for number in range(40):
            tokens[0] = str(number)
            yield tokens

    assert read_sentences(reuse_list()) == [str(number) for number in range(40)]


def test_file_names_in_list_are_rejected(read_sentences, write_file, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    write_file("books/one", "red fox")
    for names in (["books"], ["books/one", "typo"], ["gone.txt"], ["tfds:text8"], ["books/*"]):
        for corpus in (names, iter(names)):
            with pytest.raises(UserError, match=r"looks like a file name.*pathlib\.Path"):
                read_sentences(corpus)
    assert read_sentences([Path("books")]) == ["red fox"]
    assert read_sentences(["books", "are good", "to read"]) == ["books", "are good", "to read"]


@pytest.mark.parametrize(
    ("corpus", "message"),
    [
        ([], "empty"),
        ([[], []], "empty"),
        ({"text": ["a"]}, "dict is not a corpus"),
        ({"id": [1], "body": ["a"]}, "dict is not a corpus"),
        (None, "not a corpus"),
        (["fine", b"bytes"], "item 2.*bytes"),
        ([["fine"], [1.5, 2]], "item 2.*not a string or an integer"),
        ([[True]], "item 1.*not a string or an integer"),
        ([["a", None]], "item 1.*not a string or an integer"),
        ([1, 2], "item 1 is of type int.*ids of each sequence in a list"),
        ([{"text": "a"}, "b"], "item 2 is not an object"),
        ([["a", ""]], "item 1.*empty"),
        ([["a\0b"]], "item 1.*not a string"),
        ([[["nested"]]], "item 1.*not a string"),
        ([Path("a"), "b"], "mixes paths"),
        ("A text\nis not a name", "is not a file or directory"),
    ],
)
def test_invalid_values_are_rejected(prepare_corpus, corpus, message):
    with pytest.raises(UserError, match=message):
        prepare_corpus(corpus)


class NAType:
    """Stands in for the type of `pandas.NA`, which has no truth value."""

    def __bool__(self):
        raise TypeError("boolean value of NA is ambiguous")


class DataFrame:
    """The interface of a pandas frame: iteration gives the labels, and indexing gives a column."""

    def __init__(self, **columns):
        self.columns, self._data = np.array(list(columns)), columns

    def __len__(self):
        return len(self._data[self.columns[0]])

    def __iter__(self):
        return iter(self.columns)

    def __getitem__(self, label):
        return np.fromiter(self._data[label], object)


def make_records(**columns):
    return iter(pa.table(columns).to_pylist())


@pytest.mark.parametrize(
    "missing",
    [None, float("nan"), np.float32("nan"), NAType()],
    ids=lambda value: type(value).__name__,
)
def test_missing_value_is_empty_document(prepare_corpus, missing):
    texts = ["red fox", missing, "dog"]
    for corpus in (texts, DataFrame(text=texts), dict(zip("abc", texts, strict=True))):
        assert prepare_corpus(corpus).document_bounds.tolist() == [0, 2, 2, 3]
    with pytest.raises(UserError, match="row 2 has no name in 'id'"):
        prepare_corpus(DataFrame(text=["a", "b"], id=[1, missing]), name_column="id")


@pytest.mark.parametrize(
    "corpus",
    [
        [[10, 2], [2, 3]],
        [(np.int64(10), "2"), range(2, 4)],
        np.array([[10, 2], [2, 3]], np.uint8),
        {"first": [10, 2], "second": np.array([2, 3])},
        pa.chunked_array([[[10, 2], [2, 3]]]),
        DataFrame(rating=[4.5, 3], ids=[np.array([10, 2]), np.array([2, 3])]),
    ],
    ids=["lists", "mixed", "matrix", "dict", "arrow", "frame"],
)
def test_integer_tokens_become_decimal_strings(read_sentences, corpus):
    assert read_sentences(corpus) == ["10 2", "2 3"]


@pytest.mark.parametrize("make_table", [DataFrame, lambda **data: pa.table(data), make_records])
def test_table_object_uses_column_rules(prepare_corpus, decode_sentences, make_table):
    data = {"id": [7, 8], "title": ["Fox", "Dog"], "body": ["Red fox.", "Old dog"]}
    corpus = prepare_corpus(make_table(**data), column="body", name_column="id")
    assert decode_sentences(corpus) == ["red fox", "old dog"]
    assert corpus.get_document_names() == ["7", "8"]
    assert prepare_corpus(make_table(**data, text=["a", "b"])).words() == ["a", "b"]
    with pytest.raises(UserError, match="one of 'title', 'body' with --column"):
        prepare_corpus(make_table(**data))


def test_lists_of_spaced_strings_require_lists_option(prepare_corpus, read_sentences):
    corpus = [["The cat sat", "the dog ran."]]
    with pytest.raises(UserError, match=r"row 1.*'The cat sat'.*--lists sentences.*--lists tokens"):
        prepare_corpus(corpus)
    assert read_sentences(corpus, lists="sentences") == ["the cat sat", "the dog ran"]
    assert prepare_corpus(corpus, lists="tokens").words() == corpus[0]


def test_sentences_after_many_token_lists_are_rejected(prepare_corpus):
    with pytest.raises(UserError, match="--lists sentences"):
        prepare_corpus([["red", "fox"]] * 20_000 + [["The cat sat.", "The dog ran."]] * 5000)


@pytest.mark.parametrize(
    "rows",
    [
        [("the cat sat", 1), ("dogs bark loudly", 0)],
        np.array([["the cat sat", 1], ["dogs bark", 0]], object),
        [("good film", "positive"), ("bad film", "negative")],
        [(7, "en", "web", 2020, "the cat sat", "a"), (8, "en", "web", 2021, "Yes", "b")],
        [["The cat sat.", "Yes."], ["No.", "Dogs bark loudly.", "Why?"]],
    ],
)
def test_rows_with_texts_are_not_token_lists(prepare_corpus, rows):
    with pytest.raises(UserError, match=r"row 1: .*--lists tokens.*pass only the texts"):
        prepare_corpus(list(rows) * 20)


def test_token_lists_may_have_some_names_with_spaces(prepare_corpus):
    assert prepare_corpus([["New York", "is", "big"]] * 20).words() == ["New York", "big", "is"]


def test_pairs_may_have_keys_with_spaces(prepare_corpus):
    corpus = prepare_corpus([("ann lee", "red wool hat")] * 20, documents="pairs")
    assert corpus.words() == ["ann lee", "red wool hat"]

import gzip
import struct

import numpy as np
import pytest

from w2vjax.errors import UserError
from w2vjax.vectors import load, save, subwords
from w2vjax.vectors.formats.fasttext import MAGIC

UNSEEN_WORDS = ["governmentish", "naïveté", "хозяюшка", "日本語", "😀😀", "qz"]
WORDS, BUCKETS, DIM = ["the", "</s>", "cat", "dog"], 50, 3
TABLE = np.random.default_rng(0).normal(size=(len(WORDS) + BUCKETS, DIM)).astype("<f4")


def encode_model(version=12, model=2, labels=()):
    """Return the bytes of a fastText .bin with `WORDS` and `TABLE`."""
    settings = struct.pack("<i12id", version, DIM, 5, 5, 5, 5, 1, 2, model, BUCKETS, 3, 6, 100, 0)
    sizes = struct.pack("<3i2q", len(WORDS) + len(labels), len(WORDS), len(labels), 99, -1)
    entries = b"".join(
        word.encode() + b"\0" + struct.pack("<qb", 7, word in labels) for word in [*WORDS, *labels]
    )
    matrix = struct.pack("<?2q", False, *TABLE.shape) + TABLE.tobytes()
    return MAGIC + settings + sizes + entries + matrix


@pytest.fixture
def load_bytes(tmp_path_factory):
    def load_bytes(content, **options):
        path = tmp_path_factory.mktemp("fasttext") / "model.bin"
        path.write_bytes(content)
        return load(path, **options)

    return load_bytes


@pytest.mark.gensim
@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("lee_fasttext.bin", "utf-8"),
        ("lee_fasttext_new.bin", "utf-8"),
        ("crime-and-punishment.bin", "utf-8"),
        ("non_ascii_fasttext.bin", "utf-8"),
        ("cp852_fasttext.bin", "cp852"),
    ],
)
def test_load_matches_gensim(name, encoding, monkeypatch, get_gensim_file):
    from gensim.models.fasttext import load_facebook_vectors

    monkeypatch.setattr(subwords, "WORD_BATCH_SIZE", 100)
    actual = load(get_gensim_file(name), encoding=encoding)
    expected = load_facebook_vectors(get_gensim_file(name), encoding)
    assert actual.key_to_index.keys() == expected.key_to_index.keys()
    # gensim gives the end-of-line token n-grams, and fastText does not.
    words = [*(word for word in actual if word != "</s>"), *UNSEEN_WORDS]
    np.testing.assert_allclose(actual[words], expected[words], atol=1e-5)
    np.testing.assert_allclose(
        actual.get_mean_vector(UNSEEN_WORDS), expected.get_mean_vector(UNSEEN_WORDS), atol=1e-5
    )
    assert all(actual.get_vecattr(w, "count") == expected.get_vecattr(w, "count") for w in actual)
    assert dict(actual.most_similar(UNSEEN_WORDS[0], topn=1)) == pytest.approx(
        dict(expected.most_similar(UNSEEN_WORDS[0], topn=1)), abs=1e-5
    )


@pytest.mark.gensim
def test_load_matches_vec_file_written_by_fasttext(get_gensim_file):
    expected = load(get_gensim_file("crime-and-punishment.vec"))
    assert "</s>" in expected
    actual = load(get_gensim_file("crime-and-punishment.bin"))
    np.testing.assert_allclose(actual[expected], expected.vectors, atol=1e-5)


@pytest.mark.gensim
@pytest.mark.parametrize("lengths", [(1, 2), (3, 6), (5, 5)])
def test_hash_ngrams_matches_gensim(lengths):
    from gensim.models.fasttext import ft_ngram_hashes

    word_ids, buckets = subwords.hash_ngrams(UNSEEN_WORDS, *lengths, 2_000_000)
    for index, word in enumerate(UNSEEN_WORDS):
        expected = ft_ngram_hashes(word, *lengths, 2_000_000)
        assert sorted(buckets[word_ids == index]) == sorted(expected)


def test_ngrams_survive_compression_limit_and_conversion(load_bytes, tmp_path):
    save(load_bytes(gzip.compress(encode_model()), limit=3), tmp_path / "v.safetensors")
    actual, expected = load(tmp_path / "v.safetensors"), load_bytes(encode_model())
    assert actual.index_to_key == WORDS[:3]
    words = [*actual, *UNSEEN_WORDS]
    np.testing.assert_array_equal(actual[words], expected[words])
    assert UNSEEN_WORDS[0] not in actual


def test_load_skips_labels(load_bytes):
    actual = load_bytes(encode_model(labels=["__label__a"]))
    assert actual.index_to_key == WORDS
    np.testing.assert_array_equal(actual["</s>"], TABLE[1])
    np.testing.assert_array_equal(actual.vectors, load_bytes(encode_model()).vectors)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        *((encode_model()[:size], "truncated") for size in (4, 80, 120, -1)),
        (encode_model(model=3), "classifier"),
        (encode_model(version=13), "format 13"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_load_rejects_invalid_file(load_bytes, content, message):
    with pytest.raises(UserError, match=rf"model\.bin: .*{message}"):
        load_bytes(content)

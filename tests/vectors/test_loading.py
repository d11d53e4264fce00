import bz2
import gzip
import lzma
import pickle
import tracemalloc
import zipfile
from compression import zstd

import numpy as np
import pytest

from w2vjax.errors import UserError
from w2vjax.vectors import Vectors, load, save

KEYS = ["the", "null", "nan", "1990", "#", '"', "café's", "</s>"]
MATRIX = np.random.default_rng(0).normal(size=(len(KEYS), 3)).astype(np.float32)
RAW_KEYS = [key.encode() for key in KEYS]
COMPRESSORS = [gzip.compress, bz2.compress, lzma.compress, zstd.compress]


def encode_glove(keys=RAW_KEYS, matrix=MATRIX):
    rows = (" ".join(map(str, row)).encode() for row in matrix)
    return b"".join(b"%b %b\n" % row for row in zip(keys, rows, strict=True))


def encode_text(keys=RAW_KEYS, matrix=MATRIX):
    return b"%d %d\n" % matrix.shape + encode_glove(keys, matrix)


def encode_binary(keys=RAW_KEYS, matrix=MATRIX, end=b"\n"):
    rows = (key + b" " + row.tobytes() + end for key, row in zip(keys, matrix, strict=True))
    return b"%d %d\n" % matrix.shape + b"".join(rows)


def encode_gensim_binary(keys=RAW_KEYS, matrix=MATRIX):
    return encode_binary(keys, matrix, b"")


ENCODERS = [encode_glove, encode_text, encode_binary, encode_gensim_binary]


@pytest.fixture
def load_bytes(tmp_path):
    def load_bytes(content, **options):
        (tmp_path / "vectors").write_bytes(content)
        return load(tmp_path / "vectors", **options)

    return load_bytes


def assert_rows_equal(vectors, keys=KEYS, matrix=MATRIX):
    assert vectors.index_to_key == keys
    np.testing.assert_array_equal(vectors.vectors, matrix, strict=True)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("euclidean_vectors.bin", {"binary": True}),
        ("poincare_vectors.bin", {"binary": True}),
        ("high_precision.kv.bin", {"binary": True}),
        ("high_precision.kv.txt", {}),
        ("test_glove.txt", {"no_header": True}),
        ("lee_fasttext.vec", {}),
        ("crime-and-punishment.vec", {}),
        ("EN.1-10.cbow1_wind5_hs0_neg10_size300_smpl1e-05.txt", {}),
        ("pang_lee_polarity_fasttext.vec", {"encoding": "latin-1"}),
    ],
)
@pytest.mark.gensim
def test_load_matches_gensim(name, options, get_gensim_file):
    from gensim.models import KeyedVectors

    expected = KeyedVectors.load_word2vec_format(get_gensim_file(name), **options)
    actual = load(get_gensim_file(name), encoding=options.get("encoding", "utf-8"))
    assert_rows_equal(actual, expected.index_to_key, expected.vectors)


@pytest.mark.parametrize("compress", [bytes, *COMPRESSORS])
@pytest.mark.parametrize("encode", ENCODERS)
def test_load_detects_format_and_compression(load_bytes, encode, compress):
    assert_rows_equal(load_bytes(compress(encode())))


@pytest.mark.parametrize("encode", ENCODERS)
@pytest.mark.parametrize("dim", [1, 2])
def test_load_reads_few_dimensions(load_bytes, encode, dim):
    assert_rows_equal(load_bytes(encode(RAW_KEYS, MATRIX[:, :dim])), KEYS, MATRIX[:, :dim])


def test_load_accepts_all_integer_keys(load_bytes):
    keys = [str(number) for number in range(len(KEYS))]
    assert_rows_equal(load_bytes(encode_glove([key.encode() for key in keys])), keys)


def test_load_requires_one_file_in_zip(tmp_path):
    with zipfile.ZipFile(tmp_path / "v.zip", "w") as archive:
        archive.writestr("v.bin", encode_binary())
        archive.writestr("__MACOSX/._v.bin", "")
    assert_rows_equal(load(tmp_path / "v.zip"))
    with zipfile.ZipFile(tmp_path / "v.zip", "a") as archive:
        archive.writestr("other.txt", encode_glove())
    with pytest.raises(UserError, match="holds 2 files"):
        load(tmp_path / "v.zip")


@pytest.mark.parametrize(
    "transform",
    [
        lambda b: b.replace(b"\n", b" \n"),
        lambda b: b.replace(b" ", b"  "),
        lambda b: b.replace(b" ", b"\t"),
        lambda b: b.replace(b"\n", b"\r\n"),
        lambda b: b.replace(b"\n", b"\r"),
        lambda b: b"\xef\xbb\xbf" + b,
        lambda b: b"\n" + b + b"\n \n",
        lambda b: b.rstrip(),
    ],
)
@pytest.mark.parametrize("encode", [encode_glove, encode_text])
def test_load_ignores_whitespace_variations(load_bytes, encode, transform):
    assert_rows_equal(load_bytes(transform(encode())))


@pytest.mark.parametrize("key", [". . .", "at  home", "apollo 11", "1\xa01/2", "\x85", "\x01"])
@pytest.mark.parametrize("row", [0, 3])
@pytest.mark.parametrize("encode", [encode_glove, encode_text])
def test_load_keeps_text_key_with_spaces(load_bytes, encode, row, key):
    keys = [*KEYS[:row], key, *KEYS[row + 1 :]]
    assert_rows_equal(load_bytes(encode([key.encode() for key in keys])), keys)


@pytest.mark.parametrize("encode", ENCODERS)
def test_load_reports_truncated_key(load_bytes, encode, caplog):
    assert_rows_equal(
        load_bytes(encode(["да".encode()[:-1], *RAW_KEYS[1:]])), ["д\\xd0", *KEYS[1:]]
    )
    assert "(row 1)" in caplog.text


@pytest.mark.parametrize("encode", ENCODERS)
def test_load_keeps_first_duplicate_key(load_bytes, encode, caplog):
    loaded = load_bytes(encode([b"the", b"the", *RAW_KEYS[2:]]))
    assert_rows_equal(loaded, [KEYS[0], *KEYS[2:]], np.delete(MATRIX, 1, axis=0))
    assert "'the' (row 2)" in caplog.text


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        (encode_text().decode().encode("utf-16"), "utf-16"),
        (encode_glove().decode().encode("cp1252"), "cp1252"),
        (encode_binary([key.encode("cp1252") for key in KEYS]), "cp1252"),
    ],
)
def test_load_requires_encoding_option(load_bytes, content, encoding):
    with pytest.raises(UserError, match=r"vectors.*--encoding"):
        load_bytes(content)
    assert_rows_equal(load_bytes(content, encoding=encoding))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"3 2\na 1 2\nb 3 4\n", "after row 2, but its header says 3"),
        (b"1 2\na 1 2\nb 3 4\n", "after row 2, but its header says 1"),
        (b"3 2\n", "after row 0"),
        (b"2 2\na 1\nb 3 4\n", "line 2: expected a key and 2 numbers, found 1"),
        ("2 4\nа 1 2 3\nб 4 5 6\n".encode(), "line 2: expected a key and 4 numbers, found 3"),
        (b"a 1\nb 3 4\nc 5 6\n", "line 1: expected a key and 2 numbers, found 1"),
        (b"a 1 2\nb 3 4\nc\n", "line 3: expected a key and 2 numbers, found 0"),
        (b"a 1 2\nb 3 4\nc 0.25 5 6\n", "line 3: expected a key and 2 numbers, found 3"),
        (b"a 1 2\n\nb 3 4\nc 5 0,5\n", "line 4: .* found '0,5'"),
        (b"2 2\na 1 2\nb nan 4\n", "line 3: .*NaN"),
        (b"a 1 2\nb 1e99 4\n", "line 2: .*infinity"),
        (encode_binary()[:-5], "row 8: the file ends inside"),
        (encode_binary()[: -len(b"</s> ") - 13], "after row 7, but its header says 8"),
        (encode_binary([b"a", b"b"], np.float32([[1, 2], [3, np.nan]])), "row 2: .*NaN"),
        (encode_binary([b"the", b"new york", *RAW_KEYS[2:]]), "row 2: a key has a space"),
        (encode_binary().replace(b"8 3", b"7 3", 1), "row 8: the file continues"),
        (b"a 1 2\nb 3 4\nc 5 \xff\n", "line 3: .* found"),
        (b"2 2\ncat 0.3 0.1 0.2\ndog 0.5 0.4 0.6\n", "line 1: .* 2 dimensions, .* have 3"),
        (b"2 2\ncat 1 0 0\ndog 0 1 0\n", "line 1: .* 2 dimensions, .* have 3"),
        (b"2 2\ncat\t3\t1\t2\ndog\t5\t4\t6\n", "line 1: .* 2 dimensions, .* have 3"),
        (b"2 2\ncat 1 2\ndog 0.5 0.4 0.6\n", "line 3: .* found 3"),
        (b"2 2\ncat 1 2\ndog -1e-05 0.4 0.6\n", "line 3: .* found 3"),
        (encode_binary().replace(b"8 3", b"8 2", 1), "header's dimension"),
        (encode_gensim_binary().replace(b"8 3", b"8 2", 1), "header's dimension"),
        (b"a\t1 2\nb\t3 4\nRelease 1\t7\n", "line 3: .* found 1 fields after the tab"),
        (b"a\t1\t2\nb\t3\t4\nc\t5\t6\t7\n", "line 3: .* found 3 fields after the tab"),
        (b"\tword\t0\t1\n0\tcat\t0.1\t0.2\n1\tdog\t0.3\t0.4\n", "line 2: .* after the tab"),
        (b"mot\t0\t1\ncat\t0.1\t0.2\n", "line 1: this may be column names"),
        (b"my word\t0\t1\ncat\t0.1\t0.2\n", "line 1: this may be column names"),
        (b'"V1" "V2"\n"cat" 0.1 0.2\n"dog" 0.3 0.4\n', "the keys are quoted"),
        (b"word 0 1\ncat 1 0\n", "line 1: this may be column names"),
        (pickle.dumps({"a": [1, 2]}), "pickle"),
        (b"\x93NUMPY\x01\x00v\x00{'descr': '<f4'}", "NumPy"),
        (b"", "empty"),
        (b"0.5\t-1.25\t2\n1.5e-3\t0.25\t1\n", "numbers but no words"),
        (b"Call me Ishmael.\nSome years ago\n", "line 1: not a vector file"),
        (b"a,1,2\nb,3,4\n", "spaces or tabs"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "neither"),
        *((compress(encode_text())[:-9], "truncated|cut short") for compress in COMPRESSORS),
        *(
            (compress(encode_text())[:12] + b"\xff" * 99, "corrupt|damaged")
            for compress in COMPRESSORS
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_load_names_invalid_line_or_row(load_bytes, content, message):
    with pytest.raises(UserError, match=f"vectors[,:] .*({message})"):
        load_bytes(content)


def test_load_rejects_path_without_vectors(tmp_path):
    with pytest.raises(UserError, match="no such file"):
        load(tmp_path / "absent")
    with pytest.raises(UserError, match="not a run directory"):
        load(tmp_path)
    (tmp_path / "config.json").write_text("{}")
    with pytest.raises(UserError, match="rerun its train command"):
        load(tmp_path)


@pytest.mark.parametrize("limit", [1, 3, 8, 99])
@pytest.mark.parametrize("encode", ENCODERS)
def test_limit_keeps_first_rows(load_bytes, encode, limit):
    assert_rows_equal(load_bytes(encode(), limit=limit), KEYS[:limit], MATRIX[:limit])


@pytest.mark.parametrize("encode", ENCODERS)
def test_limit_ignores_later_truncation(load_bytes, encode):
    assert_rows_equal(load_bytes(encode()[:-20], limit=2), KEYS[:2], MATRIX[:2])


def test_limit_skips_blank_lines(load_bytes):
    assert_rows_equal(
        load_bytes(encode_text().replace(b"\n", b"\n\n"), limit=3), KEYS[:3], MATRIX[:3]
    )
    with pytest.raises(UserError, match="--limit"):
        load_bytes(encode_text(), limit=0)


def test_load_rejects_overstated_header(load_bytes):
    with pytest.raises(UserError, match=r"999,?999,?999,?999 rows"):
        load_bytes(encode_binary().replace(b"8 3", b"999999999999 3", 1))


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr("w2vjax.vectors.formats.binary.CHUNK_BYTES", 23)
    monkeypatch.setattr("w2vjax.vectors.formats.text.BLOCK_CHARACTERS", 50)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("limit", [None, 5])
@pytest.mark.parametrize("encode", ENCODERS)
def test_load_reads_rows_across_blocks(load_bytes, encode, limit):
    assert_rows_equal(load_bytes(encode(), limit=limit), KEYS[:limit], MATRIX[:limit])


@pytest.mark.usefixtures("small_blocks")
def test_load_counts_lines_across_blocks(load_bytes):
    with pytest.raises(UserError, match="line 12: "):
        load_bytes(b"\n" + encode_text() + b"\nlast 1 2\n")


@pytest.mark.parametrize("format", ["word2vec-binary", "glove"])
def test_load_allocates_one_matrix(tmp_path, monkeypatch, format):
    monkeypatch.setattr("w2vjax.vectors.formats.binary.CHUNK_BYTES", 1 << 16)
    monkeypatch.setattr("w2vjax.vectors.formats.text.BLOCK_CHARACTERS", 1 << 13)
    matrix = np.ones((3000, 1000), np.float32)
    save(Vectors(map(str, range(3000)), matrix), tmp_path / "v", format)
    load(tmp_path / "v", limit=1)  # Imports are not the file's memory.
    tracemalloc.start()
    loaded = load(tmp_path / "v")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert loaded.vectors.nbytes <= peak < 1.2 * matrix.nbytes


@pytest.mark.parametrize(
    "key", [b" ", b" a", b"a ", b"new york", b"new abc", b"a b c", "я да".encode()]
)
@pytest.mark.parametrize("dim", [2, 50])
@pytest.mark.parametrize("encode", [encode_binary, encode_gensim_binary])
def test_load_rejects_binary_key_with_space(load_bytes, encode, dim, key):
    matrix = np.linspace(0.1, 0.6, 3 * dim, dtype=np.float32).reshape(3, dim)
    for row in range(3):
        keys = [b"the", b"cat"]
        keys.insert(row, key)
        with pytest.raises(UserError, match="a key has a space"):
            load_bytes(encode(keys, matrix))


@pytest.mark.parametrize("scale", [0, 1e-20, 1, 1e9])
def test_load_accepts_binary_vectors_that_start_with_space_byte(load_bytes, scale):
    matrix = (scale * np.random.default_rng(0).normal(size=(2000, 20))).astype(np.float32)
    assert not scale or (matrix.view(np.uint8)[:, 0] == ord(" ")).any()
    keys = ["", *map(str, range(1, 2000))]
    content = encode_gensim_binary([key.encode() for key in keys], matrix)
    assert_rows_equal(load_bytes(content), keys, matrix)


@pytest.mark.parametrize(
    "names", ["word\t0\t1", "\t0\t1", "Token\t1\t2", "word\tdim_0\tdim_1", "V1\tV2"]
)
@pytest.mark.parametrize("limit", [None, 1])
def test_load_skips_column_names(load_bytes, names, limit):
    loaded = load_bytes(f"{names}\ncat\t0.1\t0.2\ndog\t0.3\t0.4\n".encode(), limit=limit)
    assert_rows_equal(loaded, ["cat", "dog"][:limit], np.float32([[0.1, 0.2], [0.3, 0.4]])[:limit])


def test_load_keeps_first_row_of_consecutive_integers(load_bytes):
    loaded = load_bytes(b"cat 0 1\ndog 0.5 0.25\n")
    assert_rows_equal(loaded, ["cat", "dog"], np.float32([[0, 1], [0.5, 0.25]]))


@pytest.mark.parametrize(
    "keys", [["the", "cat", "ENTITY/Release 1.25"], ["item 1", "item 2", "item 3"]]
)
@pytest.mark.parametrize("separator", [" ", "\t"])
@pytest.mark.parametrize("header", ["", "3 2\n"])
def test_load_ends_key_at_tab(load_bytes, header, separator, keys):
    content = header + "".join(f"{key}\t0.5{separator}0.25\n" for key in keys)
    assert_rows_equal(load_bytes(content.encode()), keys, np.float32([[0.5, 0.25]] * 3))


@pytest.mark.parametrize("header", ["", "2 2\n"])
def test_load_accepts_tabs_only_between_numbers(load_bytes, header):
    loaded = load_bytes(f"{header}cat 0.5\t1\ndog -0.25\t2\n".encode())
    assert_rows_equal(loaded, ["cat", "dog"], np.float32([[0.5, 1], [-0.25, 2]]))


@pytest.mark.parametrize("key", [b"\n", b"\n\n", b" \n", b"\n ", b"\na", b"a\n", b"a \n"])
@pytest.mark.parametrize("shape", [(2, 2), (4, 50)])
@pytest.mark.parametrize("encode", [encode_binary, encode_gensim_binary])
def test_load_rejects_binary_key_with_newline(load_bytes, encode, shape, key):
    matrix = np.linspace(0.1, 0.6, shape[0] * shape[1], dtype=np.float32).reshape(shape)
    for row in range(len(matrix)):
        if (encode, key, row, len(matrix)) == (encode_gensim_binary, b"\na", 1, 2):
            continue  # These bytes are also word2vec.c's layout, without the last newline.
        keys = RAW_KEYS[: len(matrix) - 1]
        keys.insert(row, key)
        with pytest.raises(UserError, match=f"row {row + 1}: a key has a space or a newline"):
            load_bytes(encode(keys, matrix))

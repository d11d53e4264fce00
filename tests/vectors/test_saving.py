import gzip
import re
import tracemalloc

import numpy as np
import pytest
import safetensors.numpy

from w2vjax.errors import UserError
from w2vjax.table_formats import unescape_spreadsheet_text
from w2vjax.vectors import (
    Vectors,
    load,
    load_tables,
    model_file,
    save,
    save_model,
    save_word2vec,
    saving,
)

UNUSUAL_KEYS = ["new york", "a\nb", "\t", "", "\0", '"', "naïve", "😀", "\udce9"]


def make_vectors(keys, dim=4):
    matrix = np.random.default_rng(0).normal(size=(len(keys), dim))
    return Vectors(keys, matrix, 2**33 + np.arange(len(keys))[::-1])


def test_save_model_keeps_keys_counts_and_tables(tmp_path):
    saved = make_vectors(UNUSUAL_KEYS)
    tables = {"output": saved.vectors.T[::2], "codes": np.arange(3, dtype=np.int8)}
    tables |= {"mask": np.array([True, False]), "step": np.array(7), "none": np.ones((0, 4))}
    save_model(saved, tmp_path / "model.safetensors", tables)
    loaded = load(tmp_path)
    assert loaded.index_to_key == UNUSUAL_KEYS
    np.testing.assert_array_equal(loaded.vectors, saved.vectors, strict=True)
    np.testing.assert_array_equal(loaded.counts, saved.counts, strict=True)
    for loaded_tables in (
        load_tables(tmp_path),
        safetensors.numpy.load_file(tmp_path / "model.safetensors"),
    ):
        for name, table in tables.items():
            np.testing.assert_array_equal(loaded_tables[name], table, strict=True)
    assert load_tables(tmp_path).keys() == tables.keys()
    first = load(tmp_path, limit=2)
    assert (first.index_to_key, first.counts.tolist()) == (
        UNUSUAL_KEYS[:2],
        saved.counts[:2].tolist(),
    )


def test_save_model_is_deterministic_and_follows_umask(tmp_path):
    v = make_vectors(UNUSUAL_KEYS)
    save_model(v, tmp_path / "a", {"x": v.vectors, "y": v.counts})
    save_model(v, tmp_path / "b", {"y": v.counts, "x": v.vectors})
    (tmp_path / "plain").touch()
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert (tmp_path / "a").stat().st_mode == (tmp_path / "plain").stat().st_mode
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "b", "plain"]


def test_model_file_copies_no_matrix(tmp_path):
    v = make_vectors([f"w{i}" for i in range(1000)], dim=2000)
    tracemalloc.start()
    save_model(v, tmp_path / "m", {"output": v.vectors})
    loaded = load(tmp_path / "m")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < v.vectors.nbytes / 4
    loaded.vectors[:] = 0
    np.testing.assert_array_equal(load(tmp_path / "m").vectors, v.vectors)


def test_load_reads_compressed_model_without_counts(tmp_path):
    save_model(Vectors(["a"], [[1, 2]]), tmp_path / "m")
    (tmp_path / "z").write_bytes(gzip.compress((tmp_path / "m").read_bytes()))
    loaded = load(tmp_path / "z")
    assert (loaded["a"].tolist(), loaded.counts) == ([1, 2], None)


def test_load_rejects_invalid_model_files(tmp_path, monkeypatch):
    v, path = make_vectors(["a", "b"]), tmp_path / "m"
    save_model(v, path)
    content = path.read_bytes()
    for size in 20, len(content) - 1:
        path.write_bytes(content[:size])
        with pytest.raises(UserError, match="truncated"):
            load(path)
    safetensors.numpy.save_file({"weight": v.vectors}, path)
    with pytest.raises(UserError, match="did not write"):
        load(path)
    with monkeypatch.context() as patch:
        patch.setattr(model_file, "VERSION", "2")
        save_model(v, path)
    with pytest.raises(UserError, match="version 2 is newer"):
        load(path)


def test_save_model_rejects_reserved_table_name(tmp_path):
    with pytest.raises(UserError, match="'counts'"):
        save_model(make_vectors(["a"]), tmp_path / "m", {"counts": np.ones(1)})


@pytest.mark.parametrize(
    ("name", "format", "options"),
    [
        ("v.bin", None, {"binary": True}),
        ("v.bin.gz", None, {"binary": True}),
        ("v.vec", None, {}),
        ("v.txt.xz", None, {}),
        ("v.txt", "glove", {"no_header": True}),
    ],
)
@pytest.mark.gensim
def test_save_is_readable_by_gensim(tmp_path, monkeypatch, name, format, options):
    from gensim.models import KeyedVectors

    monkeypatch.setattr(saving, "BLOCK_NUMBERS", 100)
    saved = make_vectors(["naïve", "a\xa0b", "\x85", '"', *map(str, range(200))], dim=6)
    saved.vectors[0] = [0, -1, 1e-42, 3.4e38, 3.4e38, 1 / 3]
    save(saved, tmp_path / name, format)
    gensim_vectors = KeyedVectors.load_word2vec_format(str(tmp_path / name), **options)
    for loaded in gensim_vectors, load(tmp_path / name):
        assert loaded.index_to_key == saved.index_to_key
        np.testing.assert_array_equal(loaded.vectors, saved.vectors)


def test_save_word2vec_writes_exact_bytes(tmp_path):
    save_word2vec(Vectors(["a", "é"], np.float32([[1, 3], [2, 4]]).T), tmp_path / "v")
    rows = np.float32([1, 2]).tobytes(), "é".encode(), np.float32([3, 4]).tobytes()
    assert (tmp_path / "v").read_bytes() == b"2 2\na %b\n%b %b\n" % rows


def test_save_writes_projector_files(tmp_path):
    saved, directory = make_vectors(["new york", "naïve", '"']), tmp_path / "projector"
    save(saved, directory, "projector")
    config = dict(re.findall(r'(\w+): "(.*)"', (directory / "projector_config.pbtxt").read_text()))
    labels = (directory / config["metadata_path"]).read_text(encoding="utf-8")
    assert labels.splitlines() == saved.index_to_key
    rows = np.loadtxt(directory / config["tensor_path"], np.float32, delimiter="\t")
    np.testing.assert_array_equal(rows, saved.vectors)


@pytest.mark.parametrize("key", ["new york", "a\nb", "\t", "", "\udce9"])
@pytest.mark.parametrize("format", ["word2vec-binary", "word2vec-text", "glove"])
def test_save_keeps_old_file_on_invalid_key(tmp_path, format, key):
    path = tmp_path / "v"
    path.write_text("old")
    with pytest.raises(UserError) as error:
        save(make_vectors(["fine", key]), path, format)
    assert repr(key) in str(error.value)
    assert [p.read_text() for p in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("key", [" ", "a\tb", "a\nb"])
def test_save_rejects_invalid_projector_key(tmp_path, key):
    with pytest.raises(UserError, match="cannot store"):
        save(make_vectors(["fine", key]), tmp_path / "projector", "projector")
    assert not list(tmp_path.iterdir())


def test_save_keeps_old_file_on_write_error(tmp_path, monkeypatch):
    def fail_on_last_row(keys, _):
        if "last" in keys:
            raise OSError("No space left on device")
        return b"a row"

    monkeypatch.setattr(saving, "BLOCK_NUMBERS", 1)
    monkeypatch.setattr(saving, "encode_binary_rows", fail_on_last_row)
    (tmp_path / "v.bin").write_text("old")
    with pytest.raises(OSError, match="No space"):
        save(make_vectors(["first", "last"]), tmp_path / "v.bin")
    assert [p.read_text() for p in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("name", "message"),
    [("v", "--format"), ("v.gz", "--format"), ("v.bin.zip", "zip"), ("v.safetensors.gz", "drop")],
)
def test_save_rejects_unknown_suffix(tmp_path, name, message):
    with pytest.raises(UserError, match=message):
        save(make_vectors(["a"]), tmp_path / name)


@pytest.mark.parametrize("write", [save_model, save_word2vec])
def test_save_names_missing_directory(tmp_path, write):
    with pytest.raises(OSError, match="absent"):
        write(make_vectors(["a"]), tmp_path / "absent" / "v")


@pytest.mark.parametrize("name", ["v.safetensors", "v.bin", "v.vec"])
def test_save_round_trips_integer_keys(tmp_path, name):
    save(Vectors([1, 2], np.eye(2)), tmp_path / name)
    loaded = load(tmp_path / name)
    assert (loaded.index_to_key, loaded[2].tolist()) == (["1", "2"], [0, 1])


def test_save_escapes_formulas_in_projector_labels(tmp_path):
    keys = ["=cmd()", "@user", "'=x", "plain", '"=cmd()"']
    save(make_vectors(keys), tmp_path / "projector", "projector")
    labels = (tmp_path / "projector" / "metadata.tsv").read_text().splitlines()
    assert labels == ["'=cmd()", "'@user", "''=x", "plain", '\'"=cmd()"']
    assert list(map(unescape_spreadsheet_text, labels[:4])) == keys[:4]

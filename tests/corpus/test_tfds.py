import hashlib
import sys
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest

from w2vjax.errors import UserError

tfds = pytest.importorskip("tensorflow_datasets")
text8 = pytest.importorskip("w2vjax.corpus.readers.text8")

WORDS = [f"w{number % 97}x{number}" for number in range(300)]


class FieldNotes(tfds.core.GeneratorBasedBuilder):
    VERSION = tfds.core.Version("1.0.0")

    def _info(self):
        features = {"title": tfds.features.Text(), "body": tfds.features.Text(), "year": np.int64}
        return self.dataset_info_from_configs(features=tfds.features.FeaturesDict(features))

    def _split_generators(self, dl_manager):
        return {split: self._generate_examples(split) for split in ("train", "test")}

    def _generate_examples(self, split):
        yield 0, {"title": "Birds", "body": f"A {split} wren.", "year": 1990}


class TaggedNotes(tfds.core.GeneratorBasedBuilder):
    VERSION = tfds.core.Version("1.0.0")

    def _info(self):
        features = {
            "source": tfds.features.Text(),
            "tokens": tfds.features.Sequence(tfds.features.Text()),
            "ids": tfds.features.Sequence(np.int64),
            "page": {"body": tfds.features.Text()},
        }
        return self.dataset_info_from_configs(features=tfds.features.FeaturesDict(features))

    def _split_generators(self, dl_manager):
        return {"train": self._generate_examples()}

    def _generate_examples(self):
        yield 0, {"source": "web", "tokens": ["A", "wren"], "ids": [4, 2], "page": {"body": "Owl"}}
        yield 1, {"source": "web", "tokens": ["Elk"], "ids": [7], "page": {"body": "Old fox"}}


@pytest.fixture(autouse=True)
def _local_tfds(tmp_path, monkeypatch):
    """Give TFDS a temporary directory, and disable its public bucket and any proxy."""
    monkeypatch.setattr(tfds.core.constants, "DATA_DIR", str(tmp_path / "tfds"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(tfds.core.utils.gcs_utils, "_is_gcs_disabled", True)


@pytest.fixture
def served_archive(tmp_path, monkeypatch):
    """A small text8.zip on a loopback server, which the builder is pointed at."""
    path = tmp_path / "site" / "text8.zip"
    path.parent.mkdir()
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("text8", " " + " ".join(WORDS))
    handler = partial(SimpleHTTPRequestHandler, directory=path.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(text8, "URL", f"http://127.0.0.1:{server.server_port}/text8.zip")
        monkeypatch.setattr(text8, "SIZE", path.stat().st_size)
        monkeypatch.setattr(text8, "SHA256", hashlib.sha256(path.read_bytes()).hexdigest())
        monkeypatch.setattr(text8, "EXAMPLE_BYTES", 100)
        yield path
        server.shutdown()


def test_text8_is_downloaded_once_and_read_in_order(read_sentences, served_archive, capsys):
    examples = read_sentences("tfds:text8")
    assert len(examples) > 10
    assert " ".join(examples).split() == WORDS
    assert not capsys.readouterr().out
    served_archive.unlink()
    assert read_sentences([Path("tfds:text8")]) == examples


def test_text8_rejects_wrong_checksum(prepare_corpus, served_archive):
    with zipfile.ZipFile(served_archive, "w") as archive:
        archive.writestr("text8", "other words")
    with pytest.raises(UserError, match=r"tfds:text8.*checksum"):
        prepare_corpus("tfds:text8")


def test_tfds_selects_column_and_split(read_sentences, caplog):
    with pytest.raises(UserError, match=r"tfds:field_notes.*'title', 'body' with --column"):
        read_sentences("tfds:field_notes")
    with pytest.raises(UserError, match="'year' is not text"):
        read_sentences("tfds:field_notes", column="year")
    assert read_sentences("tfds:field_notes", column="body") == ["a train wren"]
    assert "tfds:field_notes@all" in caplog.text
    assert read_sentences("tfds:field_notes@test", column="body") == ["a test wren"]
    assert sorted(read_sentences("tfds:field_notes@all", column="body")) == [
        "a test wren",
        "a train wren",
    ]
    with pytest.raises(UserError, match=r"tfds:field_notes@tset.*split"):
        read_sentences("tfds:field_notes@tset", column="body")


def test_tfds_reads_list_and_nested_columns(read_sentences):
    with pytest.raises(UserError, match=r"one of 'source', 'tokens', 'ids', 'page\.body'"):
        read_sentences("tfds:tagged_notes")
    expected = {"tokens": ["A wren", "Elk"], "ids": ["4 2", "7"], "page.body": ["old fox", "owl"]}
    for column, sentences in expected.items():
        assert sorted(read_sentences("tfds:tagged_notes", column=column)) == sentences


@pytest.mark.parametrize(
    ("name", "packages"),
    [("wikipedia/20230601.en", "apache-beam mwparserfromhell mwxml`"), ("wiki40b", "apache-beam`")],
)
def test_beam_dataset_error_names_packages_before_download(
    prepare_corpus, monkeypatch, name, packages
):
    monkeypatch.delattr(tfds.core.DatasetBuilder, "download_and_prepare")
    monkeypatch.setitem(sys.modules, "apache_beam", None)
    with pytest.raises(UserError, match=f"tfds:{name}.*pip install {packages}"):
        prepare_corpus(f"tfds:{name}")

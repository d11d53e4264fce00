import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from w2vjax.cli.main import main
from w2vjax.config import CorpusConfig
from w2vjax.corpus import PreparedCorpus, prepare
from w2vjax.corpus.readers.sources import Inputs
from w2vjax.errors import UserError


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run" / "corpus"


@pytest.fixture
def opened_names(monkeypatch):
    """The names of the files that are opened as sources."""
    names, open_sources = [], Inputs.open_sources

    def record_names(inputs, *arguments):
        names.extend(Path(origin).name for origin in inputs.origins)
        return open_sources(inputs, *arguments)

    monkeypatch.setattr(Inputs, "open_sources", record_names)
    return names


def read_directory(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir() if path.name != ".lock"}


def test_prepare_skips_unchanged_files(write_file, out, opened_names):
    path = write_file("a.txt", "red fox")
    assert prepare(path, out).fingerprint == prepare(str(path), out).fingerprint
    assert opened_names == ["a.txt"]


def test_prepare_compares_touched_or_moved_files_once(write_file, out, opened_names):
    path = write_file("a.txt", "red fox")
    first = prepare(path, out)
    os.utime(path, (0, 0))
    prepare(path, out)
    moved = path.rename(path.with_name("b.txt"))
    for _ in range(2):
        assert prepare(moved, out).fingerprint == first.fingerprint
    assert opened_names == ["a.txt", "a.txt", "b.txt"]


def test_prepare_accepts_equivalent_iterable(out):
    assert prepare(["red fox"], out).fingerprint == prepare(iter(["Red fox."]), out).fingerprint


def test_prepare_rejects_output_with_other_corpus(write_file, out):
    path = write_file("a.txt", "red fox")
    prepare(path, out)
    before = read_directory(out)
    with pytest.raises(UserError, match="--tokenizer text, not whitespace"):
        prepare(path, out, CorpusConfig(tokenizer="whitespace"))
    with pytest.raises(UserError, match=r"2 tokens, not 3.*without .*b\.txt"):
        prepare([path, write_file("b.txt", "more")], out)
    with pytest.raises(UserError, match="other words"):
        prepare(write_file("a.txt", "blue jay"), out)
    assert read_directory(out) == before


def test_prepare_rejects_nonempty_output_directory(write_file, out):
    user_file = write_file("run/corpus/corpus.json", '{"text": "user"}')
    for target in (out, user_file):
        with pytest.raises(UserError, match="is not empty"):
            prepare(["red fox"], target)
    assert list(out.iterdir()) == [user_file]


def test_prepare_returns_prepared_corpus_unchanged(write_file, out, tmp_path):
    config = CorpusConfig(tokenizer="whitespace")
    first = prepare(["Red fox"], out, config)
    unused = tmp_path / "unused"
    for corpus in (out, [out], str(out), first):
        assert (
            prepare(corpus, unused).config == prepare(corpus, unused, config).config == first.config
        )
        with pytest.raises(UserError, match="--lines auto, not wrapped"):
            prepare(corpus, unused, CorpusConfig(lines="wrapped"))
    with pytest.raises(UserError, match="give it alone"):
        prepare([out, write_file("a.txt", "more")], unused)
    assert not unused.exists()


def test_prepare_cleans_up_and_propagates_iterable_error(out):
    def raise_after_texts():
        yield from ["red fox"] * 100
        raise KeyError("user")

    with pytest.raises(KeyError, match="user"):
        prepare(raise_after_texts(), out)
    assert not out.parent.exists()


@pytest.mark.parametrize(
    "kill_point", ["writer.TokenWriter.finish_corpus", "DirectoryFormat.write_manifest"]
)
def test_prepare_restarts_after_kill(out, decode_sentences, kill_point):
    script = f"""
import os, sys
from w2vjax.corpus import prepare, writer
from w2vjax.io.directory import DirectoryFormat
writer.SHARD_TOKENS = 1
{kill_point} = lambda *args, **options: os._exit(9)
prepare(["old words here"], sys.argv[1])
"""
    assert subprocess.run([sys.executable, "-c", script, out], check=False).returncode == 9
    with pytest.raises(UserError, match="not a prepared corpus"):
        PreparedCorpus.open(out)
    assert decode_sentences(prepare(["red fox"], out)) == ["red fox"]
    expected = {"corpus.json", "documents.int64", "tokens-00000.int32", "vocabulary.arrow"}
    assert set(read_directory(out)) == expected


def test_concurrent_preparations_read_once(write_file, out, opened_names):
    path = write_file("a.txt", "red fox " * 10_000)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: prepare(path, out).num_tokens, range(4)))
    assert (results, opened_names) == ([20_000] * 4, ["a.txt"])


def test_prepare_command_prints_summary_or_error(write_file, out, capsys):
    paths = [str(write_file("a.txt", "Red fox")), str(write_file("b.txt", "red"))]
    assert main(["prepare", *paths, "--out", str(out), "--tokenizer", "whitespace"]) == 0
    assert "3 tokens, 3 distinct words" in capsys.readouterr().out
    assert main(["prepare", "gone.txt", "--out", str(out)]) == 1
    assert capsys.readouterr().err == "w2vjax prepare: 'gone.txt' is not a file or directory\n"


def test_prepare_command_imports_neither_jax_nor_tensorflow(write_file, out):
    script = """
import sys
from w2vjax.cli.main import main
main(["prepare", sys.argv[1], "--out", sys.argv[2]])
print(sorted({"jax", "tensorflow", "tensorflow_datasets"} & set(sys.modules)))
"""
    command = [sys.executable, "-c", script, write_file("a.txt", "red fox"), out]
    assert subprocess.check_output(command, text=True).splitlines()[-1] == "[]"
    assert (out / "corpus.json").is_file()


@pytest.mark.parametrize(
    ("stored", "requested", "message"),
    [
        ({"tokenizer": "whitespace"}, {"tokenizer": "text"}, "--tokenizer whitespace, not text"),
        ({"phrases": 1}, {"phrases": 0}, "--phrases 1, not 0"),
        ({"lines": "wrapped"}, {"lines": "auto"}, "--lines wrapped, not auto"),
        ({"phrases": 1, "phrase_min_count": 2}, {"phrase_min_count": 5}, "count 2, not 5"),
        ({"phrases": 1}, {"max_tokens": 1}, "--max-tokens unset, not 1"),
        ({}, {"phrase_min_count": 5}, "no effect without --phrases"),
    ],
)
def test_explicit_option_that_prepared_corpus_lacks_is_rejected(
    prepare_corpus, stored, requested, message
):
    corpus = prepare_corpus(["red fox"], **stored)
    assert prepare_corpus(corpus.path).path == prepare_corpus(corpus, **stored).path == corpus.path
    with pytest.raises(UserError, match=message):
        prepare_corpus(corpus.path, **requested)

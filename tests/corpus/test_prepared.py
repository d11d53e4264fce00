import json

import numpy as np
import pytest

from w2vjax.corpus import PreparedCorpus, integrity, prepare, writer
from w2vjax.corpus.chunks import Chunk
from w2vjax.errors import UserError


def test_prepared_corpus_orders_ids_by_count(prepare_corpus):
    corpus = PreparedCorpus.open(prepare_corpus(["Zoo the cat. The ant", "the cat"]).path)
    assert corpus.words() == ["the", "cat", "ant", "zoo"]
    assert (corpus.words(2), corpus.words(0), len(corpus.words(9))) == (["the", "cat"], [], 4)
    assert (corpus.counts.tolist(), corpus.counts.dtype) == ([3, 2, 1, 1], np.int64)
    tokens = [~3, 0, 1, ~0, 2, ~0, 1]
    assert corpus.read(np.array([0]), 7).tolist() == [tokens]
    assert np.fromfile(corpus.path / "tokens-00000.int32", "<i4").tolist() == tokens
    assert corpus.format_summary() == (
        "7 tokens, 4 distinct words, 3 sentences, 2 documents (--tokenizer text, --lines separate)"
    )


@pytest.mark.parametrize("shard", [1, 7, 25, 1000])
@pytest.mark.parametrize("length", [1, 5, 50, 120])
def test_read_crosses_shards_and_wraps(prepare_corpus, monkeypatch, shard, length):
    monkeypatch.setattr(writer, "SHARD_TOKENS", shard)
    corpus = prepare_corpus([[f"{number:02d}" for number in range(50)]])
    tokens = np.array([~0, *range(1, 50)])
    starts = np.arange(-60, 160)
    spans = corpus.read(starts, length)
    assert spans.dtype == np.int32
    np.testing.assert_array_equal(spans, tokens[(starts[:, None] + np.arange(length)) % 50])


def test_fingerprint_depends_only_on_content(prepare_corpus, write_file):
    different = [["a b a"], ["a a b"], ["a c a"], ["a b\na", ""], ["a b", "a"]]
    different += [[["ab", "c"]], [["a", "bc"]], ["a b\na"]]
    assert len({prepare_corpus(corpus).fingerprint for corpus in different}) == len(different)
    assert (
        prepare_corpus(write_file("a.txt", "A, b a!")).fingerprint
        == prepare_corpus([["a", "b", "a"]]).fingerprint
    )


def test_writer_counts_beyond_int32(prepare_corpus, tmp_path):
    """The writer resumes after 2³² tokens of one word, which sparse files represent."""
    before, shard = 2**32, writer.SHARD_TOKENS
    directory = prepare_corpus(["the end"]).path
    (directory / "tokens-00000.int32").unlink()
    (directory / "documents.int64").write_bytes(bytes(8))
    token_writer = writer.TokenWriter(directory)
    token_writer.token_count, token_writer.document_count, token_writer.counts = (
        before,
        1,
        np.array([0, before]),
    )
    token_writer.append_chunk(Chunk(np.array([~1, 0, 1], np.int32), np.array([0])))
    token_writer.finish_corpus(["end", "the"])
    for number in range(before // shard):
        with (directory / f"tokens-{number:05d}.int32").open("wb") as file:
            file.truncate(4 * shard)
    manifest = json.loads((directory / "corpus.json").read_text())
    manifest |= {"tokens": token_writer.token_count, "documents": token_writer.document_count}
    (directory / "corpus.json").write_text(json.dumps(manifest))

    corpus = PreparedCorpus.open(directory)
    assert (corpus.words(), corpus.counts.tolist()) == (["the", "end"], [before + 2, 1])
    assert corpus.document_bounds.tolist() == [0, before, before + 3]
    spans = corpus.read(np.array([before - 1, before + 1, 2**31]), 3)
    assert spans.tolist() == [[0, ~0, 1], [1, 0, 0], [0, 0, 0]]


@pytest.mark.parametrize("name", ["tokens-00000.int32", "vocabulary.arrow", "corpus.json"])
def test_open_rejects_truncated_file(prepare_corpus, name):
    path = prepare_corpus(["word " * 100]).path / name
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(UserError, match="corrupt"):
        PreparedCorpus.open(path.parent)


def test_open_rejects_other_directory_or_format(prepare_corpus, tmp_path):
    with pytest.raises(UserError, match="not a prepared corpus"):
        PreparedCorpus.open(tmp_path)
    path = prepare_corpus(["word"]).path
    (path / "corpus.json").write_text('{"w2vjax_corpus_format": 2}')
    with pytest.raises(UserError, match="format 2"):
        PreparedCorpus.open(path)


@pytest.mark.parametrize("max_hashed_tokens", [0, 1 << 26], ids=["sampled", "hashed"])
@pytest.mark.parametrize("filler", [b"\0", b"junk"])
def test_prepare_rejects_overwritten_shard(
    write_file, tmp_path, monkeypatch, filler, max_hashed_tokens
):
    monkeypatch.setattr(integrity, "MAX_HASHED_TOKENS", max_hashed_tokens)
    source, out = write_file("a.txt", "red fox and dog. " * 2000), tmp_path / "out"
    prepare(source, out).verify_content()
    shard = out / "tokens-00000.int32"
    shard.write_bytes(shard.read_bytes()[:16_000] + filler * (16_000 // len(filler)))
    for corpus, directory in [(source, out), (out, tmp_path / "unused")]:
        with pytest.raises(UserError, match=r"out is corrupt.*fingerprint"):
            prepare(corpus, directory)


def test_verify_content_hashes_large_corpus_only_if_page_is_suspect(prepare_corpus, monkeypatch):
    monkeypatch.setattr(integrity, "MAX_HASHED_TOKENS", 0)
    varied, constant = prepare_corpus(["red fox " * 2000]), prepare_corpus(["red " * 4000])
    constant.verify_content()
    monkeypatch.setattr(integrity, "compute_fingerprint", lambda *arguments: "other")
    varied.verify_content()
    with pytest.raises(UserError, match="corrupt"):
        constant.verify_content()

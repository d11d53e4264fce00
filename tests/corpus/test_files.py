import bz2
import gzip
import io
import json
import lzma
import os
import tarfile
import threading
import tracemalloc
import zipfile

import pyarrow as pa
import pytest

from w2vjax import limits
from w2vjax.corpus import STATE_OF_THE_UNION, blocks, prepare, writer
from w2vjax.errors import UserError

TEXT = "the café opens\nthe cat naps\n"
SENTENCES = ["the café opens", "the cat naps"]


def make_zip(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def make_tar(data):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        member = tarfile.TarInfo("a.txt")
        member.size = len(data)
        archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


COMPRESSORS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
    "zip": lambda data: make_zip({"a.txt": data}),
}


@pytest.mark.parametrize("tokenizer", ["text", "whitespace"])
@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TEXT,
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        "\n\n" + TEXT.replace("\n", "\n \n\n"),
        TEXT.rstrip(),
        TEXT.replace("\nthe", "\n\ufeffthe"),
    ],
    ids=["bom", "crlf", "cr", "blank lines", "no final newline", "bom from concatenation"],
)
@pytest.mark.parametrize("repeats", [1, 5000], ids=["read at once", "streamed"])
def test_text_file_ignores_bom_and_line_end_style(
    read_sentences, write_file, text, tokenizer, repeats
):
    path = write_file("a.txt", "\n".join([text] * repeats))
    assert read_sentences(path, tokenizer=tokenizer) == SENTENCES * repeats


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_encoding_option_decodes_file(read_sentences, write_file, encoding):
    path = write_file("old.txt", TEXT.encode(encoding))
    with pytest.raises(UserError, match=r"old\.txt.*--encoding"):
        read_sentences(path)
    assert read_sentences(path, encoding=encoding) == SENTENCES


@pytest.mark.parametrize("kind", COMPRESSORS)
def test_compressed_file_matches_plain_text(read_sentences, write_file, kind):
    assert (
        read_sentences(write_file(f"a.txt.{kind}", COMPRESSORS[kind](TEXT.encode()))) == SENTENCES
    )


@pytest.mark.parametrize("kind", ["gz", "bz2", "xz", "zst"])
def test_compressed_file_reads_concatenated_streams(read_sentences, write_file, kind):
    assert (
        read_sentences(write_file(f"a.{kind}", COMPRESSORS[kind](TEXT.encode()) * 2))
        == SENTENCES * 2
    )


@pytest.mark.parametrize("kind", COMPRESSORS)
def test_compressed_file_rejects_truncation(prepare_corpus, write_file, kind):
    data = COMPRESSORS[kind](" ".join(map(str, range(40_000))).encode())
    with pytest.raises(UserError, match=rf"cut\.{kind}.*truncated"):
        prepare_corpus(write_file(f"cut.{kind}", data[: len(data) * 3 // 4]))


def test_zip_members_are_read_as_files(prepare_corpus, decode_sentences, write_file):
    members = {
        "b/2.jsonl.gz": gzip.compress(b'{"text": "two"}'),
        "1.txt": "one",
        "b/.DS_Store": b"\0",
        "__MACOSX/1.txt": b"\0",
    }
    path = write_file("books.zip", make_zip(members))
    corpus = prepare_corpus(path)
    assert decode_sentences(corpus) == ["one", "two"]
    assert corpus.get_document_names() == [f"{path}/1.txt", f"{path}/b/2.jsonl.gz:1"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "latin-1"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.7z", b"7z\xbc\xaf\x27\x1c\x00\x04 words"),
        ("a.pdf", b"%PDF-1.4\n1 0 obj\n<< /Type /Catalog >>\nendobj\n"),
        ("b.pdf", b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n"),
        ("a.tar.gz", make_tar(b"some words")),
        ("a.docx", make_zip({"word/document.xml": "words"})),
        ("a.rtf", rb"{\rtf1\ansi words}"),
        ("a.html", b"<!DOCTYPE html><p>words</p>"),
        ("late.txt", b"words " * 20_000 + b"\0\1\2"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_text_file_rejects_binary_and_markup(prepare_corpus, write_file, name, content, encoding):
    with pytest.raises(UserError, match=f"{name}.*extract its text"):
        prepare_corpus(write_file(name, content), encoding=encoding)


def test_mediawiki_fragment_is_rejected(prepare_corpus, write_file):
    with pytest.raises(UserError, match="MediaWiki XML dump"):
        prepare_corpus(
            write_file("piece.xml", "  <page>\n<title>Cat</title><text>[[Cats]] nap</text></page>")
        )


@pytest.mark.parametrize("prolog", ["", '<?xml version="1.0"?>\n'])
def test_mediawiki_dump_is_rejected(prepare_corpus, write_file, prolog):
    dump = prolog + '<mediawiki version="0.11"><page><text>[[Cats]] nap</text></page></mediawiki>'
    with pytest.raises(UserError, match=r"enwiki.*tfds:wikipedia/.*JSON Lines"):
        prepare_corpus(write_file("enwiki.xml.bz2", bz2.compress(dump.encode())))


def test_extractor_output_is_read_only_as_json(read_sentences, write_file):
    row = json.dumps({"id": "1", "title": "Cat", "text": "Cats nap."})
    assert read_sentences(write_file("AA/wiki_00", row)) == ["cats nap"]
    with pytest.raises(UserError, match="--json"):
        read_sentences(write_file("AA/wiki_01", '<doc id="1" title="Cat">\nCats nap.\n</doc>'))


def test_directory_and_glob_give_sorted_visible_files(read_sentences, write_file, tmp_path):
    for name in ("b/2.txt", "a [1].txt", "c.txt", ".DS_Store", ".git/x.txt", "Thumbs.db"):
        write_file(f"books/{name}", name[0])
    books = tmp_path / "books"
    (books / "b" / "loop").symlink_to(books / "b")
    assert read_sentences(books) == read_sentences(f"{books}/*") == ["a", "b", "c"]
    (books / "b" / "loop").unlink()
    assert read_sentences(f"{books}/**") == read_sentences(f"{books}/**/*.txt") == ["a", "b", "c"]
    assert read_sentences(str(books / "a [1].txt")) == ["a"]
    assert read_sentences([books / "c.txt", books / "b"]) == ["c", "b"]
    assert read_sentences(path for path in [books / "c.txt", books / "b"]) == ["b", "c"]


@pytest.mark.parametrize("pattern", ["", "/*", "/**/*"])
def test_directory_skips_output_directories(decode_sentences, write_file, tmp_path, pattern):
    write_file("books/a.txt", "book")
    write_file("books/notes/config.json", '{"text": "notes"}')
    write_file("books/runs/1/config.json", '{"w2vjax_run_format": 1}')
    write_file("books/runs/1/logs/metrics.jsonl", '{"text": "loss"}')
    prepare(["other words"], tmp_path / "books/prepared")
    for _ in range(2):
        corpus = prepare(f"{tmp_path}/books{pattern}", tmp_path / "books/runs/2/corpus")
        assert decode_sentences(corpus) == ["book", "notes"]
    with pytest.raises(UserError, match="run directory"):
        prepare(tmp_path / "books/runs/1", tmp_path / "out")


def test_prepare_rejects_missing_or_empty_input(prepare_corpus, write_file, tmp_path):
    (tmp_path / "empty_directory").mkdir()
    for corpus, message in [
        (tmp_path / "gone.txt", r"gone\.txt.* is not a file or directory"),
        (f"{tmp_path}/*.gone", "no file matches"),
        (tmp_path / "empty_directory", "empty.*empty_directory"),
        (write_file("nil.txt", ""), r"empty.*nil\.txt"),
        (write_file("nil.csv", "\n"), r"empty.*nil\.csv"),
        (write_file("nil.jsonl", ""), r"empty.*nil\.jsonl"),
        (write_file("dots.txt", "... !\n"), "empty.*--tokenizer text"),
    ]:
        with pytest.raises(UserError, match=message):
            prepare_corpus(corpus)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_pipe_is_read_every_time(decode_sentences, tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    threading.Thread(target=pipe.write_bytes, args=[TEXT.encode()], daemon=True).start()
    assert decode_sentences(prepare(pipe, tmp_path / "out")) == SENTENCES
    threading.Thread(target=pipe.write_bytes, args=[b"other"], daemon=True).start()
    with pytest.raises(UserError, match="another corpus"):
        prepare(pipe, tmp_path / "out")


@pytest.mark.parametrize("separator", [" ", "\u00a0"])
def test_long_line_is_read_in_bounded_memory(prepare_corpus, write_file, monkeypatch, separator):
    monkeypatch.setattr(blocks, "BLOCK_SIZE", 1 << 14)
    monkeypatch.setattr(writer, "CPU_COUNT", 2)
    repeats = 40_000
    path = write_file("line.txt", f"{'a' * 70}{separator}{'b' * 60}{separator}" * repeats)
    tracemalloc.start()
    try:
        corpus = prepare_corpus(path)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (corpus.counts.tolist(), corpus.num_sentences) == ([repeats, repeats], 1)
    assert peak < path.stat().st_size / 2


def test_text_without_whitespace_is_rejected(prepare_corpus, write_file, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TOKEN_CHARACTERS", 1000)
    with pytest.raises(UserError, match=r"dna\.txt.*whitespace"):
        prepare_corpus(write_file("dna.txt", "acgt" * 400_000))


def test_state_of_the_union_has_expected_size(prepare_corpus):
    with lzma.open(STATE_OF_THE_UNION) as lines:
        rows = [json.loads(line) for line in lines]
    assert (rows[0]["year"], rows[0]["president"]) == (1790, "George Washington")
    assert {tuple(row) for row in rows} == {("year", "president", "party", "text")}
    corpus = prepare_corpus(STATE_OF_THE_UNION)
    assert corpus.num_documents == len(rows) == 237
    assert corpus.num_tokens == pytest.approx(2e6, rel=0.01)
    assert corpus.words(2) == ["the", "of"]
    assert "--lines wrapped" not in corpus.format_summary()
    assert STATE_OF_THE_UNION.with_name("CREDITS.md").is_file()


CONLLU = "1\tCats\tcat\tNOUN\tNNS\t_\t2\tnsubj\t_\t_\n2\tnap\tnap\tVERB\tVBP\t_\t0\troot\t_\t_\n"


@pytest.mark.parametrize("documents", ["files", "lines"])
@pytest.mark.parametrize(
    ("content", "format_name"),
    [
        (CONLLU, "CoNLL-U"),
        ("# sent_id = 1\n# text = Cats nap\n" + CONLLU, "CoNLL-U"),
        ("-DOCSTART- -X- -X- O\n\nCats NNS B-NP O\n", "CoNLL format"),
        ("It\tO\nParis\tB-location\n\n" * 15, "CoNLL format"),
        ("# id = 1\nEU NNP B-NP B-ORG\nrejects VBZ B-VP O", "CoNLL format"),
        ("O\tsee\r\nB-ACTOR\tbruce\r\n", "CoNLL format"),
        ("\ufeff1\r\n00:00:01,000 --> 00:00:02,000\r\nCats nap.\r\n", "SRT"),
        ("WEBVTT\n\n00:01.000 --> 00:02.000\nCats nap.\n", "WebVTT"),
        ("0:00:01.000,0:00:02.000\nCats nap.\n", "SBV"),
        ("[Script Info]\nTitle: Cats\n", "SubStation Alpha"),
    ],
)
def test_annotated_text_is_rejected_by_format_name(
    prepare_corpus, write_file, content, format_name, documents
):
    with pytest.raises(UserError, match=rf"a\.txt.*{format_name}.*extract the"):
        prepare_corpus(write_file("a.txt", content), documents=documents)


def test_text_that_starts_with_heading_or_number_is_accepted(read_sentences, write_file):
    assert read_sentences(write_file("a.txt", "# Cats\n1\tnap\n")) == ["cats", "1 nap"]
    assert read_sentences(write_file("b.txt", "1\n10:30 tea\n")) == ["1", "10 30 tea"]


@pytest.mark.parametrize("suffix", [".conll", ".conllu", ".IOB", ".bio"])
def test_conll_suffix_is_rejected(prepare_corpus, write_file, suffix):
    with pytest.raises(UserError, match=r"CoNLL format.*rename it"):
        prepare_corpus(write_file(f"a{suffix}.gz", gzip.compress(b"Cats\tNNS\nnap\tVBP\n")))


def test_prose_and_pairs_are_not_conll(read_sentences, write_file):
    path = write_file("a.txt", "blood type O\nmake a U-turn\nthe end\n")
    assert read_sentences(path) == ["blood type o", "make a u turn", "the end"]
    path = write_file("pairs.txt", "It\tO\nParis\tB-location\n")
    assert read_sentences(path, documents="pairs") == ["It O", "Paris B-location"]

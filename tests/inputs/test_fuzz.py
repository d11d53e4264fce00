"""Corrupt valid files at random: each parser gives a valid result, or a one-line error."""

import gzip
import io
import random
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from w2vjax import evaluation
from w2vjax.config import CorpusConfig
from w2vjax.corpus import PreparedCorpus, prepare
from w2vjax.errors import UserError
from w2vjax.vectors import Vectors, load, save
from w2vjax.vectors.arithmetic import parse_sums
from w2vjax.vectors.subwords import Subwords

pytestmark = pytest.mark.filterwarnings("error")

CASES = 100
FRAGMENTS = [
    *(bytes([byte]) for byte in b"\0\1\t\n\r \x1b\"#',-.0129:;[\\]e{|}\x7f\x80\xff"),
    *(text.encode() for text in ["\ufeff", "\xa0", "\x85", "\u2028", "日本", "\u0301", "\n\n"]),
    *b"nan inf 1e999 null true [] {} \\ud800 &#0; &#x110000; text word1 score".split(),
    *(b"9" * 20, b"\xff\xff\xff\x7f", b"\0\0\0\0", b"[" * 2000),
]
MODEL = Vectors(["man", "café", "king", "1990"], np.random.default_rng(0).normal(size=(4, 3)))


def corrupt_bytes(data, seed):
    """Yield copies of `data` in which a few spans are deleted, repeated, overwritten or added."""
    rng = random.Random(seed)
    for _ in range(CASES):
        copy = bytearray(data)
        for _ in range(rng.choice([1, 1, 2, 5])):
            # Favor the header, which affects parsing the most.
            offset = rng.randrange(1 + min(len(copy), rng.choice([100, 600, len(copy)])))
            fragment = rng.choice(
                [*FRAGMENTS, b"", b"", copy[offset : offset + 30], rng.randbytes(1)]
            )
            [length] = rng.choices([len(fragment), 0, 7, len(copy)], [9, 6, 2, 1])
            copy[offset : offset + length] = fragment
        yield bytes(copy)


def run_fuzz_cases(path, seed, read_input):
    read_input(path)
    errors = []
    for content in corrupt_bytes(path.read_bytes(), seed):
        path.write_bytes(content)
        try:
            read_input(path)
        except UserError as error:
            assert "\n" not in str(error), content
            assert str(path.parent) in str(error), content
            errors.append(error)
    return errors


def make_zip(name, content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def make_parquet(**columns):
    pq.write_table(pa.table(columns), buffer := io.BytesIO())
    return buffer.getvalue()


CORPORA = {
    "a.txt": "Mr. Fox won't <b>run</b> &amp; hide.\nCafé 3.14 u.s.\n\nEnd".encode(),
    "a.csv": b'Title\n\nid,text\n1,"Red, ""ripe""\nfruit"\n2,dog\n',
    "a.tsv": b'id\tbody\n1\t"Go" he said\n2\tdog\n',
    "a.jsonl": b'{"id": 1, "text": "Red fox"}\n{"id": 2, "text": ["a", "b"]}\n',
    "a.json": b'[{"id": 1, "text": "Red fox"},\n {"id": 2, "text": null}]',
    "a.parquet": make_parquet(id=[1, 2], text=["Red fox", "dog"]),
    "nested.jsonl": b'{"page": {"ids": [1, 2]}, "n": 1}\n{"page": null}\n',
    "a.zip": make_zip("a.txt", b"Red fox\n"),
}


def check_corpus(corpus):
    words, tokens = corpus.words(), corpus.read(np.array([0]), corpus.num_tokens)[0]
    assert np.bincount(np.maximum(tokens, ~tokens)).tolist() == corpus.counts.tolist()
    assert len(set(words)) == len(words)
    assert all(words)
    assert len(corpus.get_document_names()) == corpus.num_documents


@pytest.mark.parametrize("name", CORPORA)
def test_corrupt_corpus_file_gives_result_or_user_error(tmp_path, name):
    directories = (tmp_path / str(number) for number in range(CASES + 1))
    (tmp_path / name).write_bytes(CORPORA[name])
    errors = run_fuzz_cases(
        tmp_path / name, name, lambda path: check_corpus(prepare(path, next(directories)))
    )
    # Any exception is reported as corruption, which would hide a bug in a parser.
    programming_errors = LookupError, TypeError, AttributeError, RuntimeError
    assert name == "a.zip" or not [e for e in errors if isinstance(e.__cause__, programming_errors)]


@pytest.mark.parametrize("name", ["corpus.json", "phrases.json"])
def test_corrupt_corpus_record_gives_result_or_user_error(tmp_path, name):
    def read_input(path):
        corpus = PreparedCorpus.open(path.parent)
        assert corpus.format_summary()
        assert corpus.text_rules

    directory = prepare(["red fox and dog"] * 9, tmp_path / "c", CorpusConfig(phrases=1)).path
    run_fuzz_cases(directory / name, name, read_input)


def check_vectors(path):
    vectors = load(path)
    assert vectors.vectors.shape == (len(vectors), vectors.vector_size)
    assert all(isinstance(key, str) for key in vectors)
    if vectors.subwords and vectors.subwords.has_vector("unseen"):
        with np.errstate(all="ignore"):
            assert vectors["unseen"].shape == (vectors.vector_size,)


@pytest.mark.parametrize("format", ["w2vjax", "word2vec-binary", "word2vec-text", "glove"])
def test_corrupt_vector_file_gives_result_or_user_error(tmp_path, format):
    subwords = Subwords(MODEL.vectors, 2, 3, 4, np.arange(4))
    save(MODEL.replaced(subwords=subwords, documents=MODEL), tmp_path / "v", format)
    run_fuzz_cases(tmp_path / "v", format, check_vectors)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("v.gz", gzip.compress(b"a 1 2\nb 3 4\n", mtime=0)),
        ("v.zip", make_zip("v.txt", b"a 1 2\nb 3 4\n")),
    ],
    ids=["gz", "zip"],
)
def test_corrupt_compressed_file_gives_result_or_user_error(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    run_fuzz_cases(tmp_path / name, name, check_vectors)


@pytest.mark.gensim
def test_corrupt_fasttext_file_gives_result_or_user_error(tmp_path):
    from gensim.test.utils import datapath

    path = Path(datapath("crime-and-punishment.bin")).copy(tmp_path / "fasttext.bin")
    run_fuzz_cases(path, path.name, check_vectors)


@pytest.mark.parametrize(
    ("reader", "content"),
    [
        ("word_pairs", "Title\nword1,word2,score\nman,king,9.5\nman,café,1\nking,1990,3\n"),
        ("word_pairs", "# note\nman-n king-n 9.5\nman-n café-n 1\nking-n café-n 2\n"),
        ("analogies", ": a\nman king café 1990\n: b\nking man 1990 café\n"),
        ("analogies", "word1;word2;word3;target\nman;king;café;1990\n"),
        ("outliers", "word1,word2,word3,outlier\nman,king,1990,café\n"),
        ("outliers", "man\nking\n\ncafé\n1990\n"),
        ("dictionary", 'source,target\nman,"uomo"\nking,re\n'),
    ],
)
def test_corrupt_benchmark_gives_result_or_user_error(tmp_path, reader, content):
    def read_input(path):
        benchmark = getattr(evaluation, f"read_{reader}")(path)
        if reader == "dictionary":
            assert all(a and b for a, b in benchmark)
        else:
            [score] = evaluation.evaluate(MODEL, [benchmark]).scores.values()
            assert score.total
            assert score.value is None or -1.001 < score.value <= 100

    (tmp_path / "benchmark").write_bytes(content.encode())
    run_fuzz_cases(tmp_path / "benchmark", content, read_input)


def test_random_expression_gives_result_or_user_error():
    rng = random.Random(0)
    for _ in range(10 * CASES):
        parts = rng.choices(["man", "c++", "+", "-", "−", " ", "|"], k=rng.randrange(8))
        try:
            sums = parse_sums("".join(parts).split("|"), {"man", "c++"})
        except UserError as error:
            assert "expected a word" in str(error)
        else:
            assert all(positive or negative for positive, negative in sums)

"""Co-occurrence counts against a worked example and a reference, and their cache."""

import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import pytest

from w2vjax import UserError
from w2vjax.config import TrainConfig
from w2vjax.corpus import prepare
from w2vjax.counts import cooccurrence, cooccurrences, count_file, windows

SENTENCES = ["I like deep learning.", "I like NLP. I enjoy flying."]
WORD_ORDER = ["i", "like", "enjoy", "deep", "learning", "nlp", "flying"]
WEIGHTS = {
    "flat": lambda distance, window: 1,
    "linear": lambda distance, window: (window - distance + 1) / window,
    "harmonic": lambda distance, window: 1 / distance,
}


def reorder_matrix(counts, words):
    indices = [counts.rows.index(word) for word in words]
    return counts.matrix.toarray()[np.ix_(indices, indices)]


def count_reference(sentences, words, window, weight):
    matrix, word_ids = np.zeros((len(words), len(words))), {w: i for i, w in enumerate(words)}
    for sentence in sentences:
        ids = [word_ids[word] for word in sentence if word in word_ids]
        for i, word in enumerate(ids):
            for j, context in enumerate(ids):
                if 0 < abs(i - j) <= window:
                    matrix[word, context] += weight(abs(i - j), window)
    return matrix


@pytest.fixture(scope="module")
def sentences():
    rng = np.random.default_rng(0)
    lengths = [*rng.integers(1, 25, 150), 400]
    return [[f"w{word}" for word in rng.zipf(1.3, length) % 300] for length in lengths]


def test_cooccurrences_match_worked_example():
    assert reorder_matrix(cooccurrences(SENTENCES, window=1), WORD_ORDER).tolist() == [
        [0, 2, 1, 0, 0, 0, 0],
        [2, 0, 0, 1, 0, 1, 0],
        [1, 0, 0, 0, 0, 0, 1],
        [0, 1, 0, 0, 1, 0, 0],
        [0, 0, 0, 1, 0, 0, 0],
        [0, 1, 0, 0, 0, 0, 0],
        [0, 0, 1, 0, 0, 0, 0],
    ]
    weighted = reorder_matrix(
        cooccurrences(SENTENCES, window=2, window_weights="harmonic"), WORD_ORDER
    )
    assert weighted[:2].tolist() == [[0, 2, 1, 0.5, 0, 0.5, 0.5], [2, 0, 0, 1, 0.5, 1, 0]]


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("window", [1, 4, 1000])
def test_cooccurrences_match_reference(sentences, window, weights):
    counts = cooccurrences(sentences, window=window, window_weights=weights, min_count=3)
    expected = count_reference(sentences, counts.rows, window, WEIGHTS[weights])
    np.testing.assert_allclose(counts.matrix.toarray(), expected, rtol=1e-6)
    assert counts.matrix.nnz == np.count_nonzero(expected)


def test_cooccurrences_count_in_parts_under_small_budget(sentences, monkeypatch):
    monkeypatch.setattr(windows, "BLOCK_PAIRS", 64)
    monkeypatch.setattr(count_file, "MERGE_BLOCK_ENTRIES", 500)
    monkeypatch.setattr(windows, "count_chunk", spy := Mock(wraps=windows.count_chunk))
    counts = cooccurrences(sentences, window=3, window_weights="harmonic", count_memory=3e-6)
    chunk_sizes = [len(call.args[0]) for call in spy.call_args_list]
    assert len(chunk_sizes) > cooccurrence.MAX_PARTS
    assert max(chunk_sizes) < 250
    expected = count_reference(sentences, counts.rows, 3, WEIGHTS["harmonic"])
    np.testing.assert_allclose(counts.matrix.toarray(), expected, rtol=1e-6)


def test_cooccurrences_use_64_bit_keys_for_large_vocabulary():
    words = [f"w{index}" for index in range(40_000)]
    counts = cooccurrences([words], window=1)
    rows, columns = (
        np.array([int(w[1:]) for w in counts.rows])[i] for i in counts.matrix.nonzero()
    )
    assert counts.matrix.sum() == counts.matrix.nnz == 2 * (len(words) - 1)
    assert (abs(rows - columns) == 1).all()


def test_subsampling_is_independent_of_memory_budget(sentences, tmp_path):
    def count_pairs(name, **options):
        config = TrainConfig(window=2, window_weights="flat", min_count=1, **options)
        corpus = prepare(sentences, tmp_path / name)
        return cooccurrence.load_or_count_pairs(corpus, config).read_matrix()

    subsampled = count_pairs("a", subsample=1e-3, count_memory=1)
    assert subsampled[[0]].sum() < 0.2 * count_pairs("a", count_memory=1)[[0]].sum()
    assert not (subsampled != count_pairs("b", subsample=1e-3, count_memory=1e-5)).nnz
    assert (subsampled != count_pairs("a", subsample=1e-3, count_memory=1, seed=1)).nnz


def test_cache_is_reused_for_each_setting(tmp_path, monkeypatch):
    corpus = prepare(SENTENCES, tmp_path)
    first = cooccurrences(corpus, window=1)
    assert cooccurrences(corpus, window=2).matrix.sum() > first.matrix.sum()
    monkeypatch.setattr(windows, "count_chunk", None)
    assert not (cooccurrences(tmp_path, window=1).matrix != first.matrix).nnz


def test_cache_is_not_written_when_counting_fails(tmp_path, monkeypatch):
    monkeypatch.setattr(windows, "_count_rows", lambda: None)
    with pytest.raises(TypeError):
        cooccurrences(prepare(SENTENCES, tmp_path))
    assert not list(tmp_path.glob("*.counts"))


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda data: data[:-8],
        lambda data: b"",
        lambda data: bytes(16) + data[16:],
        lambda data: data[:38] + bytes([data[38] ^ 1]) + data[39:],
    ],
    ids=["truncated", "empty", "zeroed", "bit-flip"],
)
def test_cache_is_replaced_when_corrupt(tmp_path, monkeypatch, caplog, corrupt):
    monkeypatch.setattr(count_file, "CHECKSUM_BLOCK_BYTES", 32)
    corpus = prepare(SENTENCES, tmp_path)
    expected = cooccurrences(corpus).matrix
    [path] = tmp_path.glob("*.counts")
    path.write_bytes(corrupt(path.read_bytes()))
    assert not (cooccurrences(corpus).matrix != expected).nnz
    assert f"{path.name} is corrupt or stale" in caplog.text


def test_cache_is_replaced_when_copied_from_another_corpus(tmp_path):
    corpus, other = prepare(["a b c"], tmp_path / "one"), prepare(["a c b"], tmp_path / "other")
    expected = cooccurrences(corpus, window=1).matrix
    assert (cooccurrences(other, window=1).matrix != expected).nnz
    for pattern in "*.counts", "*.checksum":
        next(other.path.glob(pattern)).replace(next(corpus.path.glob(pattern)))
    assert not (cooccurrences(corpus, window=1).matrix != expected).nnz


def test_cache_without_checksum_is_recounted(tmp_path):
    corpus = prepare(SENTENCES, tmp_path)
    expected = cooccurrences(corpus).matrix
    next(tmp_path.glob("*.checksum")).unlink()
    [path] = tmp_path.glob("*.counts")
    path.write_bytes(bytes(16) + path.read_bytes()[16:])
    assert not (cooccurrences(corpus).matrix != expected).nnz


def test_cache_in_read_only_corpus_is_used_unless_corrupt(tmp_path, monkeypatch):
    corpus = prepare(SENTENCES, tmp_path)
    expected = cooccurrences(corpus).matrix
    monkeypatch.setattr(cooccurrence.os, "access", lambda *_: False)
    assert not (cooccurrences(corpus).matrix != expected).nnz
    [checksum_path] = tmp_path.glob("*.checksum")
    checksum_path.write_text("0")
    with pytest.raises(UserError, match="read-only, and has no valid cooccurrences-"):
        cooccurrences(corpus)
    checksum_path.unlink()
    assert not (cooccurrences(corpus).matrix != expected).nnz


def test_concurrent_processes_count_once(topics, tmp_path):
    prepare(topics, tmp_path)
    command = [sys.executable, "-m", "w2vjax", "cooccur", tmp_path, "--count-memory", "2e-5"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    processes = [subprocess.Popen(command, **pipes) for _ in range(2)]
    stdouts, stderrs = zip(*(process.communicate() for process in processes), strict=True)
    assert stdouts[0] == stdouts[1]
    assert "200 rows" in stdouts[0]
    assert "".join(stderrs).count("counting pairs") == 1


@pytest.mark.parametrize(
    ("corpus", "options", "message"),
    [
        ([["a"], ["b"]], {}, "no pair to count"),
        (SENTENCES, {"window": 0}, "--window must be"),
        (SENTENCES, {"window_weights": "round"}, "flat or linear or harmonic"),
        (SENTENCES, {"min_count": 9}, "no word reaches --min-count 9"),
    ],
)
def test_cooccurrences_reject_invalid_input(corpus, options, message):
    with pytest.raises(UserError, match=message):
        cooccurrences(corpus, **options)

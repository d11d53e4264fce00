"""Above a limit, a command prints one line, even with little memory and CPU time."""

import gzip
import json
import os
import re
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from w2vjax import limits
from w2vjax.config import CorpusConfig, TrainConfig
from w2vjax.corpus import prepare
from w2vjax.errors import UserError
from w2vjax.vectors import Vectors, load, save
from w2vjax.vectors.formats.fasttext import MAGIC

MEGABYTE = 1 << 20
# One process runs every command. The address space limit adds to what the imports have mapped.
LIMITED_SCRIPT = """
import contextlib, io, json, resource, sys
import w2vjax.cli.evaluate, w2vjax.cli.plot, w2vjax.cli.prepare, w2vjax.cli.queries
from w2vjax.cli.main import main
mapped = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (mapped + (1 << 30),) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
for line in sys.argv[1:]:
    with contextlib.redirect_stderr(io.StringIO()) as errors:
        print(json.dumps([main(line.split()), errors.getvalue()]))
"""


def make_gzip_bomb(start, filler):
    """Return a gzip file of a few megabytes that expands to 2 GB, twice the memory limit."""
    return gzip.compress(start) + gzip.compress(filler * (MEGABYTE // len(filler)), 6) * 2048


def make_fasttext_file(dim=2, words=1, buckets=1, max_n=6):
    settings = struct.pack("<i12id", 12, dim, 5, 5, 5, 5, 1, 2, 2, buckets, 3, max_n, 100, 1e-4)
    return MAGIC + settings + struct.pack("<3i2q", words, words, 0, 9, -1) + b"a\0" + bytes(99)


ROW = b"a " + np.float32([1, 2]).tobytes()
PREPARE, SIMILAR, EVAL = "prepare {} --out out", "similar {} a", "eval many.bin --similarity {}"
CASES = {
    "token.txt": (PREPARE, (b"", b"acgt"), "16,777,216 characters with no new word"),
    "row.jsonl": (PREPARE, (b'{"text": "', b"word "), "more than 134,217,728 characters"),
    "cell.csv": (PREPARE, (b'text\n"', b"word " * 200 + b"\n"), "line 2 .*134,217,728 characters"),
    "item.json": (PREPARE, (b'[{"text": "', b"word "), "more than 134,217,728 characters"),
    "rows.bin": (SIMILAR, b"2000000001 2\n" + ROW, "limit is 2,000,000,000"),
    "claimed.bin": (SIMILAR, b"2000000000 2\n" + ROW, "need 16.0 GB.*--limit"),
    "claimed.vec": (SIMILAR, b"2000000000 2\na 1 2\n", "ends after row 1"),
    "wide.bin": (SIMILAR, b"1 99999999999999999999\n" + ROW, "dimensions, but the limit"),
    "wide.vec": (SIMILAR, b"1 99999999999\n", "dimensions, but the limit is 100,000"),
    "wide.txt": (SIMILAR, b"a" + b" 1" * 100_001, "100,001 dimensions"),
    "line.txt": (SIMILAR, (b"a", b" 1"), "more than 4,194,304 characters"),
    "late.txt": (SIMILAR, (b"a 1\n" * 99, b"b"), "more than 4,194,304 characters"),
    "key.txt": (SIMILAR, b"a" * 100_001 + b" 1 2\n", "100,001 characters in a key"),
    "key.bin": (SIMILAR, (b"2 2\n" + ROW, b"b"), "row 2: the key has more than 100,000"),
    "buckets.bin": (SIMILAR, make_fasttext_file(buckets=2**31 - 1), "truncated"),
    "words.bin": (SIMILAR, make_fasttext_file(words=10**9), "truncated"),
    "ngrams.bin": (SIMILAR, make_fasttext_file(max_n=10**9), "n-gram, but the limit is 100"),
    "packed.bin": (SIMILAR, (make_fasttext_file(), b"\0"), "100 times its size.*unpack it first"),
    "header.safetensors": (SIMILAR, b'\xff\xff\xff\xff\0\0\0\0{"', "truncated"),
    "long.csv": (EVAL, (b"", b"a,b,1\n"), "more than 100,000,000 characters"),
    "lines.csv": (EVAL, b"\n" * 2_000_001, "2,000,001 lines"),
    "line.csv": (EVAL, b"a," * 3_000_000, "characters a line"),
    "plot.html": (
        "plot many.bin 0 --neighbours 10000 --overwrite --out {}",
        b"",
        "limit is 10,000",
    ),
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    if sys.platform != "linux":
        pytest.skip("only Linux enforces a limit on address space")
    directory = tmp_path_factory.mktemp("limits")
    save(Vectors(map(str, range(20_000)), np.ones((20_000, 2))), directory / "many.bin")
    for name, (_, content, _) in CASES.items():
        (directory / name).write_bytes(
            content if isinstance(content, bytes) else make_gzip_bomb(*content)
        )
    lines = [command.format(name) for name, (command, _, _) in CASES.items()]
    # Each of glibc's arenas would map 64 MB for a thread, so free memory would depend on the cores.
    environment = os.environ | {"MALLOC_ARENA_MAX": "1"}
    command = [sys.executable, "-c", LIMITED_SCRIPT, *lines]
    output = subprocess.check_output(command, cwd=directory, env=environment, text=True)
    return dict(zip(CASES, map(json.loads, output.splitlines()), strict=True))


@pytest.mark.parametrize("name", CASES)
def test_exceeded_limit_prints_one_line_with_cause(outcomes, name):
    status, errors = outcomes[name]
    [line] = errors.splitlines()
    assert status == 1
    assert re.search(f"{name.removesuffix('.html')}.*{CASES[name][2]}", line)


@pytest.mark.parametrize("name", ["v.bin", "v.vec"])
def test_vector_file_accepts_max_key_length_and_dimension(tmp_path, name):
    key = "😀" * limits.MAX_KEY_CHARACTERS
    matrix = np.random.default_rng(0).normal(size=(2, limits.MAX_DIMENSION)).astype(np.float32)
    save(Vectors(["a", key], matrix), tmp_path / name)
    np.testing.assert_array_equal(load(tmp_path / name)[["a", key]], matrix)
    with pytest.raises(UserError, match=r"100,001 characters in a key.*\.safetensors"):
        save(Vectors(["a", key + "!"], matrix), tmp_path / name)


def test_prepare_rejects_too_many_distinct_words(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_WORDS", 3)
    assert len(prepare(["a b c a"], tmp_path / "three").counts) == 3
    with pytest.raises(UserError, match="more than 3 distinct words"):
        prepare(["a b c d"], tmp_path / "four")


def test_dim_option_has_maximum():
    assert TrainConfig(dim=100_000).dim == 100_000
    with pytest.raises(UserError, match="--dim must be an integer from 1 to 100,000, not 100001"):
        TrainConfig(dim=100_001)


def test_text_option_accepts_path():
    assert CorpusConfig(column=Path("a")).column == "a"

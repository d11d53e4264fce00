"""Properties that hold for any input, tested on seeded random inputs."""

import csv
import json
import random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from w2vjax.config import CorpusConfig
from w2vjax.corpus import blocks, prepare, text_format
from w2vjax.vectors import Vectors, load, save, saving
from w2vjax.vectors.formats import binary, text

CASES = 15
LETTERS = [*"aZé9-.#\"',;\\\xa0\x85\u2028\u0301😀", "nan", "</s>"]
PROSE = [
    *("a", "Bc", "Σ", "Mr", "7", "\u0301", "😀", "u.s", "&amp;", "<b>", "<br>", "\x1b[32m"),
    *"'\"..!,;\\]}",
    *(" ", " ", " ", " ", "\n", "\n", "\r\n", "\t", "\u00a0", "\u2028"),
]


def sample_text(rng, fragments, min_length, max_length):
    return "".join(rng.choices(fragments, k=rng.randint(min_length, max_length)))


@pytest.mark.parametrize("format", ["w2vjax", "word2vec-binary", "word2vec-text", "glove"])
def test_vectors_round_trip_exactly(tmp_path, monkeypatch, format):
    rng = random.Random(format)
    letters = LETTERS + list(" \t\n\r\0\udce9") * (format == "w2vjax")
    for _ in range(4 * CASES):
        monkeypatch.setattr(saving, "BLOCK_NUMBERS", rng.choice([1, 20, 1000]))
        monkeypatch.setattr(binary, "CHUNK_BYTES", rng.choice([30, 77, 1000]))
        monkeypatch.setattr(text, "BLOCK_CHARACTERS", rng.choice([1, 77, 1000]))
        keys = {sample_text(rng, letters, 1, 5): 0 for _ in range(rng.randint(1, 12))}
        # Any bits make a number, so a vector's bytes may look like spaces, line ends or text.
        bits = rng.randbytes(4 * len(keys) * rng.choice([1, 2, 3, 10]))
        matrix = np.frombuffer(bits, np.float32).reshape(len(keys), -1)
        saved = Vectors(keys, np.where(np.isfinite(matrix), matrix, -0.0))
        suffix = "" if format == "w2vjax" else rng.choice(["", "", ".gz", ".zst"])
        save(saved, path := tmp_path / f"v{suffix}", format)
        limit = rng.choice([None, rng.randint(1, 12)])
        loaded = load(path, limit=limit)
        assert loaded.index_to_key == saved.index_to_key[:limit]
        assert loaded.vectors.tobytes() == saved.vectors[:limit].tobytes()


def write_table(path, texts):
    rows = [{"id": number, "text": content} for number, content in enumerate(texts)]
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix == ".json":
            json.dump(rows, file, indent=len(texts) % 2 or None)
        elif path.suffix == ".jsonl":
            file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
        elif path.suffix == ".parquet":
            pq.write_table(pa.Table.from_pylist(rows), file.buffer)
        else:
            dialect = "excel" if path.suffix == ".csv" else "excel-tab"
            csv.writer(file, dialect).writerows([rows[0], *(row.values() for row in rows)])
    return path


@pytest.mark.parametrize("kind", ["txt", "json", "jsonl", "csv", "tsv", "parquet"])
def test_fingerprint_is_independent_of_format_and_block_size(tmp_path, monkeypatch, kind):
    rng = random.Random(kind)
    # A TSV file with a tab on each line of a quoted cell looks like one that quotes nothing.
    fragments = [fragment for fragment in PROSE if kind != "tsv" or fragment != "\t"]
    for case in range(CASES):
        (directory := tmp_path / str(case)).mkdir()
        config = CorpusConfig(
            tokenizer=rng.choice(["text", "whitespace"]),
            lines=rng.choice(["wrapped", "separate"]),
        )
        texts = ["word", *(sample_text(rng, fragments, 0, 60) for _ in range(rng.randint(1, 4)))]
        expected = prepare(texts, directory / "unsplit", config).fingerprint
        if kind == "txt":
            source = [directory / f"{number}.txt" for number in range(len(texts))]
            for path, content in zip(source, texts, strict=True):
                path.write_bytes(content.encode())
        else:
            source = write_table(directory / f"a.{kind}", texts)
        with monkeypatch.context() as patch:
            patch.setattr(text_format, "SAMPLE_CHARACTERS", rng.randint(14, 40))
            patch.setattr(blocks, "BLOCK_SIZE", rng.choice([8, 24, 200]))
            assert prepare(source, directory / "split", config).fingerprint == expected, texts

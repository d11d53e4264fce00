"""Write the examples that tests/formats/test_stored.py opens.

    PYTHONPATH=tests python tests/stored/make.py DIRECTORY

When a format's version changes, add a directory here. The older ones stay as they are, since they
stand for the files that users already have.
"""

import contextlib
import shutil
import sys
from pathlib import Path

import numpy as np
from interruption import act_at_batch

import w2vjax
from w2vjax.config import CorpusConfig
from w2vjax.corpus import prepare
from w2vjax.vectors import Vectors, save_model
from w2vjax.vectors.subwords import Subwords

TEXTS = {"north": "New York is cold. " * 6, "south": "The café in New York is warm."}
OPTIONS = {"dim": 4, "epochs": 8, "min_count": 1, "subsample": 0, "replicas": 1, "reader": "direct"}
SETTINGS = [{"window": 1}, {"window": 2}, {"model": "cbow"}]
STOP_BATCH = 3


def write_model(path: Path) -> None:
    numbers = np.arange(12, dtype=np.float32).reshape(6, 2)
    subwords = Subwords(numbers[:2], 3, 4, 3, np.array([0, 2]))
    vectors = Vectors(["new york", "café"], numbers[2:4], [7, 1], subwords)
    vectors.documents = Vectors(["north"], numbers[4:5])
    vectors.text_rules = {"tokenizer": "text", "lines": "auto", "phrases": [[["new", "york"]]]}
    save_model(vectors, path, {"output": numbers[5:]})


def write_runs(directory: Path) -> None:
    w2vjax.train(TEXTS, directory / "finished", **OPTIONS)
    w2vjax.train(TEXTS, directory / "fasttext", **OPTIONS, model="fasttext", buckets=50)
    for name, replicas in ("unfinished", 1), ("unfinished-replicas", 2):
        with act_at_batch(STOP_BATCH), contextlib.suppress(KeyboardInterrupt):
            w2vjax.train(TEXTS, directory / name, **OPTIONS | {"replicas": replicas})
    w2vjax.sweep(TEXTS, directory / "sweep", SETTINGS, workers=1, **OPTIONS)
    shutil.rmtree(directory / "sweep" / "compiled")
    for path in [*directory.rglob("checkpoints")]:
        if (path.parent / "model.safetensors").exists():
            shutil.rmtree(path)
    # TensorBoard's files are named for the host.
    for path in [
        *directory.rglob(".*lock"),
        *directory.rglob("events.out.*"),
        *directory.rglob("*.log"),
    ]:
        path.unlink()
    # Orbax only looks for these, but writes the directory's path in them.
    for path in directory.rglob("commit_success.txt"):
        path.write_text("")


if __name__ == "__main__":
    out = Path(sys.argv[1])
    prepare(TEXTS, out / "corpus", CorpusConfig(phrases=1, phrase_threshold=0.5))
    write_model(out / "vectors.safetensors")
    write_runs(out)

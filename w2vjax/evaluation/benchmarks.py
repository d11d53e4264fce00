"""The bundled benchmarks. data/CREDITS.md names their authors and terms."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from w2vjax.evaluation.datasets import Benchmark
from w2vjax.evaluation.readers.questions import read_analogies, read_outliers
from w2vjax.evaluation.readers.word_pairs import read_word_pairs

DATA = Path(__file__).with_name("data")
WORD_PAIRS = {
    "WordSim-353": "wordsim353.tsv",
    "WordSim-353 similarity": "wordsim353-similarity.tsv",
    "WordSim-353 relatedness": "wordsim353-relatedness.tsv",
    "SimLex-999": "simlex999.tsv",
    "MEN": "men.tsv",
    "Rare Words": "rare-words.tsv",
    "MTurk-287": "mturk287.tsv",
    "RG-65": "rg65.tsv",
}
ANALOGIES = {"Google": "google-analogies.txt.gz", "MSR": "msr-analogies.txt.gz"}
OUTLIERS = {"8-8-8": "8-8-8.txt"}

HEADLINE_WORD_PAIRS = ("WordSim-353", "SimLex-999", "MEN", "Rare Words")
HEADLINE_ANALOGIES = "Google"


@cache
def bundled() -> tuple[Benchmark, ...]:
    """Return every bundled benchmark. The files are read on the first call."""
    return (
        *(replace(read_word_pairs(DATA / file), name=name) for name, file in WORD_PAIRS.items()),
        *(replace(read_analogies(DATA / file), name=name) for name, file in ANALOGIES.items()),
        *(replace(read_outliers(DATA / file), name=name) for name, file in OUTLIERS.items()),
    )

"""Skip-gram at d=300 answers as many analogies as the paper's, from far less text.

Mikolov et al. 2013b (arXiv 1310.4546), Table 1, report 61% from 1B tokens. w2vjax and gensim each
run as a whole process on all cores, from a file of tokenized text to a vector file.

    python experiments/papers/headline.py CORPUS [--libraries w2vjax gensim]

Expected, as results_page.py reads it from results/:
On 119.5M tokens, w2vjax scores 62.5 over all words, in 556 s.
On 119.5M tokens, gensim scores 58.5 over all words, in 500 s.
"""

import sys
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Literal

import tyro
from processes import time_gensim, write_text
from records import RESULTS_DIRECTORY, Record, open_record, write_record

from experiments.benchmarks.harness import time_w2vjax
from w2vjax import UserError, load
from w2vjax.config import CorpusConfig
from w2vjax.corpus import prepare
from w2vjax.sweeps.scoring import DEFAULT_RULES, ScoringRules, score_bundled
from w2vjax.training import provenance
from w2vjax.training.run_directory import RunDirectory

W2VJAX_OPTIONS = {"preset": "fast", "dim": 300, "window": 5, "subsample": 5e-5}
"""The flags of `w2vjax train`."""
GENSIM_KEYWORDS = {"sg": 0, "vector_size": 300, "alpha": 0.05, "epochs": 3, "sample": 5e-5}
"""The keywords of gensim's `Word2Vec`. In this time, its skip-gram would finish only one epoch."""

NAME = "headline"
RULES = {"whole_vocabulary": ScoringRules(candidates=0), "top_30000": DEFAULT_RULES}

Library = Literal["w2vjax", "gensim"]


def run_library(library: Library, text_path: Path, output_directory: Path) -> Record:
    """Train `library` on `text_path`, and return its options, provenance, costs and scores."""
    vectors_path = output_directory / "vectors.bin"
    if library == "w2vjax":
        options = {"tokenizer": "whitespace"} | W2VJAX_OPTIONS
        commit = provenance.get_commits()["w2vjax"]
        measurement = time_w2vjax(text_path, output_directory, options)
        manifest = RunDirectory(output_directory).read_manifest()
        description = {
            "options": options,
            "resolved_options": {k: v for k, v in manifest["options"].items() if v is not None},
            "commits": [commit],
            **{key: manifest[key] for key in ("versions", "devices")},
        }
    else:
        description = {"options": GENSIM_KEYWORDS, "versions": {"gensim": version("gensim")}}
        measurement = time_gensim(text_path, vectors_path, GENSIM_KEYWORDS)
    vectors = load(vectors_path)
    return description | {
        "machine": provenance.describe_machine(),
        "seconds": measurement.seconds,
        "peak_gigabytes": measurement.peak_gigabytes,
        "vocabulary_size": len(vectors),
        **{name: score_bundled(vectors, rules) for name, rules in RULES.items()},
    }


def main(
    corpus: tyro.conf.Positional[list[Path]],
    libraries: tuple[Library, ...] = ("w2vjax", "gensim"),
    out: Path = Path("runs/papers"),
    results: Path = RESULTS_DIRECTORY,
) -> None:
    """Train and score each library, and store its result for the results page.

    Args:
        corpus: Files of tokenized text, or a prepared corpus.
        libraries: The libraries to run. The stored result of the other one is kept.
        out: The directory for the corpus and for each run's vectors.
        results: The directory for the scores.
    """
    prepared = prepare(corpus, out / "corpus", CorpusConfig(tokenizer="whitespace"))
    (directory := out / NAME).mkdir(parents=True, exist_ok=True)
    if not (text_path := directory / f"{prepared.fingerprint}.txt").exists():
        write_text(prepared, text_path)
    for library in libraries:
        # In a directory that has a finished run, `w2vjax train` would not train.
        output_directory = Path(tempfile.mkdtemp(prefix=f"{library}-", dir=directory))
        result = run_library(library, text_path, output_directory)
        record = open_record(results, NAME, "laptop", prepared)
        record["settings"][library] = result
        write_record(results, NAME, record)
        accuracies = ", ".join(f"{x} {result[x]['scores']['analogy'] or 0:.1f}" for x in RULES)
        print(f"{library}: {result['seconds']:.0f} s, {accuracies}, vectors in {output_directory}")


if __name__ == "__main__":
    try:
        tyro.cli(main)
    except UserError as error:
        sys.exit(f"{NAME}: {error}")

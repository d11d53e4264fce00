"""`w2vjax train`."""

from pathlib import Path
from typing import Any

import tyro

import w2vjax
from w2vjax.cli.flags import CorpusFlags, ExtraOptions, JobFlags, TrainFlags


def train(
    corpus: tyro.conf.Positional[list[Path]],
    out: str,
    training: TrainFlags,
    text: CorpusFlags,
    job: JobFlags,
    config: Path | None = None,
    extra_options: ExtraOptions = None,
) -> None:
    """Train word vectors. Running the same command again resumes the run.

    Args:
        corpus: Files, directories, globs, tfds:NAME, or a prepared corpus.
        out: The run directory.
        config: A TOML file of options, or a run's config.json. Flags override it.
    """
    options: dict[str, Any] = training | text | job | (extra_options or {})
    vectors = w2vjax.train(corpus or None, out, config=config, **options)
    print(f"{out}: {len(vectors):,} words, {vectors.vector_size} dimensions")

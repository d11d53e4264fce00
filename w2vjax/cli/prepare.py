"""`w2vjax prepare`."""

from itertools import chain
from pathlib import Path

import tyro

from w2vjax import corpus as corpora
from w2vjax.cli.files import check_corpus
from w2vjax.cli.flags import CorpusFlags
from w2vjax.config import CorpusConfig
from w2vjax.corpus.phrases import PHRASE_DELIMITER
from w2vjax.terminal import escape_control_characters


def prepare(
    corpus: tyro.conf.Positional[list[Path]],
    out: Path,
    text: CorpusFlags,
) -> None:
    """Tokenize and count a corpus once. `w2vjax train` takes the result as its corpus.

    Args:
        corpus: Files, directories, globs, tfds:NAME, or a prepared corpus to truncate or extend
            with phrases.
        out: The output directory.
    """
    check_corpus(corpus)
    prepared = corpora.prepare(corpus, out, CorpusConfig(**text))
    print(escape_control_characters(f"{prepared.name}: {prepared.format_summary()}"))
    phrases = chain.from_iterable(prepared.phrases())
    if phrase_tokens := {PHRASE_DELIMITER.join(phrase[:2]) for phrase in phrases}:
        examples = [word for word in prepared.words(10_000) if word in phrase_tokens][:8]
        print(escape_control_characters(f"frequent phrases: {', '.join(examples)}"))

"""Turn files, datasets or Python values into a vocabulary and int32 shards, without JAX."""

from pathlib import Path

from w2vjax.corpus.new_text import tokenize
from w2vjax.corpus.preparation import prepare
from w2vjax.corpus.prepared import PreparedCorpus
from w2vjax.corpus.readers.sources import Corpus

STATE_OF_THE_UNION = Path(__file__).parent / "data" / "state-of-the-union.jsonl.xz"

__all__ = ["STATE_OF_THE_UNION", "Corpus", "PreparedCorpus", "prepare", "tokenize"]

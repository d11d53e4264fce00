"""A prepared corpus on disk, and random access to its tokens. docs/corpora.md has the format."""

import json
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from w2vjax.config import CorpusConfig
from w2vjax.corpus import integrity
from w2vjax.corpus.chunks import Chunk, split_shards
from w2vjax.errors import UserError, translate_errors
from w2vjax.io.directory import CORPUS_FORMAT
from w2vjax.io.object_store import Mirror, is_remote

VOCABULARY_FILE = "vocabulary.arrow"
DOCUMENTS_FILE = "documents.int64"
PHRASES_FILE = "phrases.json"
SHARD_FILE = "tokens-{:05d}.int32"
STAGING_DIRECTORY = ".preparing"


def _translate_corruption(name: object) -> AbstractContextManager[None]:
    return translate_errors(
        lambda reason: f"{name} is corrupt ({reason}): delete it and prepare the corpus again",
        (FileNotFoundError, ValueError, LookupError, TypeError, ArithmeticError, RecursionError),
    )


def _gather_spans(shard: NDArray, offsets: NDArray[np.int64], length: int) -> NDArray[np.int32]:
    if length <= 3:  # For single pairs, `take` is twice as fast as a copy of each row.
        return shard.take(offsets[:, None] + np.arange(length))
    return sliding_window_view(shard, length)[offsets]


class PreparedCorpus:
    """Every word with its count, and the text as word ids. Get one from `prepare` or `open`.

    Attributes:
        path: The local directory.
        name: The absolute path or the URL, which any process can pass to `open`.
        config: The options that it was prepared with.
        tokenizer_version: The version of the tokenizer's rules.
        fingerprint: The SHA-256 digest of the words, tokens and document bounds.
        counts: The count of each word id, in descending order.
        document_bounds: Document `i` is the tokens from element `i` up to element `i + 1`.
    """

    def __init__(self, path: Path, manifest: dict[str, Any], name: str) -> None:
        self.path, self.manifest, self.name = path, manifest, name
        try:
            self.config = CorpusConfig(**manifest["config"])
        except UserError as error:
            raise ValueError(error) from error
        self.tokenizer_version: int = manifest.get("tokenizer_version", 1)
        self.num_tokens: int = manifest["tokens"]
        self.num_sentences: int = manifest["sentences"]
        self.num_documents: int = manifest["documents"]
        self.fingerprint: str = manifest["fingerprint"]
        self.stamp: str | None = manifest["stamp"]
        """A digest of the source files' metadata, which shows that they need no second reading."""
        self.sources: list[dict[str, Any]] = manifest["sources"]
        self.line_modes: dict[str, int] = dict(manifest["line_modes"])
        self._columns = list(dict.fromkeys(s["column"] for s in self.sources if "column" in s))
        self._phrase_count: int = manifest["phrases"]
        self._inherited_pass_count = int(manifest.get("inherited_phrase_passes", 0))

        vocabulary = pa.ipc.open_file(pa.memory_map(str(path / VOCABULARY_FILE))).get_batch(0)
        self._words = vocabulary["word"]
        self.counts: NDArray[np.int64] = vocabulary["count"].to_numpy()
        self._shard_size: int = manifest["shard_tokens"]
        self._shards = [
            self._map_file(
                SHARD_FILE.format(index), "<i4", min(self._shard_size, self.num_tokens - start)
            )
            for index, start in enumerate(range(0, self.num_tokens, self._shard_size))
        ]
        self.document_bounds = self._map_file(DOCUMENTS_FILE, "<i8", self.num_documents + 1)

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Self:
        """Return the corpus that `prepare` wrote at `path`, a directory or an object store URL.

        Raises:
            UserError: `path` is not a prepared corpus, has a newer format, or has a missing or
                truncated file. `verify_content` also checks the tokens.
        """
        mirror = Mirror(path) if is_remote(path) else None
        directory = mirror.local if mirror else Path(path).expanduser()
        if not (manifest := CORPUS_FORMAT.read_manifest(directory, path)):
            raise UserError(f"{path} is not a prepared corpus: make one with `w2vjax prepare`")
        with _translate_corruption(path):
            return cls(directory, manifest, mirror.url if mirror else str(directory.absolute()))

    def _map_file(self, name: str, dtype: str, length: int) -> NDArray:
        return np.asarray(np.memmap(self.path / name, dtype, mode="r", shape=length))

    def verify_content(self) -> None:
        """Raise `UserError` if the files do not match `fingerprint`. A large corpus is sampled."""
        with _translate_corruption(self.name):
            if self.counts.sum() != self.num_tokens:
                raise ValueError("its counts do not add up to its number of tokens")
            if self.num_tokens > integrity.MAX_HASHED_TOKENS and not any(
                integrity.has_suspect_page(shard, len(self.counts)) for shard in self._shards
            ):
                return
            actual = integrity.compute_fingerprint(self.document_bounds, self._words, self._shards)
            if actual != self.fingerprint:
                raise ValueError("its files do not match its fingerprint")

    @property
    def pair_width(self) -> int:
        """The tokens in each pair: 2, or 3 with a weight. It is 0 for a corpus of text."""
        return self.num_tokens // self.num_sentences if self.config.documents == "pairs" else 0

    def words(self, n: int | None = None) -> list[str]:
        """Return the `n` most frequent words, or all of them. A word's index is its id."""
        return self._words[:n].to_pylist()

    def get_document_names(self) -> list[str]:
        """Return each document's name: its file's, its row's own, or `file:row` counting from 1."""
        names = []
        for source in self.sources:
            if source["rows"] is None:
                names.append(source["name"])
            elif "names" in source:
                names += source["names"][: source["rows"]]
            else:
                names += [f"{source['name']}:{row + 1}" for row in range(source["rows"])]
        return names

    def phrases(self) -> list[list[tuple[str, str, float]]]:
        """Return, for each `--phrases` pass, the two words and score of each phrase, best first."""
        with _translate_corruption(self.name):
            passes = self._read_phrase_passes()[self._inherited_pass_count :]
            return [[(a, b, score) for a, b, score in phrases] for phrases in passes]

    def _read_phrase_passes(self) -> list[list[list[Any]]]:
        if not (self.config.phrases or self._inherited_pass_count):
            return []
        return json.loads((self.path / PHRASES_FILE).read_bytes())

    @property
    def inherited_phrases(self) -> list[list[list[str]]]:
        """The passes of word pairs that came from a pretrained model's `text_rules`."""
        count = self._inherited_pass_count
        return self.text_rules["phrases"][:count] if count else []

    @property
    def text_rules(self) -> dict[str, Any]:
        """The JSON-serializable rules with which `new_text.tokenizer` tokenizes as this corpus."""
        rules: dict[str, Any] = {
            "tokenizer": self.config.tokenizer,
            "tokenizer_version": self.tokenizer_version,
            "lines": self.config.lines,
        }
        with _translate_corruption(self.name):
            if passes := self._read_phrase_passes():
                rules["phrases"] = [[[a, b] for a, b, *_ in phrases] for phrases in passes]
        return rules

    def iterate_chunks(self) -> Iterator[Chunk]:
        """Return an iterator over all the tokens, in order."""
        return split_shards(self._shards, self.document_bounds[:-1])

    def read(self, starts: NDArray[np.int64], length: int) -> NDArray[np.int32]:
        """Return a row of `length` tokens for each of `starts`, wrapping around the corpus's end.

        A token is its word's id, or `~id` if it begins a sentence.
        """
        starts = np.asarray(starts, np.int64) % self.num_tokens
        shard_indices, offsets = np.divmod(starts, self._shard_size)
        shard_lengths = np.minimum(self._shard_size, self.num_tokens - starts + offsets)
        is_contiguous = offsets + length <= shard_lengths
        if len(self._shards) == 1 and length <= self.num_tokens:
            # This makes one copy instead of two. Rows that wrap around are replaced below.
            spans = _gather_spans(self._shards[0], np.where(is_contiguous, offsets, 0), length)
        else:
            spans = np.empty((len(starts), length), np.int32)
            for index in np.unique(shard_indices[is_contiguous]):
                rows = is_contiguous & (shard_indices == index)
                spans[rows] = _gather_spans(self._shards[index], offsets[rows], length)
        if not is_contiguous.all():
            # A span of one token never crosses the end of a shard.
            positions = starts[~is_contiguous, None] + np.arange(length)
            spans[~is_contiguous] = self.read(positions.ravel(), 1).reshape(-1, length)
        return spans

    def format_summary(self) -> str:
        """Return one line with the sizes, and the column, tokenizer and line mode used."""
        if self.pair_width:
            kind = "weighted pair" if self.pair_width == 3 else "pair"
            return f"{self.num_sentences:,} {kind}{'s' * (self.num_sentences != 1)}"
        modes = self.line_modes
        # A truncated corpus has fewer documents than were read.
        is_mixed = len(modes) > 1 and sum(modes.values()) == self.num_documents
        settings = [f"--column {column!r}" for column in self._columns[:5]]
        if set(modes) != {"token lists"}:
            settings.append(f"--tokenizer {self.config.tokenizer}")
        settings += [
            (mode if mode == "token lists" else f"--lines {mode}") + f" for {count:,}" * is_mixed
            for mode, count in modes.items()
        ]
        if self._inherited_pass_count:
            settings.append("the pretrained model's phrases")
        if self.config.phrases:
            settings.append(f"--phrases {self.config.phrases} found {self._phrase_count:,}")
        sizes = {
            "token": self.num_tokens,
            "distinct word": len(self.counts),
            "sentence": self.num_sentences,
            "document": self.num_documents,
        }
        size_texts = (f"{size:,} {noun}{'s' * (size != 1)}" for noun, size in sizes.items())
        return f"{', '.join(size_texts)} ({', '.join(settings)})"

"""Fit a linear map between two vector spaces, to translate words or to measure semantic change."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from w2vjax.errors import UserError
from w2vjax.vectors.keyed_vectors import Neighbors, Vectors
from w2vjax.vectors.norms import normalize_rows
from w2vjax.vectors.spelling import FoldedIndex, Key, to_key_string

log = logging.getLogger(__name__)

Method = Literal["procrustes", "least-squares"]
Pairs = Sequence[tuple[str, str]]

SHARED_WORD_CANDIDATES = 5000


@dataclass(frozen=True, eq=False)
class Alignment:
    """The result of `align`.

    Attributes:
        source: The vectors to map.
        target: The vectors whose space they are mapped to.
        matrix: The map: `source[word] @ matrix` lies in the target's space.
        anchors: The source and target row of each fitted pair, of shape (pairs, 2).
    """

    source: Vectors
    target: Vectors
    matrix: np.ndarray
    anchors: np.ndarray

    def mapped(self) -> Vectors:
        """Return the source in the target's space, with its n-grams, documents and contexts."""
        source, matrix = self.source, self.matrix
        subwords, documents, contexts = source.subwords, source.documents, source.contexts
        return source.replaced(
            vectors=source.vectors @ matrix,
            subwords=subwords and replace(subwords, table=subwords.table @ matrix),
            documents=documents and documents.replaced(vectors=documents.vectors @ matrix),
            contexts=contexts and contexts.replaced(vectors=contexts.vectors @ matrix),
        )

    def translate(
        self, words: Sequence[Key], topn: int = 10, *, restrict_vocab: int | None = None
    ) -> list[Neighbors]:
        """Return a list of `(target word, cosine)` pairs, best first, for each source word.

        Args:
            words: Source words.
            topn: The number of translations of each.
            restrict_vocab: Answer from this many of the most frequent target words.

        Raises:
            UnknownWordError: A word has no source vector.
        """
        queries = np.atleast_2d(self.source[words]) @ self.matrix
        return self.target.most_similar_batch(queries, topn=topn, restrict_vocab=restrict_vocab)

    def moved(self) -> Neighbors:
        """Return each fitted source word with its cosine to its target word, lowest first."""
        source_rows, target_rows = self.anchors.T
        mapped = normalize_rows(self.source.vectors[source_rows] @ self.matrix)
        cosines = np.vecdot(mapped, normalize_rows(self.target.vectors[target_rows]))
        order = np.argsort(cosines, kind="stable")
        return [(self.source.index_to_key[source_rows[i]], float(cosines[i])) for i in order]


def align(
    source: Vectors, target: Vectors, pairs: Pairs | None = None, *, method: Method = "procrustes"
) -> Alignment:
    """Fit the matrix that maps each pair's source unit vector closest to its target unit vector.

    Args:
        source: The vectors to map.
        target: The vectors whose space they are mapped to. The dimensions may differ.
        pairs: `(source word, target word)` pairs. A pair with an unknown word is skipped. None
            pairs each frequent word of both vocabularies with itself.
        method: `procrustes` allows only rotations and reflections, which preserve the source's
            cosines. `least-squares` allows any matrix.

    Returns:
        The map, with methods that apply it.

    Raises:
        UserError: No pair is known, or `method` is invalid.
    """
    if pairs is None:
        pairs = [(word, word) for word in find_shared_words(source, target)]
    anchors = find_pair_rows(source, target, pairs)
    anchors = np.unique(anchors[(anchors >= 0).all(axis=1)], axis=0)
    if not len(anchors):
        raise UserError(
            f"none of the {len(pairs):,} pairs has its first word in the source "
            "and its second in the target"
        )
    x = normalize_rows(source.vectors[anchors[:, 0]]).astype(float)
    y = normalize_rows(target.vectors[anchors[:, 1]]).astype(float)
    if method == "procrustes":
        u, _, vt = np.linalg.svd(x.T @ y, full_matrices=False)
        matrix = u @ vt
    elif method == "least-squares":
        matrix = np.linalg.lstsq(x, y)[0]
    else:
        raise UserError(f"--method must be procrustes or least-squares, not {method!r}")
    if len(anchors) <= source.vector_size:
        log.warning(
            "%d pairs are too few to determine a map in %d dimensions; use several times as many",
            len(anchors),
            source.vector_size,
        )
    return Alignment(source, target, matrix.astype(np.float32), anchors)


def find_shared_words(
    source: Vectors, target: Vectors, candidates: int = SHARED_WORD_CANDIDATES
) -> list[str]:
    """Return the words among the `candidates` most frequent (0 for all) of both vocabularies."""
    target_words = set(target.index_to_key[: candidates or None])
    source_words = source.index_to_key[: candidates or None]
    if shared_words := [word for word in source_words if word in target_words]:
        return shared_words
    raise UserError("the two vocabularies share no frequent word; give a --dictionary")


def find_pair_rows(source: Vectors, target: Vectors, pairs: Pairs) -> np.ndarray:
    """Return the rows of `pairs`, of shape (pairs, 2). Case is folded if needed; -1 is unknown."""
    columns = []
    for side, vectors in enumerate([source, target]):
        words = [to_key_string(pair[side]) for pair in pairs]
        rows = np.array([vectors.get_index(word, -1) for word in words], int)
        if (rows < 0).any():
            rows = np.where(rows < 0, FoldedIndex(vectors.key_to_index).find_rows(words), rows)
        columns.append(rows)
    return np.column_stack(columns)

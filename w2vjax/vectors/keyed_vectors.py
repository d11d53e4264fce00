"""`Vectors`, and its nearest-neighbor queries. Its base classes hold the other methods."""

from collections.abc import Callable, Iterable
from itertools import batched
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from w2vjax.errors import UserError
from w2vjax.vectors.gensim_files import GensimFileMethods
from w2vjax.vectors.norms import normalize_rows
from w2vjax.vectors.ranking import select_top_rows
from w2vjax.vectors.similarity import SimilarityMethods
from w2vjax.vectors.spelling import Key
from w2vjax.vectors.table import Term

Terms = Term | Iterable[Term | tuple[Term, float]] | None
Query = list[tuple[Term, float]]
Neighbors = list[tuple[str, float]]
"""`(word, score)` pairs, best first."""

QUERY_BATCH_SIZE = 1024
# Keeps 3CosMul's quotient finite. This is gensim's value.
COSMUL_EPSILON = 1e-6


class Vectors(SimilarityMethods, GensimFileMethods):
    """Words and their vectors, with the methods of gensim's `KeyedVectors`.

    Args:
        index_to_key: Distinct words, most frequent first. Integers become their decimal strings.
        vectors: A matrix with a row for each word. It is stored as float32.
        counts: How often each word occurs in the corpus.
        subwords: Character n-gram vectors, which compose a vector for an unseen word.

    Raises:
        UserError: A key is repeated or of another type, or the shapes do not match.
    """

    def __repr__(self) -> str:
        return f"Vectors({len(self):,} words, {self.vector_size} dimensions)"

    def replaced(self, **attributes: Any) -> Vectors:
        """Return new `Vectors` that share all but the given attributes with these.

        Args:
            **attributes: Any of `index_to_key`, `vectors`, `counts`, `subwords`, `documents`,
                `contexts` and `text_rules`.

        Raises:
            UserError: An attribute is unknown, or the shapes do not match.
        """
        arguments = ("index_to_key", "vectors", "counts", "subwords")
        names = (*arguments, "documents", "contexts", "text_rules")
        if unknown := attributes.keys() - names:
            raise UserError(f"replaced takes {', '.join(names)}, not {min(unknown)}")
        values = [attributes.get(name, getattr(self, name)) for name in names]
        copy = Vectors(*values[: len(arguments)])
        copy.documents, copy.contexts, copy.text_rules = values[len(arguments) :]
        return copy

    @overload
    def most_similar(
        self,
        positive: Terms = None,
        negative: Terms = None,
        topn: int = 10,
        *,
        restrict_vocab: int | None = None,
    ) -> Neighbors: ...

    @overload
    def most_similar(
        self,
        positive: Terms = None,
        negative: Terms = None,
        topn: int | None = 10,
        *,
        restrict_vocab: int | None = None,
    ) -> Neighbors | np.ndarray: ...

    def most_similar(
        self,
        positive: Terms = None,
        negative: Terms = None,
        topn: int | None = 10,
        *,
        restrict_vocab: int | None = None,
    ) -> Neighbors | np.ndarray:
        """Find the words nearest to sum(positive) - sum(negative), by cosine (3CosAdd).

        Args:
            positive: A term or a list of terms. A word counts as its unit vector and is never an
                answer. A vector counts as it is. A `(term, weight)` tuple replaces the sign.
            negative: The terms to subtract.
            topn: The number of words to return.
            restrict_vocab: Answer from this many of the most frequent words.

        Returns:
            `(word, cosine)` pairs, best first. If `topn` is None, an array of every row's cosine.

        Raises:
            UnknownWordError: A word has no vector.
            UserError: There is no term, or a vector has the wrong shape or is not finite.
        """
        return self.most_similar_batch([positive], [negative], topn, restrict_vocab=restrict_vocab)[
            0
        ]

    def similar_by_word(
        self, word: Key, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Neighbors | np.ndarray:
        """Return `most_similar([word])`, with the same `topn`, `restrict_vocab` and errors."""
        return self.most_similar([word], topn=topn, restrict_vocab=restrict_vocab)

    def similar_by_vector(
        self, vector: ArrayLike, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Neighbors | np.ndarray:
        """Return `most_similar([vector])`, with the same `topn`, `restrict_vocab` and errors."""
        term = np.asarray(vector, np.float32)
        return self.most_similar([term], topn=topn, restrict_vocab=restrict_vocab)

    def most_similar_batch(
        self,
        positive: Iterable[Terms],
        negative: Iterable[Terms] | None = None,
        topn: int | None = 10,
        *,
        restrict_vocab: int | None = None,
    ) -> list[Any]:
        """Return `most_similar(positive[i], negative[i], ...)` for each i, by matrix products.

        Raises:
            UnknownWordError: A word has no vector.
            UserError: The lists differ in length, or a query is invalid.
        """
        if isinstance(positive, Key) or isinstance(negative, Key):
            raise UserError("most_similar_batch takes lists of queries, not one word")
        positives = list(positive)
        negatives = [None] * len(positives) if negative is None else list(negative)
        if len(positives) != len(negatives):
            raise UserError(
                f"{len(positives)} queries need as many negatives, not {len(negatives)}"
            )
        queries = list(map(_build_query, positives, negatives, strict=True))
        if not all(queries):
            raise UserError("most_similar needs at least one positive or negative word")
        return [
            neighbors
            for batch in batched(queries, QUERY_BATCH_SIZE, strict=False)
            for neighbors in self._rank_by_cosine(list(batch), topn, restrict_vocab)
        ]

    def most_similar_cosmul(
        self,
        positive: Terms = None,
        negative: Terms = None,
        topn: int | None = 10,
        restrict_vocab: int | None = None,
    ) -> Any:
        """Rank words by 3CosMul: the positives' product of (1 + cosine) / 2, over the negatives'.

        The arguments and the result are those of `most_similar`, without weights.

        Raises:
            UnknownWordError: A word has no vector.
            UserError: There is no positive term, or a term has a weight.
        """
        query = _build_query(positive, negative)
        signs = np.array([weight for _, weight in query])
        if not (signs > 0).any() or (abs(signs) != 1).any():
            raise UserError("most_similar_cosmul needs a positive word, and takes no weights")
        directions = np.stack([self._get_term_vector(term) for term, _ in query])

        def score_rows(block: slice) -> np.ndarray:
            factors = (1 + directions @ self.vectors[block].T / self._norms[block]) / 2
            denominator = factors[signs < 0].prod(axis=0) + COSMUL_EPSILON
            return (factors[signs > 0].prod(axis=0) / denominator)[:, None]

        return self._rank_rows(score_rows, [query], topn, restrict_vocab)[0]

    def _rank_by_cosine(
        self, queries: list[Query], topn: int | None, restrict_vocab: int | None
    ) -> list[Any]:
        sums = np.zeros((len(queries), self.vector_size), np.float32)
        for total, query in zip(sums, queries, strict=True):
            for term, weight in query:
                total += weight * self._get_term_vector(term)
        columns = normalize_rows(sums).T.copy()

        def score_rows(block: slice) -> np.ndarray:
            rows, norms = self.vectors[block], self._norms[block, None]
            # Divide the smaller matrix: the scores or the rows.
            if len(queries) < self.vector_size:
                return rows @ columns / norms
            return rows / norms @ columns

        return self._rank_rows(score_rows, queries, topn, restrict_vocab)

    def _rank_rows(
        self,
        score_rows: Callable[[slice], np.ndarray],
        queries: list[Query],
        topn: int | None,
        restrict_vocab: int | None,
    ) -> list[Any]:
        """Return each query's `topn` neighbors except its own words, or all its scores if None."""
        if restrict_vocab is not None and restrict_vocab < 0:
            raise UserError(f"restrict_vocab must be at least 0, not {restrict_vocab}")
        row_count = min(restrict_vocab or len(self), len(self))
        if topn is None:
            return list(score_rows(slice(row_count)).T)
        query_words = [
            {self.resolve_key(term) for term, _ in query if isinstance(term, Key)}
            for query in queries
        ]
        k = topn + max(map(len, query_words)) if topn > 0 else 0
        top_rows, top_scores = select_top_rows(score_rows, row_count, len(queries), k)
        keys = self.index_to_key
        return [
            [(keys[r], s) for r, s in zip(rows, scores, strict=True) if keys[r] not in words][:topn]
            for rows, scores, words in zip(
                top_rows.tolist(), top_scores.tolist(), query_words, strict=True
            )
        ]


def _build_query(positive: Terms, negative: Terms) -> Query:
    query: Query = []
    terms: Any
    for terms, sign in (positive, 1.0), (negative, -1.0):
        if isinstance(terms, Key) or getattr(terms, "ndim", None) == 1:
            query.append((terms, sign))
        elif terms is not None:
            query += [term if isinstance(term, tuple) else (term, sign) for term in terms]
    return query

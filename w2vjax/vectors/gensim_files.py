"""The methods of `Vectors` that write vector files and read benchmarks with gensim's signatures."""

import dataclasses
import pkgutil
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from w2vjax.errors import UserError
from w2vjax.vectors.table import VectorTable

_ANALOGY_METHODS = {"most_similar": "3CosAdd", "most_similar_cosmul": "3CosMul"}
_DETECTED_DELIMITERS = ("\t", ",", ";", " ", None)


class GensimFileMethods(VectorTable):
    """Base class of `Vectors`.

    `w2vjax.evaluation` imports this package, and SciPy is slow to import, so both are resolved
    by name when a method is called.
    """

    def save_word2vec_format(
        self,
        fname: str | Path,
        fvocab: str | Path | None = None,
        binary: bool = False,
        total_vec: int | None = None,
        write_header: bool = True,
        prefix: str = "",
        append: bool = False,
        sort_attr: str = "count",
    ) -> None:
        """Write the vectors in word2vec's text or binary format.

        Args:
            fname: The file to write. A suffix of .gz, .bz2, .xz or .zst compresses it.
            fvocab: A file to write with a word and its count on each line.
            binary: Write the binary format.
            total_vec: The header's row count, if more rows will be appended.
            write_header: Write the first line, which GloVe's format omits.
            prefix: A string to put before each key.
            append: Add to the files, instead of replacing them atomically.
            sort_attr: `"count"` sorts by descending count, if there are counts. Any other value
                keeps the row order.

        Raises:
            UserError: The format cannot store a key, or `fvocab` is given without counts.
        """
        from w2vjax.vectors import saving  # That module imports `Vectors`.

        counts = self.counts if sort_attr == "count" else None
        keys, matrix = [prefix + key for key in self], self.vectors
        if counts is not None and (np.diff(counts) > 0).any():
            order = np.argsort(-counts, stable=True)
            keys, matrix, counts = [keys[row] for row in order], matrix[order], counts[order]
        path = Path(fname).expanduser()
        format = saving.choose_format(path, "word2vec-binary" if binary else "word2vec-text")
        rows = saving.encode_word2vec_rows(VectorTable(keys, matrix), path, format)
        header = b"%d %d\n" % (len(self) if total_vec is None else total_vec, self.vector_size)
        contents: dict[Path, Iterable[bytes]] = {path: chain([header] * write_header, rows)}
        if fvocab is not None:
            if counts is None:
                raise UserError(f"fvocab needs the attribute {sort_attr!r}, which the keys lack")
            contents[Path(fvocab).expanduser()] = (
                f"{key} {count}\n".encode() for key, count in zip(keys, counts, strict=True)
            )
        saving.write_files(contents, append)

    def evaluate_word_pairs(
        self,
        pairs: str | Path,
        delimiter: str | None = "\t",
        encoding: str = "utf8",
        restrict_vocab: int | None = 300_000,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
    ) -> tuple[Any, Any, float]:
        """Correlate cosines with a benchmark's similarity ratings.

        Args:
            pairs: A file with two words and a rating on each line.
            delimiter: A tab, comma, semicolon or space. The reader detects which one is used.
            encoding: The file's encoding.
            restrict_vocab: Treat all but this many of the most frequent words as unknown.
            case_insensitive: Fold case. The most frequent spelling stands for a word.
            dummy4unknown: Give a pair with an unknown word the cosine 0, instead of skipping it.

        Returns:
            SciPy's Pearson and Spearman results, each a statistic and a p-value, and the
            percentage of pairs that have an unknown word.

        Raises:
            UserError: The file or `delimiter` is invalid, or fewer than two pairs can be scored.
        """
        if delimiter not in _DETECTED_DELIMITERS:
            raise UserError(f"delimiter must be one of {_DETECTED_DELIMITERS}, not {delimiter!r}")
        benchmark = _import_evaluation().read_word_pairs(pairs, encoding=encoding)
        encode_key = _get_key_encoder(case_insensitive)
        encoded_pairs = [tuple(map(encode_key, pair)) for pair in benchmark.pairs]
        benchmark = dataclasses.replace(benchmark, pairs=encoded_pairs)
        score = self._score_benchmark(benchmark, restrict_vocab, encode_key)
        is_scored = score.is_covered | dummy4unknown
        if is_scored.sum() < 2:
            raise UserError(f"{pairs}: fewer than two pairs have both words in the vocabulary")
        samples = score.ratings[is_scored], score.cosines[is_scored]
        stats = pkgutil.resolve_name("scipy.stats")
        return stats.pearsonr(*samples), stats.spearmanr(*samples), 100 - score.coverage

    def evaluate_word_analogies(
        self,
        analogies: str | Path,
        restrict_vocab: int | None = 300_000,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
        similarity_function: str = "most_similar",
    ) -> tuple[float, list[dict[str, Any]]]:
        """Answer a benchmark's analogy questions.

        Args:
            analogies: A file with four words on each line, in sections that start with ": name".
            restrict_vocab: Ask and answer among this many of the most frequent words.
            case_insensitive: Fold case. The returned questions are then in uppercase.
            dummy4unknown: Count a question with an unknown word as wrong, instead of skipping it.
            similarity_function: `most_similar` (3CosAdd) or `most_similar_cosmul` (3CosMul).

        Returns:
            The accuracy, from 0 to 1, and a dict for each section and then for "Total accuracy",
            with its name under `section` and lists of questions under `correct` and `incorrect`.

        Raises:
            UserError: The file or `similarity_function` is invalid.
        """
        if similarity_function not in _ANALOGY_METHODS:
            raise UserError(
                f"similarity_function must be {' or '.join(_ANALOGY_METHODS)}, "
                f"not {similarity_function!r}"
            )
        benchmark = _import_evaluation().read_analogies(analogies)
        encode_key = _get_key_encoder(case_insensitive)
        encoded_sections = {
            name: [tuple(map(encode_key, question)) for question in questions]
            for name, questions in benchmark.sections.items()
        }
        score = self._score_benchmark(
            dataclasses.replace(benchmark, sections=encoded_sections),
            restrict_vocab,
            encode_key,
            method=_ANALOGY_METHODS[similarity_function],
        )

        outcomes = zip(score.is_covered.tolist(), score.item_scores.tolist(), strict=True)
        total: dict[str, Any] = {"section": "Total accuracy", "correct": [], "incorrect": []}
        sections = []
        for name, questions in benchmark.sections.items():
            sections.append(section := {"section": name, "correct": [], "incorrect": []})
            for question, (is_covered, is_correct) in zip(questions, outcomes, strict=False):
                if is_covered or dummy4unknown:
                    words = tuple(map(str.upper, question) if case_insensitive else question)
                    for result in section, total:
                        result["correct" if is_correct else "incorrect"].append(words)
        scored_count = len(total["correct"]) + len(total["incorrect"])
        return len(total["correct"]) / max(scored_count, 1), [*sections, total]

    def _score_benchmark(
        self,
        benchmark: Any,
        restrict_vocab: int | None,
        encode_key: Callable[[str], str],
        **options: Any,
    ) -> Any:
        """Return the score of the first `restrict_vocab` rows on `benchmark`, without n-grams."""
        rows = slice(restrict_vocab or None)
        vectors = type(self)(map(encode_key, self.index_to_key[rows]), self.vectors[rows])
        report = _import_evaluation().evaluate(vectors, [benchmark], candidates=0, **options)
        return (report.similarity | report.analogy)[benchmark.name]


def _import_evaluation() -> Any:
    return pkgutil.resolve_name("w2vjax.evaluation")


def _get_key_encoder(case_insensitive: bool) -> Callable[[str], str]:
    """`evaluate` always folds case, which cannot merge two keys that are written in hexadecimal."""
    return str if case_insensitive else lambda key: key.encode(errors="surrogatepass").hex()

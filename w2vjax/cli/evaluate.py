"""`w2vjax eval`."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import tyro

from w2vjax import evaluation
from w2vjax.cli.files import VECTOR_FILE_DEFAULTS, VectorFileOptions, check_output
from w2vjax.errors import UserError
from w2vjax.evaluation.analogy import Method
from w2vjax.evaluation.export import OutputFormat
from w2vjax.evaluation.scoring import CANDIDATES
from w2vjax.evaluation.wordnet import Measure, evaluate_wordnet
from w2vjax.io.atomic import write_atomically

FORMAT_BY_SUFFIX: dict[str, OutputFormat] = {
    ".txt": "terminal",
    ".json": "json",
    ".csv": "csv",
    ".md": "markdown",
    ".tex": "latex",
}


def evaluate(
    vectors: tyro.conf.Positional[tuple[Path, ...]] = (),
    json: bool = False,
    format: OutputFormat | None = None,
    out: Path | None = None,
    overwrite: bool = False,
    candidates: int = CANDIDATES,
    method: Method = "3CosAdd",
    vocabulary_only: bool = False,
    explicit: tuple[Path, ...] = (),
    wordnet: tuple[Measure, ...] = (),
    similarity: tuple[Path, ...] = (),
    analogies: tuple[Path, ...] = (),
    outliers: tuple[Path, ...] = (),
    with_bundled: bool = False,
    score_column: str | None = None,
    benchmark_encoding: str = "utf-8",
    file_options: VectorFileOptions = VECTOR_FILE_DEFAULTS,
) -> None:
    """Score vectors on similarity, analogies and outliers, and compare several with the first.

    Args:
        vectors: Run directories or vector files.
        json: The same as --format json: a list with one object for each model.
        format: The output format. By default it follows the suffix of --out, or is terminal.
        out: Write the results to this file instead of printing them.
        overwrite: Replace --out if it exists.
        candidates: Analogies use only this many of the most frequent words. 0 means all words.
        method: The scoring function for analogies.
        vocabulary_only: Skip unknown words even if fastText's n-grams give them vectors.
        explicit: Also score the sparse PPMI rows of these runs of --model svd.
        wordnet: Also score WordNet, by path length, Leacock-Chodorow or Wu-Palmer similarity.
        similarity: Files with two words and a score on each line, to score instead of the
            bundled benchmarks.
        analogies: Files with four words on each line, or BATS's files or directory.
        outliers: Files with a word set on each line, with its outlier last.
        with_bundled: Score the bundled benchmarks as well as your own files.
        score_column: The name, or the number from 1, of the score column in --similarity files.
        benchmark_encoding: The encoding of your own benchmark files.
    """
    if not (vectors or explicit or wordnet):
        raise UserError("name at least one run directory or vector file")
    if score_column is not None and not similarity:
        raise UserError("--score-column applies only to files given with --similarity")
    if overwrite and not out:
        raise UserError("--overwrite applies only to a file given with --out")
    output_format = _resolve_format(format, json, out)
    if out:
        check_output(out, overwrite)

    read_word_pairs = partial(evaluation.read_word_pairs, score_column=score_column)
    benchmarks: list[evaluation.Benchmark] = [
        *(read_word_pairs(path, encoding=benchmark_encoding) for path in similarity),
        *(evaluation.read_analogies(path, encoding=benchmark_encoding) for path in analogies),
        *(evaluation.read_outliers(path, encoding=benchmark_encoding) for path in outliers),
    ]
    if with_bundled or not benchmarks:
        benchmarks = [*evaluation.bundled(), *benchmarks]

    # WordNet is scored first, so that missing data is reported before any long work.
    wordnet_reports = [evaluate_wordnet(measure, benchmarks) for measure in wordnet]
    score_model = partial(
        evaluation.evaluate,
        benchmarks=benchmarks,
        candidates=candidates,
        method=method,
        vocabulary_only=vocabulary_only,
    )
    reports = [score_model(file_options.load(path)) for path in vectors]
    if explicit:
        from w2vjax.inference.explicit import load_explicit_rows  # Imports SciPy.

        reports += [score_model(load_explicit_rows(path)) for path in explicit]
    reports += wordnet_reports
    names = [*map(str, vectors), *(f"{path} (explicit)" for path in explicit)]
    names += [f"WordNet {measure}" for measure in wordnet]

    # WordNet has only similarity scores.
    compared = [replace(report, analogy={}, outliers={}) for report in reports if wordnet]
    comparison = evaluation.compare(compared or reports) if len(reports) > 1 else []
    text = evaluation.format_results(names, reports, comparison, output_format)
    if out:
        with write_atomically(out) as temporary_path:
            temporary_path.write_text(text + "\n", encoding="utf-8")
    else:
        print(text)


def _resolve_format(format: OutputFormat | None, json: bool, out: Path | None) -> OutputFormat:
    if json and format not in (None, "json"):
        raise UserError(f"--json conflicts with --format {format}: remove one")
    if json or format:
        return format or "json"
    if out and out.suffix.lower() not in FORMAT_BY_SUFFIX:
        raise UserError(f"--out {out} has none of {', '.join(FORMAT_BY_SUFFIX)}: add --format")
    return FORMAT_BY_SUFFIX[out.suffix.lower()] if out else "terminal"

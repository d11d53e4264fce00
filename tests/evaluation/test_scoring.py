"""Scores, against gensim and against their definitions."""

import json
from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from w2vjax.evaluation import (
    Analogies,
    Outliers,
    WordPairs,
    analogy,
    bundled,
    evaluate,
    format_report,
)
from w2vjax.evaluation.benchmarks import ANALOGIES, DATA, OUTLIERS, WORD_PAIRS
from w2vjax.evaluation.cosines import Cosines
from w2vjax.vectors import Vectors, load
from w2vjax.vectors.subwords import Subwords, hash_ngrams

BUNDLED = {benchmark.name: benchmark for benchmark in bundled()}


@pytest.fixture(scope="module")
def vectors():
    """Most benchmark words, with noisy analogy offsets, and some words in a second spelling."""
    rng = np.random.default_rng(0)
    words = {w.lower() for name in WORD_PAIRS for pair in BUNDLED[name].pairs[::3] for w in pair}
    table = {word: rng.normal(size=16) for word in sorted(words)}
    for name in ANALOGIES:
        for questions in BUNDLED[name].sections.values():
            offset = rng.normal(size=16)
            for a, b in sorted({(q[2].lower(), q[3].lower()) for q in questions}):
                table[b] = table.setdefault(a, rng.normal(size=16)) + offset
    table |= {word.upper(): table[word] for word in list(table)[::5]}
    keys = [str(key) for key in rng.permutation(list(table))[:-300]]
    return Vectors(keys, [table[key] + rng.normal(0, 0.3, 16) for key in keys])


@pytest.fixture(scope="module")
def gensim_vectors(vectors):
    from gensim.models import KeyedVectors

    keyed_vectors = KeyedVectors(vectors.vector_size)
    keyed_vectors.add_vectors(vectors.index_to_key, vectors.vectors)
    return keyed_vectors


@pytest.fixture(scope="module")
def report(vectors):
    return evaluate(vectors)


def test_bundled_benchmarks_are_complete_and_credited(report):
    scores = report.scores
    assert [s.total for s in scores.values()] == [
        *(353, 203, 252, 999, 3000, 2034, 287, 65),
        *(19544, 8000, 64),
    ]
    assert [len(s.sections) for s in report.analogy.values()] == [14, 16]
    assert "Version 2.0" in (DATA / "LICENSE-Apache-2.0.txt").read_text(encoding="utf-8")
    credits = (DATA / "CREDITS.md").read_text(encoding="utf-8")
    assert all(
        file in credits for file in [*WORD_PAIRS.values(), *ANALOGIES.values(), *OUTLIERS.values()]
    )


@pytest.mark.gensim
@pytest.mark.parametrize("name", WORD_PAIRS)
def test_similarity_equals_gensim(report, gensim_vectors, name):
    _, spearman, unknown = gensim_vectors.evaluate_word_pairs(str(DATA / WORD_PAIRS[name]))
    assert report.similarity[name].rho == pytest.approx(spearman.statistic, abs=1e-4)
    assert report.similarity[name].coverage == pytest.approx(100 - unknown)


@pytest.mark.gensim
@pytest.mark.parametrize(("name", "candidates"), [("Google", 3001), ("MSR", 30_000)])
def test_analogies_equal_gensim(vectors, gensim_vectors, name, candidates):
    accuracy, sections = gensim_vectors.evaluate_word_analogies(
        str(DATA / ANALOGIES[name]), candidates
    )
    score = evaluate(vectors, [BUNDLED[name]], candidates=candidates).analogy[name]
    assert 0.1 < accuracy < 0.95
    assert score.accuracy == pytest.approx(100 * accuracy)
    assert {key: (s.correct, s.covered - s.correct) for key, s in score.sections.items()} == {
        s["section"]: (len(s["correct"]), len(s["incorrect"])) for s in sections[:-1]
    }


@pytest.mark.parametrize("method", ["3CosAdd", "3CosMul"])
@pytest.mark.parametrize("size", [5, 64, 65, 2500])
def test_pruned_search_equals_exhaustive_search(size, method, monkeypatch):
    monkeypatch.setattr(analogy, "QUESTION_BATCH_SIZE", 150)
    rng = np.random.default_rng(size)
    matrix = rng.normal(size=(size, 8)).astype(np.float32)
    unit = matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
    queries = rng.integers(size, size=(400, 3))
    scores = (unit[queries[:, 1]] - unit[queries[:, 0]] + unit[queries[:, 2]]) @ unit.T
    if method == "3CosMul":
        a, b, c = ((1 + unit[queries[:, i]] @ unit.T) / 2 for i in range(3))
        scores = b * c / (a + 1e-6)
    np.put_along_axis(scores, queries, -np.inf, axis=1)
    rank = rng.integers(3, size=400)
    questions = np.column_stack([queries, np.argsort(-scores)[np.arange(400), rank]])
    is_correct = analogy.find_correct_answers(Cosines(matrix), np.arange(size), questions, method)
    np.testing.assert_array_equal(is_correct, rank == 0)


def test_report_summarizes_the_headline_benchmarks(report):
    rhos = [report.similarity[n].rho for n in ("WordSim-353", "SimLex-999", "MEN", "Rare Words")]
    assert report.mean_rho == pytest.approx(np.mean(rhos))
    assert report.analogy_accuracy == report.analogy["Google"].accuracy


@pytest.mark.parametrize(
    ("key_case", "query_case"), [(str.lower, str.title), (str.title, str.lower)]
)
def test_case_and_accents_are_folded_to_the_most_frequent_spelling(key_case, query_case):
    vectors = Vectors(
        [*map(key_case, ["café", "tea", "oil"]), "TEA"], [[1, 0], [2, 1], [0, 1], [-1, 0]]
    )
    pairs = [(query_case("cafe\u0301"), query_case(other)) for other in ("tea", "oil")]
    score = evaluate(vectors, [WordPairs("custom", pairs, [9, 1])]).similarity["custom"]
    assert (score.rho, score.covered) == (pytest.approx(1), 2)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("keys", [[], ["xyzzy"]])
def test_zero_coverage_gives_no_score(keys):
    report = evaluate(Vectors(keys, np.ones((len(keys), 3))))
    assert (report.mean_rho, report.analogy_accuracy) == (None, None)
    assert {(s.rho, s.coverage) for s in report.similarity.values()} == {(None, 0)}
    sections = report.analogy["Google"].sections.values()
    assert {(s.accuracy, s.coverage) for s in sections} == {(None, 0)}
    assert "RG-65 - - 0/65 0.0%" in " ".join(format_report(report).split())
    assert json.loads(json.dumps(report.as_dict(), allow_nan=False))["mean_rho"] is None


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("value", [0, 0.3])
def test_ties_of_identical_vectors_are_incorrect(vectors, value):
    report = evaluate(Vectors(vectors.index_to_key, np.full_like(vectors.vectors, value)))
    assert (report.mean_rho, report.analogy_accuracy) == (None, 0)


def test_format_report_shows_scores_coverage_and_rules(vectors, report):
    full, brief = format_report(report), format_report(report, sections=False)
    google = report.analogy["Google"]
    row = f"Google {google.accuracy:.1f}% {google.interval[0]:.1f} to {google.interval[1]:.1f} "
    row += f"{google.covered:,}/19,544 {google.coverage:.1f}%"
    for table in full, brief:
        assert row in " ".join(table.split())
        assert f"3CosAdd among the top {len(vectors):,}" in table
    assert "gram8-plural" in full
    assert "gram8-plural" not in brief


def test_format_report_escapes_section_names(vectors):
    benchmark = Analogies("custom", {"\x1b[2J{0}": [], "[b]": []})
    assert "  \\x1b[2J{0} " in format_report(evaluate(vectors, [benchmark]))


def test_phrases_match_with_spaces_or_underscores():
    vectors = Vectors(
        ["Boston", "Boston_Globe", "New_York", "New_York_Times"],
        [[1, 0, 0], [1, 1, 0], [0, 0, 1], [0, 1, 1]],
    )
    questions = [("boston", "boston_globe", "New York", "New York Times")]
    assert (
        evaluate(vectors, [Analogies("custom", {"papers": questions})]).analogy["custom"].accuracy
        == 100
    )


def test_outliers_follow_the_definition_by_compactness(vectors):
    def compute_compactness(words):
        return np.mean([vectors.similarity(a, b) for a, b in combinations(words, 2)])

    rng = np.random.default_rng(0)
    words = [word for word in vectors if word.islower() and word.upper() not in vectors]
    sets = [tuple(map(str, rng.choice(words, 3 + i % 4, replace=False))) for i in range(40)]
    positions = []
    for word_set in sets:
        compactness = [
            compute_compactness([other for other in word_set if other != word]) for word in word_set
        ]
        positions.append(np.mean(np.array(compactness[:-1]) < compactness[-1]))
    benchmark = Outliers("custom", {"known": sets, "unknown": [(*sets[0], "xyzzy")]})
    score = evaluate(vectors, [benchmark]).outliers["custom"]
    assert (score.correct, score.covered, score.total) == (positions.count(1), 40, 41)
    assert score.position.value == pytest.approx(100 * np.mean(positions))
    assert score.sections["unknown"].accuracy is None


@pytest.mark.gensim
def test_unknown_words_get_the_same_ngram_vectors_as_in_gensim():
    from gensim.models.fasttext import load_facebook_vectors
    from gensim.test.utils import datapath

    path, rare = datapath("lee_fasttext_new.bin"), BUNDLED["Rare Words"]
    vectors, gensim_vectors = load(path), load_facebook_vectors(path)
    spelling = {key.lower(): key for key in reversed(vectors.index_to_key)}
    cosines = [
        gensim_vectors.similarity(*(spelling.get(w.lower(), w) for w in p)) for p in rare.pairs
    ]
    report = evaluate(vectors, [rare, BUNDLED["8-8-8"], BUNDLED["MSR"]])
    rho = stats.spearmanr(rare.ratings, cosines).statistic
    assert report.similarity["Rare Words"].rho == pytest.approx(rho, abs=1e-3)
    assert report.similarity["Rare Words"].coverage == report.outliers["8-8-8"].coverage == 100
    assert "n-grams" in report.as_dict()["rules"]["unknown_words"]

    without_ngrams = evaluate(vectors, [rare, BUNDLED["MSR"]], vocabulary_only=True)
    assert without_ngrams.similarity["Rare Words"].coverage < 5
    assert without_ngrams.analogy["MSR"].covered == report.analogy["MSR"].covered


def test_unknown_word_is_lowercased_and_needs_a_trained_ngram():
    buckets = np.unique(hash_ngrams(["cat"], 3, 3, 10**6)[1])
    subwords = Subwords(np.tile([1.0, 0.0], (len(buckets), 1)), 3, 3, 10**6, buckets)
    vectors = Vectors(["cat", "dog"], [[1, 0], [0, 1]], subwords=subwords)
    pairs = WordPairs("custom", [("CATS", "cat"), ("CATS", "dog"), ("owl", "cat")], [9, 1, 5])
    score = evaluate(vectors, [pairs]).similarity["custom"]
    assert (score.is_covered.tolist(), score.cosines[:2].tolist()) == ([True, True, False], [1, 0])


@pytest.mark.parametrize(
    ("answers", "covered", "correct"),
    [
        (["near"], 1, 0),
        (["near", "nearest"], 1, 1),
        (["unknown", "nearest"], 1, 1),
        (["unknown", "near"], 1, 0),
        (["b", "near"], 1, 0),
        (["unknown", "missing"], 0, 0),
    ],
)
def test_analogy_is_correct_if_any_answer_ranks_first(answers, covered, correct):
    keys = ["a", "b", "c", "near", "nearest"]
    vectors = Vectors(keys, [[1, 0], [0, 1], [1, 0], [1, 1], [0.1, 1]])
    sections = {"first": [("a", "b", "c", *answers)], "second": [("a", "b", "c", "nearest")]}
    report = evaluate(vectors, [Analogies("custom", sections), Analogies("empty", {})])
    first, second = report.analogy["custom"].sections.values()
    assert (first.total, first.covered, first.correct) == (1, covered, correct)
    assert (second.total, second.covered, second.correct) == (1, 1, 1)
    assert report.analogy["empty"].accuracy is None


def test_report_has_a_short_repr_and_displays_as_a_table(report):
    assert repr(report).startswith(
        f"Report('WordSim-353': {report.scores['WordSim-353'].rho:.3f}, "
    )
    assert max(len(repr(value)) for value in (report, bundled())) < 500
    table = report._repr_markdown_()
    assert f"| Google | Accuracy | {report.analogy_accuracy:.1f}% |" in table
    assert f"| Mean ρ | Spearman | {report.mean_rho:.3f} |" in table

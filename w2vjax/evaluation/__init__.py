"""Benchmarks of similarity, analogy and outlier detection, and the scores of vectors on them."""

from w2vjax.evaluation.benchmarks import bundled
from w2vjax.evaluation.comparison import Comparison, Difference, compare, format_comparison
from w2vjax.evaluation.datasets import Analogies, Benchmark, Outliers, WordPairs
from w2vjax.evaluation.export import format_results
from w2vjax.evaluation.readers.questions import read_analogies, read_dictionary, read_outliers
from w2vjax.evaluation.readers.word_pairs import read_word_pairs
from w2vjax.evaluation.report import Report, Rules, format_report
from w2vjax.evaluation.scores import Accuracy, OutlierScore, Score, SimilarityScore
from w2vjax.evaluation.scoring import evaluate

__all__ = [
    "Accuracy",
    "Analogies",
    "Benchmark",
    "Comparison",
    "Difference",
    "OutlierScore",
    "Outliers",
    "Report",
    "Rules",
    "Score",
    "SimilarityScore",
    "WordPairs",
    "bundled",
    "compare",
    "evaluate",
    "format_comparison",
    "format_report",
    "format_results",
    "read_analogies",
    "read_dictionary",
    "read_outliers",
    "read_word_pairs",
]

"""Downstream uses of word vectors: text vectors, word classes, classification and clustering."""

from w2vjax.downstream.classes import word_classes
from w2vjax.downstream.comparison import compare_representations
from w2vjax.downstream.reading import read_labelled
from w2vjax.downstream.sentences import SentenceVectorizer

__all__ = ["SentenceVectorizer", "compare_representations", "read_labelled", "word_classes"]

"""Sparse representations of texts and words: counts, and their TF-IDF and PPMI weightings."""

from w2vjax.counts.cooccurrence import cooccurrences
from w2vjax.counts.labeled_matrix import LabeledMatrix
from w2vjax.counts.terms import bag_of_words, one_hot
from w2vjax.counts.weighting import ppmi, tfidf

__all__ = ["LabeledMatrix", "bag_of_words", "cooccurrences", "one_hot", "ppmi", "tfidf"]

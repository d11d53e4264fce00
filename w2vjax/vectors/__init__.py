"""Word vectors: lookup, queries, files and alignment. Imports neither JAX nor TensorFlow."""

from w2vjax.vectors.alignment import Alignment, align
from w2vjax.vectors.keyed_vectors import Vectors
from w2vjax.vectors.loading import load
from w2vjax.vectors.model_file import load_tables, save_model
from w2vjax.vectors.saving import save, save_word2vec
from w2vjax.vectors.spelling import UnknownWordError

__all__ = [
    "Alignment",
    "UnknownWordError",
    "Vectors",
    "align",
    "load",
    "load_tables",
    "save",
    "save_model",
    "save_word2vec",
]

"""Readers and encoders for other tools' vector files: word2vec, GloVe and fastText."""

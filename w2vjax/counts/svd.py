"""The weighted count matrix that `--model svd` factorizes."""

import numpy as np

from w2vjax.config import TrainConfig
from w2vjax.config.counts import Unit
from w2vjax.corpus import PreparedCorpus
from w2vjax.corpus.vocabulary import get_vocabulary_counts
from w2vjax.counts.cooccurrence import load_labeled_counts
from w2vjax.counts.labeled_matrix import LabeledMatrix
from w2vjax.counts.terms import count_occurrences
from w2vjax.counts.tokens import find_unit_offsets, read_all_tokens
from w2vjax.counts.weighting import ppmi, tfidf
from w2vjax.errors import UserError


def compute_weighted_counts(corpus: PreparedCorpus, config: TrainConfig) -> LabeledMatrix:
    """Return `config.matrix` of `corpus`, weighted by `config.weighting`, with a row for each word.

    Raises:
        UserError: The matrix would be zero, or would have one document or sentence.
    """
    if config.matrix == "word-word":
        counts = load_labeled_counts(corpus, config)
        if config.max_contexts:
            # The other columns remain, so that both factors have a row for each word.
            counts.matrix.data[counts.matrix.indices >= config.max_contexts] = 0
            counts.matrix.eliminate_zeros()
    else:
        counts = _count_term_documents(corpus, config)
    if config.weighting == "ppmi":
        counts = ppmi(counts, context_smoothing=config.context_smoothing, shift=config.shift)
        if not counts.matrix.nnz:
            raise UserError(f"no pair has a positive PMI with --shift {config.shift:g}: lower it")
    elif config.weighting == "tfidf":
        counts = tfidf(counts.transpose()).transpose()
    elif config.weighting == "log":
        np.log1p(counts.matrix.data, out=counts.matrix.data)
    return counts


def _count_term_documents(corpus: PreparedCorpus, config: TrainConfig) -> LabeledMatrix:
    unit: Unit = "document" if config.matrix == "word-document" else "sentence"
    offsets = find_unit_offsets(corpus, unit)
    if len(offsets) < 3:
        raise UserError(
            f"--matrix {config.matrix} needs more than one {unit}. A plain text file is one "
            "document: give a table, several files, or --documents lines"
        )
    words = corpus.words(len(get_vocabulary_counts(corpus, config)))
    matrix = count_occurrences(read_all_tokens(corpus)[0], offsets, len(corpus.counts))
    matrix = matrix[:, : len(words)].astype(np.float32)
    return LabeledMatrix(matrix, list(map(str, range(1, len(offsets)))), words).transpose()

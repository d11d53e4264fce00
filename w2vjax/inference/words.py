"""`w2vjax.predict`: the most likely words for a context."""

import os
from collections.abc import Sequence

import numpy as np

from w2vjax.errors import UserError
from w2vjax.inference.trained_model import TrainedModel
from w2vjax.vectors.keyed_vectors import Neighbors


def predict(run: str | os.PathLike[str], context: str | Sequence[str], topn: int = 10) -> Neighbors:
    """Return the most likely words for a context, with their probabilities.

    CBOW predicts the word in the middle of the context, and the language model the word after it.
    Skip-gram averages, over the context's words, the probability of being near each.

    Args:
        run: A finished run directory.
        context: A text, or a list of tokens.
        topn: The number of words to return.

    Raises:
        UserError: The run's model does not predict words, or a context word is unknown.
    """
    model = TrainedModel(run)
    vectors, inputs = model.vectors, model.tables.get("input")
    words = [word for sentence in model.tokenize_texts([context])[0] for word in sentence]
    if not words or topn < 1:
        raise UserError("give a context of at least one word, and a --topn of at least 1")
    rows = vectors[words]
    for index, word in enumerate(words):
        if word in vectors and inputs is not None:
            rows[index] = inputs[vectors.get_index(word)]
    hidden = model.model_class.encode_context(rows, model.tables, model.config)
    probabilities = np.exp(model.compute_log_probabilities(hidden)).mean(axis=0)
    top_rows = np.argsort(-probabilities, stable=True)[:topn]
    return [(vectors.index_to_key[row], float(probabilities[row])) for row in top_rows]

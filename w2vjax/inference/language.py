"""`w2vjax.perplexity`: the neural language model on held-out text, beside an n-gram model."""

import os
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

from w2vjax.corpus import Corpus, PreparedCorpus
from w2vjax.corpus.chunks import unmark_tokens
from w2vjax.counts.tokens import open_corpus, read_all_tokens
from w2vjax.errors import UserError
from w2vjax.inference.kneser_ney import BEFORE_SENTENCE, build_histories, compute_kneser_ney
from w2vjax.inference.trained_model import TrainedModel
from w2vjax.models.nnlm import apply_hidden_layer

MAX_CHUNK_SCORES = 1 << 24


class Perplexities(NamedTuple):
    """Perplexities on the same `tokens`. The `unknown` tokens were removed, as in training."""

    neural: float
    ngram: float
    mixed: float
    """The perplexity of the mean of the two models' probabilities."""
    tokens: int
    unknown: int


def perplexity(
    run: str | os.PathLike[str], held_out: Corpus, order: int = 3, column: str | None = None
) -> Perplexities:
    """Return the perplexity of a neural language model, and of Kneser-Ney n-grams beside it.

    Args:
        run: A finished run directory of `--model nnlm`.
        held_out: Any corpus that `train` accepts.
        order: The n of the n-gram model, which is counted in the run's corpus.
        column: The column that holds the text, if `held_out` is a table.

    Raises:
        UserError: The run is of another model, or `held_out` has no known word.
    """
    if order < 1:
        raise UserError(f"--order must be at least 1, not {order}")
    model = TrainedModel(run)
    model.require_model("nnlm", "perplexity")
    # `tokenize_texts` applies the run's own phrases.
    config = model.corpus_config.drop_token_options().replace(column=column, name_column=None)
    with open_corpus(held_out, config) as corpus:
        texts = model.tokenize_texts(_decode_sentences(corpus))
    sentences = [sentence for text in texts for sentence in text]
    tokens = np.array(model.encode_sentences(sentences), np.int32)
    if not len(tokens):
        raise UserError("the held-out text has no word that the model knows")

    neural = _compute_neural_probabilities(model, tokens)
    ngram = compute_kneser_ney(_read_training_tokens(model), tokens, len(model.counts), order)
    return Perplexities(
        neural=_compute_perplexity(neural),
        ngram=_compute_perplexity(ngram),
        mixed=_compute_perplexity((neural + ngram) / 2),
        tokens=len(tokens),
        unknown=sum(map(len, sentences)) - len(tokens),
    )


def _compute_perplexity(probabilities: np.ndarray) -> float:
    return float(np.exp(-np.log(probabilities).mean()))


def _decode_sentences(corpus: PreparedCorpus) -> list[list[str]]:
    (ids, starts_sentence), words = read_all_tokens(corpus), corpus.words()
    sentences = np.split(ids, np.flatnonzero(starts_sentence)[1:])
    return [[words[word_id] for word_id in sentence.tolist()] for sentence in sentences]


def _read_training_tokens(model: TrainedModel) -> np.ndarray:
    corpus, size = model.run.open_corpus(), len(model.counts)
    corpus_ids, starts_sentence = read_all_tokens(corpus)
    rows = np.array([model.vectors.key_to_index.get(word, size) for word in corpus.words()])
    ids = rows[corpus_ids]
    ids, sentences = ids[ids < size], starts_sentence.cumsum()[ids < size]
    return np.where(np.diff(sentences, prepend=0) > 0, ~ids, ids)


def _compute_neural_probabilities(model: TrainedModel, tokens: np.ndarray) -> np.ndarray:
    tables, words = model.tables, unmark_tokens(tokens)
    history = build_histories(tokens, model.config.window)
    probabilities, chunk_size = np.empty(len(tokens)), max(MAX_CHUNK_SCORES // len(model.counts), 1)
    for start in range(0, len(tokens), chunk_size):
        chunk = slice(start, start + chunk_size)
        inputs = tables["input"][history[chunk]] * (history[chunk] != BEFORE_SENTENCE)[..., None]
        hidden = apply_hidden_layer(jnp.asarray(inputs), tables["kernel"], tables["bias"])
        log_probabilities = model.compute_log_probabilities(np.asarray(hidden))
        selected = log_probabilities[np.arange(len(hidden)), words[chunk]]
        probabilities[chunk] = np.exp(selected, dtype=float)
    return probabilities

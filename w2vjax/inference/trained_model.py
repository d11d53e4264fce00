"""A finished run of the word2vec family, opened with its options and all its tables."""

import os
from pathlib import Path

import numpy as np
from jaxtyping import Float

from w2vjax.corpus.new_text import tokenizer
from w2vjax.errors import UserError
from w2vjax.models.registry import get_model_class
from w2vjax.models.task import BLOCK_CENTERS, Task
from w2vjax.models.word2vec import Word2Vec
from w2vjax.runtime import configure_jax
from w2vjax.training.run_directory import RunDirectory
from w2vjax.vectors import load, load_tables


class TrainedModel:
    """The run at `path`. Its `task` has one block in a step.

    Raises:
        UserError: `path` is not a finished run of the word2vec family.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        if Path(path).is_file():
            raise UserError(f"{path} is a vector file: name the run directory that it came from")
        configure_jax()
        self.run = RunDirectory(path)
        self.vectors, self.tables = load(self.run.path), load_tables(self.run.path)
        self.corpus_config, self.config, _ = self.run.read_options()
        self.model_class = get_model_class(self.config.model)
        if not issubclass(self.model_class, Word2Vec):
            raise UserError(
                f"{path} holds --model {self.config.model}, which neither predicts words nor "
                "infers new documents: `w2vjax embed` gives a text a vector from any model"
            )
        # After a warm start, the words that the text lacked are last, with a count of 0.
        self.counts = np.trim_zeros(np.asarray(self.vectors.counts), "b")
        single_block_config = self.config.replace(step_tokens=BLOCK_CENTERS)
        if self.config.noise == "in-batch":
            single_block_config = single_block_config.replace(noise="shared")
        self.task = Task(self.counts, single_block_config, self.model_class.predicts)
        self.tokenize_texts = tokenizer(self.vectors.text_rules)

    def require_model(self, model: str, purpose: str) -> None:
        """Raise `UserError`, naming `purpose`, unless the run is of `model` or a subclass."""
        if not issubclass(self.model_class, get_model_class(model)):
            raise UserError(
                f"{purpose} needs a run of --model {model}, and {self.run.name} holds "
                f"{self.config.model}"
            )

    def encode_sentences(self, sentences: list[list[str]]) -> list[int]:
        """Return the ids of the trained words of `sentences`, with `~id` at each one's start."""
        size, key_to_index = len(self.counts), self.vectors.key_to_index
        tokens = []
        for sentence in sentences:
            if ids := [i for word in sentence if (i := key_to_index.get(word, size)) < size]:
                tokens += [~ids[0], *ids[1:]]
        return tokens

    def compute_log_probabilities(
        self, hidden: Float[np.ndarray, "n width"]
    ) -> Float[np.ndarray, "n words"]:
        """Return the log probability of each word for each of the `hidden` vectors."""
        scores = hidden @ self.tables["output"][: len(self.counts)].T
        return self.task.objective.compute_log_probabilities(scores, self.counts)

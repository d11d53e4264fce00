"""Validate the arguments of `train` and `w2vjax plan`, before any work."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from w2vjax.config import UserOptions
from w2vjax.config.user_options import read_config_file
from w2vjax.corpus import Corpus, PreparedCorpus, prepare
from w2vjax.pipeline.loader import check_reader
from w2vjax.training.defaults import apply_defaults, check_options, convert_declared_options
from w2vjax.training.warm_start import WarmStart
from w2vjax.user_code import hash_user_code


class Request(NamedTuple):
    """What the user asked for."""

    corpus: Corpus
    options: UserOptions
    warm_start: WarmStart | None
    source_hash: str | None
    """The hash of the user's code that determines the vectors."""

    def prepare_corpus(self, directory: Path) -> PreparedCorpus:
        """Prepare the corpus in `directory`, unless it is already prepared."""
        text_rules = self.warm_start.text_rules if self.warm_start else None
        return prepare(self.corpus, directory, self.options.corpus, text_rules)


def parse_request(
    corpus: Corpus | None, config: str | os.PathLike[str] | None, options: Mapping[str, Any]
) -> Request:
    """Merge `options` over those of the file `config`, and add those that a warm start determines.

    Raises:
        UserError: An option is invalid or has no effect, or there is no corpus.
    """
    config_file = read_config_file(config)
    user_options = UserOptions.from_dict(config_file.apply_overrides(options))
    check_options(user_options)
    check_reader(user_options.job.reader)
    # This imports every class and function that the options name.
    hash_user_code(user_options.explicit)
    training = convert_declared_options(user_options.training)
    warm_start = WarmStart(training.start_from) if training.start_from else None
    if warm_start:
        training = warm_start.inherit_options(training)
    source_hash = hash_user_code(apply_defaults(training).explicit)
    corpus = config_file.get_corpus() if corpus is None else corpus
    return Request(corpus, user_options._replace(training=training), warm_start, source_hash)

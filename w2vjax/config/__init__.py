"""Every option, declared once. The flags, their help and `config.json` come from here."""

from w2vjax.config.base import to_flag
from w2vjax.config.corpus import CorpusConfig
from w2vjax.config.job import JobConfig
from w2vjax.config.training import TrainConfig
from w2vjax.config.user_options import UserOptions

__all__ = ["CorpusConfig", "JobConfig", "TrainConfig", "UserOptions", "to_flag"]

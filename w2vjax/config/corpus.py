"""The options that determine a prepared corpus."""

from typing import Any, Literal, Self

from w2vjax.config.base import Config, declare_option, to_flag
from w2vjax.errors import UserError

PHRASE_OPTIONS = ("phrase_score", "phrase_threshold", "phrase_min_count")
TOKEN_OPTIONS = ("max_tokens", "phrases", *PHRASE_OPTIONS)
"""The options that transform tokens, and so also apply to a corpus that is already prepared."""
_PAIR_VALUES = {"tokenizer": "whitespace", "lines": "auto", "phrases": 0} | dict.fromkeys(
    ["column", "name_column", "lists", *PHRASE_OPTIONS]
)
"""The values of the options that do not apply to `--documents pairs`, whose keys are exact."""


class CorpusConfig(Config):
    """How text becomes tokens."""

    tokenizer: Literal["text", "whitespace"] = declare_option(
        "`text` finds sentences and lower-case Unicode words. `whitespace` is for tokenized text.",
        "text",
    )
    lines: Literal["auto", "wrapped", "separate"] = declare_option(
        "Whether a sentence continues over a line end (`wrapped`, as in books) or stops there.",
        "auto",
    )
    column: str | None = declare_option(
        "The text column of a table, or `a.b` for a nested field. Unset: `text`, or the only one."
    )
    name_column: str | None = declare_option(
        "The column that names each document in a table. Unset: `file:row`."
    )
    lists: Literal["tokens", "sentences"] | None = declare_option(
        "What a list of strings in a row contains. Unset: tokens, or an error if most have spaces."
    )
    documents: Literal["files", "lines", "pairs"] = declare_option(
        "Whether a plain text file is one document, or each of its lines is. `pairs`, which "
        "--model pairs implies, reads a word, a context and an optional weight from each row.",
        "files",
    )
    encoding: str = declare_option(
        "The encoding of text files. `utf-8-sig` is UTF-8 with an optional byte-order mark.",
        "utf-8-sig",
    )
    max_tokens: int | None = declare_option(
        "Use only this many tokens from the start, counted before phrases are joined.", minimum=1
    )
    phrases: int = declare_option(
        "Passes that join frequent pairs: one finds `new_york`, and two find `new_york_times`.",
        0,
        minimum=0,
    )
    phrase_score: Literal["mikolov", "npmi"] = declare_option(
        "The 2013 paper's score, scaled as in gensim, or normalized PMI. Unset: `mikolov`."
    )
    phrase_threshold: float = declare_option(
        "A pair that scores above this is a phrase. Unset: 10, or 0.5 for `npmi`.", minimum=-1
    )
    phrase_min_count: int = declare_option(
        "A pair that occurs less often is never a phrase. Unset: 5.", minimum=1
    )

    def __init__(self, **values: Any) -> None:
        super().__init__(**values)
        try:
            "".encode(self.encoding)
        except LookupError, ValueError:
            raise UserError(f"--encoding {self.encoding!r} is not a known encoding") from None

    def drop_token_options(self) -> Self:
        """Return a copy with `TOKEN_OPTIONS` unset."""
        return self.replace(**dict.fromkeys(TOKEN_OPTIONS))

    def find_unused_options(self) -> list[str]:
        """Return the names of the explicit options that have no effect, given the others."""
        if self.documents == "pairs":
            return [k for k, value in self.explicit.items() if _PAIR_VALUES.get(k, value) != value]
        return [name for name in PHRASE_OPTIONS if name in self.explicit and not self.phrases]

    def apply_defaults(self) -> Self:
        """Return a copy in which every option that has an effect is set.

        Raises:
            UserError: An option has no effect, or the threshold is outside the score's range.
        """
        if unused := self.find_unused_options():
            scope = "on pairs" if self.documents == "pairs" else "without --phrases"
            raise UserError(f"{to_flag(unused[0])} has no effect {scope}; leave it out")
        if self.documents == "pairs":
            return self.replace(**self.to_dict() | _PAIR_VALUES)
        if not self.phrases:
            return self.replace(**self.to_dict())
        is_npmi = self.phrase_score == "npmi"
        defaults = {"phrase_score": "mikolov", "phrase_threshold": 0.5 if is_npmi else 10.0}
        config = self.replace(**self.to_dict() | defaults | {"phrase_min_count": 5} | self.explicit)
        if config.phrase_threshold >= 1 if is_npmi else config.phrase_threshold <= 0:
            raise UserError(
                f"--phrase-threshold must be {'below 1' if is_npmi else 'above 0'} for "
                f"--phrase-score {config.phrase_score}, not {config.phrase_threshold:g}"
            )
        return config

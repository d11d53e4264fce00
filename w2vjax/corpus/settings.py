"""Resolve the user's options and a pretrained model's rules into the settings of a preparation."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from w2vjax.config import CorpusConfig, to_flag
from w2vjax.config.corpus import PHRASE_OPTIONS
from w2vjax.corpus.prepared import PreparedCorpus
from w2vjax.corpus.tokenizers import TOKENIZER_VERSION, get_tokenizer_version
from w2vjax.errors import UserError

TextRules = Mapping[str, Any]


class CorpusSettings(NamedTuple):
    """Everything except the text that determines a prepared corpus."""

    config: CorpusConfig
    tokenizer_version: int
    inherited_phrases: list[list[list[str]]]
    """Passes of word pairs, which are joined before the passes of `config.phrases`."""

    @classmethod
    def from_corpus(cls, corpus: PreparedCorpus) -> Self:
        """Return the settings that `corpus` was prepared with."""
        config = corpus.config.apply_defaults()
        return cls(config, corpus.tokenizer_version, corpus.inherited_phrases)


def resolve_text_settings(config: CorpusConfig, text_rules: TextRules | None) -> CorpusSettings:
    """Return the settings for text: `config`, with the tokenizer and phrases of `text_rules`."""
    rules = text_rules or {}
    version = TOKENIZER_VERSION
    if "tokenizer" in rules and config.explicit.get("tokenizer") in (None, rules["tokenizer"]):
        config, version = config.replace(tokenizer=rules["tokenizer"]), get_tokenizer_version(rules)
    return CorpusSettings(config.apply_defaults(), version, _get_phrase_passes(rules))


def resolve_prepared_settings(
    corpus: PreparedCorpus, requested: CorpusConfig, text_rules: TextRules | None
) -> CorpusSettings:
    """Return the settings of `corpus`, with what `requested` and `text_rules` add to its tokens.

    Raises:
        UserError: An explicit option or a rule could be applied only to the original text.
    """
    config, version, inherited = CorpusSettings.from_corpus(corpus)
    passes = corpus.text_rules.get("phrases", [])
    if not config.phrases:
        names = requested.explicit.keys() & {"phrases", *PHRASE_OPTIONS}
        config = config.replace(**{name: requested.explicit[name] for name in names})
    if not passes and requested.max_tokens:
        max_tokens = min(requested.max_tokens, config.max_tokens or requested.max_tokens)
        config = config.replace(max_tokens=max_tokens)
    if differences := describe_differences(config, requested.explicit):
        raise UserError(f"{corpus.name} was prepared with {differences}: prepare its text again")

    rules = text_rules or {}
    is_tokenized = "tokenizer" in requested.explicit or set(corpus.line_modes) == {"token lists"}
    if not is_tokenized and rules.get("tokenizer", config.tokenizer) != config.tokenizer:
        raise UserError(
            f"{corpus.name} was prepared with --tokenizer {config.tokenizer}, but the pretrained "
            f"model with {rules['tokenizer']}: give the original text, or --tokenizer "
            f"{config.tokenizer} to keep these tokens"
        )
    required_passes = _get_phrase_passes(rules)
    if not passes:
        inherited = required_passes
    elif passes[: len(required_passes)] != required_passes:
        raise UserError(
            f"{corpus.name} has other phrases than the pretrained model: give the original text, "
            "or a corpus prepared without --phrases"
        )
    return CorpusSettings(config.apply_defaults(), version, inherited)


def describe_differences(stored: CorpusConfig, requested: Mapping[str, Any]) -> str:
    """Return the `requested` options that differ from `stored`, such as "--phrases 1, not 0"."""
    has_phrases = stored.phrases and requested.get("phrases") != 0
    return "; ".join(
        f"{to_flag(name)} {_format_value(getattr(stored, name))}, not {_format_value(value)}"
        for name, value in requested.items()
        if value != getattr(stored, name) and (has_phrases or name not in PHRASE_OPTIONS)
    )


def _format_value(value: Any) -> str:
    return "unset" if value is None else str(value)


def _get_phrase_passes(rules: TextRules) -> list[list[list[str]]]:
    return [[list(pair) for pair in pairs] for pairs in rules.get("phrases", [])]

"""Prepare a sweep's corpora. Each source is read once for each way of tokenizing it."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any

from w2vjax.config import CorpusConfig
from w2vjax.corpus import Corpus, PreparedCorpus, prepare
from w2vjax.sweeps.directory import SweepDirectory
from w2vjax.sweeps.settings import CORPUS_AXIS, Options

log = logging.getLogger(__name__)


def prepare_corpora(
    source: Corpus, name: str | None, configs: Sequence[CorpusConfig], directory: SweepDirectory
) -> tuple[dict[CorpusConfig, PreparedCorpus], Options]:
    """Prepare `source` in `directory` for each of `configs`.

    Args:
        source: The text, or a prepared corpus.
        name: Its value on the corpus axis, or None for the sweep's default corpus.
        configs: The corpus options of the runs.
        directory: The sweep's directory.

    Returns:
        The corpus of each config, and the record that identifies the text in `sweep.json`.
    """
    sizes = [config.max_tokens for config in configs]
    max_tokens = None if None in sizes else max(filter(None, sizes))
    # A size limit and phrases are applied to this base corpus, without reading the text again.
    base_configs = {x: x.drop_token_options().replace(max_tokens=max_tokens) for x in configs}
    # Fingerprints are comparable only under the same options.
    recorded = directory.read_corpus_record(name)
    reference_config = (
        CorpusConfig(**_drop_defaults(recorded["options"]))
        if recorded
        else base_configs[configs[0]]
    )
    distinct_configs = dict.fromkeys([reference_config, *base_configs.values()])
    if len(distinct_configs) > 1 and isinstance(source, Iterator):
        source = list(source)

    def prepare_in_sweep(corpus: Any, config: CorpusConfig) -> PreparedCorpus:
        options = {CORPUS_AXIS: name} | _drop_defaults(config.apply_defaults().to_dict())
        return prepare(corpus, directory.get_corpus_path(options), config)

    bases = {config: prepare_in_sweep(source, config) for config in distinct_configs}
    corpora = {}
    for config, base_config in base_configs.items():
        corpora[config] = prepare_in_sweep(bases[base_config], config)
        log.info("%s: %s", name or "corpus", corpora[config].format_summary())
        if (config.max_tokens or 0) > bases[base_config].num_tokens:
            log.warning("the corpus has fewer tokens than --max-tokens %d", config.max_tokens)
    reference = bases[reference_config]
    source_options = _drop_defaults(reference.config.to_dict())
    return corpora, {
        "fingerprint": reference.fingerprint,
        "summary": reference.format_summary(),
        "tokens": reference.num_tokens,
        "options": reference_config.explicit,
        "inherited": {
            k: v for k, v in source_options.items() if k not in reference_config.explicit
        },
    }


def _drop_defaults(options: Options) -> Options:
    defaults = CorpusConfig().to_dict()
    return {name: value for name, value in options.items() if value != defaults[name]}

"""Version 1 of the defaults, which the sweeps that began with them keep for new runs too."""

from typing import Any

from w2vjax.config import TrainConfig
from w2vjax.models.registry import MODELS, get_model_class
from w2vjax.objectives.negative_sampling import count_shared_negatives

_ADAGRAD_DEFAULTS: dict[str, dict[str, float]] = {
    "skipgram": {"learning_rate": 0.3},
    "fasttext": {"learning_rate": 0.3},
    "cbow": {"learning_rate": 0.4, "first_accumulator": 0.1},
    "doc2vec": {"learning_rate": 0.3, "first_accumulator": 0.1},
}


def get_first_defaults(config: TrainConfig) -> dict[str, Any]:
    """Return the defaults of version 1 that differ for the user's `config`.

    A user's model has those of its built-in base class, except the ones that it sets itself.
    """
    model_class = get_model_class(config.model)
    names = {reference: name for name, reference in MODELS.items()}
    references = (f"{x.__module__}:{x.__name__}" for x in model_class.__mro__)
    base_name = next((names[x] for x in references if x in names), None)
    if base_name not in _ADAGRAD_DEFAULTS:
        return {}
    inherited, own = (x.defaults(config) for x in (get_model_class(base_name), model_class))
    if not inherited.get("window"):  # PV-DBOW has one version.
        return {}
    first: dict[str, Any] = {
        "subsample": 1e-3,
        "centering": "none",
        "noise": "shared",
        "shared_negatives": count_shared_negatives(config),
    }
    if inherited["optimizer"] == "adagrad":
        first |= _ADAGRAD_DEFAULTS[base_name]
    if inherited["window_widths"] == "clipped":
        first["window_widths"] = "expected"
    if inherited.get("export") == "weighted-sum":
        first["export"] = "sum"
    return {name: x for name, x in first.items() if name in own and own[name] == inherited[name]}

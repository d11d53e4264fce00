"""Word embeddings in JAX."""

import pkgutil
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from w2vjax.errors import UserError
    from w2vjax.inference.documents import infer
    from w2vjax.inference.language import perplexity
    from w2vjax.inference.words import predict
    from w2vjax.sweeps import grid, report, sweep
    from w2vjax.training.train import train
    from w2vjax.vectors import Vectors, load

__all__ = [
    "UserError",
    "Vectors",
    "grid",
    "infer",
    "load",
    "perplexity",
    "predict",
    "report",
    "sweep",
    "train",
]

__version__ = "0.2.0"

# Imported on first use, so that reading vectors does not import JAX.
_LAZY_IMPORTS = {
    "UserError": "errors",
    "Vectors": "vectors",
    "load": "vectors",
    "train": "training.train",
    "sweep": "sweeps",
    "grid": "sweeps",
    "report": "sweeps",
    "infer": "inference.documents",
    "perplexity": "inference.language",
    "predict": "inference.words",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY_IMPORTS:
        raise AttributeError(f"module 'w2vjax' has no attribute {name!r}")
    return pkgutil.resolve_name(f"w2vjax.{_LAZY_IMPORTS[name]}:{name}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]

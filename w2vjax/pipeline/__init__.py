"""From a prepared corpus to steps: batches on the host, windows and noise on the device."""

import pkgutil
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from w2vjax.pipeline.dataset import make_dataset

__all__ = ["make_dataset"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the modules that run on the host do not import JAX.
    if name not in __all__:
        raise AttributeError(f"module 'w2vjax.pipeline' has no attribute {name!r}")
    return pkgutil.resolve_name(f"w2vjax.pipeline.dataset:{name}")

"""The compiled inner loops. Importing Numba is slow, so `kernels.maps` and the rest are imported when first read."""

from importlib import import_module
from types import ModuleType


def __getattr__(name: str) -> ModuleType:
    if name not in ("candidates", "contexts", "maps", "model", "neighbours", "sparse_products"):
        raise AttributeError(name)
    return import_module(f"{__name__}.{name}")

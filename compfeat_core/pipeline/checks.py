"""Checks that a loaded result's arrays fit together. The kernels index with them and check no bounds."""

import numpy as np


def require_array(
    name: str,
    array: np.ndarray,
    shape: tuple[int, ...],
    kinds: str,
    low: float | np.ndarray = -np.inf,
    high: float | np.ndarray = np.inf,
) -> None:
    """−1 in `shape` is any length; `kinds` are those of NumPy's dtypes."""
    fits = array.ndim == len(shape) and all(wanted in (-1, got) for wanted, got in zip(shape, array.shape, strict=True))
    typed = array.dtype.kind in kinds
    require(name, fits and typed and bool((np.isfinite(array) & (low <= array) & (array <= high)).all()))


def require(name: str, holds: bool) -> None:
    if not holds:
        raise ValueError(f"its {name} do not fit the rest")

"""The least or the greatest value near each pixel: SciPy's filters of an odd size, several times as fast on a page."""

import numpy as np


def minimum_filter(values: np.ndarray, size: int, *axes: int) -> np.ndarray:
    """The least value of `values` (height, width) within `size` pixels along `axes`, by default both."""
    return _running(np.minimum, values, size, axes or (0, 1))


def maximum_filter(values: np.ndarray, size: int, *axes: int) -> np.ndarray:
    """The greatest value of `values` (height, width) within `size` pixels along `axes`, by default both."""
    return _running(np.maximum, values, size, axes or (0, 1))


def _running(extreme: np.ufunc, values: np.ndarray, size: int, axes: tuple[int, ...]) -> np.ndarray:
    """(height, width) in and out. Each pass doubles the run that a value stands for."""
    for axis in axes:
        margins = [(size // 2, size // 2) if each == axis else (0, 0) for each in (0, 1)]
        runs, length = np.pad(values, margins, "edge").swapaxes(0, axis), 1
        while step := min(length, size - length):
            runs, length = extreme(runs[:-step], runs[step:]), length + step
        values = runs.swapaxes(0, axis)
    return values

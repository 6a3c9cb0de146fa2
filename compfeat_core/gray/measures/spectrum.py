"""Power spectra, and images whose spectra are changed. Frequencies are in cycles a pixel."""

import numpy as np

from compfeat_core.gray.measures.dependence import TINY
from compfeat_core.images.surrogates import periodic_component, with_random_phases

LEAST_CYCLES, LOWEST_FITTED, HIGHEST_FITTED = 3, 0.07, 0.35
"""A slope is fitted above where the taper blurs, and short of the pixels' own limit."""


def power(windows: np.ndarray) -> np.ndarray:
    """(..., height, width) the power of each window, less its mean and under Hann's taper, in `np.fft`'s order."""
    taper = np.outer(*(np.hanning(length + 2)[1:-1] for length in windows.shape[-2:])).astype(np.float32)
    level = (windows * taper).sum(axis=(-2, -1), keepdims=True) / taper.sum()
    return np.abs(np.fft.fft2((windows - level) * taper)) ** 2 / np.sum(taper**2)


def radii(shape: tuple[int, ...]) -> np.ndarray:
    """(height, width) the frequency of each entry of a spectrum, in `np.fft`'s order."""
    return np.hypot(np.fft.fftfreq(shape[0])[:, None], np.fft.fftfreq(shape[1]))


Curve = tuple[np.ndarray, np.ndarray]


def radial_average(powers: np.ndarray) -> Curve:
    """The mean frequency and power in each ring of `powers` (height, width), from one cycle up."""
    side, frequencies = min(powers.shape), radii(powers.shape).ravel()
    ring = np.rint(side * frequencies).astype(int)
    counts, *sums = (np.bincount(ring, each)[1 : side // 2 + 1] for each in (None, frequencies, powers.ravel()))
    return sums[0] / counts, sums[1] / counts + TINY


def power_law(spectrum: Curve) -> tuple[float, Curve]:
    """The slope of log power against log frequency for the output of `radial_average`, and the fitted line."""
    low, high = np.searchsorted(spectrum[0], [LOWEST_FITTED, HIGHEST_FITTED])
    frequencies, powers = np.array(spectrum)[:, max(low, LEAST_CYCLES - 1) : high]
    slope, level = np.polyfit(np.log(frequencies), np.log(powers), 1)
    return float(slope), (frequencies, np.exp(level) * frequencies**slope)


def tilt_spectrum(gray: np.ndarray, slope: float) -> np.ndarray:
    """The image with `slope` added to that of its log power."""
    frequencies = radii(gray.shape)[:, : gray.shape[1] // 2 + 1]
    frequencies[0, 0] = 1
    return np.fft.irfft2(
        np.fft.rfft2(periodic_component(gray[None] - gray.mean())[0]) * frequencies ** (slope / 2), gray.shape
    )


def scramble_phases(gray: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """An image (h, w) with the same power spectrum, and random phases."""
    return with_random_phases(periodic_component(gray[None]), rng)[0].astype(np.float32)

"""How noisy a picture is, from the fine cosines of its flattest blocks (after Ponomarenko and others 2007)."""

from dataclasses import replace

import numpy as np

from compfeat_core.tasks.restore.noise import Noise, moments
from compfeat_core.tasks.restore.subsample import BlockSample, sample_blocks, sample_pixels

BINS, BIN_SIZE = 12, 150
"""At most so many ranges of brightness, each of at least so many blocks."""
FLATTEST = 0.1
"""The share of blocks that count as flat. At least as many must lie in bins that show white noise."""
LEAK = 0.3
"""A picture's own power in the fine band, for each unit of it in the middle band. White noise has 1."""
WHITE = (1.6, 5)
"""The most power in the middle and the coarse band, for each unit in the fine one, that passes for noise."""
CLIPPED = 0.7
"""A block with a greater share of its pixels at the extremes says little of the noise."""
COUNT_STEP = 0.25
"""In standard deviations: a wider gap above the least value marks counts."""
SLOPE_COST = 3
"""The misfit that growth with brightness must save to be believed."""
TOLERANCE = 0.12
"""How far the logarithm of a bin's variance may stray before the bin counts as an outlier."""


def estimate_noise(planes: np.ndarray, missing: np.ndarray) -> tuple[Noise, ...]:
    """Of each of `planes` (channels, height, width), but for `missing` pixels. It is 0 where none stands out."""
    sample, noises = sample_blocks(planes, missing), []
    measures = np.dstack([sample.band_powers(), sample.means()])
    for plane, values, records in zip(planes, sample.values, measures, strict=True):
        pixels = sample_pixels(plane, missing)
        low, high = pixels[-2:]
        usable = np.mean((values > low) & (values < high), axis=1, where=sample.known) > 1 - CLIPPED
        usable &= records[:, :3].sum(axis=1) > (1e-9 * (high - low)) ** 2  # a blank border is no sign of low noise
        noises.append(_fit_noise(records[usable], sample.known.mean(), pixels) if usable.sum() > 3 else Noise(0))
    return tuple(noises)


def given_noise(sigma: float, plane: np.ndarray, missing: np.ndarray) -> Noise:
    """Gaussian noise of this standard deviation, clipped at those extremes of `plane` at which values pile up."""
    values = sample_pixels(plane, missing)
    low, high = (float(end) if np.sum(values == end) > 3 + len(values) / 2000 else None for end in values[-2:])
    return Noise(sigma**2, low=-np.inf if low is None else low, high=np.inf if high is None else high)


def relative_sigmas(sample: BlockSample, axes: np.ndarray) -> np.ndarray:
    """(channels,) the noise along orthonormal `axes`, in a sample whose every channel has noise of variance 1."""
    noisy = (sample.band_powers()[..., 2] > 0.2).all(axis=0)  # neither blank nor saturated
    if not noisy.any():
        return np.ones(len(axes))
    turned = BlockSample(np.tensordot(axes, sample.values[:, noisy], 1), sample.known[noisy])
    fine = np.array([_flattest(powers)[2] for powers in turned.band_powers()])
    # Small differences come from texture, not from noise.
    return np.sqrt(np.maximum(fine / fine.mean(), 1e-4)) if fine.max() > 2 * fine.min() else np.ones(len(fine))


def _fit_noise(records: np.ndarray, known_share: float, pixels: np.ndarray) -> Noise:
    """`records` (blocks, 4) holds three band powers and a brightness. `pixels` are from `sample_pixels`."""
    bins = _brightness_bins(records)
    coarse, middle, fine, means = np.transpose([_flattest(each) for each in bins])
    limits = np.power(WHITE, max(known_share, 0.5))  # missing pixels make texture look whiter
    white = (middle < limits[0] * fine) & (coarse < limits[1] * fine)
    shares = np.array([len(each) for each in bins]) / len(records)
    if shares @ white < FLATTEST:
        return Noise(0)
    variances = fine - white * LEAK / (1 - LEAK) * np.maximum(middle - fine, 0)
    # Counts of photons stop at zero without having been clipped there. They are known by their coarse steps.
    low, high = pixels[-2:].tolist()
    counted = (pixels[pixels > low].min() - low) ** 2 > COUNT_STEP**2 * variances.min()
    return _fit_line(means, variances, white, BINS * shares, Noise(0, 0, low, -np.inf if counted else low, high))


def _flattest(records: np.ndarray) -> np.ndarray:
    """The mean record of the flat blocks. The coarse band picks them, so picking does not favour weak fine noise."""
    coarse = records[:, 0]
    flat = coarse <= np.quantile(coarse, min(max(FLATTEST, 10 / len(records)), 1))
    return records[flat | (coarse <= 1.3 * records[flat, 2].mean())].mean(axis=0)


def _brightness_bins(records: np.ndarray) -> list[np.ndarray]:
    """The records in bins of brightness that are too wide for the noise itself to sort them."""
    spacing = 0.75 * _flattest(records)[2] ** 0.5
    first, *rest = np.array_split(records[np.argsort(records[:, 3])], np.clip(len(records) // BIN_SIZE, 1, BINS))
    bins = [first]
    for part in rest:
        if part[:, 3].mean() - bins[-1][:, 3].mean() < spacing:
            bins[-1] = np.vstack([bins[-1], part])
        else:
            bins.append(part)
    return bins


def _fit_line(means: np.ndarray, variances: np.ndarray, white: np.ndarray, votes: np.ndarray, limits: Noise) -> Noise:
    """The best line through two bins, or level through one, within the `limits` of an otherwise empty noise.

    A bin that is not `white` holds texture, and only says that the noise is no greater.
    """
    means, variances = _unclip(means, variances, limits)
    means = np.maximum(means - limits.level, 0)
    first, second = np.nonzero(np.outer(white, white) & (means[:, None] < means) & (variances[:, None] < variances))
    gains = (variances[second] - variances[first]) / (means[second] - means[first])
    darkest = np.maximum(variances[first] - gains * means[first], 0.01 * np.minimum(variances.min(), gains**2))
    gains, darkest = np.append(gains, 0 * variances), np.append(darkest, variances)
    errors = np.log(variances / (darkest[:, None] + gains[:, None] * means)) / TOLERANCE
    weights = votes * np.where(errors < 0, 1.5, white)
    misfits = (weights * np.log1p(errors**2)).sum(axis=1) + SLOPE_COST * (gains > 0)
    best = misfits.argmin()
    scale = np.exp(TOLERANCE * np.average(errors[best], weights=(weights / (1 + errors**2) ** 2)[best] + 1e-12))
    return replace(limits, variance=float(scale * darkest[best]), gain=float(scale * gains[best]))


def _unclip(means: np.ndarray, variances: np.ndarray, limits: Noise) -> tuple[np.ndarray, np.ndarray]:
    """The means and variances of the Gaussians that have the given ones once they are clipped."""
    variances = np.maximum(variances, 1e-12 * variances.max())
    true_means, true_variances = means, variances
    for _ in range(30):
        outcomes = true_means[:, None] + np.sqrt(true_variances)[:, None] * Noise(1).outcomes(np.zeros(1))
        seen_means, seen_variances = moments(outcomes.clip(limits.low, limits.high))
        true_means = np.clip(true_means + means - seen_means, limits.low, limits.high)
        true_variances = np.minimum(true_variances * variances / seen_variances, 4 * variances)
    return true_means, true_variances

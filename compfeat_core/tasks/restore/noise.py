"""Noise whose variance grows with brightness and that may be clipped (Foi and others 2008).

It is measured in the fine cosines of a picture's flattest blocks (after Ponomarenko and others 2007). A few thousand
blocks stand for the whole, so that a large picture takes no longer.
"""

from dataclasses import dataclass, replace

import numpy as np

from compfeat_core.tasks.restore.patches import cosine_basis, cut_patches, grid

KNOTS = 400
_NODES = np.linspace(-4.5, 4.5, 91)
_SHARES = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()
SIDE = 8
BLOCKS, INCOMPLETE_BLOCKS = 20_000, 3000
"""About the most that are taken."""
BANDS = (0, 0.35, 0.65, 1)
"""The edges of the coarse, middle and fine bands, as shares of a block's cosines."""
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


@dataclass(frozen=True)
class Noise:
    """In a channel's own units. At brightness x, the variance is `variance` + `gain` (x − `level`), and no less."""

    variance: float
    gain: float = 0
    level: float = 0
    low: float = -np.inf
    high: float = np.inf
    """Noisy values were clipped to lie from `low` to `high`."""

    def sigma(self, brightness: np.ndarray) -> np.ndarray:
        """The standard deviation before clipping, in the shape of `brightness`."""
        return np.sqrt(self.variance + self.gain * np.maximum(brightness - self.level, 0))

    def outcomes(self, brightness: np.ndarray) -> np.ndarray:
        """(n, nodes) what each of `brightness` (n,) may be recorded as; `expectation` averages over them."""
        sigma = self.sigma(brightness)[:, None]
        skew = np.minimum(self.gain, sigma) * (_NODES**2 - 1) / 6  # a Poisson count's, by Cornish and Fisher
        return np.clip(brightness[:, None] + sigma * _NODES + skew, self.low, self.high)


def expectation(outcomes: np.ndarray) -> np.ndarray:
    """(...) the mean over the last axis of `Noise.outcomes`, or of a function of them."""
    return outcomes @ _SHARES


def moments(outcomes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The means and variances (n,) of `outcomes` (n, nodes)."""
    means = expectation(outcomes)
    return means, expectation((outcomes - means[:, None]) ** 2)


class Stabilizer:
    """A curve after which the noise has variance 1 everywhere, and its unbiased inverse (Foi 2009).

    With no clipping it is Anscombe's square root, and for plain Gaussian noise a division by σ.
    """

    def __init__(self, noise: Noise, values: np.ndarray) -> None:
        """`values` (n,) is a sample of the channel that holds its extremes."""
        steps = np.linspace(0, 1, KNOTS)
        self._levels = np.unique([*np.quantile(values, steps), *(values.min() + np.ptp(values) * steps**2)])
        outcomes = noise.outcomes(self._levels)
        means, variances = moments(outcomes)
        slopes = np.interp(self._levels, means, variances + 3 / 8 * noise.gain**2) ** -0.5
        self._curve = np.append(0, np.cumsum(np.diff(self._levels) * (slopes[1:] + slopes[:-1]) / 2))
        beyond = outcomes - outcomes.clip(self._levels[0], self._levels[-1])
        self._expected = expectation(self.forward(outcomes) + beyond * np.where(beyond < 0, slopes[0], slopes[-1]))

    def forward(self, values: np.ndarray) -> np.ndarray:
        """Recorded values, of any shape, in units of the noise."""
        return np.interp(values, self._levels, self._curve)

    def inverse(self, means: np.ndarray) -> np.ndarray:
        """The brightness at which `forward` has these means. So the bias of clipping is undone too."""
        return np.interp(means, self._expected, self._levels)


@dataclass(frozen=True, eq=False)
class BlockSample:
    values: np.ndarray
    """(channels, blocks, 64) float64. Those of missing pixels mean nothing."""
    known: np.ndarray
    """(blocks, 64)"""

    def means(self) -> np.ndarray:
        """(channels, blocks)"""
        return np.mean(self.values, axis=2, where=self.known)

    def band_powers(self) -> np.ndarray:
        """(channels, blocks, 3) the mean square of each block's coarse, middle and fine cosines."""
        basis = cosine_basis(SIDE).T
        if self.known.all():
            cosines = self.values @ basis
        else:
            # Made orthonormal over the known pixels, from coarse to fine, the cosines still leave white noise white.
            columns = np.dstack([np.broadcast_to(basis, (len(self.known), *basis.shape)), *self.values])
            known_first = np.argsort(~self.known, axis=1, kind="stable")[..., None]
            triangles = np.linalg.qr(np.take_along_axis(columns * self.known[..., None], known_first, 1), mode="r")
            cosines = np.moveaxis(np.asarray(triangles)[..., SIDE**2 :], 2, 0)
        bands = np.digitize(np.arange(SIDE**2) / (self.known.sum(axis=1, keepdims=True) - 1), BANDS, right=True)
        return np.dstack([np.mean(cosines**2, axis=2, where=bands == band) for band in (1, 2, 3)])

    def principal_axes(self) -> np.ndarray:
        """(channels, channels) orthonormal rows, by falling variance within blocks: brightness, then colours."""
        details = (self.values - self.means()[..., None])[:, self.known]
        axes = np.linalg.eigh(details @ details.T).eigenvectors.T[::-1]
        return axes * np.where(axes.sum(axis=1, keepdims=True) < 0, -1, 1)


def sample_blocks(planes: np.ndarray, missing: np.ndarray) -> BlockSample:
    """From `planes` (channels, height, width). Blocks with `missing` pixels are taken only if few others exist."""
    if min(missing.shape) < SIDE:
        return BlockSample(np.empty((len(planes), 0, SIDE**2)), np.empty((0, SIDE**2), bool))
    stride = max(3, round((missing.size / BLOCKS) ** 0.5))
    rows, columns = (each.ravel() for each in np.meshgrid(*(grid(length, SIDE, stride) for length in missing.shape)))
    known = ~cut_patches(missing[None], SIDE, rows, columns)[0]
    chosen = np.flatnonzero(known.all(axis=1))
    if len(chosen) < len(known) / 5:
        chosen = np.flatnonzero(known.mean(axis=1) > 0.15)
        chosen = chosen[:: 1 + len(chosen) // INCOMPLETE_BLOCKS]
    values = cut_patches(planes, SIDE, rows[chosen], columns[chosen])
    return BlockSample(np.where(known[chosen], values, 0).astype(float), known[chosen])


def sample_pixels(plane: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """(n,) float64: up to about 100,000 known values of `plane` (height, width), with the least and the greatest."""
    values = plane[~missing]
    return np.append(values[:: 1 + len(values) // 100_000].astype(float), [values.min(), values.max()])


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
    low, high = (np.sum(values == end) > 3 + len(values) / 2000 for end in values[-2:])
    return Noise(sigma**2, low=values[-2] if low else -np.inf, high=values[-1] if high else np.inf)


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
        outcomes = true_means[:, None] + np.sqrt(true_variances)[:, None] * _NODES
        seen_means, seen_variances = moments(outcomes.clip(limits.low, limits.high))
        true_means = np.clip(true_means + means - seen_means, limits.low, limits.high)
        true_variances = np.minimum(true_variances * variances / seen_variances, 4 * variances)
    return true_means, true_variances

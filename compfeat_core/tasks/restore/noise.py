"""Noise whose variance grows with brightness and that may be clipped (Foi and others 2008), and how to even it out."""

from dataclasses import dataclass

import numpy as np

KNOTS = 400
_NODES = np.linspace(-4.5, 4.5, 91)
_SHARES = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()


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

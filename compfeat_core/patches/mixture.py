"""The patch model: a representative with flip noise, or a background of independent pixels (Harrison 2005)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from compfeat_core.patches.codes import PatchFormat


@dataclass(frozen=True, eq=False)
class Parameters:
    """One set of parameters, or a history of them with one more leading axis."""

    p: np.ndarray
    """(states + 1,) each representative's probability, and last the background's."""
    alpha: np.ndarray
    """() the chance that a representative's pixel changes."""
    background: np.ndarray
    """(gray levels,) the background's probability of each pixel value; the last is β."""

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter((self.p, self.alpha, self.background))


class Likelihood:
    """P(patch | state) for some codes, from the only two things that it depends on."""

    def __init__(self, format: PatchFormat, representatives: np.ndarray, codes: np.ndarray) -> None:
        self.format = format
        self.changes = format.differences(codes, representatives)
        """(codes, states) pixels that differ from the representative."""
        self.tones = (format.digits(codes)[:, :, None] == np.arange(format.gray_levels)).sum(axis=1)
        """(codes, gray levels) pixels of each value."""

    def joint(self, parameters: Parameters) -> np.ndarray:
        """(codes, states + 1) P(patch, state), as in section 3.2."""
        area, alpha = self.format.area, parameters.alpha
        changed = np.arange(area + 1)
        noise = (alpha / (self.format.gray_levels - 1)) ** changed * (1 - alpha) ** (area - changed)
        given_state = np.column_stack([noise[self.changes], np.exp(self.tones @ np.log(parameters.background))])
        return given_state * parameters.p

    def posterior(self, parameters: Parameters) -> np.ndarray:
        """(codes, states + 1) P(state | patch): equation 2."""
        joint = self.joint(parameters)
        return joint / joint.sum(axis=1, keepdims=True)

    def weights(self, parameters: Parameters, shares: np.ndarray) -> np.ndarray:
        """(codes, states + 1) EM's weights, equation 1, averaged over patches of which the codes have these shares."""
        joint = self.joint(parameters)
        return joint * (shares / joint.sum(axis=1))[:, None]


@dataclass(frozen=True, eq=False)
class Mixture:
    """A fitted model and the path that EM took to it. Entropies are in bits per patch."""

    format: PatchFormat
    representatives: np.ndarray
    """(states,) codes."""
    counts: np.ndarray
    """(codes,) the histogram of non-overlapping patches that it was fitted to."""
    history: Parameters
    """The parameters at each recorded step, from the start to the result."""
    steps: np.ndarray
    """(records,) the number of updates made before each record."""
    log_likelihood: np.ndarray
    """(records,) mean log2 probability of a patch."""
    converged: bool
    symmetry: tuple[str, ...] = ()
    """The states that turn into each other under it are equally probable."""
    all_alignments: bool = False
    """Whether `counts`, and the search after it, are over every alignment of the grid."""
    slack: int = 0
    """A state's activation in a cell is its greatest posterior within so many pixels."""

    def at(self, record: int) -> Parameters:
        """The parameters at one record of the history; −1 for the fitted ones."""
        return Parameters(*(each[record] for each in self.history))

    @property
    def p(self) -> np.ndarray:
        """(states,) without the background."""
        return self.history.p[-1, :-1]

    @property
    def p0(self) -> float:
        return float(self.history.p[-1, -1])

    @property
    def alpha(self) -> float:
        return float(self.history.alpha[-1])

    @property
    def beta(self) -> float:
        return float(self.history.background[-1, -1])

    @cached_property
    def likelihood(self) -> Likelihood:
        """Over every code."""
        return Likelihood(self.format, self.representatives, np.arange(self.format.count))

    @cached_property
    def posterior(self) -> np.ndarray:
        """(codes, states + 1) float64: P(state | patch), the background last."""
        return self.likelihood.posterior(self.at(-1))

    @property
    def data_entropy(self) -> float:
        return entropy(self.counts / self.counts.sum())

    @cached_property
    def independent_entropy(self) -> float:
        """What a patch would cost if its pixels were independent, and each gray level as common as it is."""
        codes = np.flatnonzero(self.counts)
        tones = np.bincount(self.format.digits(codes).ravel(), self.counts[codes].repeat(self.format.area))
        return self.format.area * entropy(tones / tones.sum())

    @cached_property
    def model_entropy(self) -> float:
        return entropy(self.likelihood.joint(self.at(-1)).sum(axis=1))

    @property
    def divergence(self) -> float:
        return self.divergence_at(-1)

    def divergence_at(self, record: int) -> float:
        """The Kullback–Leibler divergence of the model at that record from the data, in bits per patch."""
        return max(-float(self.log_likelihood[record]) - self.data_entropy, 0.0)

    def sample(self, rows: int, columns: int, seed: int = 0, record: int = -1) -> np.ndarray:
        """(rows · side, columns · side) float32: an image drawn from the model, from black 0 to white 1.

        One seed uses the same random numbers at every record, so that the picture changes only as the model does.
        """
        parameters, levels, side = self.at(record), self.format.gray_levels, self.format.side
        random = np.random.default_rng(seed)
        states = parameters.p[:-1].cumsum().searchsorted(random.random((rows, columns)))
        chance = random.random((rows, columns, self.format.area))
        change = random.integers(1, levels, chance.shape) * (chance < parameters.alpha)
        ideal = self.format.digits(np.append(self.representatives, 0))[states]
        background = parameters.background[:-1].cumsum().searchsorted(chance)
        pixels = np.where((states == len(self.representatives))[..., None], background, (ideal + change) % levels)
        image = pixels.reshape(rows, columns, side, side).swapaxes(1, 2).reshape(rows * side, columns * side)
        return image.astype(np.float32) / (levels - 1)


def entropy(probabilities: np.ndarray) -> float:
    """In bits."""
    present = probabilities[probabilities > 0]
    return abs(float(present @ np.log2(present)))

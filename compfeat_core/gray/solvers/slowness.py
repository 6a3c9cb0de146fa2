"""Slow feature analysis (Wiskott and Sejnowski 2002) over the quadratic functions of a signal."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from compfeat_core.gray.solvers.gaussian_mixture import pair_products
from compfeat_core.runtime.job import Job, blocks

BLOCK = 1024
RIDGE = 1e-5
"""Of each term's mean square: above float32's rounding. A function that never varies counts as fast, not as 0/0."""
BISECTIONS = 60


def term_count(dimensions: int) -> int:
    """How many linear and quadratic terms so many coordinates have."""
    return dimensions * (dimensions + 3) // 2


def quadratic_terms(points: np.ndarray) -> np.ndarray:
    """(terms, n) for points (n, d): each coordinate, and then the product of each two, as in `np.triu_indices`."""
    return np.vstack([points.T, pair_products(points)])


def slowest_functions(
    pairs: np.ndarray, units: int, job: Job, rounds: int = 1
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Weights (units, terms) of unit variance, and their mean squared changes (units,), the slowest first.

    `pairs` (n, 2, d) hold a whitened signal at two moments. Each round takes twice as many, and the last takes all.
    """
    from scipy.linalg import eigh

    # Taken out first, so that float32 sums lose nothing to the mean.
    centre = quadratic_terms(pairs[:BLOCK, 0]).mean(axis=1, keepdims=True)
    size = len(centre)

    def moments(block: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        before, after = quadratic_terms(block[:, 0]), quadratic_terms(block[:, 1])
        change = after - before
        middle = before + change / 2 - centre
        return middle.sum(axis=1), middle @ middle.T, change @ change.T

    def solve(count: int) -> tuple[np.ndarray, np.ndarray]:
        mean, change = sums[0] / count, sums[2] / count
        covariance = sums[1] / count - np.outer(mean, mean) + change / 4
        ridge = np.diag(RIDGE * (covariance.diagonal() + mean**2) + 1e-9)
        changes, weights = eigh(change + 4 * ridge, covariance + ridge, subset_by_index=(0, units - 1))
        return weights.T, changes

    sums, done = [np.zeros(size), np.zeros((size, size)), np.zeros((size, size))], 0
    for count in (len(pairs) >> halvings for halvings in reversed(range(rounds))):
        for parts in job.map(moments, [pairs[done:count][block] for block in blocks(count - done, BLOCK)]):
            for total, part in zip(sums, parts, strict=True):
                total += part
            done = min(done + BLOCK, count)
            job.report("Finding what changes slowly", done, len(pairs))
        yield job.call(lambda: solve(done))  # noqa: B023 (called at once)


@dataclass(frozen=True, eq=False)
class QuadraticFunctions:
    """Functions xᵀQx + lᵀx, which are 0 for a blank."""

    quadratic: np.ndarray
    """(units, d, d) symmetric."""
    linear: np.ndarray
    """(units, d)."""

    @classmethod
    def of_terms(cls, weights: np.ndarray, scales: np.ndarray, length: float) -> "QuadraticFunctions":
        """The functions of x that `weights` (units, terms) are of `quadratic_terms(x * scales)`.

        Slowness leaves the sign open: each gets the one under which its strongest answer at `length` is positive.
        """
        size = len(scales)
        upper = np.zeros((len(weights), size, size))
        upper[:, *np.triu_indices(size)] = weights[:, size:]
        quadratic, linear = (upper + upper.mT) / 2 * np.outer(scales, scales), weights[:, :size] * scales
        signs = np.where(cls(quadratic, linear).peaks(length)[1] >= cls(-quadratic, -linear).peaks(length)[1], 1, -1)
        return cls(quadratic * signs[:, None, None], linear * signs[:, None])

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """(n, units) for points (n, d)."""
        return self._squares(points) + points @ self.linear.T

    def one(self, unit: int) -> "QuadraticFunctions":
        """Only that function."""
        return QuadraticFunctions(self.quadratic[[unit]], self.linear[[unit]])

    def peaks(self, length: float) -> tuple[np.ndarray, np.ndarray]:
        """(units, d) where each is greatest among points of that length, and (units,) its value there.

        There x = (λ − Q)⁻¹ l / 2, for the λ above Q's eigenvalues that gives the length (Berkes and Wiskott 2006).
        """
        values, axes = np.linalg.eigh(self.quadratic.astype(np.float64))
        pulls, gaps = np.einsum("uda,ud->ua", axes, self.linear) / 2, values[:, -1:] - values
        low, high = np.zeros((len(pulls), 1)), np.linalg.norm(pulls, axis=1, keepdims=True) / length + 1e-30
        for _ in range(BISECTIONS):
            middle = (low + high) / 2
            long = np.linalg.norm(pulls / (gaps + middle), axis=1, keepdims=True) > length
            low, high = np.where(long, middle, low), np.where(long, high, middle)
        parts = pulls / (gaps + high)
        # The first axis takes up the rest of the length, even if nothing pulls along it.
        parts[:, -1] = np.copysign(np.sqrt(np.maximum(length**2 - (parts[:, :-1] ** 2).sum(axis=1), 0)), pulls[:, -1])
        return np.einsum("uda,ua->ud", axes, parts), (values * parts**2 + 2 * pulls * parts).sum(axis=1)

    def invariances(self, unit: int, peak: np.ndarray) -> np.ndarray:
        """(d − 1, d) points as long as `peak` and at right angles to it; first that toward which it falls least."""
        across = np.linalg.svd(peak[None])[2][1:]
        return np.linalg.eigh(across @ self.quadratic[unit] @ across.T)[1].T[::-1] @ across * np.linalg.norm(peak)

    def harmonics(self, waves: np.ndarray) -> np.ndarray:
        """(3, n, units) the mean F0, and the amplitudes F1 and F2, of the answer to Re(wave·exp(iφ)) as φ turns."""
        mean = (self._squares(waves.real) + self._squares(waves.imag)) / 2
        return np.stack([mean, np.abs(waves @ self.linear.T), np.abs(self._squares(waves)) / 2])

    def _squares(self, points: np.ndarray) -> np.ndarray:
        return np.column_stack([((points @ each) * points).sum(axis=1) for each in self.quadratic])

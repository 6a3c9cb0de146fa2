"""The zero-mean multivariate Student-t: a Gaussian whose precision is scaled by a Gamma(β/2, rate β/2) variable."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import lgamma

import numpy as np

BETA_RANGE = (0.2, 200.0)
"""At the top it is as good as Gaussian."""
RIDGE = 1e-7
"""Of the data's variance, added to the scatter: on blank paper the likelihood would grow without end as it shrank."""
SETTLED = 1e-5


@dataclass(frozen=True, eq=False)
class StudentT:
    beta: float
    scatter: np.ndarray
    """(d, d) the Gaussian's covariance at scale 1."""

    def distances(self, values: np.ndarray) -> np.ndarray:
        """(n,) squared Mahalanobis lengths of `values` (n, d)."""
        white = values @ np.linalg.inv(np.linalg.cholesky(self.scatter)).T
        return np.einsum("ij,ij->i", white, white)

    def log_density(self, values: np.ndarray) -> np.ndarray:
        """(n,) in nats: the scale mixture p(v) of Williams (2018, slides 6 and 7)."""
        radial = _radial(self.beta, self.distances(values), len(self.scatter))
        return radial - np.linalg.slogdet(self.scatter)[1] / 2

    def scales(self, values: np.ndarray) -> np.ndarray:
        """(n,) each vector's hidden scale σ, from its expected precision."""
        return np.sqrt((self.beta + self.distances(values)) / (self.beta + len(self.scatter)))

    def part(self, kept: list[int]) -> "StudentT":
        """The marginal of the coordinates that are kept."""
        return StudentT(self.beta, self.scatter[np.ix_(kept, kept)])


def conditional_variance(beta: float, given: np.ndarray) -> np.ndarray:
    """var(v₂ | v₁) at unit scatter (Williams 2018, slide 7). It is finite only for β > 1."""
    return (beta + given**2) / (beta - 1)


def covariance(values: np.ndarray) -> np.ndarray:
    """(d, d) the second moment of `values` (n, d), kept invertible."""
    moment = values.T.astype(np.float64) @ values / len(values)
    return moment + _ridge(moment)


def gaussian_log_density(moment: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(n,) in nats, for a zero-mean Gaussian with covariance `moment`."""
    return -(StudentT(np.inf, moment).distances(values) + np.linalg.slogdet(2 * np.pi * moment)[1]) / 2


def fit_student(values: np.ndarray, steps: int, min_beta: float = BETA_RANGE[0]) -> Iterator[tuple[StudentT, float]]:
    """Each iterate of EM with its mean log likelihood, until that settles. β takes its best value at every step."""
    from scipy.optimize import minimize_scalar

    values = values.astype(np.float64)
    size = values.shape[1]
    student, previous = StudentT(BETA_RANGE[1], covariance(values)), -np.inf
    # Not relative to the mean square, which a few outliers can make as large as they like.
    typical = float(np.quantile(np.square(values).mean(axis=1), 0.9))
    floor = RIDGE * (typical + RIDGE * student.scatter.trace()) * np.eye(size)
    for _ in range(steps):
        distances = student.distances(values)
        best = minimize_scalar(
            lambda log_beta, lengths: -_radial(np.exp(log_beta), lengths, size).mean(),
            bounds=np.log([min_beta, BETA_RANGE[1]]),
            args=(distances,),
            options={"xatol": 1e-3},
        )
        beta, likelihood = float(np.exp(best.x)), float(-best.fun - np.linalg.slogdet(student.scatter)[1] / 2)
        yield StudentT(beta, student.scatter), likelihood
        if likelihood - previous < SETTLED * size:
            return
        # Dividing by the weights' sum, not their number, has the same fixed point and reaches it far sooner.
        weights = 1 / (beta + distances)
        scatter = (values.T * weights) @ values / weights.sum()
        student, previous = StudentT(beta, scatter + _ridge(scatter) + floor), likelihood


def _radial(beta: float, distances: np.ndarray, size: int) -> np.ndarray:
    constant = lgamma((beta + size) / 2) - lgamma(beta / 2) - size / 2 * np.log(beta * np.pi)
    return constant - (beta + size) / 2 * np.log(1 + distances / beta)


def _ridge(moment: np.ndarray) -> np.ndarray:
    return (RIDGE * moment.diagonal().mean() + 1e-30) * np.eye(len(moment))

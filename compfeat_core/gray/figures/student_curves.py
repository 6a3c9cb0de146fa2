"""Student-t fits to a (child, parent) pair, as curves on the axes of `dependence.marginal` and `dependence.bowtie`.

The most likely β is below 1 for most photographs, and then var(v₂ | v₁) = (β + v₁²)/(β − 1) does not exist. So there
are two fits: the `best`, and the best with a `finite` variance. `moment` (2, 2) is the pair's covariance in the data.
"""

import numpy as np

from compfeat_core.figures.sheets import Series
from compfeat_core.gray.measures import dependence
from compfeat_core.gray.solvers import student
from compfeat_core.gray.solvers.student import StudentT

FINITE_BETA = 2.5
LIMIT = f"The most likely β gives too wide a variance, or none, so that curve is from a fit with β ≥ {FINITE_BETA}."
MAX_PAIR_WINDOWS = 10_000
BEST_COLOUR, FINITE_COLOUR = 2, 3


def pair_student(pair: np.ndarray, min_beta: float = student.BETA_RANGE[0]) -> StudentT:
    """The most likely Student-t with at least this β, for `pair` (n, 2)."""
    *_, (fitted, _) = student.fit_student(pair[:MAX_PAIR_WINDOWS], 50, min_beta)
    return fitted


def densities(best: StudentT, finite: StudentT, moment: np.ndarray) -> tuple[Series, ...]:
    """The child's marginal density under the best fit, and under the finite one if that differs."""
    values, deviation = dependence.centres(dependence.MARGINAL_EDGES), np.sqrt(moment[0, 0])

    def curve(pair: StudentT, colour: int) -> Series:
        density = deviation * np.exp(pair.part([0]).log_density(deviation * values[:, None]))
        return Series(f"Student-t, β = {pair.beta:.2g}", values[density > 1e-6], density[density > 1e-6], colour=colour)

    return (curve(best, BEST_COLOUR), curve(finite, FINITE_COLOUR))[: 1 + (best.beta < FINITE_BETA)]


def spreads(best: StudentT, finite: StudentT, moment: np.ndarray, slope: float | None = None) -> tuple[Series, ...]:
    """Given the parent: the child's quartiles under the best fit, and its standard deviation under the finite one.

    `slope` is what the bow-tie had taken out, if not that of least squares.
    """
    from scipy.special import stdtrit

    given = np.linspace(dependence.BOWTIE_EDGES[0], dependence.BOWTIE_EDGES[-1], 121)
    parent = given * np.sqrt(moment[1, 1])

    def curves(label: str, pair: StudentT, widths: np.ndarray, colour: int) -> tuple[Series, Series]:
        middle = parent * (_slope(pair.scatter) - (_slope(moment) if slope is None else slope))
        low, high = ((middle + sign * widths * _rest(pair.scatter)) / _rest(moment) for sign in (-1, 1))
        label = f"{label}, β = {pair.beta:.2g}"
        return Series(label, given, high, colour=colour), Series("", given, low, colour=colour)

    # Given one coordinate, the other is a Student-t with one more degree of freedom.
    quartile = stdtrit(best.beta + 1, 0.75) * np.sqrt((best.beta + parent**2 / best.scatter[1, 1]) / (best.beta + 1))
    deviation = np.sqrt(student.conditional_variance(finite.beta, parent / np.sqrt(finite.scatter[1, 1])))
    return (
        *curves("± √var(v₂ | v₁)", finite, deviation, FINITE_COLOUR),
        *curves("quartiles", best, quartile, BEST_COLOUR),
    )


def _slope(matrix: np.ndarray) -> float:
    return float(matrix[0, 1] / matrix[1, 1])


def _rest(matrix: np.ndarray) -> float:
    """The child's spread once the parent is regressed out."""
    return float(np.sqrt(np.linalg.det(matrix) / matrix[1, 1]))

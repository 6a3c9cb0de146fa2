"""How well a model codes patches, in ways that do not depend on how it was learned."""

import numpy as np

from compfeat_core.gray.solvers import student
from compfeat_core.gray.solvers.lasso import unit_rows

MAX_FITTED_VALUES, STEPS = 400_000, 50


def bits_saved(learning: np.ndarray, held_out: np.ndarray, pools: np.ndarray) -> float:
    """On a held-out patch, against a Gaussian, if white responses (n, units) are independent between pools.

    `pools` (pools, members) share no unit, and all have one Student-t, fitted on `learning`.
    """
    size = pools.shape[1]
    *_, (fitted, _) = student.fit_student(learning[: MAX_FITTED_VALUES // pools.size, pools].reshape(-1, size), STEPS)
    values = held_out[:, pools].reshape(-1, size)
    nats = fitted.log_density(values) - student.gaussian_log_density(np.eye(size), values)
    return float(nats.sum() / len(held_out) / np.log(2))


def error_left(patches: np.ndarray, basis: np.ndarray, count: int) -> float:
    """The share of the variance of `patches` (n, pixels) left by `count` of `basis` (k, pixels) for each.

    They are chosen by orthogonal matching pursuit.
    """
    atoms, rest = unit_rows(basis), patches.astype(np.float64)
    taken: list[np.ndarray] = []
    for _ in range(min(count, len(atoms))):
        best = atoms[np.abs(rest @ atoms.T).argmax(axis=1)].astype(np.float64)
        for earlier in taken:
            best -= earlier * np.sum(best * earlier, axis=1, keepdims=True)
        taken.append(best / np.maximum(np.linalg.norm(best, axis=1, keepdims=True), 1e-6))
        rest -= taken[-1] * np.sum(rest * taken[-1], axis=1, keepdims=True)
    return float(np.sum(rest**2) / np.sum(np.square(patches, dtype=np.float64)))

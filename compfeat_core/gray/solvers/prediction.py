"""Two levels of predictive coding (Rao and Ballard 1999), with their linear units and Gaussian priors.

For inputs x, first-level responses r and second-level responses s, the energy is
‖x − rU‖²/σ² + ‖r − sV‖²/σ²_td + α₁‖r‖² + α₂‖s‖² + λ(‖U‖² + ‖V‖²). It is quadratic in the responses and in the
weights, so where the paper descends its gradient, we solve for the point at which that descent ends.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

INPUT_VARIANCE, TOP_DOWN_VARIANCE = 1.0, 10.0
FIRST_PRIOR, SECOND_PRIOR, DECAY = 1.0, 0.05, 0.02
SETTLED = 1e-6


@dataclass(frozen=True, eq=False)
class PredictiveNetwork:
    lower: np.ndarray
    """(modules, units, inputs) U: each module sees only its own inputs."""
    upper: np.ndarray
    """(higher units, modules × units) V."""

    @cached_property
    def block_diagonal(self) -> np.ndarray:
        """(modules × units, modules × inputs) U for all the modules at once."""
        modules, units, _ = self.lower.shape
        return np.einsum("mn,mui->muni", np.eye(modules), self.lower).reshape(modules * units, -1)

    @cached_property
    def upward_weights(self) -> np.ndarray:
        """(modules × units, higher units) from r to the best s."""
        return _ridge(self.upper @ self.upper.T, SECOND_PRIOR * TOP_DOWN_VARIANCE, self.upper).T

    def steady_state(self, *, feedback: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """From x to r, and from x to the error r − sV: each (modules × inputs, modules × units).

        Without feedback the prediction sV is held at 0.
        """
        unpredicted = np.eye(len(self.block_diagonal)) - feedback * self.upward_weights @ self.upper
        stiffness = self.block_diagonal @ self.block_diagonal.T / INPUT_VARIANCE + unpredicted / TOP_DOWN_VARIANCE
        responses = _ridge(stiffness, FIRST_PRIOR, self.block_diagonal / INPUT_VARIANCE).T
        return responses, responses @ unpredicted

    def unexplained(self, moment: np.ndarray) -> float:
        """The settled energy of inputs with this second moment, over their energy at r = s = 0."""
        return float(1 - np.vdot(self.steady_state()[0].T @ moment, self.block_diagonal) / moment.trace())

    def on_principal_axes(self) -> "PredictiveNetwork":
        """With each module's units turned to its principal axes. The energy is the same for any such turn."""
        turns = np.linalg.eigh(self.lower @ self.lower.swapaxes(1, 2))[1][..., ::-1]
        upper = np.einsum("hmu,muv->hmv", self.upper.reshape(-1, *self.lower.shape[:2]), turns)
        return PredictiveNetwork(turns.swapaxes(1, 2) @ self.lower, upper.reshape(self.upper.shape))


def random_network(modules: int, units: int, inputs: int, rng: np.random.Generator) -> PredictiveNetwork:
    """With four higher units for each of a module's, and weight vectors of about length 1."""
    lower, upper = rng.standard_normal((modules, units, inputs)), rng.standard_normal((4 * units, modules * units))
    return PredictiveNetwork(lower / inputs**0.5, upper / upper.shape[1] ** 0.5)


def learn_network(
    start: PredictiveNetwork, moment: np.ndarray, steps: int
) -> Iterator[tuple[PredictiveNetwork, float]]:
    """Each network with its mean energy, which never rises. `moment` is the inputs' second moment."""
    network, previous = start, np.inf
    modules, units, inputs = start.lower.shape
    own = np.arange(modules)
    for _ in range(steps + 1):
        responses = network.steady_state()[0]
        driven = responses.T @ moment
        weights = np.sum(network.lower**2) + np.sum(network.upper**2)
        energy = float((moment.trace() - np.vdot(driven, network.block_diagonal)) / INPUT_VARIANCE + DECAY * weights)
        yield network, energy
        if previous - energy < SETTLED * energy:
            return
        together = driven @ responses
        within = together.reshape(modules, units, modules, units)[own, :, own]
        lower = _ridge(within, DECAY * INPUT_VARIANCE, driven.reshape(modules, units, modules, inputs)[own, :, own])
        raised = network.upward_weights.T @ together
        upper = _ridge(raised @ network.upward_weights, DECAY * TOP_DOWN_VARIANCE, raised)
        network, previous = PredictiveNetwork(lower, upper), energy


def _ridge(matrix: np.ndarray, penalty: float, right: np.ndarray) -> np.ndarray:
    return np.linalg.solve(matrix + penalty * np.eye(matrix.shape[-1]), right)

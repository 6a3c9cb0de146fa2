"""What ICA, independent subspaces and topographic ICA minimize. Responses are (units, patches) float32."""

from abc import ABC, abstractmethod

import numpy as np

from compfeat_core.runtime.job import Job

ENERGY_FLOOR = 0.005
"""Added under the square root, which would have no slope at 0."""
SWEEPS, HOTTEST, COLDEST = 200, 1.0, 0.02
"""For `arrange`. The temperatures are relative to the spread of the gains from a swap in a random order."""


class ContrastFunction(ABC):
    """A sum of terms for each patch; the objective is its mean over terms and patches."""

    terms: int
    span = 1
    """So many patches in a row belong together, and must not be parted."""

    @abstractmethod
    def cost_and_slopes(self, responses: np.ndarray) -> tuple[float, np.ndarray]:
        """The sum over the patches, and its derivative by each response."""

    def objective(self, responses: np.ndarray) -> float:
        """The mean over terms and patches."""
        return self.cost_and_slopes(responses)[0] / (self.terms * responses.shape[1])


class LogCosh(ContrastFunction):
    def __init__(self, units: int) -> None:
        self.terms = units

    def cost_and_slopes(self, responses: np.ndarray) -> tuple[float, np.ndarray]:
        # log cosh y = |y| − log(1 + |tanh y|), which cannot overflow and reuses the slope.
        slopes = np.tanh(responses)
        return _total(np.abs(responses)) - _total(np.log(1 + np.abs(slopes))), slopes


class PooledEnergy(ContrastFunction):
    """√(ENERGY_FLOOR + a pool's sum of squared responses), for each row of `pools` (pools, members)."""

    def __init__(self, pools: np.ndarray) -> None:
        from scipy.sparse import csr_array

        self.pools = pools
        self.terms = len(pools)
        membership = np.zeros((len(pools), pools.max() + 1), np.float32)
        np.put_along_axis(membership, pools, 1, axis=1)
        self._members, self._memberships = csr_array(membership), csr_array(membership.T)
        shared = membership.T @ membership
        self.overlap = shared / shared.diagonal()
        """(units, units) the share of one unit's pools that the other is in too."""
        self.together = self.overlap > 0
        """(units, units) which are in one group, or are neighbours."""

    def pool(self, values: np.ndarray) -> np.ndarray:
        """(pools, patches) sums over each pool's members."""
        return self._members @ values

    def spread(self, values: np.ndarray) -> np.ndarray:
        """(units, patches) sums over each unit's pools."""
        return self._memberships @ values

    def cost_and_slopes(self, responses: np.ndarray) -> tuple[float, np.ndarray]:
        roots = self.pool(responses * responses)
        roots += ENERGY_FLOOR
        cost = _total(np.sqrt(roots, out=roots))
        slopes = self.spread(np.reciprocal(roots, out=roots))
        slopes *= responses
        return cost, slopes


class SubspaceEnergy(PooledEnergy):
    """Consecutive units, `size` to a group."""

    def __init__(self, units: int, size: int) -> None:
        super().__init__(np.arange(units).reshape(-1, size))


class TorusEnergy(PooledEnergy):
    """Units row by row on a grid whose edges wrap, each pooled with the eight around it."""

    def __init__(self, rows: int, columns: int) -> None:
        self.shape = (rows, columns)
        grid = np.arange(rows * columns).reshape(self.shape)
        around = [np.roll(grid, (down, right), (0, 1)).ravel() for down in (1, 0, -1) for right in (1, 0, -1)]
        super().__init__(np.column_stack(around))
        self.together = np.array([np.isin(grid.ravel(), pool) for pool in self.pools])


class TemporalEnergy(PooledEnergy):
    """Another contrast's pools, averaged over `frames` patches in a row as well."""

    def __init__(self, space: PooledEnergy, frames: int) -> None:
        super().__init__(space.pools)
        self.span, self.together = frames, space.together

    def pool(self, values: np.ndarray) -> np.ndarray:
        """(pools, tracks)."""
        means = values.reshape(-1, self.span) @ np.full(self.span, 1 / self.span, values.dtype)
        return super().pool(means.reshape(len(values), -1))

    def spread(self, values: np.ndarray) -> np.ndarray:
        return super().spread(values).repeat(self.span, axis=1)

    def cost_and_slopes(self, responses: np.ndarray) -> tuple[float, np.ndarray]:
        cost, slopes = super().cost_and_slopes(responses)
        return cost * self.span, slopes


def _total(values: np.ndarray) -> float:
    return float(values.sum(axis=0).sum(dtype=np.float64))


def arrange(affinity: np.ndarray, overlap: np.ndarray, rng: np.random.Generator, job: Job) -> np.ndarray:
    """(units,) the unit for each place, so that those that are active together share pools.

    Gradient steps cannot swap units. These are annealed swaps that raise the sum of affinity times overlap.
    """
    count = len(affinity)
    apart = 1 - np.eye(count, dtype=np.float32)
    affinity, overlap = (affinity * apart).astype(np.float32), overlap * apart
    order = np.arange(count)
    suits = overlap @ affinity  # how well each place would suit each unit, with the others where they are
    places = np.arange(count)

    def gains(place: int) -> np.ndarray:
        unit = order[place]
        moved = suits[place, order] + suits[:, unit] + 2 * overlap[place] * affinity[unit, order]
        return moved - suits[places, order] - suits[place, unit]

    scale = np.std([gains(place) for place in range(count)])
    for sweep, temperature in enumerate([*(scale * np.geomspace(HOTTEST, COLDEST, SWEEPS)), 0, 0, 0]):
        job.report("Arranging the units", min(sweep, SWEEPS), SWEEPS)
        # With Gumbel noise, the best swap is a draw from the Boltzmann distribution over all of this place's swaps.
        for place, noise in enumerate(temperature * rng.gumbel(size=(count, count))):
            other = int(np.argmax(gains(place) + noise))
            if other != place:
                touched = np.flatnonzero(change := overlap[place] - overlap[other])
                suits[touched] += change[touched, None] * (affinity[order[other]] - affinity[order[place]])
                order[place], order[other] = order[other], order[place]
    return order

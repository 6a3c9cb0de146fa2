"""Put ICA's units in an order where those that are active together share pools. Gradient steps cannot swap units."""

import numpy as np

from compfeat_core.runtime.job import Job

SWEEPS = 200
HOTTEST, COLDEST = 1.0, 0.02
"""Temperatures, relative to the spread of the gains from a swap in a random order."""


def arrange(affinity: np.ndarray, overlap: np.ndarray, rng: np.random.Generator, job: Job) -> np.ndarray:
    """(units,) the unit for each place, by annealed swaps that raise the sum of affinity times overlap."""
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

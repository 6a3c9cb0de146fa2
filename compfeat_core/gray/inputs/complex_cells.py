"""A fixed layer of complex cells: the energy model (Williams 2018, slide 16) on a grid of places in a patch."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from compfeat_core.gray.inputs.images import GrayImages
from compfeat_core.gray.inputs.sampling import SampledWindows, cut_patches, sample_windows
from compfeat_core.gray.settings import WindowSettings
from compfeat_core.runtime.job import Job

ORIENTATIONS = np.array([0, 45, 90, 135])
"""Of the stripes, in degrees anticlockwise from level."""
ALONG = np.array([(0, 1), (-1, 1), (-1, 0), (-1, -1)])
"""For each orientation, the step in rows and columns to the next place along its stripes."""
PITCH = 4
"""Pixels from one place to the next."""
ENVELOPE = 0.4
"""The Gaussian's standard deviation in periods, which passes about 1.5 octaves."""
ELONGATION = 1.5
FAINTEST = 1e-6
"""An envelope's tail is cut here: subnormal numbers slow a processor tenfold."""


@dataclass(frozen=True)
class ComplexCells:
    places: int
    """Along each side of the grid."""
    frequencies: tuple[float, ...]
    """Of the bands, in cycles a pixel."""

    @property
    def side(self) -> int:
        return PITCH * self.places

    @property
    def shape(self) -> tuple[int, int, int, int]:
        """Bands, orientations, rows and columns: the order of the cells in a flat vector."""
        return len(self.frequencies), len(ORIENTATIONS), self.places, self.places

    def centre(self, cell: int) -> tuple[float, float]:
        """Its row and column in the patch."""
        row, column = PITCH * np.array(np.unravel_index(cell, self.shape)[2:]) + (PITCH - 1) / 2
        return row, column

    def orientation(self, cell: int) -> int:
        """Of its stripes, in degrees."""
        return int(ORIENTATIONS[np.unravel_index(cell, self.shape)[1]])

    def offsets(self, cell: int) -> tuple[np.ndarray, np.ndarray]:
        """(side, side) each pixel's distance from the cell's centre: along its stripes, and across them."""
        return rotated_offsets((self.side, self.side), self.centre(cell), self.orientation(cell))

    def line(self, cell: int, *, across: bool = False, reach: int = 0) -> np.ndarray:
        """The cells of its band and orientation that lie along its stripes, or across them, itself included.

        A `reach` keeps only those within so many places.
        """
        band, orientation, *place = np.unravel_index(cell, self.shape)
        steps = np.arange(-(reach or self.places), (reach or self.places) + 1)
        places = place + steps[:, None] * ALONG[(orientation + 2 * across) % len(ALONG)]
        inside = places[((places >= 0) & (places < self.places)).all(axis=1)]
        return np.ravel_multi_index((band, orientation, *inside.T), self.shape)

    @property
    def filters(self) -> np.ndarray:
        """(2, cells, side²) float32: each cell's even and odd Gabor filter, of sum 0 and length 1."""
        return _filters(self)

    def respond(self, patches: np.ndarray) -> np.ndarray:
        """(n, cells) the root of each cell's energy, for patches (n, side²) or (n, side, side)."""
        flat = patches.reshape(len(patches), -1).astype(np.float32)
        return np.hypot(flat @ self.filters[0].T, flat @ self.filters[1].T)

    def observe(self, gray: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self.respond(cut_patches(self.side, gray, rows, columns))

    def sample(self, images: GrayImages, settings: WindowSettings, job: Job) -> SampledWindows:
        """The responses (n, cells) to windows of the images."""
        job.call(lambda: self.filters)
        return sample_windows(images, self.side, self.observe, settings, job)


@cache
def _filters(cells: ComplexCells) -> np.ndarray:
    pairs = []
    for cell in range(np.prod(cells.shape)):
        along, across = cells.frequencies[np.unravel_index(cell, cells.shape)[0]] * np.array(cells.offsets(cell))
        envelope = np.exp(-((along / ELONGATION) ** 2 + across**2) / (2 * ENVELOPE**2))
        envelope[envelope < FAINTEST] = 0
        wave = np.exp(2j * np.pi * across)
        wave = (envelope * (wave - np.average(wave, weights=envelope))).ravel()
        pairs.append([wave.real, wave.imag])
    filters = np.array(pairs, np.float32).swapaxes(0, 1)
    return np.ascontiguousarray(filters / np.linalg.norm(filters, axis=2, keepdims=True))


def rotated_offsets(
    shape: tuple[int, int], centre: tuple[float, float], degrees: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's distance from `centre`, along a line at that angle and across it."""
    rows, columns = np.indices(shape)
    offsets = (columns - centre[1] - 1j * (rows - centre[0])) * np.exp(-1j * np.radians(degrees))
    return offsets.real, offsets.imag

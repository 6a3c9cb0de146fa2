"""A fixed layer of complex cells, the energy model (Williams 2018, slide 16), and what the models above it share."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from compfeat_core.gray.inputs.images import GrayImages, SampledWindows, cut_patches
from compfeat_core.gray.measures.tuning import Offsets, rotated_offsets
from compfeat_core.gray.settings import StepSettings, WindowSettings
from compfeat_core.gray.stage import PatchFit
from compfeat_core.pipeline import setting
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
NO_DENSITY = "It models complex cells, which lose the pixels' phases."
LENGTH, WIDTH, FINENESS = 0.56, 0.16, 4
"""An ellipse's half axes in places, and the samples across one of its pixels."""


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

    def offsets(self, cell: int) -> Offsets:
        """(side, side) each pixel's distance from the cell's centre: along its stripes, and across them."""
        _, orientation, *place = np.unravel_index(cell, self.shape)
        row, column = PITCH * np.array(place) + (PITCH - 1) / 2
        return rotated_offsets(self.side, ORIENTATIONS[orientation], (row, column))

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
    @cache  # noqa: B019 (equal layers share them, and there are few)
    def filters(self) -> np.ndarray:
        """(2, cells, side²) float32: each cell's even and odd Gabor filter, of sum 0 and length 1."""
        pairs = []
        for cell in range(np.prod(self.shape)):
            along, across = self.frequencies[np.unravel_index(cell, self.shape)[0]] * np.array(self.offsets(cell))
            envelope = np.exp(-((along / ELONGATION) ** 2 + across**2) / (2 * ENVELOPE**2))
            envelope[envelope < FAINTEST] = 0
            wave = np.exp(2j * np.pi * across)
            wave = (envelope * (wave - np.average(wave, weights=envelope))).ravel()
            pairs.append([wave.real, wave.imag])
        filters = np.array(pairs, np.float32).swapaxes(0, 1)
        return np.ascontiguousarray(filters / np.linalg.norm(filters, axis=2, keepdims=True))

    def respond(self, patches: np.ndarray) -> np.ndarray:
        """(n, cells) the root of each cell's energy, for patches (n, side²) or (n, side, side)."""
        flat = patches.reshape(len(patches), -1).astype(np.float32)
        return np.hypot(flat @ self.filters[0].T, flat @ self.filters[1].T)

    def observe(self, gray: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self.respond(cut_patches(self.side, gray, rows, columns))

    def sample(self, images: GrayImages, settings: WindowSettings, job: Job) -> SampledWindows:
        """The responses (n, cells) to windows of the images."""
        job.call(lambda: self.filters)
        return images.sample(self.side, settings, job, self.observe)


class CellSettings(StepSettings, WindowSettings):
    cell_places: int = setting(
        6, "Places", "Complex cells along each side of a patch, 4 pixels apart.", low=3, high=8, advanced=True
    )


class CellFit(PatchFit):
    """The basis is (units, bands, orientations, places, places): what each unit adds to the cells' responses."""

    frequencies: tuple[float, ...]

    @property
    def cells(self) -> ComplexCells:
        return ComplexCells(self.basis.shape[-1], self.frequencies)

    @property
    def side(self) -> int:
        return self.cells.side

    @property
    def weights(self) -> np.ndarray:
        """(units, cells) the basis, flat."""
        return self.basis.reshape(len(self.basis), -1)

    @property
    def peaks(self) -> np.ndarray:
        """(units,) each one's strongest cell."""
        return self.weights.argmax(axis=1)

    def observe(self, gray: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self.cells.observe(gray, rows, columns)

    def relative_basis(self, units: int | slice = slice(None)) -> np.ndarray:
        """Basis vectors, each over its largest weight."""
        return self.basis[units] / self.weights.max(axis=1)[units, None, None, None, None]


def ellipses(values: np.ndarray, pitch: int) -> np.ndarray:
    """(..., side, side) for values (..., orientations, places, places), with `pitch` pixels to a place.

    Where ellipses cross, the stronger one shows.
    """
    *leading, _, places, _ = values.shape
    along, across = np.swapaxes([rotated_offsets(FINENESS * pitch, angle) for angle in ORIENTATIONS], 0, 1)
    inside = np.hypot(along / LENGTH, across / WIDTH) < FINENESS * pitch
    covered = inside.reshape(-1, pitch, FINENESS, pitch, FINENESS).mean(axis=(2, 4), dtype=np.float32)
    layers = values[..., :, None, :, None] * covered[:, None, :, None, :]
    high, low = layers.max(axis=-5), layers.min(axis=-5)
    return np.where(high >= -low, high, low).reshape(*leading, places * pitch, places * pitch)

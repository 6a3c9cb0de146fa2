"""Fourier descriptors: the low spatial frequencies of the ink of a run of pieces, about its centre.

The spectrum of a run is the sum of its pieces', and moving it is a change of phase. So every run is described without
being drawn, centred to a fraction of a pixel, and alike at any resolution.
"""

import numpy as np
from scipy import sparse

from compfeat_core.runtime.job import blocks
from compfeat_core.tasks.read.page.pieces import Pieces

FRAME = 2.6
"""The period of the lowest frequency, in x-heights."""
CYCLES = 10
"""The highest frequency, in cycles to the frame."""
BLUR = 0.06
DEPTH_WEIGHT = 0.4
"""How much the height in the line counts, which alone tells a comma from an apostrophe."""
DIMENSIONS = 64
AT_ONCE = 2048

_DOWN, _ACROSS = np.mgrid[-CYCLES : CYCLES + 1, : CYCLES + 1]
_KEPT = (np.hypot(_DOWN, _ACROSS) <= CYCLES) & ((_ACROSS > 0) | (_DOWN >= 0))
_DOWN, _ACROSS = _DOWN[_KEPT], _ACROSS[_KEPT]


def fourier_descriptors(
    pieces: Pieces, runs: np.ndarray, axes: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Descriptors (r, d), along `axes` if given, and their squared lengths (r,) before that.

    Each is shrunk by the root of its length, so that stops differ among themselves nearly as much as letters do.
    """
    totals, centres = _running_spectra(pieces), pieces.centres_of(runs) / pieces.sizes[runs[:, :1]]
    blur = np.exp(-2 * (np.pi * BLUR / FRAME) ** 2 * (_DOWN**2 + _ACROSS**2)).astype(np.float32)
    descriptors, energies = [], []
    for block in blocks(len(runs), AT_ONCE):
        (starts, stops), (rows, columns, depths) = runs[block].T, centres[block].T
        spectra = (totals[stops] - totals[starts]) * blur
        spectra *= _waves(-rows)[:, _DOWN + CYCLES] * _waves(-columns)[:, _ACROSS + CYCLES]
        some = np.ascontiguousarray(spectra, np.complex64).view(np.float32)
        some /= np.einsum("ij,ij->i", some, some)[:, None] ** 0.25
        some = np.column_stack([some, DEPTH_WEIGHT * depths.astype(np.float32)])
        energies.append(np.einsum("ij,ij->i", some, some))
        descriptors.append(some if axes is None else some @ axes)
    return np.vstack(descriptors), np.concatenate(energies)


def principal_axes(descriptors: np.ndarray) -> np.ndarray:
    """(d, DIMENSIONS) the directions that hold the most of `descriptors` (m, d)."""
    return np.linalg.eigh((descriptors.T @ descriptors).astype(float))[1][:, -DIMENSIONS:].astype(np.float32)


def _waves(places: np.ndarray) -> np.ndarray:
    """(m, 2 CYCLES + 1) each frequency's phase at `places` (m,), in x-heights."""
    turns = (places / FRAME % 1).astype(np.float32)
    angles = np.outer(turns, 2 * np.pi * np.arange(-CYCLES, CYCLES + 1, dtype=np.float32))
    return np.cos(angles) + 1j * np.sin(angles)


def _running_spectra(pieces: Pieces) -> np.ndarray:
    """(p + 1, frequencies), by way of each column of each piece."""
    ink, owners, (height, width) = pieces.ink, pieces.owners, pieces.ink.shape
    sizes, types = np.unique(pieces.sizes, return_inverse=True)
    keys, slices = np.unique(owners * width + ink.columns, return_inverse=True)
    rows = types[owners] * height + ink.rows
    # The root lets faint hairlines count.
    darkness = sparse.csr_array((np.sqrt(ink.darkness), (slices, rows)), (len(keys), len(sizes) * height))
    owners, columns = np.divmod(keys, width)
    down = darkness @ _waves((np.arange(height) / sizes[:, None]).ravel())
    across = _waves(columns / pieces.sizes[owners])
    adding = sparse.csr_array((pieces.sizes[owners].astype(np.float32) ** -2, (owners, np.arange(len(keys)))))
    spectra = np.zeros((len(pieces) + 1, len(_DOWN)), np.complex64)
    for cycles in range(CYCLES + 1):
        chosen = cycles == _ACROSS
        spectra[1:, chosen] = adding @ (down[:, _DOWN[chosen] + CYCLES] * across[:, CYCLES + cycles, None])
    return spectra.cumsum(axis=0)

"""What a filter prefers, and the gratings, bars and edges that test it.

Frequencies are in cycles a pixel. An orientation is that of the stripes, in degrees anticlockwise from level.
"""

from dataclasses import dataclass

import numpy as np

from compfeat_core.gray.measures.dependence import TINY

SPECTRUM_SIDE = 64
FREQUENCIES = np.linspace(0.02, 0.3, 29)
WIDE_FREQUENCIES = np.linspace(0.02, 0.5, 49)
"""On to the finest level stripes that pixels hold. Groups learned from photographs answer best above 0.3."""
ORIENTATIONS = np.arange(0, 180, 3.0)
BAR_WIDTH = 2
Offsets = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class TuningProperties:
    """Each (units,)."""

    row: np.ndarray
    column: np.ndarray
    spread: np.ndarray
    """The root mean square distance of the filter's energy from its centre, in pixels."""
    frequency: np.ndarray
    """The mean over the basis function's power spectrum."""
    orientation: np.ndarray
    selectivity: np.ndarray
    """1 if all the power lies at one orientation, and 0 if it is spread evenly."""
    phase: np.ndarray
    """In degrees at the centre: 0 for a bar and 90 for an edge, of either sign."""


def tuning_properties(filters: np.ndarray, basis: np.ndarray) -> TuningProperties:
    """For filters and their basis functions, each (units, side, side)."""
    energy = filters.astype(np.float64) ** 2
    energy /= energy.sum(axis=(1, 2), keepdims=True) + TINY
    rows, columns = np.indices(filters.shape[1:])
    row, column = (energy * rows).sum(axis=(1, 2)), (energy * columns).sum(axis=(1, 2))
    variance = (energy * (rows**2 + columns**2)).sum(axis=(1, 2)) - row**2 - column**2

    # Whitening tilts a filter to high frequencies and its basis function to low ones; in the product that cancels.
    shape = (SPECTRUM_SIDE, SPECTRUM_SIDE)
    spectra = np.fft.fft2(filters, shape).reshape(len(filters), -1)
    amplitudes = np.abs(np.fft.fft2(basis, shape)).reshape(len(filters), -1)
    power = np.abs(spectra) * amplitudes
    down, right = (axis.ravel() for axis in np.meshgrid(*[np.fft.fftfreq(SPECTRUM_SIDE)] * 2, indexing="ij"))
    stripes = np.arctan2(right, down)
    direction = power @ np.exp(2j * stripes) / (power.sum(axis=1) + TINY)
    peak = power.argmax(axis=1)
    centred = spectra[np.arange(len(filters)), peak] * np.exp(2j * np.pi * (down[peak] * row + right[peak] * column))
    return TuningProperties(
        row=row,
        column=column,
        spread=np.sqrt(np.maximum(variance, 0)),
        frequency=amplitudes**2 @ np.hypot(down, right) / ((amplitudes**2).sum(axis=1) + TINY),
        orientation=np.degrees(np.angle(direction)) / 2 % 180,
        selectivity=np.abs(direction),
        phase=np.degrees(np.arctan2(np.abs(centred.imag), np.abs(centred.real))),
    )


def gratings(side: int, frequency: np.ndarray | float, orientation: np.ndarray | float) -> np.ndarray:
    """(..., side, side) complex waves: the real part is the even grating about the centre, the imaginary the odd."""
    offsets = np.arange(side) - (side - 1) / 2
    angle, turns = np.radians(orientation), 2j * np.pi * np.asarray(frequency)
    down = np.exp((turns * np.cos(angle))[..., None] * offsets)
    right = np.exp((turns * np.sin(angle))[..., None] * offsets)
    return down[..., :, None] * right[..., None, :]


def grating_responses(
    filters: np.ndarray, frequency: np.ndarray | float, orientation: np.ndarray | float
) -> np.ndarray:
    """(filters, ...) complex z: a filter answers the grating at phase φ with the real part of z·exp(iφ)."""
    return np.tensordot(filters, gratings(filters.shape[-1], frequency, orientation), ((1, 2), (-2, -1)))


def best_gratings(groups: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For (groups, size, side, side) filters: each group's best frequency and orientation, and its phase modulation.

    The modulation is (most − least) / (most + least) of the group's energy as that grating's phase turns.
    """
    frequency, orientation = (axis.ravel() for axis in np.meshgrid(WIDE_FREQUENCIES, ORIENTATIONS))
    responses = grating_responses(np.concatenate(list(groups)), frequency, orientation).reshape(*groups.shape[:2], -1)
    energy = (np.abs(responses) ** 2).sum(axis=1)
    best = energy.argmax(axis=1)
    swing = np.abs((responses[np.arange(len(groups)), :, best] ** 2).sum(axis=1))
    return frequency[best], orientation[best], swing / (energy.max(axis=1) + TINY)


def gabor_pair(group: np.ndarray, frequency: float, orientation: float) -> np.ndarray:
    """(2, side, side) the energy model's pair (Williams 2018, slide 16), under a Gaussian like the group's energy."""
    side = group.shape[-1]
    energy = (group.astype(np.float64) ** 2).sum(axis=0).ravel()
    places = np.indices((side, side)).reshape(2, -1).T
    offsets = places - np.average(places, axis=0, weights=energy)
    covariance = np.cov(offsets.T, aweights=energy, bias=True) + 0.1 * np.eye(2)
    envelope = np.exp(-((offsets @ np.linalg.inv(covariance)) * offsets).sum(axis=1) / 4).reshape(side, side)
    wave = gratings(side, frequency, orientation)
    wave = envelope * (wave - np.average(wave, weights=envelope))
    return np.stack([wave.real, wave.imag])


def rotated_offsets(side: int, degrees: float, centre: tuple[float, float] | None = None) -> Offsets:
    """(side, side) each pixel's distance from `centre`, or the middle: along a line at that angle, and across it."""
    row, column = centre or ((side - 1) / 2,) * 2
    rows, columns = np.indices((side, side))
    offsets = (columns - column - 1j * (rows - row)) * np.exp(-1j * np.radians(degrees))
    return offsets.real, offsets.imag


def bars(along: np.ndarray, across: np.ndarray, lengths: np.ndarray | float) -> np.ndarray:
    """(..., height, width) bars of 1 on 0, one for each length, from each pixel's offsets (height, width)."""
    ends = np.asarray(lengths)[..., None, None] / 2
    return (ends + 0.5 - np.abs(along)).clip(0, 1) * (BAR_WIDTH / 2 + 0.5 - np.abs(across)).clip(0, 1)


def edges(across: np.ndarray, widths: np.ndarray | float) -> np.ndarray:
    """(..., height, width) steps from −1 to 1, each of which rises over about so many pixels."""
    return np.tanh(2 * across / np.asarray(widths)[..., None, None])

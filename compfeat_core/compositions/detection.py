"""Where a composition occurs. A detection's strength is the geometric mean of its cells' activations."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from compfeat_core.compositions.hierarchy import Hierarchy, Ref
from compfeat_core.compositions.layer import Layer, Phase
from compfeat_core.job import Job

CLEAR_STRENGTH = 0.5
"""An image contributes to a composition when it holds a detection at least this strong."""
MIN_ACTIVATION = 1e-30  # keeps logarithms finite
TIE = 0.001
"""Matches are ranked by their strength in steps of this, and one weaker than this is no match."""
CELLS_PER_BATCH = 1 << 17


@dataclass(frozen=True, eq=False)
class Detections:
    corners: np.ndarray
    """(m, 2) the pixel row and column of the top-left corner of the bounding box; the strongest first."""
    strengths: np.ndarray
    """(m,)"""

    def __len__(self) -> int:
        return len(self.strengths)


class Match(NamedTuple):
    """`row` and `column` are the top-left pixel of the bounding box."""

    image: int
    row: int
    column: int
    strength: float


@dataclass(frozen=True, eq=False)
class Survey:
    matches: tuple[Match, ...]
    """The strongest first. No two in one image have overlapping bounding boxes."""
    images: int
    """How many images hold a detection of CLEAR_STRENGTH or more, on the grid that the search counted."""


def strength_map(layer: Layer, image: int, cells: np.ndarray, phase: Phase = (0, 0)) -> np.ndarray:
    """(rows, columns) float32 over the corners at which cells (order, 3) fit; empty if they fit nowhere."""
    states, which = np.unique(cells[:, 2], return_inverse=True)
    logs = np.log(np.maximum(layer.state_activations(image, states, phase), np.float32(MIN_ACTIVATION)))
    rows, columns = np.maximum(logs.shape[1:] - cells[:, :2].max(axis=0), 0)
    total = np.zeros((rows, columns), np.float32)
    for (row, column), state in zip(cells[:, :2].tolist(), which.tolist(), strict=True):
        total += logs[state, row : row + rows, column : column + columns]
    total /= len(cells)
    return np.exp(total, out=total)


def detections(layer: Layer, image: int, cells: np.ndarray, threshold: float, all_phases: bool = False) -> Detections:
    """Those at least as strong as the threshold, on the grid or over all its alignments."""
    corners, strengths = [], []
    for phase in _phases(layer, all_phases):
        strength = strength_map(layer, image, cells, phase)
        found = strength >= threshold
        corners.append(np.argwhere(found) * layer.alphabet.stride + phase)
        strengths.append(strength[found])
    ranked = np.argsort(-np.concatenate(strengths), kind="stable")
    return Detections(np.concatenate(corners)[ranked], np.concatenate(strengths)[ranked])


def count_detections(layer: Layer, image: int, cells: np.ndarray, threshold: float, all_phases: bool = False) -> int:
    return sum(
        int((strength_map(layer, image, cells, phase) >= threshold).sum()) for phase in _phases(layer, all_phases)
    )


def coverage(layer: Layer, image: int, cells: np.ndarray, threshold: float, all_phases: bool = False) -> np.ndarray:
    """(height, width) float32: the strongest detection whose cells cover each pixel; 0 for none."""
    corners = np.zeros(layer.image_shapes[image], np.float32)
    for phase in _phases(layer, all_phases):
        strength = strength_map(layer, image, cells, phase)
        strength[strength < threshold] = 0
        rows, columns = strength.shape
        grid = np.zeros(strength.shape + cells[:, :2].max(axis=0), np.float32)
        for row, column in cells[:, :2].tolist():
            covered = grid[row : row + rows, column : column + columns]
            np.maximum(covered, strength, out=covered)
        _place(grid, corners, phase, layer.alphabet.stride)
    return _spread(corners, layer.extent)


def posterior_map(layer: Layer, image: int, state: int) -> np.ndarray:
    """(height, width) float32: a state's activation over the pixels of each cell; 0 past the last whole cell."""
    corners = np.zeros(layer.image_shapes[image], np.float32)
    _place(layer.state_activations(image, np.array([state]))[0], corners, (0, 0), layer.alphabet.stride)
    return _spread(corners, layer.extent)


def likeliest_states(layer: Layer, image: int) -> np.ndarray:
    """(rows, columns): each cell's most probable state. The background, which has the rest, is `layer.states`."""
    activations = layer.activations(image)
    return np.where(activations.max(axis=0) < 1 - activations.sum(axis=0), layer.states, activations.argmax(axis=0))


def firing_at(
    layer: Layer, hierarchy: Hierarchy, image: int, row: int, column: int, threshold: float, all_phases: bool = False
) -> list[tuple[Ref, float]]:
    """The kept compositions, states included, with a detection whose cells cover a pixel; the strongest first."""
    reach = hierarchy.levels[-1].order - 1
    around = list(_surroundings(layer, image, row, column, reach, all_phases))
    if not around:
        return []
    logs = np.stack(around)
    found = []
    for level in hierarchy.levels:
        cells = level.cells[level.kept]
        # By composition, by the cell of it that lies on the pixel, and by cell.
        places = reach + cells[:, None, :, :2] - cells[:, :, None, :2]
        means = logs[:, cells[:, None, :, 2], places[..., 0], places[..., 1]].mean(axis=3).max(axis=(0, 2))
        for rank, strength in zip(level.kept_ranks.tolist(), np.exp(means).tolist(), strict=True):
            if strength > 0 and strength >= threshold:
                found.append((Ref(level.order, rank), strength))
    return sorted(found, key=lambda entry: -entry[1])


def survey(layer: Layer, cells: np.ndarray, job: Job, count: int = 24) -> Survey:
    """The strongest matches in the corpus. Among equals, every image gives its first before any gives its second."""
    peaks = np.zeros(len(layer))
    batches = np.cumsum(layer.grid_shapes.prod(axis=1)) // CELLS_PER_BATCH

    def peaks_of(images: np.ndarray) -> tuple[np.ndarray, list[float]]:
        return images, [strength_map(layer, image, cells).max(initial=0) for image in images.tolist()]

    for images, found in job.map(peaks_of, np.split(np.arange(len(layer)), np.flatnonzero(np.diff(batches)) + 1)):
        peaks[images] = found
        job.report("Finding the strongest matches", int(images.max(initial=-1)) + 1, len(layer))

    ranked = []
    for image in np.argsort(-np.round(peaks / TIE), kind="stable")[:count].tolist():
        job.check()
        for turn, match in enumerate(_best_matches(layer, image, cells, count)):
            ranked.append((-round(match.strength / TIE), turn, match))
    chosen = [match for _, _, match in sorted(ranked)[:count]]
    return Survey(tuple(sorted(chosen, key=lambda match: -match.strength)), int((peaks >= CLEAR_STRENGTH).sum()))


def _best_matches(layer: Layer, image: int, cells: np.ndarray, count: int) -> Iterator[Match]:
    strength, stride = strength_map(layer, image, cells), layer.alphabet.stride
    down, across = (cells[:, :2].max(axis=0) + (layer.extent - 1) // stride).tolist()
    for _ in range(count if strength.size else 0):
        row, column = divmod(int(strength.argmax()), strength.shape[1])
        if strength[row, column] < TIE:
            return
        yield Match(image, row * stride, column * stride, float(strength[row, column]))
        strength[max(row - down, 0) : row + down + 1, max(column - across, 0) : column + across + 1] = 0


def _phases(layer: Layer, all_phases: bool) -> list[Phase]:
    return layer.phases if all_phases else [(0, 0)]


def _place(grid: np.ndarray, corners: np.ndarray, phase: Phase, stride: int) -> None:
    """Put each cell's value on its top-left pixel."""
    target = corners[phase[0] :: stride, phase[1] :: stride][: grid.shape[0], : grid.shape[1]]
    target[:] = grid[: target.shape[0], : target.shape[1]]


def _spread(corners: np.ndarray, extent: int) -> np.ndarray:
    """Each pixel takes the greatest value among the cells that cover it."""
    across = corners.copy()
    for shift in range(1, extent):
        np.maximum(across[:, shift:], corners[:, :-shift], out=across[:, shift:])
    corners[:] = across
    for shift in range(1, extent):
        np.maximum(corners[shift:], across[:-shift], out=corners[shift:])
    return corners


def _surroundings(
    layer: Layer, image: int, row: int, column: int, reach: int, all_phases: bool
) -> Iterator[np.ndarray]:
    """For each cell that covers a pixel, log activations (states, 2 · reach + 1, 2 · reach + 1); −∞ off the grid."""
    stride, size = layer.alphabet.stride, 2 * reach + 1

    def covering(pixel: int, cells: int) -> range:
        return range(max((pixel - layer.extent) // stride + 1, 0), min(pixel // stride + 1, cells))

    for phase in _phases(layer, all_phases):
        activations = layer.activations(image, phase)
        for r in covering(row - phase[0], activations.shape[1]):
            for c in covering(column - phase[1], activations.shape[2]):
                near = activations[:, max(r - reach, 0) : r + reach + 1, max(c - reach, 0) : c + reach + 1]
                logs = np.full((layer.states, size, size), -np.inf, np.float32)
                top, left = max(reach - r, 0), max(reach - c, 0)
                logs[:, top : top + near.shape[1], left : left + near.shape[2]] = np.log(
                    np.maximum(near, MIN_ACTIVATION)
                )
                yield logs

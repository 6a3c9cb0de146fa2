"""Where a composition occurs. A detection's strength is the geometric mean of its cells' activations.

A composition is looked for as any member of its family, in every view of the image.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import groupby
from typing import NamedTuple

import numpy as np

from compfeat_core.compositions.equations import log_activation
from compfeat_core.compositions.families import members
from compfeat_core.compositions.hierarchy import Hierarchy, Ref
from compfeat_core.compositions.layer import Layer, Phase
from compfeat_core.images.corpus import PLAIN, BinaryView
from compfeat_core.runtime.job import Job

CLEAR_STRENGTH = 0.5
"""An image contributes to a composition when it holds a detection at least this strong."""
MIN_ACTIVATION = 1e-30  # keeps logarithms finite
TIE = 0.001
"""Matches are ranked by their strength in steps of this, and one weaker than this is no match."""
MATCHES = 24
CELLS_PER_BATCH = 1 << 17


@dataclass(frozen=True, eq=False)
class Detections:
    """The m places in one image where a composition fires."""

    corners: np.ndarray
    """(m, 2) the pixel row and column of the top-left corner of the bounding box; the strongest first."""
    strengths: np.ndarray
    """(m,)"""
    sizes: np.ndarray
    """(m, 2) the height and width of the bounding box, which differ among members and octaves."""

    def __len__(self) -> int:
        return len(self.strengths)

    def __repr__(self) -> str:
        best = f", the strongest {self.strengths[0]:.3g} at {tuple(self.corners[0].tolist())}" if len(self) else ""
        return f"<Detections: {len(self):,}{best}; see .corners, .sizes and .strengths>"


class BestMatch(NamedTuple):
    """One detection in a corpus. `row` and `column` are the top-left pixel of its bounding box."""

    image: int
    row: int
    column: int
    strength: float
    view: BinaryView = PLAIN
    member: int = 0
    """Its place in `families.members`."""


@dataclass(frozen=True, eq=False)
class BestMatches:
    """A composition's strongest detections in a corpus."""

    matches: tuple[BestMatch, ...]
    """The strongest first. No two in one image have overlapping bounding boxes."""
    images: int
    """How many images hold a detection of CLEAR_STRENGTH or more, on the grids that the search counted."""
    richest: int
    """The image that holds the most of those."""


class _Strengths(NamedTuple):
    """One member on one grid of one view."""

    view: BinaryView
    phase: Phase
    member: int
    strength: np.ndarray


def detections(layer: Layer, image: int, cells: np.ndarray, threshold: float, all_phases: bool = False) -> Detections:
    """Where cells (order, 3) fire in an image at least as strongly as the threshold, on the grid or off it too."""
    family, corners, strengths, sizes = members(cells, layer.alphabet), [], [], []
    for view, phase, member, strength in _best_of_cuts(layer, image, family, all_phases):
        found = strength >= threshold
        corners.append((np.argwhere(found) * layer.alphabet.stride + phase) << view.octave)
        strengths.append(strength[found])
        sizes.append(np.broadcast_to(_box(layer, family[member]) << view.octave, corners[-1].shape))
    ranked = np.argsort(-np.concatenate(strengths), kind="stable")
    return Detections(*(np.concatenate(column)[ranked] for column in (corners, strengths, sizes)))


def coverage(
    layer: Layer, image: int, cells: np.ndarray, threshold: float, all_phases: bool = False
) -> tuple[np.ndarray, int]:
    """(height, width) float32: the strongest detection whose cells cover each pixel, or 0; and how many there are."""
    family, shape = members(cells, layer.alphabet), layer.image_shapes[image]
    total, count = np.zeros(shape, np.float32), 0
    for view, maps in groupby(_best_of_cuts(layer, image, family, all_phases), key=lambda each: each.view):
        corners = np.zeros(view.sides(shape), np.float32)
        for _, phase, member, strength in maps:
            weak = strength < threshold
            strength[weak] = 0
            count += weak.size - int(np.count_nonzero(weak))
            rows, columns = strength.shape
            grid = np.zeros(strength.shape + family[member][:, :2].max(axis=0), np.float32)
            for row, column in family[member][:, :2].tolist():
                covered = grid[row : row + rows, column : column + columns]
                np.maximum(covered, strength, out=covered)
            _place(grid, corners, phase, layer.alphabet.stride)
        covered = _spread(corners, layer.extent)
        if view.octave:
            covered = covered.repeat(1 << view.octave, axis=0).repeat(1 << view.octave, axis=1)[: shape[0], : shape[1]]
        target = total[: covered.shape[0], : covered.shape[1]]
        np.maximum(target, covered, out=target)
    return total, count


def posterior_map(layer: Layer, image: int, state: int) -> np.ndarray:
    """(height, width) float32: a state's activation over the pixels of each cell; 0 past the last whole cell."""
    corners = np.zeros(layer.image_shapes[image], np.float32)
    _place(layer.posteriors(image)[state], corners, (0, 0), layer.alphabet.stride)
    return _spread(corners, layer.extent)


def likeliest_states(layer: Layer, image: int) -> np.ndarray:
    """(rows, columns): each cell's most probable state. The background, which has the rest, is `layer.states`."""
    activations = layer.posteriors(image)
    return np.where(activations.max(axis=0) < 1 - activations.sum(axis=0), layer.states, activations.argmax(axis=0))


def firing_at(
    layer: Layer, hierarchy: Hierarchy, image: int, row: int, column: int, threshold: float, all_phases: bool = False
) -> list[tuple[Ref, float]]:
    """The kept compositions, states included, with a detection whose cells cover a pixel; the strongest first."""
    reach = hierarchy.levels[-1].order - 1
    pixels = [(each, row >> each.view.octave, column >> each.view.octave) for each in layer.views]
    around = [logs for each, r, c in pixels for logs in _surroundings(each, image, r, c, reach, all_phases)]
    if not around:
        return []
    logs = np.stack(around)

    def strength(cells: np.ndarray) -> float:
        """The greatest with any one of its cells on the pixel."""
        down, across = cells[:, :2].max(axis=0)
        near = logs[..., reach - down : reach + down + 1, reach - across : reach + across + 1]
        return float(
            np.exp(log_activation(near, cells)[:, down - cells[:, 0], across - cells[:, 1]].max() / len(cells))
        )

    found = [
        (ref, max(strength(hierarchy.cells(each)) for each in hierarchy.members(ref))) for ref in hierarchy.kept_refs
    ]
    return sorted((entry for entry in found if 0 < entry[1] >= threshold), key=lambda entry: -entry[1])


def find_best_matches(layer: Layer, cells: np.ndarray, job: Job, count: int = MATCHES) -> BestMatches:
    """The strongest matches in the corpus. Among equals, every image gives its first before any gives its second."""
    (peaks, clear), family = np.zeros((2, len(layer))), members(cells, layer.alphabet)
    batches = np.cumsum(layer.grid_shapes.prod(axis=1)) // CELLS_PER_BATCH

    def scan(images: np.ndarray) -> int:
        for image in images.tolist():
            for each in _strength_maps(layer, image, family):
                peaks[image] = max(peaks[image], each.strength.max(initial=0))
                clear[image] += np.count_nonzero(each.strength >= CLEAR_STRENGTH)
        return int(images.max(initial=-1)) + 1

    for done in job.map(scan, np.split(np.arange(len(layer)), np.flatnonzero(np.diff(batches)) + 1)):
        job.report("Finding the strongest matches", done, len(layer))
    ranked = []
    for image in np.argsort(-np.round(peaks / TIE), kind="stable")[:count].tolist():
        job.check()
        for turn, match in enumerate(_best_matches(layer, image, family, count)):
            ranked.append((-round(match.strength / TIE), turn, match))
    chosen = sorted((match for _, _, match in sorted(ranked)[:count]), key=lambda match: -match.strength)
    return BestMatches(tuple(chosen), int(np.count_nonzero(clear)), int(clear.argmax()) if len(clear) else 0)


def _best_matches(layer: Layer, image: int, family: Sequence[np.ndarray], count: int) -> Iterator[BestMatch]:
    maps, stride = [each for each in _strength_maps(layer, image, family) if each.strength.size], layer.alphabet.stride
    peaks = [each.strength.max() for each in maps]
    for _ in range(count if maps else 0):
        view, phase, member, strength = maps[int(np.argmax(peaks))]
        if max(peaks) < TIE:
            return
        place = np.array(divmod(int(strength.argmax()), strength.shape[1]))
        corner = (place * stride + phase) << view.octave
        yield BestMatch(image, int(corner[0]), int(corner[1]), float(max(peaks)), view, member)
        end = corner + (_box(layer, family[member]) << view.octave)
        for number, other in enumerate(maps):  # blank the corners of all the boxes that overlap this one
            scale = 1 << other.view.octave
            top, left = np.maximum((corner // scale - _box(layer, family[other.member]) - other.phase) // stride + 1, 0)
            bottom, right = np.maximum(((end - 1) // scale - other.phase) // stride + 1, 0)
            other.strength[top:bottom, left:right] = 0
            peaks[number] = other.strength.max()


def _box(layer: Layer, cells: np.ndarray) -> np.ndarray:
    """(2,) the height and width in pixels."""
    return cells[:, :2].max(axis=0).astype(int) * layer.alphabet.stride + layer.extent


def _family_maps(layer: Layer, image: int, family: Sequence[np.ndarray], phase: Phase) -> Iterator[np.ndarray]:
    states = np.unique([cells[:, 2] for cells in family])
    logs = np.log(np.maximum(layer.state_activations(image, states, phase), np.float32(MIN_ACTIVATION)))
    for cells in family:
        yield np.exp(
            log_activation(logs, np.column_stack([cells[:, :2], states.searchsorted(cells[:, 2])])) / len(cells)
        )


def _strength_maps(layer: Layer, image: int, family: Sequence[np.ndarray]) -> Iterator[_Strengths]:
    for view, phase in layer.grids:
        for member, strength in enumerate(_family_maps(view, image, family, phase)):
            yield _Strengths(view.view, phase, member, strength)


def _best_of_cuts(layer: Layer, image: int, family: Sequence[np.ndarray], all_phases: bool) -> Iterator[_Strengths]:
    """What several cuts find in one place is one detection."""
    for octave, views in groupby(layer.views, key=lambda view: view.view.octave):
        cuts = list(views)
        for phase in layer.phases(all_phases):
            found = zip(*(_family_maps(cut, image, family, phase) for cut in cuts), strict=True)
            for member, strengths in enumerate(found):
                yield _Strengths(BinaryView(octave), phase, member, reduce(np.maximum, strengths))


def _place(grid: np.ndarray, corners: np.ndarray, phase: Phase, stride: int) -> None:
    """Put each cell's value on its top-left pixel."""
    target = corners[phase[0] :: stride, phase[1] :: stride][: grid.shape[0], : grid.shape[1]]
    np.maximum(target, grid[: target.shape[0], : target.shape[1]], out=target)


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
    """For each cell that covers a pixel, log activations (states, size, size) around it; −∞ off the grid."""
    stride, size = layer.alphabet.stride, 2 * reach + 1

    def covering(pixel: int, cells: int) -> range:
        return range(max((pixel - layer.extent) // stride + 1, 0), min(pixel // stride + 1, cells))

    for phase in layer.phases(all_phases):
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

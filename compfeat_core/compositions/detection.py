"""Where a composition occurs. A detection's strength is the geometric mean of its cells' activations.

A composition is looked for as any member of its family, in every view of the image.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import groupby, product
from typing import NamedTuple

import numpy as np

from compfeat_core.compositions.equations import log_activation
from compfeat_core.compositions.families import members
from compfeat_core.compositions.hierarchy import Hierarchy, Ref, glyph_shape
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


def detections(layer: Layer, image: int, cells: np.ndarray, threshold: float, all_phases: bool = False) -> Detections:
    """Where cells (order, 3) fire in an image at least as strongly as the threshold, on the grid or off it too."""
    family, corners, strengths, sizes = members(cells, layer.alphabet), [], [], []
    for octave, phase, maps in _best_of_cuts(layer, image, family, all_phases):
        for member, strength in zip(family, maps, strict=True):
            found = strength >= threshold
            corners.append((np.argwhere(found) * layer.extent + phase) << octave)
            strengths.append(strength[found])
            sizes.append(np.broadcast_to(_box(layer, member) << octave, corners[-1].shape))
    ranked = np.argsort(-np.concatenate(strengths), kind="stable")
    return Detections(*(np.concatenate(column)[ranked] for column in (corners, strengths, sizes)))


def coverage(
    layer: Layer, image: int, cells: np.ndarray, threshold: float, all_phases: bool = False
) -> tuple[np.ndarray, int]:
    """(height, width) float32: the strongest detection whose cells cover each pixel, or 0; and how many there are."""
    family, shape = members(cells, layer.alphabet), layer.image_shapes[image]
    total, count = np.zeros(shape, np.float32), 0
    for octave, phase, maps in _best_of_cuts(layer, image, family, all_phases):
        grid = np.zeros(np.maximum((shape >> octave) - phase, 0) // layer.extent, np.float32)
        for member, strength in zip(family, maps, strict=True):
            found = strength >= threshold
            strength *= found
            count += int(np.count_nonzero(found))
            for row, column, _ in member.tolist():
                covered = grid[row : row + len(strength), column : column + strength.shape[1]]
                np.maximum(covered, strength, out=covered)
        _paint_cells(grid, layer.extent << octave, total[phase[0] << octave :, phase[1] << octave :])
    return total, count


def posterior_map(layer: Layer, image: int, state: int) -> np.ndarray:
    """(height, width) float32: a state's activation over the pixels of each cell; 0 past the last whole cell."""
    pixels = np.zeros(layer.image_shapes[image], np.float32)
    _paint_cells(layer.posteriors(image)[state], layer.extent, pixels)
    return pixels


def likeliest_states(layer: Layer, image: int) -> np.ndarray:
    """(rows, columns): each cell's most probable state. The background, which has the rest, is `layer.states`."""
    activations = layer.posteriors(image)
    return np.where(activations.max(axis=0) < 1 - activations.sum(axis=0), layer.states, activations.argmax(axis=0))


def firing_at(
    layer: Layer, hierarchy: Hierarchy, image: int, row: int, column: int, threshold: float, all_phases: bool = False
) -> list[tuple[Ref, float]]:
    """The kept compositions, states included, with a detection whose cells cover a pixel; the strongest first."""
    reach = hierarchy.levels[-1].order - 1
    grids = product(layer.views, layer.phases(all_phases))
    logs = np.stack([_surroundings(view, image, phase, (row, column), reach) for view, phase in grids])

    def strength(cells: np.ndarray) -> float:
        """The greatest with any one of its cells on the pixel."""
        down, across = cells[:, :2].max(axis=0)
        near = logs[..., reach - down : reach + down + 1, reach - across : reach + across + 1]
        sums = log_activation(near, cells)[:, down - cells[:, 0], across - cells[:, 1]]
        return float(np.exp(sums.max() / len(cells)))

    found = [
        (ref, max(strength(hierarchy.cells(each)) for each in hierarchy.members(ref))) for ref in hierarchy.kept_refs
    ]
    return sorted((entry for entry in found if 0 < entry[1] >= threshold), key=lambda entry: -entry[1])


def find_best_matches(layer: Layer, cells: np.ndarray, job: Job, count: int = MATCHES) -> BestMatches:
    """The strongest matches in the corpus. Among equals, every image gives its first before any gives its second."""
    (peaks, clear), family = np.zeros((2, len(layer))), members(cells, layer.alphabet)
    batches = np.cumsum(layer.grid_shapes.prod(axis=1)) // CELLS_PER_BATCH

    def scan(images: np.ndarray) -> int:
        for image, (view, phase) in product(images.tolist(), layer.grids):
            for strength in _strengths(view, image, family, phase):
                peaks[image] = max(peaks[image], strength.max(initial=0))
                clear[image] += np.count_nonzero(strength >= CLEAR_STRENGTH)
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
    """The strongest in one image, each clear of the boxes of those before it."""
    side, boxes = layer.extent, [_box(layer, cells) for cells in family]
    maps = [
        (each.view, phase, member, strength)
        for each, phase in layer.grids
        for member, strength in enumerate(_strengths(each, image, family, phase))
    ]
    for _ in range(count):
        peaks = [strength.max(initial=0) for *_, strength in maps]
        if max(peaks) < TIE:
            return
        view, phase, member, strength = maps[int(np.argmax(peaks))]
        corner = (np.array(np.unravel_index(strength.argmax(), strength.shape)) * side + phase) << view.octave
        end = corner + (boxes[member] << view.octave)
        yield BestMatch(image, int(corner[0]), int(corner[1]), float(max(peaks)), view, member)
        for view, phase, member, strength in maps:  # blank the corners of all the boxes that overlap this one
            top, left = np.maximum(((corner >> view.octave) - boxes[member] - phase) // side + 1, 0)
            bottom, right = np.maximum(((end - 1 >> view.octave) - phase) // side + 1, 0)
            strength[top:bottom, left:right] = 0


def _box(layer: Layer, cells: np.ndarray) -> np.ndarray:
    """(2,) the height and width in pixels."""
    return np.array(glyph_shape(cells, layer.alphabet))


def _strengths(layer: Layer, image: int, family: Sequence[np.ndarray], phase: Phase) -> Iterator[np.ndarray]:
    """For each member, (rows, columns) its strength at each corner where it fits."""
    states = np.unique([cells[:, 2] for cells in family])
    logs = np.log(np.maximum(layer.state_activations(image, states, phase), np.float32(MIN_ACTIVATION)))
    for cells in family:
        renumbered = np.column_stack([cells[:, :2], states.searchsorted(cells[:, 2])])
        yield np.exp(log_activation(logs, renumbered) / len(cells))


def _best_of_cuts(
    layer: Layer, image: int, family: Sequence[np.ndarray], all_phases: bool
) -> Iterator[tuple[int, Phase, Iterator[np.ndarray]]]:
    """Each octave and phase with its `_strengths`. What several cuts find in one place is one detection."""
    for octave, views in groupby(layer.views, key=lambda each: each.view.octave):
        cuts = list(views)
        for phase in layer.phases(all_phases):
            found = zip(*(_strengths(cut, image, family, phase) for cut in cuts), strict=True)
            yield octave, phase, (reduce(np.maximum, strengths) for strengths in found)


def _paint_cells(grid: np.ndarray, side: int, pixels: np.ndarray) -> None:
    """Raise the pixels of each cell to at least its value."""
    lines = grid.repeat(side, axis=1)
    for row in range(side):
        target = pixels[row::side][: len(lines), : lines.shape[1]]
        np.maximum(target, lines, out=target)


def _surroundings(layer: Layer, image: int, phase: Phase, pixel: tuple[int, int], reach: int) -> np.ndarray:
    """(states, size, size) log activations around the cell that covers a pixel; −∞ off the grid."""
    activations, centre = (
        layer.activations(image, phase),
        (np.right_shift(pixel, layer.view.octave) - phase) // layer.extent,
    )
    rows, columns = places = np.indices((2 * reach + 1,) * 2) + (centre - reach)[:, None, None]
    inside = (places >= 0).all(axis=0) & (rows < activations.shape[1]) & (columns < activations.shape[2])
    logs = np.full((layer.states, *inside.shape), -np.inf, np.float32)
    logs[:, inside] = np.log(np.maximum(activations[:, rows[inside], columns[inside]], MIN_ACTIVATION))
    return logs

"""Where parts and wholes lie in a run's images."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from compfeat_core.concordance.result import Occurrences
from compfeat_core.errors import CompfeatError
from compfeat_core.images.originals import Originals
from compfeat_core.parts.detection import detect_wholes, suppress
from compfeat_core.parts.edges import CELL, FIRES, FULL, to_source
from compfeat_core.parts.response import edges_for_pairs, limit_scale
from compfeat_core.parts.result import NOTHING, PartHierarchy, PartMatches, spell_layers
from compfeat_core.parts.sample import Subset
from compfeat_core.pipeline import Run
from compfeat_core.runtime.job import Job

MOST_MATCHES = 2000
"""An edge or a pair fires almost everywhere, so only its best matches are listed."""


def originals(run: Run) -> Originals:
    """The run's gray or colour images, at their sources' resolution."""
    return Originals(run.corpus, run.image_settings)


def wholes_in(run: Run, images: Sequence[int], job: Job) -> PartMatches:
    """The wholes in these images, best first. Those that were searched when they were learned are not read again."""
    parts, rest = run.parts, Subset(originals(run), np.setdiff1d(images, run.parts.searched).astype(int))
    return parts.found.take(np.isin(parts.found.images, images)).join(detect_wholes(parts.hierarchy, rest, job))


def matches_in(run: Run, part: int, images: Sequence[int], job: Job, most: int = MOST_MATCHES) -> PartMatches:
    """The best matches, in these images, of the edge, pair or whole with this id."""
    if part >= run.parts.hierarchy.first_whole:
        found = wholes_in(run, images, job)
        return found.take(np.flatnonzero(found.ids == part)[:most])
    return best_matches(run.parts.hierarchy, part, Subset(originals(run), np.array(images)), most, job)


def best_matches(hierarchy: PartHierarchy, part: int, images: Subset, most: int, job: Job) -> PartMatches:
    """The `most` best matches in all the images of the edge or pair with this id."""
    best, edges = NOTHING, [edges for layer in spell_layers(hierarchy.layers) for edges in layer][part]
    for found in images.map(partial(_match_part, part, edges, hierarchy.scale, most), "Finding a part", job):
        best = best.join([found]).take(slice(most))
    return best


def _match_part(
    part: int, edges: np.ndarray, scale: float, most: int, channels: np.ndarray, number: int
) -> PartMatches:
    """The least of a part's edges (n, 3) is its response, so one part needs no other's map."""
    from scipy import ndimage

    maps, reach = edges_for_pairs(channels, scale), np.abs(edges[:, :2]).max()
    padded, (rows, columns) = np.pad(maps, ((reach, reach), (reach, reach), (0, 0))), maps.shape[:2]
    shifted = np.array([padded[reach + row :, reach + column :, way][:rows, :columns] for row, column, way in edges])
    strength = shifted.min(axis=0)
    cells = np.argwhere((strength >= FIRES) & (strength == ndimage.maximum_filter(strength, 3)))
    cells = cells[np.argsort(FULL - strength[tuple(cells.T)], kind="stable")[: 8 * most]]
    scale, first, last = limit_scale(channels, scale), edges[:, :2].min(axis=0) - 1, edges[:, :2].max(axis=0) + 1
    boxes = np.column_stack([to_source(cells + first, scale), np.tile((last - first) * CELL / scale, (len(cells), 1))])
    places, same = np.pad(cells, ((0, 0), (1, 0))), np.ones(len(cells), int)
    return suppress(PartMatches(number * same, part * same, strength[tuple(cells.T)] / FULL, boxes, places))


def part_occurrences(run: Run, ids: Sequence[int], job: Job) -> Occurrences:
    """Those of the parts with these ids in all the images, or else of every whole."""
    parts, images, first = run.parts, range(len(run.corpus)), run.parts.hierarchy.first_whole
    if not ids and not parts.wholes:
        raise CompfeatError(f"No whole was found in {run.name}: choose a smaller part by its id.")
    wanted = {parts.part(each).id for each in ids} or {whole.id for whole in parts.wholes}
    found = wholes_in(run, images, job) if max(wanted) >= first else NOTHING
    found = found.take(np.isin(found.ids, list(wanted)))
    found = found.join(matches_in(run, each, images, job) for each in sorted(wanted) if each < first)
    shown = run.corpus.boxes[found.images]
    starts = np.rint(found.boxes[:, :2]).clip(0, shown[:, 2:] - 1)
    ends = np.rint(found.boxes[:, :2] + found.boxes[:, 2:]).clip(starts + 1, shown[:, 2:])
    boxes = np.hstack([starts + shown[:, :2], ends - starts]).astype(np.int64)
    names = np.array([parts.name(each) for each in found.ids.tolist()], object)
    context = float(np.median(boxes[:, 2])) / 6 if len(found) else 0
    return Occurrences(found.images, boxes, found.ids, names, found.fits, np.full(len(found), -1), context)

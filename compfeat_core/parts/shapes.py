"""How alike whole images of one shape each are, such as characters: enough to classify from one example."""

from collections.abc import Iterable

import numpy as np
from scipy.ndimage import gaussian_filter, gaussian_filter1d, map_coordinates, rotate

from compfeat_core.errors import CompfeatError
from compfeat_core.parts.edges import CELL, DIRECTIONS, FULL, edge_map
from compfeat_core.parts.ink import ink_of
from compfeat_core.parts.matching import abreast, best_fit, energies_under, lay_out
from compfeat_core.runtime.job import Job, blocks

SIDE, RADIUS = 32, 9
"""Pixels. A shape is centred in a square, with this root mean square radius."""
MAP = SIDE // CELL, SIDE // CELL, DIRECTIONS
ASPECT, EVENING = 0.5, 0.4
"""How far a shape is made as wide as it is tall, and its ink is spread evenly along each axis, from 0 to 1."""
NOISE = 0.15
"""Ink fainter than this share of the darkest has no say in the place and size."""
GAIN, POOLING, POWER = 0.04, 0.55, 0.5
PART, SLACK = (2, 2), 2
"""Cells: the size of a sub-part, and how far it may shift."""
STIFFNESS, CLUTTER = 0.01, 0.5
TURN = 0.22
"""Radians."""
BATCH = 64


def describe_shapes(images: Iterable[np.ndarray]) -> np.ndarray:
    """(n, bytes) for gray or RGB images of any sizes, each a shape of any colour on a plain ground.

    A row is the picture, normalized for place and size and with the ink bright; and then its edges.
    """
    pictures = np.array([_normalized(image) for image in images], np.uint8).reshape(-1, SIDE, SIDE)
    return np.hstack([pictures.reshape(-1, SIDE**2), _maps(pictures).reshape(-1, np.prod(MAP))])


def similarities(shapes: np.ndarray, examples: np.ndarray, job: Job, *, turn: bool = False) -> np.ndarray:
    """(shapes, examples) float32, for rows of `describe_shapes`: 1 for a copy, and 0 where nothing agrees.

    An entry depends on its pair alone. Each is bent to fit the other. With `turn`, an example is also tried a little
    turned either way, which is more accurate and takes three times as long.
    """
    maps, *poses = (each[:, SIDE**2 :].reshape(-1, *MAP) for each in (shapes, examples))
    for angle in (TURN, -TURN) if turn else ():
        pictures = examples[:, : SIDE**2].reshape(-1, SIDE, SIDE)
        poses.append(_maps(rotate(pictures, np.degrees(angle), (1, 2), reshape=False, order=1)))
    layout = lay_out(MAP[:2], PART, STIFFNESS, CLUTTER)
    room = (0, 0), (SLACK, SLACK), (SLACK, SLACK), (0, 0)
    templates = np.array([_unit(each.astype(np.float32)) for pose in poses for each in pose], np.float32)
    templates = templates.reshape(-1, *MAP)
    padded = np.pad(templates, room)
    their_energies = [energies_under(abreast(each[None]), layout) for each in padded]

    def rows(batch: slice) -> np.ndarray:
        many = _unit(abreast(maps[batch]))
        roomy = np.pad(many, room)
        energies = energies_under(roomy, layout)
        found = np.zeros((len(templates), many.shape[3]), np.float32)
        for number, template in enumerate(templates):
            there = best_fit(template, roomy, layout, 1, energies).scores
            back = best_fit(padded[number], many, layout, 1, their_energies[number]).scores
            found[number] = (there + back) / 2
        return found.reshape(len(poses), len(examples), many.shape[3]).max(axis=0).T

    none = np.zeros((0, len(examples)), np.float32)
    return np.concatenate([none, *job.map(rows, blocks(len(maps), BATCH))])


def _normalized(image: np.ndarray) -> np.ndarray:
    """(SIDE, SIDE) from 0 to 255."""
    image = np.asarray(image, np.float32)
    if image.ndim not in (2, 3) or not image.size or not np.isfinite(image).all():
        raise CompfeatError("A shape must be an image: finite numbers in rows and columns.")
    if not (ink := ink_of(image)).any():
        return np.zeros((SIDE, SIDE))
    mass = (ink - NOISE).clip(0)
    profiles = [mass.sum(axis) / mass.sum() for axis in (1, 0)]
    middles = [each @ np.arange(len(each)) for each in profiles]
    spreads = np.array([p @ (np.arange(len(p)) - m) ** 2 + 1 / 12 for p, m in zip(profiles, middles, strict=True)])
    spreads += 0.02 * spreads.sum()  # or a dash would be stretched to a block
    steps = spreads ** (ASPECT / 2)
    steps *= np.sqrt((spreads / steps**2).sum()) / RADIUS
    axes = []
    for profile, middle, spread, step in zip(profiles, middles, spreads, steps, strict=True):
        reach = int(SIDE * step) + 1
        smooth = gaussian_filter1d(np.pad(profile, reach), 1.5 * step)
        source = np.arange(len(smooth)) - reach
        even = (smooth.cumsum() - smooth / 2 - 0.5) * np.sqrt(12) * (np.sqrt(spread) + step / 2)
        target = ((1 - EVENING) * (source - middle) + EVENING * even) / step
        axes.append(np.interp(np.arange(SIDE) - (SIDE - 1) / 2, target, source))
    blurred = gaussian_filter(ink, 0.4 * np.sqrt((steps**2 - 1).clip(0)), mode="constant")
    picture = map_coordinates(blurred, np.meshgrid(*axes, indexing="ij"), order=1, mode="grid-constant")
    return np.rint(picture * (255 / (picture.max() or 1)))


def _maps(pictures: np.ndarray) -> np.ndarray:
    maps = np.zeros((len(pictures), *MAP), np.uint8)
    for cells, picture in zip(maps, pictures, strict=True):
        edges = edge_map(picture[None] * np.float32(GAIN / 255)) / np.float32(FULL)
        cells[:] = np.rint(FULL * gaussian_filter(edges, (POOLING, POOLING, 0)) ** POWER)
    return maps


def _unit(maps: np.ndarray) -> np.ndarray:
    """Scale a float32 map, or several `abreast`, in place, to an energy of 1 each. A blank one stays blank."""
    maps /= np.sqrt(np.einsum("yxc...,yxc...->...", maps, maps)).clip(1)
    return maps

"""Whether a part fires more often on held-out images than on copies with random phases, which keep their spectrum."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import special

from compfeat_core.images.surrogates import periodic_component, with_random_phases
from compfeat_core.parts.detection import Detector
from compfeat_core.parts.edges import FIRES, edge_map, resize
from compfeat_core.parts.response import limit_scale, response
from compfeat_core.parts.result import Chance, PairLayer, PartHierarchy
from compfeat_core.parts.sample import Subset, cut_tiles
from compfeat_core.parts.wholes import WholeWindow, tile_side
from compfeat_core.runtime.job import Job

LEVEL = 0.025
"""The probability that any edge or pair is wrongly called beyond chance; and the same again for the wholes."""
EXCESS = 1.2
"""A part must fire this many times as often as in the copies, which are never quite like the images at the borders."""
BLOCK = 24
"""Firings in blocks of this many cells to a side count as one observation, since neighbours fire together."""
MOST_IMAGES, MOST_TILES = 1000, 400


def compare_with_chance(hierarchy: PartHierarchy, held_out: Subset, seed: int, job: Job) -> Chance:
    """Count every part on the held-out images and on their copies, and test each."""
    held_out = held_out.first(MOST_IMAGES)
    count = partial(_count_pairs, hierarchy.layers, hierarchy.scale, seed)
    results = [beyond_chance(held_out.map(count, "Testing parts against chance", job))]
    if wholes := hierarchy.wholes:
        side = tile_side(WholeWindow.for_size(wholes.size), len(held_out.images))
        kept, before = np.ones(len(wholes.counts), bool), np.inf
        real, control, beyond = np.zeros(len(kept), int), np.zeros(len(kept), int), kept.copy()
        while 0 < kept.sum() <= before / 2:  # much junk takes the places that are tried, so the rest are counted again
            count = partial(_count_wholes, Detector(wholes.take(kept)), side, -(-MOST_TILES // len(held_out)), seed)
            real[kept], control[kept], passed = beyond_chance(held_out.map(count, "Testing wholes against chance", job))
            beyond[kept] &= passed
            kept, before = _exceeds(real, control), kept.sum()
        results.append((real, control, beyond))
    return Chance(*map(np.concatenate, zip(*results, strict=True)))


def without_junk(hierarchy: PartHierarchy, chance: Chance) -> PartHierarchy:
    """The tested hierarchy, less the wholes that are found about as often in the copies as in the images."""
    kept = _exceeds(chance.held_out, chance.control)
    kept[: hierarchy.first_whole] = True
    chosen = kept[hierarchy.first_whole :]
    wholes = hierarchy.wholes.take(chosen) if hierarchy.wholes and chosen.any() else None
    return replace(hierarchy, wholes=wholes, chance=Chance(*(each[kept] for each in vars(chance).values())))


def beyond_chance(counts: Iterable[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The two totals and the verdict of each part, from arrays (2, blocks, parts) of counts in images and in copies.

    By chance a block's difference d is as likely negative as positive. Then Σd exceeds t √Σd² at most 3.18 times as
    often as a normal variable exceeds t, however few the blocks are (Bentkus and Dzindzalieva 2015), and Bonferroni's
    correction sets t. The differences are of square roots, so that a few busy blocks do not drown the rest.
    """
    sums: np.ndarray = np.zeros((4, 1))
    for real, control in counts:
        difference = np.sqrt(real) - np.sqrt(EXCESS * control)
        sums = sums + np.sum([real, control, difference, difference**2], axis=1)
    real, control, total, squares = sums
    beyond = (total > -special.ndtri(LEVEL / len(total) / 3.18) * np.sqrt(squares)) & (real > EXCESS * control)
    return real.astype(int), control.astype(int), beyond


def _exceeds(real: np.ndarray, control: np.ndarray) -> np.ndarray:
    return (control == 0) | (real > EXCESS * control)


def _image_and_copy(channels: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    periodic = periodic_component(channels)
    return periodic, with_random_phases(periodic, random)


def _count_pairs(
    layers: tuple[PairLayer, ...], scale: float, seed: int, channels: np.ndarray, number: int
) -> np.ndarray:
    counts = []
    for each in _image_and_copy(resize(channels, limit_scale(channels, scale)), np.random.default_rng([seed, number])):
        fired = response(edge_map(each), layers) >= FIRES
        blocks = cut_tiles(fired.shape[1:], 1.4 * BLOCK, fired[0].size, 0)
        counts.append([fired[:, rows, columns].reshape(len(fired), -1).sum(1, np.uint16) for rows, columns in blocks])
    return np.array(counts, int)


def _count_wholes(
    detector: Detector, side: float, most: int, seed: int, channels: np.ndarray, number: int
) -> np.ndarray:
    random = np.random.default_rng([seed, number])
    tiles = (channels[:, rows, columns] for rows, columns in cut_tiles(channels.shape[1:], side, most, number))
    fits = np.array([[detector.best_fits(each) for each in _image_and_copy(tile, random)] for tile in tiles])
    return (fits >= detector.least_fits).swapaxes(0, 1).astype(int)

"""Wholes, learned by hard EM over identity, place and size, as in the active basis model (Wu et al. 2010).

Each tile of the sample is explained by one whole. The tiles fall into folds, and a fold is matched with templates made
from the other folds alone. So no whole can live on by matching the very images that it was made from.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from PIL import Image
from scipy import fft, ndimage

from compfeat_core.parts.edges import CELL, DIRECTIONS, FULL, resize
from compfeat_core.parts.result import Templates, Wholes
from compfeat_core.parts.sample import Subset, cut_tiles, take_tiles
from compfeat_core.parts.templates import (
    SMALLER_LEVELS,
    STEP,
    Matcher,
    PyramidLevel,
    WindowPlace,
    best_of,
    coarsen,
    extents_of,
    make_pyramid,
    mass_of,
)
from compfeat_core.runtime.job import Job

MOST_WHOLES, TILES_TO_A_WHOLE = 120, 20
FEWEST_SEEDS = 32
"""EM starts from at least this many wholes, since few starts land on an object. The spare ones go in two rounds."""
FOLDS = 4
ROUNDS = (True, True, True, True, True, False, True, False, False, False)
"""Whether each round searches the whole tile, or only near the last round's place, which is far quicker."""
PROPOSALS = 4
FRAGMENT, FAINT = 2 / 3, 0.2
"""A whole goes if its span is under this share of the usual one, like a wheel or a scrap of clutter; or its fit."""
MOST_TILES, MOST_CELLS = 3000, 25_000_000
MANY_IMAGES = 32
"""Fewer images than this are cut into smaller tiles, to learn from more of each."""
PICTURE_TILES = 48
NONE = -1
RIDGE = 2.0
"""Added to the background's spectrum, in units of its mean, since edges are far from Gaussian."""


@dataclass(frozen=True)
class WholeWindow:
    """The square in which a whole of `size` source pixels is seen, as `side` cells."""

    size: float
    side: int

    @classmethod
    def for_size(cls, size: float) -> "WholeWindow":
        """Finer if the source has the detail."""
        return cls(size, 16 if size < 48 else 24)

    @property
    def scale(self) -> float:
        return self.side * CELL / (1.1 * self.size)


@dataclass(frozen=True, eq=False)
class Tile:
    """A piece of an image in which one whole is looked for."""

    pyramid: list[PyramidLevel]
    brightness: np.ndarray
    """uint8, at the scale of the middle level."""


def tile_side(window: WholeWindow, images: int) -> float:
    """The longest side of a tile, in source pixels."""
    return window.size * (6 if images >= MANY_IMAGES else 3)


def sample_tiles(subset: Subset, window: WholeWindow, job: Job, most: int = MOST_TILES) -> list[Tile]:
    """At most `most` tiles, of bounded size, spread evenly over the images."""
    cut = partial(_tiles_of, window, tile_side(window, len(subset)), -(-min(most, 600) // len(subset)))
    lists = subset.first(most).map(cut, "Reading images for wholes", job)
    return take_tiles(lists, lambda tile: sum(each.edges[..., 0].size for each in tile.pyramid), most, MOST_CELLS)


def _tiles_of(window: WholeWindow, side: float, most: int, channels: np.ndarray, number: int) -> list[Tile]:
    return [
        Tile(
            make_pyramid(channels[:, rows, columns], window.scale, window.side, 2 * SMALLER_LEVELS + 1),
            np.rint(resize(channels[:1, rows, columns], window.scale)[0].clip(0, 1) * FULL).astype(np.uint8),
        )
        for rows, columns in cut_tiles(channels.shape[1:], side, most, number)
    ]


def learn_wholes(
    tiles: Sequence[Tile], window: WholeWindow, seed: int, job: Job, rounds: Sequence[bool] = ROUNDS
) -> Iterator[Wholes]:
    """The wholes after each round of EM. There are none if the tiles are too few, or have no edges."""
    if len(tiles) < FOLDS or not any(tile.pyramid[SMALLER_LEVELS].edges.any() for tile in tiles):
        return
    wanted = int(np.clip(len(tiles) // TILES_TO_A_WHOLE, 1, MOST_WHOLES))
    mixture, curve = _Mixture(tiles, window, max(wanted, FEWEST_SEEDS), np.random.default_rng(seed)), []
    folds = [np.arange(len(tiles)) % FOLDS == fold for fold in range(FOLDS)]
    seeds = [mixture.matcher(~fold) for fold in folds]
    for number, search in enumerate(job.track("Learning wholes", rounds)):
        for fold, seeded in zip(folds, seeds, strict=True):
            mixture.assign(np.flatnonzero(fold), *(mixture.matcher(~fold) if number else seeded), search, job)
        curve.append(mixture.fits.mean())
        yield mixture.wholes(np.array(curve))
        if number < len(rounds) - 2:  # the last rounds are left to settle
            mixture.recentre()
            mixture.prune(max(wanted, FEWEST_SEEDS >> (number + 1)))
            if number:
                mixture.split(wanted)


class Background:
    """The mean and the spectrum of edges anywhere, from windows (n, side, side, DIRECTIONS) at random places."""

    def __init__(self, windows: np.ndarray) -> None:
        self.mean = (windows.mean(axis=(0, 1, 2)) / FULL).astype(np.float32)
        centred = windows / np.float32(FULL) - self.mean
        self._fine, self._coarse = self._precision(centred), self._precision(coarsen(centred))

    def templates(self, means: np.ndarray) -> Templates:
        """For means (n, side, side, DIRECTIONS) from which the background's has been taken."""
        return Templates(self.mean, means, self._whiten(means, self._fine), self._whiten(coarsen(means), self._coarse))

    @staticmethod
    def _precision(windows: np.ndarray) -> np.ndarray:
        """At each frequency, the inverse of the directions' covariance. Padding keeps opposite sides apart."""
        count, side = windows.shape[:2]
        spectra = fft.rfft2(windows, (side + side // 4,) * 2, axes=(1, 2)).transpose(1, 2, 3, 0)
        covariance = spectra @ spectra.conj().swapaxes(2, 3) / (count * side**2)
        return np.linalg.inv(covariance + (RIDGE * windows.var() + 1e-4) * np.eye(DIRECTIONS, dtype=np.float32))

    @staticmethod
    def _whiten(means: np.ndarray, precision: np.ndarray) -> np.ndarray:
        side, padded = means.shape[1], (len(precision),) * 2
        spectra = precision @ fft.rfft2(means, padded, axes=(1, 2)).transpose(1, 2, 3, 0)
        return fft.irfft2(spectra.transpose(3, 0, 1, 2), padded, axes=(1, 2))[:, :side, :side].astype(np.float32)


class _Mixture:
    """For each tile: the whole that owns it, the place and the fit, and the window of edges there."""

    def __init__(self, tiles: Sequence[Tile], window: WholeWindow, seeds: int, random: np.random.Generator) -> None:
        self.tiles, self.window, self.side, self.slots = tiles, window, window.side, seeds
        self.owners, self.fits = np.full(len(tiles), NONE), np.zeros(len(tiles))
        self.places = [WindowPlace(SMALLER_LEVELS, 0, 0)] * len(tiles)
        self.windows = np.zeros((len(tiles), self.side, self.side, DIRECTIONS), np.uint8)
        levels = [tiles[number % len(tiles)].pyramid[SMALLER_LEVELS] for number in range(400)]
        corners = [random.integers(np.maximum(np.array(each.edges.shape[:2]) - self.side, 0) + 1) for each in levels]
        anywhere = [each.crop(y, x, self.side, self.side) for each, (y, x) in zip(levels, corners, strict=True)]
        self.background = Background(np.array(anywhere))
        for whole, tile in enumerate(random.permutation(len(tiles))[:seeds]):
            edges = tiles[tile].pyramid[SMALLER_LEVELS].edges.sum(axis=2, dtype=np.float32)
            busy = ndimage.gaussian_filter(edges, self.side / 4, mode="constant")
            row, column = divmod(int(busy.argmax()), busy.shape[1])
            self.owners[tile] = whole
            self._move(tile, WindowPlace(SMALLER_LEVELS, row - self.side // 2, column - self.side // 2))

    def matcher(self, used: np.ndarray) -> tuple[np.ndarray, Matcher]:
        """The M step on the tiles marked in `used` (tiles,): the wholes that own any of them, and their matcher."""
        used = used if (self.owners[used] != NONE).any() else np.ones_like(used)
        wholes, means = self._means(used)
        return wholes, Matcher(self.background.templates(means))

    def assign(self, tiles: np.ndarray, wholes: np.ndarray, matcher: Matcher, search: bool, job: Job) -> None:
        """The E step: give each of these tiles to its best whole at its best place."""

        def match(batch: np.ndarray) -> None:
            for tile in batch:
                pyramid = self.tiles[tile].pyramid
                places = matcher.propose(pyramid, PROPOSALS) if search else [self.places[tile]]
                fits = matcher.refine(pyramid, places, self.window.scale)
                self.fits[tile], template, place = best_of(fits, places)
                self.owners[tile] = wholes[template]
                self._move(tile, place)

        list(job.map(match, np.array_split(tiles, -(-len(tiles) // 16))))

    def recentre(self) -> None:
        """Move each whole's windows to a point between the centroid of its edges and the middle of their extent."""
        wholes, means = self._means(self.owners != NONE)
        extents, centroids = extents_of(means), mass_of(means) @ np.arange(self.side) + 0.5
        moves = np.rint((centroids + extents[:, :2] + extents[:, 2:] / 2 - self.side) / 2).astype(int).tolist()
        for whole, (down, across) in zip(wholes, moves, strict=True):
            for tile in np.flatnonzero(self.owners == whole).tolist():
                level, top, left = self.places[tile]
                self._move(tile, WindowPlace(level, top + down, left + across))

    def prune(self, most: int) -> None:
        """Keep the `most` wholes that own the most tiles, less any that are unsound or starve."""
        counts = self._sound_counts()
        kept = np.argsort(-counts, kind="stable")[:most]
        self.owners[~np.isin(self.owners, kept[counts[kept] >= min(len(self.tiles) / most / 4, counts.max())])] = NONE

    def split(self, wanted: int) -> None:
        """Halve the largest whole, across the direction in which its windows differ most, until there are enough."""
        while np.count_nonzero(counts := self._counts()) < wanted and counts.max() >= TILES_TO_A_WHOLE:
            members = np.flatnonzero(self.owners == counts.argmax())
            windows = self.windows[members].reshape(len(members), -1).astype(np.float32)
            windows -= windows.mean(axis=0)
            component = np.linalg.eigh(windows @ windows.T)[1][:, -1]
            self.owners[members[np.argsort(component)[: len(members) // 2]]] = counts.argmin()

    def wholes(self, curve: np.ndarray) -> Wholes:
        """Those that own enough tiles to be more than an accident, best first.

        They are ranked by the sum of the roots of their fits, so that a few near copies do not outweigh a whole class.
        """
        counts = self._sound_counts()
        wholes, means = self._means(counts[self.owners] >= min(FOLDS, counts.max()))
        members = [np.flatnonzero(self.owners == whole) for whole in wholes]
        order = np.argsort([-np.sqrt(self.fits[each].clip(0)).sum() for each in members], kind="stable")
        fits = np.array([np.median(self.fits[members[index]]) for index in order])
        pictures = np.array([self._picture(members[index][:PICTURE_TILES]) for index in order])
        templates = self.background.templates(means[order])
        return Wholes(self.window.size, self.window.scale, templates, counts[wholes[order]], fits, pictures, curve)

    def _counts(self) -> np.ndarray:
        return np.bincount(self.owners[self.owners != NONE], minlength=self.slots)

    def _sound_counts(self) -> np.ndarray:
        """The counts, with 0 for a whole that is a fragment or faint."""
        counts, (wholes, means) = self._counts(), self._means(self.owners != NONE)
        sizes = STEP ** np.array([place.level for place in self.places])
        size, fit = np.array([np.mean([sizes, self.fits], axis=1, where=self.owners == each) for each in wholes]).T
        for values, share in (size * extents_of(means)[:, 2:].max(axis=1), FRAGMENT), (fit.clip(0), FAINT):
            counts[wholes[values < share * np.median(values.repeat(self._counts()[wholes]))]] = 0
        return counts

    def _means(self, used: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The wholes with any of these tiles, and their means, which one tile of pure background draws towards 0."""
        wholes = np.setdiff1d(self.owners[used], NONE)
        means = []
        for whole in wholes:
            own = self.windows[used & (self.owners == whole)]
            means.append((own.sum(0, np.float32) / FULL - len(own) * self.background.mean) / (len(own) + 1))
        return wholes, np.array(means)

    def _move(self, tile: int, place: WindowPlace) -> None:
        self.places[tile] = place
        self.windows[tile] = self.tiles[tile].pyramid[place.level].crop(place.top, place.left, self.side, self.side)

    def _picture(self, tiles: np.ndarray) -> np.ndarray:
        """The mean brightness in the windows of these tiles, drawn towards gray where few lie inside."""
        total, size = np.zeros((self.side * CELL, self.side * CELL, 2), np.float32), (self.side * CELL,) * 2
        for tile in tiles:
            level, top, left = self.places[tile]
            corners = np.array([left, top, left + self.side, top + self.side]) * CELL - 0.5
            box = corners * STEP ** (level - SMALLER_LEVELS)
            image = Image.fromarray(self.tiles[tile].brightness).convert("LA")
            total += np.asarray(image.transform(size, Image.Transform.EXTENT, tuple(box), Image.Resampling.BILINEAR))
        brightness, cover = total.transpose(2, 0, 1)
        return (brightness + FULL * brightness.sum() / max(cover.sum(), 1)) / (cover + FULL)

"""Which images show one thing, though shifted, rescaled, recompressed, brightened, mirrored or turned.

Short descriptors of their binarized pixels propose a few partners for each image, and phase correlation
(Kuglin and Hines 1975) decides.
"""

from collections.abc import Callable, Iterator
from functools import cache, lru_cache

import numpy as np
from PIL import Image
from scipy import fft
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from compfeat_core.runtime.job import blocks, checkpoint

SIDE, MAX_SHIFT = 64, 12
"""Of the thumbnails that are compared, in their pixels."""
MIN_MATCH, SURE_MATCH, DETAIL_OF_A_TWIN = 0.42, 0.8, 72
"""The correlation that is needed falls from SURE_MATCH to MIN_MATCH as √(DETAIL_OF_A_TWIN / length of the edges):
simple shapes, such as digits, agree by chance. Edges count twice in a picture that fills its frame."""
MIDDLE_SHARE = 0.85
"""The middle must reach this share of it by itself, since a frame or a vignette in common makes no copy."""
WARPS = ((1.06, 0), (1.12, 0), (1.19, 0), (1, 3))
"""Zooms and degrees, tried on a pair that reaches WARP_SHARE of MIN_MATCH without."""
WARP_SHARE, MAX_WARPED_MATCH = 0.45, 0.6
POSES, POSE_MARGIN = 8, 0.6
"""Four turns, also mirrored. A pair is compared as it lies, unless another pose has under this share of its misfit."""
PARTNERS, FEW_PARTNERS, MANY_IMAGES = 6, 2, 1000
TREES, LEAF = 3, 1024
CELLS, LOW_FREQUENCIES = 6, 9
BATCH, MAX_CACHED = 48, 20_000


def join_near_copies(shades: Callable[[int], np.ndarray], units: np.ndarray, fixed: np.ndarray) -> np.ndarray:
    """Units (n,) from 0, merged wherever two images are near copies, unless both are `fixed` (n,).

    `shades` gives an image (height, width) float32, from 0 to 1. The time grows as n log n.
    """

    @lru_cache(MAX_CACHED)
    def thumbnail(image: int) -> tuple[np.ndarray, float]:
        return _thumbnail(shades(image))

    def stack(images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        checkpoint()
        pictures, needed = zip(*map(thumbnail, images.tolist()), strict=True)
        return np.array(pictures, np.float32) / 255, np.array(needed)

    def judge(pairs: np.ndarray) -> np.ndarray:
        (ones, own), (others, their) = map(stack, pairs)
        needed = np.maximum(own, their)
        poses = _best_poses(*layouts[pairs]) * (needed < MAX_WARPED_MATCH)  # a b is no copy of a d
        return _are_copies(ones, np.array(list(map(_posed, others, poses))), needed)

    if fixed.all() or not units.any():
        return units
    count, random = len(units), np.random.default_rng(0)
    pictures = (stack(np.arange(count)[batch])[0] for batch in blocks(count, BATCH))
    layouts, amplitudes = map(
        np.concatenate, zip(*((_layouts(each), _amplitudes(each)) for each in pictures), strict=True)
    )
    described = (each.reshape(count, -1) for each in (layouts, amplitudes, _pose_free(layouts)))
    descriptors = [_normalize(each - each.mean(axis=0)) for each in described]
    wanted = [PARTNERS if count <= MANY_IMAGES else FEW_PARTNERS] * 2 + [FEW_PARTNERS]
    seeking, tried = ~fixed, np.zeros(0, np.int64)
    # An image's partners may all be of one part of a long burst, so a unit that has grown looks again.
    while seeking.any() and units.any():
        proposed = [_partners(*search, units, seeking, random) for search in zip(descriptors, wanted, strict=True)]
        pairs = np.concatenate(proposed, axis=1)
        codes = np.setdiff1d(pairs.min(axis=0) * count + pairs.max(axis=0), tried)
        pairs, tried = np.array(np.divmod(codes, count)), np.append(tried, codes)
        verdicts = [judge(pairs[:, batch]) for batch in blocks(len(codes), BATCH)]
        links = units[pairs[:, np.concatenate([np.zeros(0, bool), *verdicts])]]
        seeking, units = np.isin(units, links) & ~fixed, merge_units(units, links)
    return units


def merge_units(units: np.ndarray, links: np.ndarray) -> np.ndarray:
    """Units (n,) from 0, after the two units of each of the links (2, k) are made one."""
    graph = coo_array((np.ones(links.shape[1]), tuple(links)), shape=(units.max() + 1,) * 2)
    return connected_components(graph, directed=False)[1][units].astype(np.int64)


def _thumbnail(shades: np.ndarray) -> tuple[np.ndarray, float]:
    """(SIDE, SIDE) uint8, and the correlation that a copy must reach."""
    small = np.asarray(Image.fromarray(shades).resize((SIDE, SIDE), Image.Resampling.BILINEAR))
    edges = np.hypot(np.diff(small, axis=0)[:, 1:], np.diff(small)[1:]).sum() * min(shades.size**0.5 / SIDE, 1)
    edges *= 2 if np.r_[small[0], small[-1], small[:, 0], small[:, -1]].std() > 0.2 else 1
    needed = min(max((DETAIL_OF_A_TWIN / max(edges, 1)) ** 0.5, MIN_MATCH), SURE_MATCH)
    return np.rint(255 * small).astype(np.uint8), needed


def _layouts(pictures: np.ndarray) -> np.ndarray:
    """(n, 3, CELLS, CELLS) where the tones, and the level and the upright edges, lie. It survives a zoom."""
    cells = (np.arange(SIDE) + 0.5) / SIDE * CELLS - 0.5 - np.arange(CELLS)[:, None]
    pool = _normalize(np.exp(-np.square(cells / 0.85, dtype=np.float32)))
    down, across = np.gradient(pictures, axis=(1, 2))
    maps = (pool @ np.stack([pictures, abs(down), abs(across)], axis=1) @ pool.T).reshape(len(pictures), 3, -1)
    return _normalize(maps - maps.mean(axis=2, keepdims=True)).reshape(-1, 3, CELLS, CELLS)


def _posed(pictures: np.ndarray, pose: int) -> np.ndarray:
    """Square pictures (..., side, side), turned `pose` times, and mirrored first if that is over 3."""
    return np.rot90(pictures[..., ::-1] if pose > 3 else pictures, pose, axes=(-2, -1))


def _posed_layouts(layouts: np.ndarray) -> np.ndarray:
    """(POSES, n, 3, CELLS, CELLS). An odd turn makes level edges upright."""
    return np.array([_posed(layouts[:, [0, 2, 1]] if pose % 2 else layouts, pose) for pose in range(POSES)])


def _pose_free(layouts: np.ndarray) -> np.ndarray:
    """(n, ...) the same in every pose. All that lies outside one quadrant and two maps would be repeated."""
    return np.sort(_posed_layouts(layouts)[:, :, :2, : CELLS // 2, : CELLS // 2], axis=0).swapaxes(0, 1)


def _best_poses(ones: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(n,) for two stacks of layouts: the pose in which each of `others` is most like its partner."""
    misfit = np.square(_posed_layouts(others) - ones).sum(axis=(2, 3, 4))
    misfit[0] *= POSE_MARGIN
    return misfit.argmin(axis=0)


def _amplitudes(pictures: np.ndarray) -> np.ndarray:
    """(n, d) the low frequencies without their phases. It survives a shift."""
    rows, columns = np.arange(-LOW_FREQUENCIES, LOW_FREQUENCIES + 1), np.arange(LOW_FREQUENCIES + 1)
    evened = abs(_spectra(pictures)[:, rows[:, None], columns]) * np.hypot(rows[:, None], columns, dtype=np.float32)
    return _normalize(evened.reshape(len(pictures), -1))


def _normalize(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)


def _partners(
    vectors: np.ndarray, wanted: int, units: np.ndarray, seeking: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """(2, k) each seeking image with its nearest in other units, among those that share a leaf of a random tree."""
    trees = TREES if len(units) > LEAF else 1
    nearest, cosines = np.zeros((len(units), wanted), np.int64), np.full((len(units), wanted), -np.inf, np.float32)
    for leaf in (leaf for _ in range(trees) for leaf in _leaves(vectors, np.arange(len(units)), random)):
        checkpoint()
        rows = leaf[seeking[leaf]]
        alike = np.where(units[rows, None] == units[leaf], -np.inf, vectors[rows] @ vectors[leaf].T)
        for _ in range(wanted):
            best, worst = alike.argmax(axis=1), cosines[rows].argmin(axis=1)
            cosine = alike[np.arange(len(rows)), best]
            known = (nearest[rows] == leaf[best, None]) & np.isfinite(cosines[rows])
            better = (cosine > cosines[rows, worst]) & ~known.any(axis=1)
            places = rows[better], worst[better]
            nearest[places], cosines[places] = leaf[best[better]], cosine[better]
            alike[np.arange(len(rows)), best] = -np.inf
    return np.array([np.isfinite(cosines).nonzero()[0], nearest[np.isfinite(cosines)]])


def _leaves(vectors: np.ndarray, images: np.ndarray, random: np.random.Generator) -> Iterator[np.ndarray]:
    if len(images) <= LEAF:
        yield images
        return
    one, other = vectors[random.choice(images, 2, replace=False)]
    for half in np.array_split(images[np.argsort(vectors[images] @ (one - other))], 2):
        yield from _leaves(vectors, half, random)


def _are_copies(ones: np.ndarray, others: np.ndarray, needed: np.ndarray) -> np.ndarray:
    """(n,) bool, for two stacks of thumbnails, and the correlations (n,) that they must reach."""
    phases = _phases(ones), _phases(others)
    match, copies = _matches(*phases, needed)
    for pictures, against in ((ones, phases[1]), (others, phases[0])):
        for zoom, degrees in WARPS:
            doubtful = ~copies & (match > WARP_SHARE * MIN_MATCH) & (needed < MAX_WARPED_MATCH)
            if doubtful.any():
                warped = np.array([_warp(picture, zoom, degrees) for picture in pictures[doubtful]])
                copies[doubtful] = _matches(_phases(warped), against[doubtful], needed[doubtful])[1]
    return copies


def _matches(ones: np.ndarray, others: np.ndarray, needed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For two stacks of `_phases`: (n,) the correlation at the best shift, and whether it makes them copies."""
    shifts = np.arange(-MAX_SHIFT, MAX_SHIFT + 1)
    surfaces = fft.irfft2(ones * others.conj())[:, shifts[:, None], shifts].reshape(len(ones), -1)
    match = surfaces.max(axis=1)
    copies, middle = match > needed, (slice(SIDE // 4, -SIDE // 4),) * 2
    for pair in np.flatnonzero(copies):
        shift = shifts[list(divmod(surfaces[pair].argmax(), len(shifts)))]
        one, other = fft.irfft2(ones[pair])[middle], np.roll(fft.irfft2(others[pair]), shift, (0, 1))[middle]
        copies[pair] = _normalize(one.ravel()) @ _normalize(other.ravel()) > MIDDLE_SHARE * needed[pair]
    return match, copies


def _warp(picture: np.ndarray, zoom: float, degrees: float) -> np.ndarray:
    cos, sin, half = np.cos(np.radians(degrees)) / zoom, np.sin(np.radians(degrees)) / zoom, SIDE / 2
    affine = (cos, sin, half * (1 - cos - sin), -sin, cos, half * (1 + sin - cos))
    image = Image.fromarray(picture)
    return np.asarray(image.transform(image.size, Image.Transform.AFFINE, affine, Image.Resampling.BILINEAR))


def _spectra(pictures: np.ndarray) -> np.ndarray:
    return fft.rfft2((pictures - pictures.mean(axis=(1, 2), keepdims=True)) * _weights()[0])


def _phases(pictures: np.ndarray) -> np.ndarray:
    """Spectra with equal amplitudes, so that what is regular, such as a horizon or lines of text, counts for little."""
    spectra = _spectra(pictures)
    return spectra * (_weights()[1] / (abs(spectra) + 1e-3))


@cache
def _weights() -> tuple[np.ndarray, np.ndarray]:
    """A window that fades the borders, and a band of frequencies, scaled so that equal pictures correlate by 1."""
    fade = np.sin(np.pi / 2 * np.minimum((SIDE / 2 - abs(np.arange(SIDE) - (SIDE - 1) / 2)) / (SIDE / 5), 1)) ** 2
    frequency = np.hypot(fft.fftfreq(SIDE)[:, None], fft.rfftfreq(SIDE))
    band = np.exp(-((frequency / 0.25) ** 2)) * (frequency > 0.03)
    return np.outer(fade, fade).astype(np.float32), (band / np.sqrt(fft.irfft2(band**2)[0, 0])).astype(np.float32)

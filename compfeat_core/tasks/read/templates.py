"""A probability of ink for each pixel, turned into the bit masks and integer scores that the parser matches."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import ndimage

CORE = 0.45
"""A pixel this likely to be ink belongs to the core: a match needs ink on it or beside it."""
FRINGE = 0.08
"""A match claims the ink beside its core as if it were at least this likely."""
RIVAL = 0.25
"""The probability with which other entries are supposed to explain ink; a match gains by doing better."""
MAX_PROBABILITY = 0.98
UNITS_PER_NAT = 32
RIVAL_LEVEL = round(np.log(RIVAL / FRINGE) * UNITS_PER_NAT) + 1
BLOCK = 8
"""The side of the square of pixels that fits one 64-bit word."""
MISSING_SHARE = 0.22
CORE_PER_STRAY = 60
"""One core pixel in so many may be a stray: without ink even beside it."""
MIN_GAIN_SHARE = 0.4
"""A match must gain this share of what a typical one would; the rest may be lost to flaws and to neighbours."""


@dataclass(frozen=True, eq=False)
class Template:
    """Offsets count from the anchor: a pixel that is nearly sure to be ink, and the first to be tested."""

    chances: np.ndarray
    """(h, w)"""
    phase: tuple[int, ...]
    anchor: np.ndarray
    limits: tuple[int, int, int]
    """The greatest gain possible, the least accepted, and the most strays."""
    pixels: np.ndarray
    """(p, 4) row, column, the level (log probability over FRINGE) of ink there, and the cost of none."""
    blocks: np.ndarray
    """(b, 3) row, column, and the most core pixels that may be missing up to and with this block."""
    masks: np.ndarray
    """(b,) uint64 the core in each block, a byte for each row."""

    @property
    def ink(self) -> np.ndarray:
        """(h, w) bool: the core."""
        return self.chances >= CORE


class Packed(NamedTuple):
    """Templates laid end to end."""

    frames: np.ndarray
    """(n, 4) height, width, anchor row and anchor column."""
    limits: np.ndarray
    pixel_starts: np.ndarray
    pixels: np.ndarray
    block_starts: np.ndarray
    blocks: np.ndarray
    masks: np.ndarray


def pack(templates: Sequence[Template]) -> Packed:
    return Packed(
        frames=np.array([(*one.chances.shape, *one.anchor) for one in templates], np.int32),
        limits=np.array([one.limits for one in templates], np.int32),
        pixel_starts=np.cumsum([0] + [len(one.pixels) for one in templates]),
        pixels=np.concatenate([one.pixels for one in templates]),
        block_starts=np.cumsum([0] + [len(one.masks) for one in templates]),
        blocks=np.concatenate([one.blocks for one in templates]),
        masks=np.concatenate([one.masks for one in templates]),
    )


def template(chances: np.ndarray, phase: tuple[int, ...], exact: bool) -> Template:
    """`chances` (h, w) must have a core. An `exact` template claims no ink beside it."""
    core = chances >= CORE
    anchor = _anchor(chances)
    claimed = core if exact else ndimage.maximum_filter(core, 3)
    claims = chances[claimed].clip(FRINGE, MAX_PROBABILITY)
    levels = np.rint(np.log(claims / FRINGE) * UNITS_PER_NAT) + 1
    costs = np.rint(np.log((1 - RIVAL) / (1 - claims)).clip(0) * UNITS_PER_NAT)
    gains = (levels - RIVAL_LEVEL).clip(0)
    typical_gain = gains @ claims - costs @ (1 - claims)
    corners, masks, sizes = _blocks(core, anchor)
    running = sizes.cumsum()
    missing = np.minimum(int(MISSING_SHARE * running[-1] - 0.7), MISSING_SHARE * running + 2)
    return Template(
        chances=chances,
        phase=phase,
        anchor=anchor,
        limits=(int(gains.sum()), int(max(1, MIN_GAIN_SHARE * typical_gain)), round(running[-1] / CORE_PER_STRAY)),
        pixels=np.column_stack([np.argwhere(claimed) - anchor, levels, costs]).astype(np.int32),
        blocks=np.column_stack([corners - anchor, missing]).astype(np.int32),
        masks=masks,
    )


def _anchor(chances: np.ndarray) -> np.ndarray:
    """A sure pixel in the thick of the ink and near the middle column, where neighbours in a line seldom reach."""
    off_centre = np.abs(np.linspace(-0.06, 0.06, chances.shape[1]))
    merit = (chances >= CORE) * (chances + 0.3 * ndimage.uniform_filter(chances, 3) - off_centre)
    return np.array(np.unravel_index(merit.argmax(), chances.shape))


def _blocks(core: np.ndarray, anchor: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The corners (b, 2), masks (b,) and sizes (b,) of blocks that tile the core: the anchor's, then the fullest."""
    before = (BLOCK // 2 - anchor) % BLOCK
    rows, columns = -(-(before + core.shape) // BLOCK)
    grid = np.zeros((rows * BLOCK, columns * BLOCK), bool)
    grid[before[0] : before[0] + core.shape[0], before[1] : before[1] + core.shape[1]] = core
    cells = grid.reshape(rows, BLOCK, columns, BLOCK).swapaxes(1, 2).reshape(-1, BLOCK * BLOCK)
    corners = np.indices((rows, columns)).reshape(2, -1).T * BLOCK - before
    sizes = cells.sum(axis=1)
    order = np.lexsort((-sizes, (corners != anchor - BLOCK // 2).any(axis=1)))
    order = order[sizes[order] > 0]
    masks = np.packbits(cells[order], axis=1, bitorder="little").view("<u8").ravel()
    return corners[order], masks, sizes[order]

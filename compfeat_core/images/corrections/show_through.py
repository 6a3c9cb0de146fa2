"""Print that shows through from the back of a leaf. It is told from faint ink by being mirrored."""

from collections.abc import Callable

import numpy as np
from scipy import ndimage

from compfeat_core.images.binarize.min_max_filters import maximum_filter
from compfeat_core.images.binarize.scans import WINDOW, darkness_and_depth, paper_of_darkness
from compfeat_core.images.corrections.text_pages import is_page

MAX_GHOST = 0.6
"""As a share of the ink's darkness. Nothing darker is taken for show-through."""
MIN_GHOST_SHARE = 0.05
"""Of the inked pixels: less is not worth a correction."""
MIN_MIRRORED = 0.5
"""How strongly the slants of the faint marks must oppose those of the ink, as a correlation."""
MAX_BLURRED_GHOST, MIN_ALIKE = 0.25, 0.1
"""Marks as faint as the first may have blurred past telling, so they stay only if they slant as the print does."""
MIN_INK = 500
MAX_PLACES = 15_000
REACH = 8
SAMPLED_PAGES = 3


def paper_without_show_through(gray: np.ndarray) -> tuple[np.ndarray, bool]:
    """As `paper_of_scan`, with the marks wiped that are both faint and mirrored; and whether there were any."""
    darkness, depth = darkness_and_depth(gray, WINDOW)
    paper = paper_of_darkness(darkness, depth)
    if not is_page(gray):
        return paper, False
    dark = darkness > MAX_GHOST
    beside_ink = maximum_filter(dark, 5)
    ghost = ~paper & ~beside_ink
    if np.count_nonzero(ghost) < max(MIN_INK, MIN_GHOST_SHARE * np.count_nonzero(~paper)):
        return paper, False
    level = float(np.quantile(darkness[ghost], 0.9))
    if _agreement(_slants(ghost & (darkness > level / 2)), _slants(dark)) > -MIN_MIRRORED:
        return paper, False
    strokes = beside_ink & (darkness > min(1.15 * level, MAX_GHOST))
    return paper | ~ndimage.binary_dilation(strokes), True  # their own edges are as faint as the ghost


def ink_depth(gray: np.ndarray, paper: np.ndarray) -> float:
    """How much darker than its paper the ink is, as a share; negated if it does not look like a page."""
    depth = max(1 - float(np.quantile(gray[~paper], 0.1) / (np.median(gray[paper][::7]) or 1)), 1e-3)
    return depth if is_page(gray) else -depth


def empty_leaves(book: list[int], depths: np.ndarray, ink_of: Callable[[int], np.ndarray]) -> list[int]:
    """The pages of a book that hold only show-through, from their `ink_depth` and their ink, (height, width) bool."""
    shares = np.abs(depths) / np.quantile(np.abs(depths), 0.9, method="higher")
    faint, printed = np.flatnonzero(shares < MAX_GHOST).tolist(), np.flatnonzero(shares >= MAX_GHOST)
    if not faint or (depths[printed] > 0).mean() < 0.5:
        return []
    usual = np.sum(
        [_slants(ink_of(book[page])) for page in printed[:: -(-len(printed) // SAMPLED_PAGES)].tolist()], axis=0
    )

    def is_empty(page: int) -> bool:
        ink = ink_of(book[page])
        bound = MIN_ALIKE if shares[page] < MAX_BLURRED_GHOST else -MIN_MIRRORED
        return int(ink.sum()) >= MIN_INK and _agreement(_slants(ink), usual) < bound

    return [book[page] for page in faint if is_empty(page)]


def _slants(ink: np.ndarray) -> np.ndarray:
    """How much more often pairs and triples of ink occur than their mirror images. Mirroring negates this."""
    padded, steps = np.pad(ink, REACH), np.arange(-REACH, REACH + 1, 2)
    places = np.flatnonzero(padded)
    places = places[:: 1 + len(places) // MAX_PLACES]
    around = padded.take((steps[:, None] * padded.shape[1] + steps).reshape(-1, 1) + places).astype(np.float32)
    seen = (around @ around.T).reshape((len(steps),) * 4) / max(len(places), 1)
    return (seen - seen[:, ::-1, :, ::-1]).ravel()


def _agreement(first: np.ndarray, second: np.ndarray) -> float:
    return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) or 1))

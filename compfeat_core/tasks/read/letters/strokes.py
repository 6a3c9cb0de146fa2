"""Learn strokes: the connected cuttings that fit inside many letters."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from compfeat_core.runtime.job import Job
from compfeat_core.tasks.read.page.nontext import AROUND
from compfeat_core.tasks.read.vocabulary import LETTER, STROKE, Entry, EntryPart

MIN_REACH = 3
MAX_REACH = 12
"""Pixels from a stroke's middle to its end."""
TRIED_PER_STROKE = 3
MAX_TRIAL_PIXELS = 20_000
INSIDE, FRESH = 0.9, 0.65
"""The shares of a part that must lie on the whole's ink, and on ink that no other part has taken."""
MAX_PART_SHARE = 0.8
FAITHFUL = 0.9
"""Parts are listed, the largest first, until they hold this share of the whole."""
MIN_USES = 3


class _Cover:
    """Wholes stacked on one sheet, and the parts laid on each so far."""

    def __init__(self, wholes: Sequence[np.ndarray], margin: int) -> None:
        self.width = max(whole.shape[1] for whole in wholes) + margin
        padded = [np.pad(whole, ((margin, 0), (margin, self.width - margin - whole.shape[1]))) for whole in wholes]
        self.sheet = np.pad(np.vstack(padded), ((0, margin + 1), (0, 0)))
        self.parts: list[list[EntryPart]] = [[] for _ in wholes]
        self._margin, self._free = margin, self.sheet.flatten()
        self._tops = np.cumsum([0, *map(len, padded)])
        self._sizes = np.array([whole.sum() for whole in wholes])
        self._left = self._sizes.copy()

    def lay(self, ink: np.ndarray, entry: int, min_uses: int = 1) -> bool:
        """Lay `ink` wherever it fits, and say whether it was used."""
        points = np.argwhere(ink)
        steps = points @ (self.width, 1)
        corners = np.flatnonzero(self._free) - steps[len(steps) // 2]
        for step in steps[[len(steps) // 5, -1 - len(steps) // 5]]:  # a quick refusal of most places
            corners = corners[self.sheet.ravel()[corners + step]]
        inside = self.sheet.ravel()[corners[:, None] + steps].mean(axis=1)
        fresh = self._free[corners[:, None] + steps].mean(axis=1)
        good = (inside >= INSIDE) & (fresh >= FRESH)
        corners = corners[good][np.argsort(-(inside + fresh)[good], kind="stable")]
        wholes = np.searchsorted(self._tops, (corners + steps[len(steps) // 2]) // self.width, "right") - 1
        room = len(steps) <= np.maximum(1, MAX_PART_SHARE * self._sizes[wholes])
        if len(np.unique(wholes[room])) < min_uses:
            return False
        used = False
        for corner, whole in zip(corners[room].tolist(), wholes[room].tolist(), strict=True):
            if self._left[whole] <= (1 - FAITHFUL) * self._sizes[whole]:
                continue
            if (taken := np.count_nonzero(self._free[corner + steps])) >= FRESH * len(steps):
                row, column = divmod(corner + int(steps[len(steps) // 2]), self.width) - points[len(steps) // 2]
                top, left = row - self._tops[whole] - self._margin, column - self._margin
                self.parts[whole].append(EntryPart(entry, int(top), int(left)))
                self._free[corner + steps], used = False, True
                self._left[whole] -= taken
        return used


def learn_strokes(
    letters: Sequence[np.ndarray], size: float, most: int, random: np.random.Generator, job: Job
) -> list[Entry]:
    """Entries for up to `most` strokes, and then for the `letters` (h, w) with those as their parts."""
    reach = int(np.clip(size / 2, MIN_REACH, MAX_REACH))
    cover, strokes = _Cover(letters, 2 * reach + 1), list[np.ndarray]()
    for stroke in _likely_strokes(cover.sheet, reach, TRIED_PER_STROKE * most, random):
        job.check()
        if len(strokes) < most and cover.lay(stroke, len(strokes), MIN_USES):
            strokes.append(stroke)
    wholes = (Entry(ink, 0, tuple(own), kind=LETTER) for ink, own in zip(letters, cover.parts, strict=True))
    return [*(Entry(ink, 0, (), kind=STROKE) for ink in strokes), *wholes]


def _likely_strokes(sheet: np.ndarray, reach: int, count: int, random: np.random.Generator) -> list[np.ndarray]:
    """Connected cuttings of the letters, the largest first: of many drawn at random, those that fit most widely."""
    points = random.permutation(np.argwhere(sheet))[:MAX_TRIAL_PIXELS]
    windows = sliding_window_view(np.pad(sheet, reach), (2 * reach + 1,) * 2)[*points.T]
    distances, cuttings = abs(np.arange(-reach, reach + 1)), {}
    for window in windows[: TRIED_PER_STROKE * count]:
        down, across = random.integers(1, reach + 1, 2)
        labels = ndimage.label(window & (distances <= down)[:, None] & (distances <= across), AROUND)[0]
        own = labels == labels[reach, reach]
        ink = own[np.ix_(own.any(axis=1), own.any(axis=0))]
        if max(ink.shape) >= MIN_REACH:
            cuttings[len(ink), ink.tobytes()] = ink, own.ravel()
    flat = windows.reshape(len(windows), -1).astype(np.float32)
    inks, masks = [ink for ink, _ in cuttings.values()], [own for _, own in cuttings.values()]
    sizes = np.array([ink.sum() for ink in inks])
    overlaps = flat @ np.array(masks, np.float32).reshape(-1, flat.shape[1]).T
    fits = (overlaps >= INSIDE * sizes.astype(np.float32)).sum(axis=0)
    best = np.argsort(-(sizes**3) * (fits - 1.0), kind="stable")[:count]
    return [inks[index] for index in best[np.argsort(-sizes[best], kind="stable")]]

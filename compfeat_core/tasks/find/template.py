"""The example at one size, with what the marks have taught it."""

from collections.abc import Sequence

import numpy as np

from compfeat_core.parts.matching import abreast, bend, lay_out, match
from compfeat_core.runtime.job import Job, blocks
from compfeat_core.tasks.find.index import Index

SCALES = 2 ** (np.array([0, -1, 1, -2, 2, -3, 3, -4, 4]) / 4)
MAX_ENLARGEMENT, MAX_CELLS, MIN_CELLS = 1.3, 3000, 40
"""Past the first two, a template is sought in the next octave. No other size is sought with fewer than MIN_CELLS."""
MARGIN = (1, 4)
"""Cells around the box that count too: the space after a word tells it from the start of a longer one."""
PART = (5, 4)
"""The rows and columns of a sub-part."""
STIFFNESS, CLUTTER = 0.03, 0.3
SLACK, STRETCH = 2, (0.02, 0.12)
"""A sub-part may lie so many cells from its place, and those shares of the template's height and width."""
SHRINK, PRIOR = 0.15, 0.03
"""Fewer cells agree more easily by chance, so a score's shortfall from 1 grows as this power of their fewness; and
each octave from the example's size costs PRIOR."""
REPULSION = 0.5
"""How much of what sets the wrong hits apart is taken from the template."""
BATCH = 32

Place = tuple[int, np.ndarray]
"""An image, and a top, left, height and width in its pixels."""


def templates_of(index: Index, example: Place) -> list["Template"]:
    """The example at its own size, and then at the others."""
    octaves = max(map(len, index.fine))
    templates: list[Template] = []
    for scale in SCALES.tolist():
        shape, octave = example[1][2:] * scale / index.cell, 0
        while scale / 2**octave > MAX_ENLARGEMENT or np.prod(shape / 2**octave + 2 * np.array(MARGIN)) > MAX_CELLS:
            octave += 1
        if not templates or (np.prod(shape / 2**octave) >= MIN_CELLS and octave < octaves):
            templates.append(Template(index, example, scale, octave, templates[0] if templates else None))
    return templates


class Template:
    def __init__(self, index: Index, example: Place, scale: float, octave: int, first: "Template | None") -> None:
        self.index, self.octave, self.cell = index, octave, index.cell * 2**octave
        self.size = example[1][2:] * scale
        self.shape = np.rint(self.size / self.cell).clip(1).astype(np.int64)
        """The cells within the box."""
        self.detail = (scale / 2**octave * 2**first.octave) ** 2 if first else 1.0
        """How many cells it has for each one at the example's own size."""
        self.cost = PRIOR * abs(np.log2(scale))
        self.own = self._cells(example, np.array(MARGIN))
        self.slack = SLACK + np.rint(np.multiply(STRETCH, self.own.shape[:2])).astype(np.int64)
        self.layout = lay_out(self.own.shape[:2], PART, STIFFNESS, CLUTTER)
        self.right, self.wrong = self.own[None], self.own[None][:0]
        self._leaders = self.wrong

    def teach(self, right: Sequence[Place], wrong: Sequence[Place]) -> None:
        self.right, self.wrong = np.concatenate([self.own[None], self._bend(right)]), self._bend(wrong)

    def mean(self, leaders: Sequence[Place] = (), weights: Sequence[float] | np.ndarray = ()) -> np.ndarray:
        """(rows, columns, 8) the mean of the right places and the leaders, less some of what only the wrong have.

        `leaders` are the same at every call; only their `weights` change.
        """
        if len(leaders) > len(self._leaders):
            self._leaders = self._bend(leaders)
        examples = np.concatenate([self.right, self._leaders[: len(weights)]])
        mean = np.average(examples, axis=0, weights=[*np.ones(len(self.right)), *weights]).astype(np.float32)
        if not len(self.wrong):
            return mean
        other = self.wrong.mean(axis=0)
        return mean - REPULSION * (other - mean * (other * mean).sum() / (np.square(mean).sum() + 1))

    def fit(self, cells: np.ndarray, places: np.ndarray, job: Job) -> tuple[np.ndarray, np.ndarray]:
        """The boxes (n, 4) and scores (n,) of `cells`, a `mean`, near `places` (n, 3): image, top and left in cells."""
        matches = []
        for batch in blocks(len(places), BATCH):
            job.check()
            matches.append(match(cells, self._windows(places[batch]), self.layout))
        scores, shifts = (np.concatenate(each, axis=-1) for each in zip(*matches, strict=True))
        distance = (1 - scores) * self.detail**-SHRINK + self.cost
        return self._boxes(places[:, 1:], shifts), 1 - distance

    def _cells(self, place: Place, margin: np.ndarray) -> np.ndarray:
        """The place, with its box stretched as the example's is."""
        image, box = place
        size = box[2:] * self.shape * self.cell / self.size
        return self.index.cells(image, np.concatenate([box[:2] + (box[2:] - size) / 2, size]), self.shape, margin)

    def _bend(self, places: Sequence[Place]) -> np.ndarray:
        """(n, rows, columns, 8) each place, bent to fit the example."""
        if not places:
            return self.own[None][:0]
        windows = np.stack([self._cells(place, self.slack + MARGIN) for place in places])
        shifts = match(self.own, abreast(windows), self.layout).shifts
        return np.stack([bend(window, self.layout, shifts[..., n]) for n, window in enumerate(windows)])

    def _windows(self, places: np.ndarray) -> np.ndarray:
        """(8, rows, columns, n) float32, with the slack all round."""
        height, width = (self.own.shape[:2] + 2 * self.slack).tolist()
        found = np.zeros((len(places), height, width, self.own.shape[2]), np.int8)
        for window, (image, top, left) in zip(found, (places - (0, *self.slack)).tolist(), strict=True):
            part = self.index.fine[image][self.octave][
                max(top, 0) : max(top + height, 0), max(left, 0) : max(left + width, 0)
            ]
            window[max(-top, 0) :, max(-left, 0) :][: len(part), : part.shape[1]] = part
        return abreast(found)

    def _boxes(self, corners: np.ndarray, shifts: np.ndarray) -> np.ndarray:
        """(n, 4) the example's box at `corners` (n, 2), with its ends where the sub-parts took them."""
        middle = self.layout.owners[len(self.own) // 2]
        top = corners[:, 0] + shifts[middle, 0].mean(axis=0)
        first, last = shifts[middle[MARGIN[1]], 1], shifts[middle[-1 - MARGIN[1]], 1]
        start = (np.column_stack([top, corners[:, 1] + first]) + MARGIN - self.slack + self.shape / 2) * self.cell
        size = np.column_stack([np.zeros(len(top)), last - first]) * self.cell + self.size
        return np.rint(np.hstack([start - self.size / 2, size.clip(1)])).astype(np.int64)

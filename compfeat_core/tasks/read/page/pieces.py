"""Ink cut wherever a letter might end. A letter is then a run of pieces, and reading is choosing the runs."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage, sparse

from compfeat_core.tasks.read.page.ink import MAX_RATIO, Ink, boxes_around, gradients_at
from compfeat_core.tasks.read.page.lines import find_lines

SLANTS = np.array([0, 0.16, 0.24, 0.32, 0.42])
SLANT_REACH = 2.5
"""The slant of a blob is judged from the strokes within about this distance."""
MAX_RUN = 9
MAX_WIDTH = 2.4
MAX_GAP = 0.3
"""The most pieces in a letter, its greatest width, and the widest break in it."""
MIN_WIDTH = 0.2
"""Of a piece that is cut off."""


@dataclass(frozen=True, eq=False)
class Pieces:
    """p pieces in reading order. Necks and gaps are in x-heights, and the rest in the ink's pixels."""

    ink: Ink
    starts: np.ndarray
    """(p + 1,) where each one's pixels start in `ink`."""
    boxes: np.ndarray
    """(p, 4) top, left, bottom and right."""
    lines: np.ndarray
    sizes: np.ndarray
    """(p,) the x-height of each one's line, in pixels."""
    sums: np.ndarray
    """(p + 1, 4) running totals of darkness, and of that times row, column and depth below the line's middle."""
    necks: np.ndarray
    """(p + 1,) the thickness of the ink that was cut before each; 0 if none was."""
    gaps: np.ndarray
    """(p + 1,) the paper before each; infinite where a line starts."""
    slants: np.ndarray
    """(p,) how far the strokes there lean to the right, for each pixel that they rise."""

    def __len__(self) -> int:
        return len(self.boxes)

    @property
    def owners(self) -> np.ndarray:
        """(n,) the piece of each pixel of `ink`."""
        return np.arange(len(self)).repeat(np.diff(self.starts))

    @property
    def singles(self) -> np.ndarray:
        """(p, 2) each piece as a run."""
        return np.arange(len(self))[:, None] + (0, 1)

    def runs(self) -> np.ndarray:
        """(r, 2) the start and stop of every run that might be a letter."""
        starts, found = np.arange(len(self)), [self.singles]
        for length in range(2, MAX_RUN + 1):
            starts = starts[self.gaps[starts + length - 1] <= MAX_GAP]
            widths = self.boxes[starts + length - 1, 3] - self.boxes[starts, 1]
            starts = starts[widths <= MAX_WIDTH * self.sizes[starts]]
            found.append(np.column_stack([starts, starts + length]))
        return np.vstack(found)

    def boxes_of(self, runs: np.ndarray) -> np.ndarray:
        """(r, 4) the top, left, bottom and right of `runs` (r, 2)."""
        members = self.boxes[members_of(runs)]
        return np.hstack([members[..., :2].min(axis=1), members[..., 2:].max(axis=1)])

    def centres_of(self, runs: np.ndarray) -> np.ndarray:
        """(r, 3) the row, column and depth of each run's centre of ink."""
        sums = self.sums[runs[:, 1]] - self.sums[runs[:, 0]]
        return sums[:, 1:] / sums[:, :1]


def members_of(runs: np.ndarray) -> np.ndarray:
    """(r, MAX_RUN) the pieces of `runs` (r, 2), with the last one repeated."""
    return np.minimum(runs[:, :1] + np.arange(MAX_RUN), runs[:, 1:] - 1)


def cut_pieces(ink: Ink) -> Pieces:
    """Find the lines of some ink, and cut it into pieces."""
    lines, sizes, depths = find_lines(ink)
    blobs = np.unique(lines * (ink.blobs.max() + 1) + ink.blobs, return_inverse=True)[1]
    slants = _slants(ink, blobs, lines)[blobs]
    columns = np.rint(ink.columns + slants * depths).astype(np.int64)
    upright = replace(ink, columns=columns - columns.min(), shape=(ink.shape[0], np.ptp(columns) + 1))
    stacks = _stack(boxes_around(upright, blobs), _of_each(blobs, lines))[blobs]
    owners, necks = _cut(upright, stacks, _of_each(stacks, sizes))
    boxes, lines = boxes_around(upright, owners), _of_each(owners, lines)
    order = np.lexsort((boxes[:, 1] + boxes[:, 3], lines))
    owners, boxes, lines, necks = np.argsort(order)[owners], boxes[order], lines[order], np.append(necks[order], 0)
    sizes, slants = _of_each(owners, sizes), _of_each(owners, slants)
    reached = np.maximum.accumulate(boxes[:, 3] + lines * upright.shape[1]) - lines * upright.shape[1]
    gaps = np.where(np.diff(lines), np.inf, (boxes[1:, 1] - reached[:-1]) / np.minimum(sizes[1:], sizes[:-1]))
    gaps = np.where(np.diff(sizes), np.maximum(gaps, 1.01 * MAX_GAP), gaps)  # a drop capital stands by itself
    gaps = np.pad(gaps, 1, constant_values=np.inf)
    return _gather(ink, owners, depths, lines=lines, sizes=sizes, necks=necks, gaps=gaps, slants=slants)


def pieces_of_images(images: list[np.ndarray], size: float, middles: np.ndarray | None = None) -> Pieces:
    """One piece for each image (h, w) of darkness, in type of x-height `size`.

    `middles` (n,) is the row of the line's middle in each; by default, that of the image's centre of ink.
    """
    images, lines = [image.astype(np.float32) for image in images], np.arange(len(images))
    rows, columns = np.hstack([np.nonzero(image) for image in images])
    owners = lines.repeat([np.count_nonzero(image) for image in images])
    darkness = np.concatenate([image[image > 0] for image in images])
    gradients = np.vstack([gradients_at(image, *np.nonzero(image)) for image in images])
    ink = Ink(rows, columns, darkness, owners, (rows.max() + 1, columns.max() + 1), 1, size, gradients)
    depths = np.zeros(len(rows)) if middles is None else rows - middles[owners]
    sizes, necks, slants = np.full(len(images), size), np.zeros(len(images) + 1), np.zeros(len(images))
    return _gather(ink, owners, depths, lines=lines, sizes=sizes, necks=necks, gaps=necks + np.inf, slants=slants)


def _gather(ink: Ink, owners: np.ndarray, depths: np.ndarray, **fields: np.ndarray) -> Pieces:
    """The pieces, from each pixel's piece and depth (n,), and the `fields` that do not follow from those."""
    sums = np.column_stack([np.bincount(owners, ink.darkness * each) for each in (1, ink.rows, ink.columns, depths)])
    sums, starts = np.pad(sums.cumsum(axis=0), ((1, 0), (0, 0))), np.append(0, np.bincount(owners).cumsum())
    return Pieces(ink.subset(np.argsort(owners, kind="stable")), starts, boxes_around(ink, owners), sums=sums, **fields)


def _slants(ink: Ink, blobs: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """Each blob's slant: the commonest direction of the steep edges around it, so that italics are cut aslant."""
    down, across = ink.gradients.T
    steep = np.flatnonzero(abs(down) < 0.6 * abs(across))
    leans, weights = down[steep] / across[steep], across[steep] ** 2
    width = int(ink.shape[1] / ink.size + 6 * SLANT_REACH)
    cells = lines * width + (ink.columns / ink.size).astype(np.int64)
    agreements = (weights * np.exp(-(((leans - slant) / 0.1) ** 2)) for slant in SLANTS)
    votes = np.array([np.bincount(cells[steep], each, (lines.max() + 1) * width) for each in agreements])
    return SLANTS[ndimage.gaussian_filter1d(votes, SLANT_REACH, axis=1).argmax(axis=0)[_of_each(blobs, cells)]]


def _of_each(owners: np.ndarray, values: np.ndarray) -> np.ndarray:
    each = np.zeros(owners.max() + 1, values.dtype)
    each[owners] = values
    return each


def _stack(boxes: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """A number for each blob, shared with those that lie over or under it, as dots and accents do."""
    order = np.lexsort((boxes[:, 1], lines))
    one = np.repeat(np.arange(len(order)), MAX_RUN)
    one, other = order[one], order[np.minimum(one + np.resize(np.arange(MAX_RUN) + 1, len(one)), len(order) - 1)]
    sides = boxes[:, 2:] - boxes[:, :2]
    shared = np.minimum(boxes[one, 2:], boxes[other, 2:]) - np.maximum(boxes[one, :2], boxes[other, :2])
    down, across = (shared / np.minimum(sides[one], sides[other])).T
    linked = (lines[one] == lines[other]) & (down < 0.3) & (across > 0.5)
    links = sparse.coo_array((np.ones(linked.sum()), (one[linked], other[linked])), (len(order),) * 2)
    return sparse.csgraph.connected_components(links, directed=False)[1]


def _cut(ink: Ink, stacks: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's piece, and each piece's neck. Stacks are laid side by side, and cut where their ink is thinnest."""
    boxes, margin = boxes_around(ink, stacks), max(1, round(MIN_WIDTH * ink.size))
    widths = boxes[:, 3] - boxes[:, 1]
    starts = widths.cumsum() - widths
    columns = starts[stacks] + (ink.columns - boxes[stacks, 1]).clip(0, widths[stacks] - 1)
    profile = np.bincount(columns, ink.darkness) / ink.size
    smooth = ndimage.gaussian_filter1d(profile, ink.size / 20)
    cuts = (smooth == ndimage.minimum_filter1d(smooth, 2 * (margin // 2) + 3)) & (smooth < np.roll(smooth, 1))
    # Where whole words are one blob, letters overlap, and may end anywhere, however thick the ink.
    crowded = widths > MAX_WIDTH * ink.size
    if overlapping := widths[crowded].sum() > widths.sum() / 2:
        step = max(2, margin)
        regular = crowded.repeat(widths) & (np.arange(len(cuts)) % step == 0)
        cuts |= regular & ~ndimage.maximum_filter1d(cuts, 2 * step - 1)
    inside = np.arange(len(profile)) - starts.repeat(widths)
    cuts &= (inside >= margin) & (inside < widths.repeat(widths) - margin) & (profile > 0)
    cuts &= (sizes < MAX_RATIO * ink.size).repeat(widths)
    necks = np.where(cuts, 1 / ink.size if overlapping else profile, 0)
    cuts[starts] = True
    used, owners = np.unique(cuts.cumsum()[columns] - 1, return_inverse=True)
    return owners, necks[cuts][used]

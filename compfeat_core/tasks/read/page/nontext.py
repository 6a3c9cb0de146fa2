"""Tell text from rules, photographs, ornaments, specks and the scanner's border. Lengths are in x-heights."""

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.spatial import KDTree

from compfeat_core.tasks.read.page.blocks import BlockKind, block_around, lie_in

AROUND = np.ones((3, 3), bool)
RULE_LENGTH, RULE_WIDTH = 9, 0.45
MAX_HEIGHT, MAX_INITIAL = 6, 14
"""A taller blob is no letter, unless it is a drop capital."""
TINTED, BUSY = 0.15, 0.72
"""Text leaves paper between its strokes and lines. In a picture, the second share is darker than the first."""
MIN_PICTURE, MIN_PICTURE_FILL, MIN_SEEDED = 45, 0.3, 0.12
"""A picture's least area, the share of its box that it fills, and the share of it that is plainly no text."""
WORD_GAP, MIN_LINE = 2.5, 5
"""Blobs this near are one group, and a group with this much ink across it is surely text."""


def label_boxes(labels: np.ndarray) -> np.ndarray:
    """(n, 4) the top, left, bottom and right of labels 1 to n of (h, w)."""
    found = [(down.start, across.start, down.stop, across.stop) for down, across in ndimage.find_objects(labels)]
    return np.array(found, np.int64).reshape(-1, 4)


def erase_rules(darkness: np.ndarray, inked: float, size: float) -> list[list[int]]:
    """Take thin straight lines out of `darkness` (h, w), but not the strokes that cross them. Gives their blocks."""
    blobs = ndimage.label(darkness > inked, AROUND)[0]
    boxes, blocks = label_boxes(blobs), []
    length, width = round(RULE_LENGTH * size) | 1, round(RULE_WIDTH * size) | 1
    for axis in (1, 0):
        for blob in np.flatnonzero(boxes[:, 2 + axis] - boxes[:, axis] > length).tolist():
            top, left, bottom, right = (boxes[blob] + (-2, -2, 2, 2)).clip(0)
            own = blobs[top:bottom, left:right] == blob + 1
            wide = ndimage.maximum_filter1d(own, 3, 1 - axis)  # so that it may lie askew
            line = _opening(wide, length, axis)
            if not line.any() or _opening(line & own, width, 1 - axis).sum() > (line & own).sum() / 4:
                continue
            line = ndimage.maximum_filter1d(line, 3, axis)
            crossing = ndimage.binary_closing(own & ~line, np.ones((width + 4, 1) if axis else (1, width + 4)))
            darkness[top:bottom, left:right][line & ~crossing] = 0
            found = label_boxes(ndimage.label(line)[0]) + np.array([top, left] * 2)
            blocks += [[BlockKind.RULE, *box] for box in found.tolist()]
    return blocks


def _opening(mask: np.ndarray, length: int, axis: int) -> np.ndarray:
    return ndimage.maximum_filter1d(ndimage.minimum_filter1d(mask, length, axis, mode="constant"), length, axis)


def find_initials(boxes: np.ndarray) -> np.ndarray:
    """(n,) bool: which of `boxes` (n, 4) are drop capitals, with lines of smaller letters beginning beside them."""
    heights, widths = (boxes[:, 2:] - boxes[:, :2]).T
    found, letters = np.zeros(len(boxes), bool), boxes[(heights > 0.6) & (heights < 2.6)]
    for blob in np.flatnonzero((heights > 2.9) & (heights < MAX_INITIAL) & (widths > 1.4) & (widths < 1.7 * heights)):
        top, left, bottom, right = boxes[blob]
        sides = [letters[lie_in(letters, np.array([top, x, bottom, x + 3]))] for x in (left - 3, right)]
        few, many = sorted(sides, key=len)
        inside = lie_in(boxes, boxes[blob]).sum()
        found[blob] = not len(few) and len(many) > 1 and np.ptp(many[:, 2]) > 1.5 and inside < 6
    return found


def find_text(darkness: np.ndarray, boxes: np.ndarray, size: float) -> tuple[np.ndarray, list[list[int]]]:
    """Which blobs, of `boxes` (n, 4) in pixels, are text (n,); and the blocks of the others."""
    scaled = boxes / size
    heights, initials = scaled[:, 2] - scaled[:, 0], find_initials(scaled)
    text, pictures = (heights <= MAX_HEIGHT) | initials, []
    for picture in _pictures(darkness, scaled, ~text, initials, size):
        text &= ~lie_in(scaled, picture)
        pictures.append([BlockKind.PICTURE, *(picture * size).astype(int)])
    blocks = [[BlockKind.RULE, *box] for box in boxes[(heights > MAX_HEIGHT) & ~initials].tolist()]
    kept = np.flatnonzero(text)
    groups, stray = _strays(scaled[kept], darkness.shape[1] / size)
    text[kept[stray]] = False
    blocks += [block_around(BlockKind.SPECKS, boxes[kept[groups == group]]) for group in np.unique(groups[stray])]
    for picture in pictures:  # what lies in one is not listed beside it
        blocks = [block for block in blocks if not lie_in(np.array([block[1:]]), np.array(picture[1:]))[0]]
    return text, pictures + blocks


def _paint(boxes: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """(rows, columns) bool: the cells, of half an x-height, that `boxes` touch."""
    cells = np.zeros(shape, bool)
    for top, left, bottom, right in (2 * boxes).astype(int).clip(0).tolist():
        cells[top : bottom + 1, left : right + 1] = True
    return cells


def _pictures(
    darkness: np.ndarray, boxes: np.ndarray, tall: np.ndarray, initials: np.ndarray, size: float
) -> np.ndarray:
    """(p, 4) regions with hardly any bare paper, or with huge blobs, and whatever disorderly ink adjoins them."""
    shape = max(1, round(2 * len(darkness) / size)), max(1, round(2 * darkness.shape[1] / size))
    tinted = np.asarray(Image.fromarray(np.float32(darkness > TINTED)).resize(shape[::-1], Image.Resampling.BOX))
    busy = ndimage.maximum_filter(ndimage.uniform_filter(tinted, (5, 9), mode="constant") > BUSY, (5, 9))
    sides = boxes[:, 2:] - boxes[:, :2]
    large = tall & (sides[:, 1] > 2.5)
    aligned = _aligned(boxes)
    for blob in np.flatnonzero(large):  # a frame or a border is hollow, or holds text
        inside = lie_in(boxes, boxes[blob])
        large[blob] = sides[inside & aligned, 1].sum() < max(10, sides[blob].prod() / 20)
    seeds = (busy | _paint(boxes[large], shape)) & ~_paint(boxes[initials], shape)
    if not seeds.any():
        return np.zeros((0, 4))
    in_text = _in_text(boxes)
    loose = _paint(boxes[~in_text & ~tall], shape)
    labels = ndimage.label(ndimage.maximum_filter(seeds | loose, 3))[0]
    seeded = np.bincount(labels.ravel(), seeds.ravel()) > MIN_SEEDED * np.bincount(labels.ravel())
    labels, found = ndimage.label(seeded[labels] & (labels > 0) | ndimage.maximum_filter(seeds, 3))[0], []
    for label, box in enumerate(label_boxes(labels), 1):
        picture, area = (box + np.array([1, 1, -1, -1])) / 2, (box[2:] - box[:2]).prod() / 4
        solid = (labels == label).sum() / 4 > max(MIN_PICTURE, MIN_PICTURE_FILL * area)
        if solid and (boxes[:, 3] - boxes[:, 1]) @ (in_text & lie_in(boxes, picture)) < area / 6:
            found.append(picture)
    return np.array(found).reshape(-1, 4)


def _aligned(boxes: np.ndarray, words: bool = True) -> np.ndarray:
    """(n,) bool: whether each is shaped like a word, or like a letter that is level with another close by."""
    heights, widths = (boxes[:, 2:] - boxes[:, :2]).T
    points = np.column_stack([boxes[:, 0] / 0.15, boxes[:, 2] / 0.15, (boxes[:, 1] + boxes[:, 3]) / 8])
    word = words & (heights > 0.9) & (heights < 2.6) & (widths > np.maximum(2.5, 1.5 * heights))
    return word | (heights > 0.55) & (KDTree(points).query(points, 2, p=np.inf)[0][:, 1] < 1)


def _groups(boxes: np.ndarray) -> np.ndarray:
    """(n,) equal for blobs that stand in a row."""
    middles = (boxes[:, :1] + boxes[:, 2:3]) / 2
    bands = np.hstack([middles - 0.3, boxes[:, 1:2] - WORD_GAP / 2, middles + 0.3, boxes[:, 3:] + WORD_GAP / 2 - 0.5])
    labels = ndimage.label(_paint(bands, tuple((2 * boxes[:, 2:].max(axis=0) + 1).astype(int))))[0]
    return labels[(2 * middles[:, 0]).astype(int), (2 * boxes[:, 1]).astype(int)]


def _in_text(boxes: np.ndarray) -> np.ndarray:
    """(n,) bool: whether much of the ink around each blob is letters that stand in line."""
    middles, widths = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 3] - boxes[:, 1]
    near = KDTree(middles / (1, 4)).query(middles / (1, 4), np.arange(min(12, len(boxes))) + 1)[1]
    close = abs(middles[near] - middles[:, None]).max(axis=2) < 8
    return ((widths * _aligned(boxes))[near] * close).sum(axis=1) > 0.35 * (widths[near] * close).sum(axis=1)


def _strays(boxes: np.ndarray, page_width: float) -> tuple[np.ndarray, np.ndarray]:
    """Each blob's group (n,), and whether that is dirt (n,): too small to be a word, or far from all lines."""
    if not len(boxes):
        return np.zeros(0, np.int64), np.zeros(0, bool)
    groups, (heights, widths) = _groups(boxes), (boxes[:, 2:] - boxes[:, :2]).T
    letters = (heights > 0.6) & (widths > 0.15 * heights) & (heights * widths > 0.3)
    across = np.bincount(groups, widths * letters)[groups]
    aligned = np.bincount(groups, widths * (letters & _aligned(boxes, words=False)))[groups]
    cut_off = np.bincount(groups, np.minimum(boxes[:, 1], page_width - boxes[:, 3]) < 0.5)[groups] > 0
    aligned[cut_off & (across < 2 * MIN_LINE)] = 0  # the edge of the facing page
    if not (sure := (across > MIN_LINE) & (aligned > 0) | (across > 4 * MIN_LINE)).any():
        return groups, sure
    region = np.array(block_around(0, boxes[sure])[1:]) + np.array([-10, -1, 10, 1])
    within = np.bincount(groups, lie_in(boxes, region) & letters)[groups] > 0
    shape = tuple((2 * boxes[:, 2:].max(axis=0) + 1).astype(int))
    beside = _paint(boxes[sure | within] + np.array([-0.6, -0.5, 0.3, 0.5]), shape)  # dots, accents and dashes
    beside = beside[*(boxes[:, :2] + boxes[:, 2:]).astype(int).T] | (widths > 1.5) & lie_in(boxes, region)
    return groups, ~(sure | within | beside | (aligned > 1.2))

"""Boxes in a corpus's pixels and in its upright sources'. Each is a top, left, height and width."""

import numpy as np
from PIL import Image

from compfeat_core.errors import CompfeatError
from compfeat_core.figures.colours import apply_colours
from compfeat_core.images.corpus import Corpus
from compfeat_core.images.originals import read_original
from compfeat_core.images.settings import ImageSettings

ROUNDING = 1e-6


def to_source(corpus: Corpus, image: int | np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """(..., 4) int64: the least boxes of the source that hold `boxes` (..., 4), clipped to what the image shows."""
    shown = corpus.boxes[image]
    found = _scale(np.asarray(boxes), shown[..., 2:] / corpus.shapes[image], shown[..., 2:])
    found[..., :2] += shown[..., :2]
    return found


def from_source(corpus: Corpus, image: int | np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """(..., 4) int64: the least boxes of the image that hold the source's `boxes` (..., 4). One outside it is empty."""
    shown, moved = corpus.boxes[image], np.array(boxes, np.float64)
    moved[..., :2] -= shown[..., :2]
    return _scale(moved, corpus.shapes[image] / shown[..., 2:], corpus.shapes[image])


def source_crops(corpus: Corpus, image: int, settings: ImageSettings, boxes: np.ndarray) -> list[np.ndarray]:
    """(h, w, 3) uint8 for each of the source's `boxes` (n, 4), at its resolution; white beyond what the image shows."""
    page = read_original(corpus, image, settings, int(corpus.boxes[image, 2:].max()))
    return _crops(page, corpus.boxes[image], boxes)


def shown_crops(corpus: Corpus, image: int, settings: ImageSettings, boxes: np.ndarray) -> list[np.ndarray]:
    """As `source_crops`, but from the binarized image if its source is gone."""
    try:
        return source_crops(corpus, image, settings, boxes)
    except CompfeatError:
        height, width = corpus.boxes[image, 2:].tolist()
        page = Image.fromarray(apply_colours(corpus.shades(image))).resize((width, height), Image.Resampling.NEAREST)
        return _crops(np.asarray(page), corpus.boxes[image], boxes)


def _scale(boxes: np.ndarray, scale: np.ndarray, limit: np.ndarray) -> np.ndarray:
    start = np.floor(boxes[..., :2] * scale + ROUNDING).clip(0, limit)
    end = np.ceil((boxes[..., :2].astype(np.float64) + boxes[..., 2:]) * scale - ROUNDING).clip(start, limit)
    return np.concatenate([start, end - start], axis=-1).astype(np.int64)


def _crops(page: np.ndarray, shown: np.ndarray, boxes: np.ndarray) -> list[np.ndarray]:
    crops = []
    for top, left, height, width in (np.asarray(boxes, np.int64).reshape(-1, 4) - (*shown[:2], 0, 0)).tolist():
        inside = page[max(top, 0) : max(top + height, 0), max(left, 0) : max(left + width, 0)]
        crops.append(np.full((height, width, 3), 255, np.uint8))
        crops[-1][max(-top, 0) :, max(-left, 0) :][: inside.shape[0], : inside.shape[1]] = inside
    return crops

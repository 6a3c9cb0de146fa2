"""The first pass: where in the coarse maps a template might be."""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from compfeat_core.runtime.job import Job
from compfeat_core.tasks.find.index import Index, halved

PIECE = 4
"""Columns of the coarse template that move together, by one cell to either side."""
FAINT = 0.1
"""The share of the template's energy that is added to each place's, so that a speck on blank paper is like nothing."""


def candidates(index: Index, template: np.ndarray, count: int, job: Job) -> np.ndarray:
    """(at most count, 3) the image, top and left, in fine cells, of the best peaks. `template` is like a fine map."""
    small = halved(template)
    places, scores = [], []
    for image, cells in enumerate(index.coarse):
        job.check()
        corners, peaks = _peaks(cells, small)
        places.append(np.column_stack([np.full(len(peaks), image), 2 * corners]))
        scores.append(peaks)
    return np.concatenate(places)[np.argsort(-np.concatenate(scores), kind="stable")[:count]]


def _peaks(cells: np.ndarray, template: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The corners (n, 2) and heights (n,) of the peaks of normalized correlation."""
    from scipy.ndimage import maximum_filter, uniform_filter

    height, channels, width = template.shape
    rows, _, columns = cells.shape
    padded = np.zeros((rows + height, channels, columns + width + 2), np.float32)
    inside = padded[height // 2 :, :, width // 2 + 1 :][:rows, :, :columns]
    inside[:] = cells
    bands = as_strided(padded, (rows, height * channels, padded.shape[2]), padded.strides)
    products = np.ascontiguousarray(template.reshape(-1, width).T) @ bands
    total = np.zeros((rows, columns), np.float32)
    for piece in np.array_split(np.arange(width), max(round(width / PIECE), 1)):
        fit = np.zeros((rows, columns + 2), np.float32)
        for column in piece.tolist():
            fit += products[:, column, column : column + columns + 2]
        central = piece[0] <= width // 2 <= piece[-1]
        total += fit[:, 1:-1] if central else np.maximum(np.maximum(fit[:, :-2], fit[:, 2:]), fit[:, 1:-1])
    energy = uniform_filter(np.einsum("rcx,rcx->rx", inside, inside), (height, width), mode="constant")
    total /= np.sqrt(energy.clip(0) * height * width + FAINT * np.square(template).sum() + 1)
    peaks = (total == maximum_filter(total, (height // 2 | 1, width // 2 | 1))) & (total > 0)
    return np.argwhere(peaks) - (height // 2, width // 2), total[peaks]

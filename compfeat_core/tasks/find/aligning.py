"""The second pass: bending a template to fit each candidate, as a chain of narrow strips with slack between them."""

from typing import NamedTuple

import numpy as np

from compfeat_core.tasks.find.index import Index

STRIP = 4
"""Columns that move together. Each strip may lie one cell from where the one before would put it."""
RISE = 2
"""Cells by which a strip may lie up or down."""
STRETCH = 0.15
"""The share of the template's width by which a strip may lie to either side, beyond RISE."""
STIFFNESS = 0.06
"""What a step between strips costs, as a share of a strip's mean energy."""
CLUTTER = 0.3
"""What a strip pays for the energy under it, or the chain would seek out heavy ink."""


class Aligned(NamedTuple):
    cells: np.ndarray
    """(n, height, channels, width) each candidate, bent into the template's shape."""
    shifts: np.ndarray
    """(n, width, 2) how far down and across each column of the template moved."""


def slack_for(width: int) -> tuple[int, int]:
    return RISE, RISE + round(STRETCH * width)


def windows(index: Index, places: np.ndarray, shape: tuple[int, int], slack: tuple[int, int] = (0, 0)) -> np.ndarray:
    """(n, height, channels, width) float32 with `slack` all round, at `places` (n, 3): image, top and left."""
    height, width = shape[0] + 2 * slack[0], shape[1] + 2 * slack[1]
    found = np.zeros((len(places), height, index.fine[0].shape[1], width), np.float32)
    for window, (image, top, left) in zip(found, (places - (0, *slack)).tolist(), strict=True):
        part = index.fine[image][max(top, 0) : max(top + height, 0), :, max(left, 0) : max(left + width, 0)]
        window[max(-top, 0) :, :, max(-left, 0) :][: len(part), :, : part.shape[2]] = part
    return found


def aligned(template: np.ndarray, around: np.ndarray) -> Aligned:
    """`around` are `windows` with `slack_for` the template (height, channels, width)."""
    height, _, width = template.shape
    gains = _gains(template, around)
    steps = _best_chains(gains, STIFFNESS * np.square(template).sum() / len(gains)).repeat(STRIP, axis=1)[:, :width]
    columns = np.lib.stride_tricks.sliding_window_view(around, height, axis=1)
    cells = columns[np.arange(len(around))[:, None], steps[..., 0], :, steps[..., 1] + np.arange(width)]
    return Aligned(cells.transpose(0, 3, 2, 1), steps - slack_for(width))


def _gains(template: np.ndarray, around: np.ndarray) -> np.ndarray:
    """(strips, down, across, n) how well each strip fits at each shift."""
    height, _, width = template.shape
    down, across = (2 * each + 1 for each in slack_for(width))
    cells = np.ascontiguousarray(around.transpose(3, 1, 2, 0))
    energy = np.einsum("xycn,xycn->xyn", cells, cells)
    energy = CLUTTER * np.stack([energy[:, top : top + height].sum(axis=1) for top in range(down)], axis=1)
    raised = np.stack([np.pad(template, ((top, down - 1 - top), (0, 0), (0, 0))) for top in range(down)])
    raised = np.ascontiguousarray(raised.reshape(down, -1, width).transpose(2, 0, 1))
    cells = cells.reshape(len(cells), -1, len(around))
    gains = np.zeros((-(-width // STRIP), across, down, len(around)), np.float32)
    for column in range(width):
        gains[column // STRIP] += raised[column] @ cells[column : column + across] - energy[column : column + across]
    return gains.swapaxes(1, 2)


def _best_chains(gains: np.ndarray, cost: float) -> np.ndarray:
    """(n, strips, 2) the shifts of greatest total gain, by dynamic programming."""
    strips, down, across, count = gains.shape
    totals = np.full((strips, down + 2, across + 2, count), -np.inf, np.float32)
    totals[0, 1:-1, 1:-1] = gains[0]
    for strip in range(1, strips):
        before = totals[strip - 1]
        best = np.maximum(before[1:-1], np.maximum(before[:-2], before[2:]) - cost)
        best = np.maximum(best[:, 1:-1], np.maximum(best[:, :-2], best[:, 2:]) - cost)
        totals[strip, 1:-1, 1:-1] = best + gains[strip]
    moves = np.array([(y, x) for y in (0, -1, 1) for x in (0, -1, 1)])
    chain = [np.column_stack(np.divmod(totals[-1].reshape(-1, count).argmax(axis=0), across + 2))]
    for before in totals[-2::-1]:
        near = chain[-1][:, None] + moves
        values = before[near[..., 0], near[..., 1], np.arange(count)[:, None]] - cost * abs(moves).sum(axis=1)
        chain.append(chain[-1] + moves[values.argmax(axis=1)])
    return np.stack(chain[::-1], axis=1) - 1

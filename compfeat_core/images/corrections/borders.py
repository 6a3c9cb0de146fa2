"""Flat bars beside a photograph: a letterbox, padding or a frame."""

import numpy as np

from compfeat_core.images.raster import Box, Raster

MIN_SIDE = 40
"""Smaller images, such as MNIST's, are objects on a ground that is part of the data."""
MIN_BORDER = 0.05
"""As a share of the area. Less hardly moves a threshold."""
MIN_PICTURE = 0.04
MAX_LIKE_BAR = 0.35
"""A picture with more of its pixels in a bar's tone is a drawing or a text on that ground."""
FLAT, STEP = 0.02, 0.04
"""As shares of the picture's range of tones: how much a lossy bar varies, and how much its edge must stand out."""
RINGING = 8
"""Rows by which a lossy format's ripples reach into a bar."""
MIN_STRAIGHT = 0.6
"""The share of a bar's edge along which the picture must begin at once. A blown-out sky ends raggedly."""


def may_have_bars(samples: np.ndarray, full: float) -> np.ndarray:
    """A quick look: the outermost bar runs the whole length of its side, and is more than a line thick.

    `samples` are (..., height, width, channels), and the result is (...) bool.
    """
    flat = []
    for rows in (samples, samples.swapaxes(-3, -2)):
        depth = int(rows.shape[-3] * MIN_BORDER / 4)
        lines = np.moveaxis(rows[..., [[0, depth], [-1, -1 - depth]], :, :], -1, -4)
        spans = np.ptp(lines.reshape(*lines.shape[:-2], -1), axis=-1)
        flat.append((spans <= 2 * FLAT * full).all(axis=-2).any(axis=-1))
    return flat[0] | flat[1]


def inside_bars(raster: Raster) -> Box | None:
    """The picture between the bars; None if there are none."""
    gray = np.concatenate([strip.gray() for strip in raster.strips()])
    picture = gray[~np.isin(gray, [view[0, view.shape[1] // 2] for view in _from_each_side(gray)])]
    if not picture.size or not (span := float(np.ptp(picture))):
        return None
    inner, top, left, tones = gray, 0, 0, []
    for _ in range(2):  # bars of another tone may lie within the first
        bars = _bars(inner, span)
        tones += [view[0].mean() for view, bar in zip(_from_each_side(inner), bars, strict=True) if bar]
        top, left, inner = top + bars[0], left + bars[2], _within(inner, bars)
    if not MIN_PICTURE <= inner.size / gray.size <= 1 - MIN_BORDER or np.ptp(inner) < span / 2:
        return None
    if any((np.abs(inner - tone) <= FLAT * span / 4).mean() > MAX_LIKE_BAR for tone in tones):
        return None
    return top, left, inner.shape[0], inner.shape[1]


def _bars(gray: np.ndarray, span: float) -> list[int]:
    """The thickness of the bar at the top, bottom, left and right."""
    views = _from_each_side(gray)
    best = [0] * 4
    for tolerance in (FLAT * span, 0):
        flat = [_flat_rows(view, tolerance) for view in views]
        if min(_within(gray, flat).shape) <= RINGING:
            continue
        for side, view in enumerate(views):
            before, after = flat[2:] if side < 2 else flat[:2]
            if flat[side]:
                rows = view[:, before : view.shape[1] - after]
                best[side] = _edge(rows, flat[side], tolerance, span) or best[side]
        for side, facing in enumerate((1, 0, 3, 2)):  # the picture may begin in the bar's tone on one side
            if not best[side] and best[facing] and views[side][0, 0] == views[facing][0, 0]:
                best[side] = min(flat[side], best[facing]) * (flat[side] >= best[facing] - 1)
    return best if _within(gray, best).size else [0] * 4


def _edge(rows: np.ndarray, flat: int, tolerance: float, span: float) -> int:
    """The row at which a picture begins all along a bar of `flat` rows or a few more; 0 if none does."""
    if not tolerance:
        straight = (rows[flat] != rows[0, 0]).mean() >= MIN_STRAIGHT
        return flat if straight and np.ptp(rows[flat]) > STEP * span else 0
    away = np.abs(rows[flat - 1 : flat + RINGING + 1] - rows[0].mean())
    most, ripple = np.quantile(away, 1 - MIN_STRAIGHT, axis=1), np.maximum.accumulate(away.mean(axis=1))
    steps = most[1:] > np.maximum(STEP * span, 3 * ripple[:-1])
    return flat + int(np.argmax(most[1:] - ripple[:-1] * 2)) if steps.any() else 0


def _flat_rows(gray: np.ndarray, tolerance: float) -> int:
    tone = np.sort(gray[0])[gray.shape[1] // 2]
    return next((place for place, row in enumerate(gray) if np.abs(row - tone).max() > tolerance), len(gray))


def _from_each_side(gray: np.ndarray) -> tuple[np.ndarray, ...]:
    return gray, gray[::-1], gray.T, gray.T[::-1]


def _within(gray: np.ndarray, bars: list[int]) -> np.ndarray:
    return gray[bars[0] : len(gray) - bars[1], bars[2] : gray.shape[1] - bars[3]]

"""The inner loops of the recognizer."""

import numpy as np

from compfeat_core.runtime.jit import kernel

DIRECTIONS, CELLS = 8, 6
BEAM = 6
NEVER = -1e9


@kernel(fastmath=True)
def pool_edges(
    rows: np.ndarray,
    columns: np.ndarray,
    angles: np.ndarray,
    strengths: np.ndarray,
    spans: np.ndarray,
    frames: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out` (r, CELLS² · DIRECTIONS) with the edges of the pixels in each of `spans` (r, 2).

    `angles` are in directions, and `frames` (r, 4) are each run's centre, and its cells to a pixel down and across.
    """
    grid = np.zeros((CELLS + 1, CELLS + 1, DIRECTIONS + 1), np.float32)
    for run in range(len(spans)):
        grid[:] = 0
        for pixel in range(spans[run, 0], spans[run, 1]):
            y = min(max((rows[pixel] - frames[run, 0]) * frames[run, 2] + (CELLS - 1) / 2, 0), CELLS - 1)
            x = min(max((columns[pixel] - frames[run, 1]) * frames[run, 3] + (CELLS - 1) / 2, 0), CELLS - 1)
            row, column, direction = int(y), int(x), int(angles[pixel])
            second = strengths[pixel] * (angles[pixel] - direction)
            for down in range(2):
                for across in range(2):
                    share = abs(1 - down - y + row) * abs(1 - across - x + column)
                    grid[row + down, column + across, direction] += share * (strengths[pixel] - second)
                    grid[row + down, column + across, direction + 1] += share * second
        total = grid.sum() + 1e-6
        for row in range(CELLS):
            for column in range(CELLS):
                grid[row, column, 0] += grid[row, column, DIRECTIONS]
                for direction in range(DIRECTIONS):
                    edge = grid[row, column, direction] / total
                    out[run, (row * CELLS + column) * DIRECTIONS + direction] = np.sqrt(edge)


@kernel()
def align_marks(
    entries: np.ndarray,
    breaks: np.ndarray,
    signs: np.ndarray,
    gaps: np.ndarray,
    odds: np.ndarray,
    break_odds: np.ndarray,
) -> tuple[float, np.ndarray]:
    """The best place for a whole typed line among marks: its score, and each character's mark (c,) or −1.

    `entries` (m,) and `signs` (c,) index `odds`. `breaks` (m + 1,) and `gaps` (c + 1,) index `break_odds`, with 0 for
    no space, 1 for a space and 2 for a line's end.
    """
    scores = np.zeros((len(signs) + 1, len(entries) + 1), np.float32)
    moves = np.zeros(scores.shape, np.int8)
    for sign in range(1, len(signs) + 1):
        for mark in range(len(entries) + 1):
            best, move = scores[sign - 1, mark] - 2.5, 1
            if mark:
                paired = scores[sign - 1, mark - 1] + odds[signs[sign - 1], entries[mark - 1]]
                paired += break_odds[gaps[sign - 1], breaks[mark - 1]]
                skipped = scores[sign, mark - 1] - 2 - breaks[mark - 1] / 2
                if max(paired, skipped) > best:
                    best, move = max(paired, skipped), 0 if paired >= skipped else 2
            scores[sign, mark], moves[sign, mark] = best, move
    ends = scores[-1] + break_odds[2][breaks]
    sign, mark, marks = len(signs), ends.argmax(), np.full(len(signs), -1)
    while sign:
        move = moves[sign, mark]
        if move == 0:
            marks[sign - 1] = mark - 1
        sign, mark = sign - (move != 2), mark - (move != 1)
    return ends.max(), marks


@kernel()
def align_runs(runs: np.ndarray, scores: np.ndarray, skips: np.ndarray, missed: float) -> np.ndarray:
    """Forced alignment: (k, 3) the runs that spell a line best, each with its first character and their number.

    `runs` (r, 2) are sorted by their ends. `scores` (r, c, n) are for reading one as up to n characters from each on.
    `skips` (p,) are for leaving a piece out, and `missed` is for a character with no ink.
    """
    count = scores.shape[1]
    totals, back = np.full((len(skips) + 1, count + 1), NEVER), np.zeros((len(skips) + 1, count + 1, 2), np.int64)
    totals[0], run = missed * np.arange(count + 1), 0
    for stop in range(1, len(skips) + 1):
        totals[stop] = totals[stop - 1] + skips[stop - 1]
        back[stop, :, 0] = -1
        while run < len(runs) and runs[run, 1] == stop:
            for first in range(count):
                for length in range(1, min(scores.shape[2], count - first) + 1):
                    total = totals[runs[run, 0], first] + scores[run, first, length - 1]
                    if total > totals[stop, first + length]:
                        totals[stop, first + length] = total
                        back[stop, first + length, 0], back[stop, first + length, 1] = run, length
            run += 1
        for sign in range(1, count + 1):
            if totals[stop, sign - 1] + missed > totals[stop, sign]:
                totals[stop, sign], back[stop, sign, 0] = totals[stop, sign - 1] + missed, -2
    found, used, stop, sign = np.zeros((count, 3), np.int64), count, len(skips), count
    while stop:
        run, length = back[stop, sign, 0], back[stop, sign, 1]
        if run < 0:
            stop, sign = stop - (run == -1), sign - (run == -2)
        else:
            stop, sign, used = runs[run, 0], sign - length, used - 1
            found[used, 0], found[used, 1], found[used, 2] = run, sign, length
    return found[used:]


@kernel()
def decode(
    runs: np.ndarray,
    labels: np.ndarray,
    scores: np.ndarray,
    skips: np.ndarray,
    breaks: np.ndarray,
    spellings: np.ndarray,
    trigrams: np.ndarray,
) -> np.ndarray:
    """Beam search: (k, 2) the runs that read a page best, each with its label.

    `runs` (r, 2) are sorted by their ends, with their likeliest `labels` and `scores` (r, n). `breaks` (p + 1,) are 1
    for a space and 2 for a line's end, and `spellings` are each label's symbols of `trigrams`, padded with zeros.
    """
    totals, paths = np.full((len(skips) + 1, BEAM), NEVER), np.zeros((len(skips) + 1, BEAM, 5), np.int64)
    totals[0, 0], paths[0, 0, :2], run = 0, 2, 0
    for stop in range(1, len(skips) + 1):
        first = run
        while run < len(runs) and runs[run, 1] == stop:
            run += 1
        for own in range(first - 1, run):  # the first turn leaves the piece out
            start = stop - 1 if own < first else runs[own, 0]
            for choice in range(1 if own < first else labels.shape[1]):
                label, score = (0, skips[start]) if own < first else (labels[own, choice], scores[own, choice])
                for slot in range(BEAM):
                    total, one, two = totals[start, slot] + score, paths[start, slot, 0], paths[start, slot, 1]
                    for place in range(spellings.shape[1] + 1):
                        symbol = spellings[label, place] if place < spellings.shape[1] else breaks[stop]
                        if symbol > 2 or (symbol and two > 2):
                            total, one, two = total + trigrams[one, two, symbol], two, symbol
                    worst = 0
                    for other in range(BEAM):
                        if paths[stop, other, 0] == one and paths[stop, other, 1] == two:
                            worst = other
                            break
                        if totals[stop, other] < totals[stop, worst]:
                            worst = other
                    if total > totals[stop, worst]:
                        totals[stop, worst], path = total, paths[stop, worst]
                        path[0], path[1], path[2], path[3], path[4] = one, two, slot, own if label else -1, label
    found, used, stop, slot = np.zeros((len(skips), 2), np.int64), len(skips), len(skips), totals[-1].argmax()
    while stop:
        path = paths[stop, slot]
        stop, slot = stop - 1 if path[3] < 0 else runs[path[3], 0], path[2]
        if path[3] >= 0:
            used -= 1
            found[used, 0], found[used, 1] = path[3], path[4]
    return found[used:]

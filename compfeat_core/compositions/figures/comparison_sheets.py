"""Two runs side by side."""

from dataclasses import replace
from itertools import product

import numpy as np

from compfeat_core.compositions.comparison import KEPT, PRUNED, STATUSES, ComparedLevel, Comparison
from compfeat_core.compositions.figures.level_sheets import NOISE_MARK
from compfeat_core.errors import CompfeatError
from compfeat_core.sheets import Pane, Plot, Series, Sheet, Table, Tiles
from compfeat_core.wording import brief

SIDES = "AB"
GLYPHS_ACROSS = 5
SHORT_STATUSES = {"not suspicious": "not susp.", "not tried": "untried"}
KEY = (
    "Under each glyph: its scores on A and on B, in bits, and its fate in the other run. “Pruned” means suspicious "
    "there too, but beaten by a neighbour: that is no real difference. “Untried” means that its parts were not kept."
)


def side_tiles(level: ComparedLevel, side: int, top: int = 0) -> Tiles:
    """What one run keeps, best first. A tile's item is its row in the level."""
    kept = np.flatnonzero(level.status[:, side] == KEPT)
    rows = kept[np.argsort(level.ranks[kept, side])].tolist()
    title = f"Level {level.order}: {len(rows):,} kept in {SIDES[side]}"
    if 0 < top < len(rows):  # the plain ones lead in every corpus, and would fill both sides alike
        rows = [row for row in rows if np.nanmin(level.glyphs[row]) < np.nanmax(level.glyphs[row])][:top]
        title += f"; the best {len(rows):,} not plain"
    noise = tuple(level.probable_noise is not None and bool(level.probable_noise[row, side]) for row in rows)
    labels = tuple(_label(level, row, side) + f"\n{NOISE_MARK}" * rare for row, rare in zip(rows, noise, strict=True))
    return Tiles(title, tuple(level.glyphs[row] for row in rows), labels, tuple(rows), dimmed=noise)


def _label(level: ComparedLevel, row: int, side: int) -> str:
    scores = ("–" if np.isnan(score) else brief(score) for score in level.scores[row])
    fate = STATUSES[level.status[row, 1 - side]]
    return "\n".join([*map(" ".join, zip(SIDES, scores, strict=True)), SHORT_STATUSES.get(fate, fate)])


def score_plot(levels: tuple[ComparedLevel, ...]) -> Plot:
    """A point's item is its row in the levels laid end to end."""
    scores = np.concatenate([level.scores for level in levels])
    status = np.concatenate([level.status for level in levels])
    known = ~np.isnan(scores).any(axis=1)
    positive = scores[scores > 0]
    # Log axes cannot show a score of 0 or less, and a few vanishing scores would squeeze all the others.
    floor = max(positive.min() / 3, positive.max() * 1e-9) if len(positive) else 1e-9
    shown = np.maximum(scores, floor)
    kept = status == KEPT
    groups = (
        ("kept in both", kept.all(axis=1), 2),
        ("pruned in one", ~kept.all(axis=1) & (status == PRUNED).any(axis=1), None),
        ("A only", kept[:, 0] & ~np.isin(status[:, 1], (KEPT, PRUNED)), 0),
        ("B only", kept[:, 1] & ~np.isin(status[:, 0], (KEPT, PRUNED)), 3),
    )
    span = np.array([floor, positive.max(initial=10 * floor)])
    series = [Series("", span, span, "dashed", None)]
    for label, members, colour in groups:
        rows = np.flatnonzero(members & known)
        series.append(Series(label, shown[rows, 0], shown[rows, 1], "points", colour, items=rows))
    title = f"Scores on both corpora; the edges hold all below {brief(floor)}"
    return Plot(title, "score on A (bits)", "score on B (bits)", tuple(series), log_x=True, log_y=True)


def _agreement_plot(levels: tuple[ComparedLevel, ...]) -> Plot:
    orders, series = np.array([level.order for level in levels]), []
    for side, colour in ((0, 0), (1, 3)):
        fates = [level.status[level.status[:, side] == KEPT, 1 - side] for level in levels]
        shares = np.array([100 * np.isin(each, (KEPT, PRUNED)).sum() / max(len(each), 1) for each in fates])
        label = f"kept in {SIDES[side]}"
        series += [Series(label, orders, shares, "line", colour), Series("", orders, shares, "points", colour)]
    return Plot("How many are suspicious in the other run too", "level", "%", tuple(series))


def comparison_sheet(comparison: Comparison, names: tuple[str, str], orders: range, top: int, columns: int) -> Sheet:
    levels = tuple(level for level in comparison.levels if level.order in orders)
    if not levels:
        raise CompfeatError("The two runs have no level in common in the range asked for.")
    panes: list[Pane] = [score_plot(levels), _agreement_plot(levels)]
    for level, side in product(levels, (0, 1)):
        tiles = side_tiles(level, side, top and max(top // 2, 1))  # A and B share the width, and so the number
        panes.append(replace(tiles, columns=columns or GLYPHS_ACROSS))
    rows = tuple(
        (
            level.order,
            *(rank + 1 or "" for rank in ranks),
            *(STATUSES[each] for each in status),
            *("" if np.isnan(score) else score for score in scores),
        )
        for level in levels
        for ranks, status, scores in zip(level.ranks.tolist(), level.status, level.scores.tolist(), strict=True)
    )
    table = Table(("order", "rank_a", "rank_b", "status_a", "status_b", "score_on_a", "score_on_b"), rows)
    caption = " ".join([KEY, *comparison.warnings])
    return Sheet(f"A: {names[0]}, against B: {names[1]}", caption, tuple(panes), columns=2, one_scale=True, table=table)

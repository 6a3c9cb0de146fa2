"""Two runs side by side."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from compfeat_core.compositions.comparison import KEPT, NOT_TRIED, PRUNED, STATUSES, ComparedLevel, compare_runs
from compfeat_core.compositions.figures.levels import NOISE_MARK
from compfeat_core.compositions.figures.settings import GlyphLabels
from compfeat_core.errors import CompfeatError
from compfeat_core.figures.sheets import Pane, Plot, Series, Sheet, Table, Tiles
from compfeat_core.presentation import Request
from compfeat_core.runtime.job import checkpoint
from compfeat_core.text import format_short

SIDES = "AB"
GLYPHS_ACROSS = 5
MAX_POINTS, SPOTS_ACROSS = 1500, 50
"""With more points than that, those of a series that share one of so many spots each way are drawn as one."""
SHORT_STATUSES = {"not suspicious": "not susp.", "not tried": "untried"}
KEY = (
    "Under each glyph: its scores on A and on B, in bits, and its fate in the other run: kept; pruned by a neighbour; "
    "explained by other parts; not suspicious; or untried, since its parts were not kept. This shows what settings "
    "change. It is no test of the images: two halves of one corpus differ here too. For that, compare groups."
)
PLOT_KEYS = (
    "Each point is a composition that one of the runs keeps, scored on both corpora. On the dashed line they agree.",
    "For each level, the share of one run's kept compositions that the other found suspicious too.",
)


def _side_rows(level: ComparedLevel, side: int, hide_plain: bool) -> np.ndarray:
    """The rows that run 0 or 1 keeps, best first."""
    rows = np.flatnonzero((level.status[:, side] == KEPT) & ~(level.plain & hide_plain))
    return rows[np.argsort(level.ranks[rows, side])]


def _side_label(level: ComparedLevel, row: int, side: int) -> str:
    """The lines under a glyph: its two scores, and what became of it in the other run."""
    checkpoint()
    scores = ("–" if np.isnan(score) else format_short(score) for score in level.scores[row])
    fate = STATUSES[level.status[row, 1 - side]]
    lines = [*map(" ".join, zip(SIDES, scores, strict=True)), SHORT_STATUSES.get(fate, fate)]
    return "\n".join(lines + [NOISE_MARK] * bool(level.probable_noise[row, side]))


def side_tiles(levels: tuple[ComparedLevel, ...], side: int, hide_plain: bool, top: int = 0) -> Iterator[Tiles]:
    """For each level, what one run keeps, or the `top` best of it. Items are those of `score_plot`."""
    start = 0
    for level in levels:
        rows = _side_rows(level, side, hide_plain)
        title = f"Level {level.order}: {np.count_nonzero(level.status[:, side] == KEPT):,} kept in {SIDES[side]}"
        if 0 < top < len(rows):  # the plain ones lead in every corpus, and would fill both sides alike
            rows = _side_rows(level, side, hide_plain=True)[:top]
            title += f"; the best {len(rows):,} not plain"
        labels, noise = tuple(_side_label(level, row, side) for row in rows), level.probable_noise[rows, side].tolist()
        yield Tiles(title, tuple(map(level.glyph, rows)), labels, tuple((start + rows).tolist()), dimmed=tuple(noise))
        start += len(level)


def score_plot(levels: tuple[ComparedLevel, ...], hide_plain: bool) -> tuple[Plot, np.ndarray]:
    """A point's item is its row in the levels laid end to end. Also (rows,) the item that stands for each row."""
    scores = np.concatenate([level.scores for level in levels])
    status = np.concatenate([level.status for level in levels])
    known = ~np.isnan(scores).any(axis=1) & ~(np.concatenate([level.plain for level in levels]) & hide_plain)
    positive = scores[known][scores[known] > 0]
    # Log axes cannot show a score of 0 or less, and a few vanishing scores would squeeze all the others.
    floor = max(positive.min() / 3, positive.max() * 1e-9) if len(positive) else 1e-9
    shown, span = np.maximum(scores, floor), np.array([floor, positive.max(initial=10 * floor)])
    spots = np.floor(SPOTS_ACROSS * np.log(shown / floor) / np.log(span[1] / floor)) @ [SPOTS_ACROSS + 1, 1]
    fate = status.max(axis=1)
    rejected = ~np.isin(fate, (KEPT, PRUNED, NOT_TRIED))
    groups = (
        ("untried in one", fate == NOT_TRIED, None),
        ("pruned in one", fate == PRUNED, 1),
        ("kept in both", fate == KEPT, 2),
        ("suspicious only in A", rejected & (status[:, 0] == KEPT), 0),
        ("suspicious only in B", rejected & (status[:, 1] == KEPT), 3),
    )
    series, stand_ins = [Series("", span, span, "dashed", None)], np.arange(len(scores))
    for label, members, colour in groups:
        rows = np.flatnonzero(members & known)
        if known.sum() > MAX_POINTS:
            _, firsts, spot = np.unique(spots[rows], return_index=True, return_inverse=True)
            stand_ins[rows], rows = rows[firsts][spot], rows[firsts]
        series.append(Series(label, shown[rows, 0], shown[rows, 1], "points", colour, items=rows))
    title = f"Scores on both corpora, raised to at least {format_short(floor)} bits"
    return Plot(title, "score on A (bits)", "score on B (bits)", tuple(series), log_x=True, log_y=True), stand_ins


def _agreement_plot(levels: tuple[ComparedLevel, ...], hide_plain: bool) -> Plot:
    orders, series = np.array([level.order for level in levels]), []
    for side, colour in ((0, 0), (1, 3)):
        fates = [level.status[_side_rows(level, side, hide_plain), 1 - side] for level in levels]
        tried = [each[each != NOT_TRIED] for each in fates]
        shares = np.array([100 * np.isin(each, (KEPT, PRUNED)).mean() if len(each) else np.nan for each in tried])
        label = f"kept in {SIDES[side]}"
        series += [Series(label, orders, shares, "line", colour), Series("", orders, shares, "points", colour)]
    return Plot("Of those that the other run tried, how many are suspicious there", "level", "%", tuple(series))


def comparison_sheet(request: Request) -> Sheet:
    """Plots of how two runs agree, and then what each keeps, level by level."""
    run, other, chosen = request.run, request.other, request.settings.only(GlyphLabels)
    assert other is not None
    comparison, columns = compare_runs(run, other, request.job), request.settings.columns or GLYPHS_ACROSS
    levels = tuple(level for level in comparison.levels if level.order in chosen.orders)
    if not levels:
        raise CompfeatError("The two runs have no level in common in the range asked for.")
    hide_plain = chosen.hide_plain
    top = chosen.top_per_level and max(chosen.top_per_level // 2, 1)  # A and B share the width, and so the number
    panes: list[Pane] = [score_plot(levels, hide_plain)[0], _agreement_plot(levels, hide_plain)]
    for pair in zip(*(side_tiles(levels, side, hide_plain, top) for side in (0, 1)), strict=True):
        panes += [replace(tiles, columns=columns) for tiles in pair]
    rows = tuple(
        (
            level.order,
            *(rank + 1 or "" for rank in level.ranks[row].tolist()),
            *(STATUSES[each] for each in level.status[row]),
            *("" if np.isnan(score) else score for score in level.scores[row].tolist()),
        )
        for level in levels
        for row in np.flatnonzero(~(level.plain & hide_plain))
    )
    table = Table(("order", "rank_a", "rank_b", "status_a", "status_b", "score_on_a", "score_on_b"), rows)
    caption = " ".join([KEY, *comparison.warnings])
    own = {pane: " ".join([key, *comparison.warnings]) for pane, key in enumerate(PLOT_KEYS)}
    title = f"A: {run.name}, against B: {other.name}"
    return Sheet(title, caption, tuple(panes), columns=2, one_scale=True, table=table, pane_captions=own)

"""The figures of a hierarchy, whatever its first layer."""

from collections.abc import Iterator
from functools import partial

from compfeat_core.compositions.detection import MATCHES
from compfeat_core.compositions.figures.gallery import gallery_sheet
from compfeat_core.compositions.figures.levels import (
    explained_sheet,
    levels_sheet,
    members_sheet,
    selection_sheet,
    tree_sheet,
)
from compfeat_core.compositions.figures.overlay import overlay_sheet
from compfeat_core.compositions.figures.settings import GlyphLabels
from compfeat_core.compositions.hierarchy import Ref
from compfeat_core.compositions.occurrences import USES, selected_occurrences
from compfeat_core.compositions.result import SearchResult, Which
from compfeat_core.concordance.figures import concordance_figures
from compfeat_core.figures.sheets import Sheet
from compfeat_core.images.figures import chosen_image
from compfeat_core.presentation import FigureSpec, Request

LABELS = ("label_rank", "label_score", "label_count")
SOME = ("select", "columns")
GRID = ("columns", "top", "hide_plain", *LABELS)
RANGE = ("from_level", "to_level", "columns", "top_per_level")
OVERLAY = ("select", "image", "overlay", "backdrop", "min_strength", "all_alignments", "state")


def hierarchy_figures(result: SearchResult) -> Iterator[FigureSpec]:
    """Every figure that a hierarchy offers."""
    orders, stable = result.hierarchy.orders, ("min_stability",) * bool(result.stability)

    def selected(r: Request) -> list[Ref]:
        return result.selected(r.settings.select)

    def level(order: int, which: Which, r: Request) -> Sheet:
        return levels_sheet(result, [order], r.settings, which)

    def levels(which: Which, r: Request) -> Sheet:
        labelling = r.settings.changed(top=r.settings.top_per_level)
        return levels_sheet(result, [n for n in orders if n in r.settings.only(GlyphLabels).orders], labelling, which)

    def overlay(r: Request) -> Sheet:
        refs = selected(r) if r.settings.overlay in ("outlines", "heat") else []
        return overlay_sheet(result, refs, chosen_image(r), r.settings)

    def gallery(r: Request) -> Sheet:
        return gallery_sheet(
            result, selected(r)[-1], r.settings.altered.get("top", MATCHES), r.settings.backdrop, r.job
        )

    yield FigureSpec("hierarchy", "All levels", partial(levels, "kept"), (*RANGE, "hide_plain", *stable, *LABELS))
    yield FigureSpec("distinct", "Distinct compositions", partial(levels, "distinct"), (*RANGE, *stable, *LABELS))
    yield FigureSpec(
        "selection",
        "Selected compositions",
        lambda r: selection_sheet(result, selected(r), r.settings),
        (*SOME, *LABELS),
    )
    yield FigureSpec(
        "tree", "Tree of parts", lambda r: tree_sheet(result, selected(r)[-1], r.settings), ("select", *LABELS)
    )
    yield FigureSpec("overlay", "Overlay on an image", overlay, OVERLAY)
    yield FigureSpec("gallery", "Strongest matches", gallery, (*SOME, "top", "backdrop"))
    yield from concordance_figures("", "the selection", partial(selected_occurrences, result), USES)
    if any(each.explained for each in result.hierarchy.levels):
        uses = ("columns", "top_per_level")
        yield FigureSpec(
            "explained", "Explained away", lambda r: explained_sheet(result.hierarchy, r.settings.top_per_level), uses
        )
    if result.hierarchy.alphabet.symmetry:
        yield FigureSpec("members", "Members of families", lambda r: members_sheet(result, selected(r)), SOME)
    for n in orders:
        yield FigureSpec(f"level-{n}", f"Level {n}, kept", partial(level, n, "kept"), GRID + stable)
    for n in orders[1:]:
        yield FigureSpec(
            f"suspicious-{n}", f"Level {n}, all suspicious", partial(level, n, "suspicious"), GRID + stable
        )

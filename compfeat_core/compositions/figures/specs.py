"""The figures of a hierarchy, whatever its first layer."""

from collections.abc import Callable, Iterator
from functools import partial

from compfeat_core.compositions.figures.gallery import gallery_sheet
from compfeat_core.compositions.figures.levels import (
    explained_sheet,
    levels_sheet,
    members_sheet,
    selection_sheet,
    tree_sheet,
)
from compfeat_core.compositions.figures.overlay import overlay_sheet
from compfeat_core.compositions.figures.settings import Labelling, Selection
from compfeat_core.compositions.hierarchy import Ref
from compfeat_core.compositions.occurrences import USES, selected_occurrences
from compfeat_core.compositions.result import SearchResult
from compfeat_core.concordance.figures import concordance_figures
from compfeat_core.figures.sheets import Sheet
from compfeat_core.images.figures import chosen_image
from compfeat_core.presentation import FigureSpec, Request

LABELS = ("label_rank", "label_score", "label_count")
GRID = ("columns", "top", "hide_plain", *LABELS)
RANGE = ("from_level", "to_level", "columns", "top_per_level")
OVERLAY = ("select", "image", "overlay", "backdrop", "min_strength", "all_alignments", "state")


def hierarchy_figures(result: SearchResult) -> Iterator[FigureSpec]:
    orders, stable = result.hierarchy.orders, ("min_stability",) * bool(result.stability)

    def selected(request: Request) -> list[Ref]:
        return result.selected(request.settings.select)

    def level(order: int, kept_only: bool) -> Callable[[Request], Sheet]:
        return lambda r: levels_sheet(result, [order], r.settings.only(Labelling), kept_only=kept_only)

    def hierarchy(request: Request) -> Sheet:
        labelling = request.settings.only(Labelling).changed(top=request.settings.top_per_level)
        return levels_sheet(result, [n for n in orders if n in labelling.orders], labelling)

    def selection(request: Request) -> Sheet:
        return selection_sheet(result, selected(request), request.settings.only(Labelling))

    def tree(request: Request) -> Sheet:
        return tree_sheet(result, selected(request)[-1], request.settings.only(Labelling))

    def members(request: Request) -> Sheet:
        return members_sheet(result, selected(request))

    def explained(request: Request) -> Sheet:
        return explained_sheet(result.hierarchy, request.settings.top_per_level)

    def overlay(request: Request) -> Sheet:
        refs = selected(request) if request.settings.overlay in ("outlines", "heat") else []
        return overlay_sheet(result, refs, chosen_image(request), request.settings.only(Selection))

    def gallery(request: Request) -> Sheet:
        return gallery_sheet(result, selected(request)[-1], request.job)

    yield FigureSpec("hierarchy", "All levels", hierarchy, (*RANGE, "hide_plain", *stable, *LABELS))
    yield FigureSpec("selection", "Selected compositions", selection, ("select", "columns", *LABELS))
    yield FigureSpec("tree", "Tree of parts", tree, ("select", *LABELS))
    yield FigureSpec("overlay", "Overlay on an image", overlay, OVERLAY)
    yield FigureSpec("gallery", "Strongest matches", gallery, ("select", "columns"))
    yield from concordance_figures("", "the selection", partial(selected_occurrences, result), USES)
    if any(each.explained for each in result.hierarchy.levels):
        yield FigureSpec("explained", "Explained away", explained, ("columns", "top_per_level"))
    if result.hierarchy.alphabet.symmetry:
        yield FigureSpec("members", "Members of families", members, ("select", "columns"))
    for order in orders:
        yield FigureSpec(f"level-{order}", f"Level {order}, kept", level(order, True), GRID + stable)
    for order in orders[1:]:
        yield FigureSpec(f"suspicious-{order}", f"Level {order}, all suspicious", level(order, False), GRID + stable)

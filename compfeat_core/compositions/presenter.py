"""How a hierarchy is shown: its finding, figures, methods and part of the report."""

from collections.abc import Iterator
from functools import partial

from compfeat_core.compositions.comparison import compare_runs
from compfeat_core.compositions.detection import MATCHES
from compfeat_core.compositions.figures.comparison import comparison_sheet
from compfeat_core.compositions.figures.gallery import USES, gallery_sheet, selected_occurrences
from compfeat_core.compositions.figures.levels import (
    explained_sheet,
    levels_sheet,
    members_sheet,
    selection_sheet,
    tree_sheet,
)
from compfeat_core.compositions.figures.overlay import overlay_sheet
from compfeat_core.compositions.figures.settings import GlyphLabels, Selection
from compfeat_core.compositions.figures.summary import hierarchy_summary, table_lines, worked_example
from compfeat_core.compositions.hierarchy import Hierarchy, Ref
from compfeat_core.compositions.result import SearchResult, Which
from compfeat_core.compositions.stage import LEVELS, VALIDATION
from compfeat_core.concordance.figures import concordance_figures
from compfeat_core.concordance.result import Sorting
from compfeat_core.errors import CompfeatError
from compfeat_core.figures.sheets import Sheet
from compfeat_core.images.figures import chosen_image
from compfeat_core.images.stage import SPLIT
from compfeat_core.pipeline import Data, Run
from compfeat_core.presentation import (
    Aim,
    FigureSettings,
    FigureSpec,
    Note,
    Presenter,
    ReportSection,
    Request,
    Step,
    presenter_of,
)
from compfeat_core.runtime.job import Job
from compfeat_core.text import format_count, format_number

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


class HierarchyPresenter(Presenter):
    """What the presenters of a hierarchy share, whatever its first layer."""

    figure_settings = (GlyphLabels, Selection, Sorting)

    def finding(self, run: Run) -> str:
        result = SearchResult(run, self.name)
        hierarchy, validation = result.hierarchy, result.validation
        levels = hierarchy.levels[1:]
        found = [result.distinct(level.order) for level in levels]
        if not (count := sum(int(mask.sum()) for mask in found)):
            return "No composition was found, other than plain or very rare ones."
        level, best = next(
            (level, mask.argmax()) for level, mask in zip(levels[::-1], found[::-1], strict=True) if mask.any()
        )
        control = "Each is commoner than in shuffled images." if hierarchy.controlled else ""
        if validation:
            held = sum(int(holds[mask].sum()) for holds, mask in zip(validation.holds_up[1:], found, strict=False))
            control = f"On held-out images, {held:,} of them held up."
        return (
            f"Found {format_count(count, 'distinct composition')}. The best at level "
            f"{level.order} occurs {format_number(level.probability[best] / level.chance[best])} times as often as "
            f"chance would have it. {control or 'Hold some images out to test them.'}"
        )

    def summary(self, run: Run) -> Data:
        return hierarchy_summary(run.value(self.name), SearchResult(run, self.name).validation)

    def lines(self, run: Run) -> Iterator[str]:
        return table_lines(self.summary(run))

    def figures(self, run: Run) -> Iterator[FigureSpec]:
        return hierarchy_figures(SearchResult(run, self.name))

    def worked_example(self, run: Run, focus: FigureSettings) -> Iterator[str]:
        result = SearchResult(run, self.name)
        if focus.select or result.default:
            yield from worked_example(result, result.selected(focus.select[-1:])[0])

    def repair_focus(self, run: Run, focus: FigureSettings) -> Data:
        named = [name for name in focus.select if SearchResult(run, self.name).find(name)]
        return {"select": named, "state": min(focus.state, len(run.value(self.name).alphabet.labels))}


class LevelsPresenter(HierarchyPresenter):
    stage = LEVELS
    help = "Parts that occur together more often than chance, grown level by level."
    guidance = "Press Run to grow compositions. Each level appears here as it is finished."
    command = "run"
    step = Step("compositions", stage.title, help, Aim.THESIS)
    paired_step = Step("compare", "Compare runs", "What two runs keep: what their settings change.", Aim.THESIS)

    def form_settings(self, run: Run) -> Data:
        own, radius = super().form_settings(run), run.settings_of(self.name).radius_for(run.settings.patch_size)
        invariances = {name: getattr(run.settings, name) for name in ("symmetry", "slack", "alignments")}
        first = dict.fromkeys(("levels", "radius", "search", "chance"))
        return own and first | own | {"radius": radius} | invariances | presenter_of(SPLIT).form_settings(run)

    def figures(self, run: Run) -> Iterator[FigureSpec]:
        yield from super().figures(run)
        yield FigureSpec("comparison", "Comparison", _comparison, (*RANGE, "hide_plain"), paired=True)

    def methods_text(self, run: Run) -> str:
        levels, made = run.hierarchy.levels, run.settings
        kept = (
            f"{sum(int(level.kept.sum()) for level in levels[1:]):,} compositions of up to {levels[-1].order} patches"
        )
        if run.learned and self.stage.is_applied(run):
            return f"We scored on these images the {kept} that were learned from {run.learned.name} [@harrison2005]."
        chance = "chance and than in shuffled images" if run.hierarchy.controlled else "chance"
        return (
            f"Adjacent parts were joined wherever they occurred together more often than {chance}, and pruned of near "
            f"duplicates [@harrison2005], which kept {kept} (search: {made.search}; chance: {made.chance}; "
            f"sparsening: {made.sparsen}).{self._ending(run)}"
        )

    def _ending(self, run: Run) -> str:
        """A sentence, if the search did not do all that its settings ask."""
        hierarchy = run.hierarchy
        if self.stage.is_partly_stale(hierarchy):
            return f" The levels above {hierarchy.orders[hierarchy.current - 1]} were grown under earlier settings."
        if not run.results[self.name].complete:
            return f" The search was cancelled after level {hierarchy.orders[-1]}, so that is its highest level."
        return hierarchy.stopped and f" {hierarchy.stopped}"

    def notes(self, run: Run) -> Iterator[Note]:
        yield levels_note(run.hierarchy)

    def sections(self, run: Run, job: Job) -> Iterator[ReportSection]:
        return level_sections(run)


class ValidationPresenter(Presenter):
    stage = VALIDATION
    help = "Each composition's score on images that were held out."
    method = "Each composition was scored again on the held-out images, and set against those images shuffled."
    command = "run"
    step = None

    def summary(self, run: Run) -> Data:
        return {}


def _comparison(request: Request) -> Sheet:
    run, other, chosen = request.run, request.other, request.settings.only(GlyphLabels)
    assert other is not None
    comparison, names = compare_runs(run, other, request.job), (run.name, other.name)
    return comparison_sheet(comparison, names, chosen, request.settings.columns)


THESIS_SUSPICIOUS = {2: 89, 3: 258}
THESIS_KEPT = {2: 16, 3: 28, 4: 26, 5: 26, 6: 65, 7: 81, 8: 158}
"""By order."""
FIRST_FIGURE = 7


def levels_note(hierarchy: Hierarchy) -> Note:
    """A table of the levels' sizes beside the thesis's."""
    rows: list[tuple[str, ...]] = [("level", "candidates", "suspicious", "kept", "kept in the thesis")]
    for level in hierarchy.levels[1:]:
        counts = (f"{count:,}" for count in (level.candidates, level.families, level.kept.sum()))
        rows.append((str(level.order), *counts, str(THESIS_KEPT.get(level.order, ""))))
    return Note("Levels", (hierarchy.stopped,) if hierarchy.stopped else (), rows=tuple(rows))


def level_sections(run: Run) -> Iterator[ReportSection]:
    """A section for each of the thesis's figures of levels, and for each higher level."""
    drawn = sorted([(order, False) for order in THESIS_SUSPICIOUS] + [(order, True) for order in THESIS_KEPT])
    for number, (order, kept) in enumerate(drawn, FIRST_FIGURE):
        title = f"{'kept' if kept else 'suspicious'} compositions of {order} patches"
        theirs = (THESIS_KEPT if kept else THESIS_SUSPICIOUS)[order]
        yield ReportSection.of_thesis(number, title, partial(_level, run, order, kept), theirs)
    for order in run.hierarchy.orders:
        if order > max(THESIS_KEPT):
            yield ReportSection(
                f"Kept compositions of {order} patches", partial(_level, run, order, True), place=number
            )


def _level(run: Run, order: int, kept_only: bool) -> Sheet:
    result = SearchResult(run)
    orders = result.hierarchy.orders
    if order > orders[-1]:
        raise CompfeatError(f"Level {order} was not reached: the search ended at level {orders[-1]}.")
    if order not in orders:
        raise CompfeatError(f"Doubling passes over level {order}.")
    return levels_sheet(result, [order], GlyphLabels(), "kept" if kept_only else "suspicious")

"""How a hierarchy is shown: its finding, figures, methods and part of the report."""

from collections.abc import Callable, Iterator
from functools import partial

from compfeat_core.compositions.figures.comparison import comparison_sheet
from compfeat_core.compositions.figures.gallery import USES, gallery_sheet, selected_occurrences
from compfeat_core.compositions.figures.levels import (
    explained_sheet,
    hierarchy_sheet,
    levels_sheet,
    members_sheet,
    selection_sheet,
    tree_sheet,
)
from compfeat_core.compositions.figures.overlay import overlay_sheet
from compfeat_core.compositions.figures.settings import GlyphLabels, Selection
from compfeat_core.compositions.figures.summary import hierarchy_summary, table_lines, worked_example
from compfeat_core.compositions.result import SearchResult, Which
from compfeat_core.compositions.stage import LEVELS, VALIDATION
from compfeat_core.compositions.validation import stands_out
from compfeat_core.concordance.figures import concordance_figures
from compfeat_core.concordance.result import Sorting
from compfeat_core.errors import CompfeatError
from compfeat_core.figures.sheets import Sheet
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
THESIS_KEPT = {2: 16, 3: 28, 4: 26, 5: 26, 6: 65, 7: 81, 8: 158}
THESIS_SUSPICIOUS = {2: 89, 3: 258}
"""By order, how many Harrison (2005) shows in figures 3.7 to 3.15."""
FIRST_FIGURE = 7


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
        tests = validation.holds_up[1:] if validation else ()
        held = sum(int(holds[mask].sum()) for holds, mask in zip(tests, found, strict=False))
        clear = any(stands_out(level)[mask].any() for level, mask in zip(levels, found, strict=True))
        if not (held or hierarchy.controlled or clear):
            return f"No composition stands out from chance. The search kept {count:,}, as it would in noise."
        top = max(place for place, mask in enumerate(found) if mask.any())
        level, best = levels[top], found[top].argmax()
        control = "Each is commoner than in shuffled images." if hierarchy.controlled else ""
        if validation:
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
        result = SearchResult(run, self.name)
        hierarchy, stable = result.hierarchy, ("min_stability",) * bool(result.stability)

        def spec(name: str, title: str, sheet: Callable[[SearchResult, Request], Sheet], *uses: str) -> FigureSpec:
            return FigureSpec(name, title, partial(sheet, result), uses)

        def level(order: int, which: Which) -> Callable[[SearchResult, Request], Sheet]:
            return lambda result, request: levels_sheet(result, [order], request.settings, which)

        yield spec("hierarchy", "All levels", partial(hierarchy_sheet, "kept"), *RANGE, "hide_plain", *stable, *LABELS)
        yield spec("distinct", "Distinct compositions", partial(hierarchy_sheet, "distinct"), *RANGE, *stable, *LABELS)
        yield spec("selection", "Selected compositions", selection_sheet, *SOME, *LABELS)
        yield spec("tree", "Tree of parts", tree_sheet, "select", *LABELS)
        yield spec("overlay", "Overlay on an image", overlay_sheet, *OVERLAY)
        yield spec("gallery", "Strongest matches", gallery_sheet, *SOME, "top", "backdrop")
        yield from concordance_figures("", "the selection", partial(selected_occurrences, result), USES)
        if any(each.explained for each in hierarchy.levels):
            yield spec("explained", "Explained away", explained_sheet, "columns", "top_per_level")
        if hierarchy.alphabet.symmetry:
            yield spec("members", "Members of families", members_sheet, *SOME)
        for n in hierarchy.orders:
            yield spec(f"level-{n}", f"Level {n}, kept", level(n, "kept"), *GRID, *stable)
        for n in hierarchy.orders[1:]:
            yield spec(f"suspicious-{n}", f"Level {n}, all suspicious", level(n, "suspicious"), *GRID, *stable)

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
        yield FigureSpec("comparison", "Comparison", comparison_sheet, (*RANGE, "hide_plain"), paired=True)

    def methods_text(self, run: Run) -> str:
        levels, made = run.hierarchy.levels, run.settings
        count = sum(int(level.kept.sum()) for level in levels[1:])
        kept = f"{count:,} compositions of up to {levels[-1].order} patches"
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
        hierarchy = run.hierarchy
        rows: list[tuple[str, ...]] = [("level", "candidates", "suspicious", "kept", "kept in the thesis")]
        for level in hierarchy.levels[1:]:
            counts = (f"{count:,}" for count in (level.candidates, level.families, level.kept.sum()))
            rows.append((str(level.order), *counts, str(THESIS_KEPT.get(level.order, ""))))
        yield Note("Levels", (hierarchy.stopped,) if hierarchy.stopped else (), rows=tuple(rows))

    def sections(self, run: Run, job: Job) -> Iterator[ReportSection]:
        """One for each of the thesis's figures of levels, and for each higher level."""
        drawn = sorted([(order, False) for order in THESIS_SUSPICIOUS] + [(order, True) for order in THESIS_KEPT])
        for number, (order, kept) in enumerate(drawn, FIRST_FIGURE):
            title = f"{'kept' if kept else 'suspicious'} compositions of {order} patches"
            theirs = (THESIS_KEPT if kept else THESIS_SUSPICIOUS)[order]
            yield ReportSection.of_thesis(number, title, partial(_level, run, order, kept), theirs)
        for order in (order for order in run.hierarchy.orders if order > max(THESIS_KEPT)):
            title = f"Kept compositions of {order} patches"
            yield ReportSection(title, partial(_level, run, order, True), place=number)


class ValidationPresenter(Presenter):
    stage = VALIDATION
    help = "Each composition's score on images that were held out."
    method = "Each composition was scored again on the held-out images, and set against those images shuffled."
    command = "run"
    step = None

    def summary(self, run: Run) -> Data:
        return {}


def _level(run: Run, order: int, kept_only: bool) -> Sheet:
    result = SearchResult(run)
    orders = result.hierarchy.orders
    if order > orders[-1]:
        raise CompfeatError(f"Level {order} was not reached: the search ended at level {orders[-1]}.")
    if order not in orders:
        raise CompfeatError(f"Doubling passes over level {order}.")
    return levels_sheet(result, [order], GlyphLabels(), "kept" if kept_only else "suspicious")

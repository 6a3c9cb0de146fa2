"""What the views of a hierarchy share: its result, the selection, and sections of glyphs."""

from collections.abc import Callable, Hashable, Sequence

import numpy as np

from compfeat_app.panels.view import View
from compfeat_app.widgets.tile_grid import Section
from compfeat_core.compositions.figures.levels import label, level_title
from compfeat_core.compositions.figures.overlay import OVERLAY_COLOURS
from compfeat_core.compositions.figures.settings import GlyphLabels
from compfeat_core.compositions.figures.summary import facts
from compfeat_core.compositions.hierarchy import Ref, glyph_shape
from compfeat_core.compositions.result import SearchResult, Which

GLYPH_SIDE, RELATIVE_SIDE = 54, 40
MAX_SELECTED = len(OVERLAY_COLOURS)
ALL_LABELS, NAME_ONLY = GlyphLabels(label_count=True), GlyphLabels(label_score=False)
NO_LABELS = NAME_ONLY.changed(label_rank=False)


class HierarchyView(View):
    """A view of a hierarchy and its selection."""

    filter: Which = "distinct"
    shows_numbers = False

    def show_detail(self, which: Which, numbers: bool) -> None:
        """List these compositions from now on, with or without their numbers."""
        self.filter, self.shows_numbers = which, numbers
        self._follow()

    @property
    def result(self) -> SearchResult:
        """One object for as long as the results last, so that views can tell when there is nothing new."""
        run, known = self.state.run, self.state.derived.get(self.stage)
        if known is None or known.run.results is not run.results:
            known = self.state.derived[self.stage] = SearchResult(run, self.stage)
        return known

    @property
    def selection(self) -> list[Ref]:
        """The latest last; a long edge until the user chooses."""
        result = self.result
        refs = [ref for name in self.state.figures.select if (ref := result.find(name))]
        return refs or ([result.default] if result.default else [])

    @property
    def highlights(self) -> dict[Hashable, str]:
        """Each selected composition's colour, as on the image."""
        return dict(zip(self.selection, OVERLAY_COLOURS, strict=False))

    def figure_called(self, name: str) -> str:
        return self.result.maker.figure_prefix + name

    def pick(self, ref: Ref, adding: bool = False) -> None:
        if not (self.ready and self.result.find(ref.name)):
            return
        state, before = self.state, self.selection if adding else []
        refs = [each for each in before if each != ref] if ref in before else [*before, ref]
        if len(refs) > MAX_SELECTED:
            state.said.emit(f"{MAX_SELECTED} compositions can be told apart at once; the earliest made way.")
        overlay = state.figures.overlay if state.figures.overlay in ("outlines", "heat") else "outlines"
        state.focus(select=tuple(ref.name for ref in refs[-MAX_SELECTED:]), overlay=overlay)


def level_section(result: SearchResult, order: int, ranks: np.ndarray, numbers: bool, note: str) -> Section:
    """Some ranks (k,) of a level as glyphs, with or without their numbers, under a note."""
    hierarchy, level = result.hierarchy, result.hierarchy.level(order)

    def ref(index: int) -> Ref:
        return Ref(order, int(ranks[index]))

    def text(index: int) -> str:
        fate = [] if level.kept[ranks[index]] else [result.fate(ref(index))]
        return "\n".join([*label(result, ref(index), ALL_LABELS if numbers else NO_LABELS).splitlines(), *fate])

    def index(item: Hashable) -> int | None:
        if isinstance(item, Ref) and item.order == order and item.rank in ranks:
            return int(ranks.searchsorted(item.rank))
        return None

    if not len(ranks):
        note = hierarchy.why_empty(order) if not level.kept.any() else note or "All of them are hidden."
    tested = result.validation is not None and order > 1
    marks = (tested or bool(level.probable_noise[ranks].any())) + (not level.kept[ranks].all())
    return Section(
        title=level_title(result, order) if numbers or result.is_stale(order) else f"Level {order}",
        note="Its parts have changed: Run counts it again." if result.is_stale(order) else note,
        count=len(ranks),
        shape=glyph_shape(level.cells[ranks], hierarchy.alphabet),
        side=GLYPH_SIDE if order > 2 else GLYPH_SIDE * (order + 1) // 4,
        picture=lambda at: hierarchy.glyph(ref(at)),
        label=text,
        label_lines=marks + numbers * (3 + bool(result.stability) + tested),
        label_width=9 if result.validation or order == 1 else 7,
        tooltip=lambda at: "\n".join([ref(at).name, *(f"{name}: {value}" for name, value in facts(result, ref(at)))]),
        dimmed=lambda at: result.is_doubtful(ref(at)),
        item=ref,
        index=index,
    )


def refs_section(
    result: SearchResult, title: str, refs: Sequence[Ref], note: str = "", detail: Callable[[int], str] | None = None
) -> Section:
    """`detail` gives one more line for each label."""
    hierarchy = result.hierarchy
    cells = np.vstack([np.zeros((1, 3), int), *map(hierarchy.cells, refs)])

    def text(index: int) -> str:
        name, *marks = label(result, refs[index], NAME_ONLY, with_order=True).split("\n")
        return "\n".join([name, *([detail(index)] if detail else []), *marks])

    return Section(
        title=title,
        note=note,
        count=len(refs),
        shape=glyph_shape(cells, hierarchy.alphabet),
        side=RELATIVE_SIDE,
        picture=lambda index: hierarchy.glyph(refs[index]),
        label=text,
        label_lines=2 + bool(detail),
        label_width=8,
        dimmed=lambda index: result.is_doubtful(refs[index]),
        item=lambda index: refs[index],
        index=lambda item: refs.index(item) if item in refs else None,
    )

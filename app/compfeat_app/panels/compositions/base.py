"""What the views of a hierarchy share: its result, the selection, and sections of glyphs."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from compfeat_app.panels.view import View
from compfeat_app.widgets.tile_layout import Section
from compfeat_core.compositions.figures.levels import CAUTIONS, hidden_note, label, level_title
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

    @property
    def selected_cells(self) -> list[bytes]:
        """What the selection is made of. A new level leaves that as it is, so views need not be made again."""
        return [self.result.hierarchy.cells(ref).tobytes() for ref in self.selection]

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


@dataclass(frozen=True, eq=False)
class RankedRefs(Sequence[Ref]):
    """Some ranks (k,) of one order, as the items of a section. They may be too many to make them all."""

    order: int
    ranks: np.ndarray

    def __len__(self) -> int:
        return len(self.ranks)

    def __getitem__(self, index: Any) -> Any:
        return Ref(self.order, int(self.ranks[index]))

    def __contains__(self, item: Any) -> bool:
        return item[0] == self.order and item[1] in self.ranks

    def index(self, item: Any, start: int = 0, stop: int = 0) -> int:
        return int((self.ranks == item[1]).argmax())


def level_section(result: SearchResult, order: int, which: Which, least: float, numbers: bool) -> Section:
    """Those of a level that pass a filter and the `least` stability, as glyphs, with or without their numbers."""
    ranks, note = result.ranks(order, which, False, least), hidden_note(result, order) if which == "distinct" else ""
    hierarchy, level, refs = result.hierarchy, result.hierarchy.level(order), RankedRefs(order, ranks)

    def text(index: int) -> str:
        fate = [] if level.kept[ranks[index]] else [result.fate(refs[index])]
        return "\n".join([*label(result, refs[index], ALL_LABELS if numbers else NO_LABELS).splitlines(), *fate])

    def tooltip(index: int) -> str:
        return "\n".join([refs[index].name, *(f"{name}: {value}" for name, value in facts(result, refs[index]))])

    if not len(ranks):
        note = hierarchy.why_empty(order) if not level.kept.any() else note or "All of them are hidden."
    tested = result.validation is not None and order > 1
    marks = (tested or bool(level.probable_noise[ranks].any())) + (not level.kept[ranks].all())
    return Section(
        title=level_title(result, order) if numbers or result.is_stale(order) else f"Level {order}",
        note="Its parts have changed: Run counts it again." if result.is_stale(order) else note,
        items=refs,
        shape=glyph_shape(level.cells[ranks], hierarchy.alphabet),
        side=GLYPH_SIDE if order > 2 else GLYPH_SIDE * (order + 1) // 4,
        picture=lambda at: hierarchy.glyph(refs[at]),
        label=text,
        label_lines=marks + numbers * (3 + bool(result.stability) + tested),
        label_width=9 if result.validation or order == 1 else 7,
        cautions=CAUTIONS,
        tooltip=tooltip,
        dimmed=lambda at: result.is_doubtful(refs[at]),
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
        items=refs,
        shape=glyph_shape(cells, hierarchy.alphabet),
        side=RELATIVE_SIDE,
        picture=lambda index: hierarchy.glyph(refs[index]),
        label=text,
        label_lines=2 + bool(detail),
        label_width=8,
        cautions=CAUTIONS,
        dimmed=lambda index: result.is_doubtful(refs[index]),
    )

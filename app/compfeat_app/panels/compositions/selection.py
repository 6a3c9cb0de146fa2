"""The selected compositions: their detections on the image, and the latest one's numbers, parts and matches."""

import html
import time
from functools import partial

from PySide6.QtCore import QPointF, QRectF, Signal

from compfeat_app.panels.compositions.base import HierarchyView, refs_section
from compfeat_app.panels.controls import FocusControls, PageView, zoom_tools
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import ComboBox, check_box, html_label
from compfeat_app.widgets.glyph_views import GlyphTree
from compfeat_app.widgets.layouts import Tabs, as_widget, column, halves, row, scroll_area
from compfeat_app.widgets.pane import PaneButton, exportable
from compfeat_app.widgets.tile_grid import TileGrid
from compfeat_app.widgets.tile_layout import Section
from compfeat_core.compositions.detection import CLEAR_STRENGTH, BestMatches, find_best_matches, firing_at
from compfeat_core.compositions.figures import summary
from compfeat_core.compositions.figures.gallery import match_box, match_tiles
from compfeat_core.compositions.figures.levels import member_tiles
from compfeat_core.compositions.figures.overlay import overlay
from compfeat_core.compositions.figures.settings import Selection
from compfeat_core.compositions.hierarchy import Ref
from compfeat_core.compositions.result import SearchResult
from compfeat_core.figures.sheets import Tiles
from compfeat_core.help.pages import TERM_SCHEME, WORKED_EXAMPLE, glossary
from compfeat_core.runtime.job import Job
from compfeat_core.text import format_number

CLOSE_ZOOM = 4
FACTS_WIDTH_IN_LINES = 15
SEARCH_DELAY_SECONDS = 0.08  # the overlay goes first, and a held arrow key starts no searches
CLICK_A_MATCH, NO_MATCH = "The strongest in the corpus. Click one to see it in its image.", "It matches nowhere."


class OnImage(HierarchyView):
    """The current image under the overlay of the selection."""

    spot_clicked = Signal(int, int)

    def __init__(self, state: State, stage: str) -> None:
        super().__init__(state, stage)
        self.view = view = PageView(state, close_zoom=CLOSE_ZOOM)
        view.clicked.connect(self._clicked)
        PaneButton(view, lambda: self.figure_called("overlay"))
        self.style_controls = FocusControls(state, "overlay", "backdrop")
        self.detection_controls = FocusControls(state, "min_strength", "all_alignments")
        self.detection_controls.fields["all_alignments"].setVisible(stage == "levels")
        self.states = ComboBox("The state whose posterior is mapped.", lambda index: state.focus(state=index + 1))
        style = row(self.style_controls, None, *zoom_tools(view))
        self.options = as_widget(column(style, row(self.detection_controls, self.states, None)))
        self.options.hide()
        switch = check_box("Options", self.options.setVisible, "What is drawn, over which picture, and how strictly.")
        above = row(view.stepper, switch, spacing=4, stretch=view.stepper)
        self.setLayout(column(above, self.options, view, view.key, margin=4, spacing=4, stretch=view))

    def refresh(self) -> None:
        result, refs, cells, image, view = self.result, self.selection, self.selected_cells, self.state.image, self.view
        if self.is_new("marked", result.run.corpus, cells):
            view.place = None
        labels = result.hierarchy.alphabet.labels
        focus = self.state.figures.only(Selection).changed(state=min(self.state.figures.state, len(labels)))
        self.detection_controls.setVisible(focus.overlay in ("outlines", "heat"))
        self.states.setVisible(focus.overlay == "posterior")
        self.states.offer([f"State {each}" for each in labels], focus.state - 1)
        inputs = result.run.results[self.stage].inputs
        if self.is_new("overlay", result.run.corpus, inputs, refs, cells, image, focus):
            self.fetch("overlay", lambda _: overlay(result, refs, image, focus), view.show_picture, view.show_message)

    def _clicked(self, point: QPointF) -> None:
        row, column = int(point.y()), int(point.x())
        self.view.place = (self.state.image, QRectF(column, row, 1, 1))
        self.view.show_place()
        self.spot_clicked.emit(row, column)


class Inspector(HierarchyView):
    """The latest selected composition: why it is kept, its matches, its parts and its neighbours."""

    match_chosen = Signal(int, QRectF)

    def __init__(self, state: State, stage: str) -> None:
        super().__init__(state, stage)
        self._best: BestMatches | None = None
        self._spot: tuple[int, int, int] | None = None
        self.facts, self.tree = html_label(), GlyphTree(self.pick)
        self.facts.linkActivated.connect(self._follow_link)
        self.wholes, self.neighbours, self.spot = (TileGrid(self.pick) for _ in range(3))
        self.matches, self.members = TileGrid(self._choose_match), TileGrid()
        self._pages = {
            "Matches": exportable(scroll_area(self.matches), lambda: self.figure_called("gallery")),
            "Parts": exportable(halves(self.tree, scroll_area(self.wholes)), lambda: self.figure_called("tree")),
            "Neighbours": scroll_area(self.neighbours),
            "Members": scroll_area(self.members),
            "At the spot": scroll_area(self.spot),
        }
        self.tabs = Tabs(self._pages)
        facts = scroll_area(self.facts, paper=False)
        facts.setFixedWidth(FACTS_WIDTH_IN_LINES * self.fontMetrics().height())
        self.setLayout(column(row(facts, self.tabs)))

    def refresh(self) -> None:
        result, ref = self.result, next(reversed(self.selection), None)
        self.tabs.setEnabled(ref is not None)
        self.tabs.offer(self._pages["Members"], result.hierarchy.alphabet.symmetry)
        if ref is None:
            self.facts.setText("No composition is kept. Select a state of level 1 to see where it fires.")
            self._clear()
            self._refresh_spot(result)
            return
        inputs, backdrop = result.run.results[self.stage].inputs, self.state.figures.backdrop
        if self.is_new("matches", inputs, result.hierarchy.cells(ref).tobytes(), backdrop):
            self._best = None
            self.matches.select([])
            self.matches.show_message("Looking through the corpus…")
            self.fetch("matches", partial(_matches, result, ref, backdrop), self._show, self.matches.show_message)
        if self.is_new("family", result.hierarchy, ref):
            self._show_family(result, ref)
        self._show_facts(result, ref)
        self._refresh_spot(result)
        state = self.state
        opening = self._best and not state.running and self.is_new("opened", result.run.corpus)
        if self._best and opening and not (state.figures.select or state.image):
            state.show_image(self._best.richest)  # the first image may have next to none

    def show_spot(self, row: int, column: int) -> None:
        self._spot = (self.state.image, row, column)
        self.refresh()
        self.tabs.setCurrentWidget(self._pages["At the spot"])

    def _clear(self) -> None:
        self.forget("matches")
        self.forget("family")
        self.tree.clear()
        for grid in (self.wholes, self.neighbours, self.matches, self.members):
            grid.show_sections([])

    def _show_facts(self, result: SearchResult, ref: Ref) -> None:
        images = f"{self._best.images:,} of {len(result.run.corpus):,}" if self._best else "…"
        rows = [*summary.facts(result, ref) * self.shows_numbers, ("Fires in images", images)]
        table = "".join(_table_row(name, value) for name, value in rows)
        fate = html.escape(summary.fate(result, ref))
        if other := result.rival(ref) or result.variants.get(ref):
            fate = fate.replace(other.name, f'<a href="{other.name}">{other.name}</a>', 1)
        why = f'<a href="{TERM_SCHEME}{WORKED_EXAMPLE}">Why?</a>' * (ref.order > 1 and bool(self.state.figures.select))
        title = f"{'Composition' if ref.order > 1 else 'State'} {ref.name}"
        self.facts.setText(f"<big><b>{title}</b></big><br>{fate} {why}<table style='margin-top: 6px'>{table}</table>")

    def _follow_link(self, link: str) -> None:
        if link.startswith(TERM_SCHEME):
            self.state.help_asked.emit(link.removeprefix(TERM_SCHEME))
        else:
            self.state.focus(select=(link,))

    def _show_family(self, result: SearchResult, ref: Ref) -> None:
        hierarchy, level = result.hierarchy, result.hierarchy.level(ref.order)
        self.tree.show_tree(ref, hierarchy.parts, lambda part: (hierarchy.glyph(part), part.name))
        note = "Its poses under the symmetry. They are counted, ranked and found as one."
        self.members.show_sections([Section.of(member_tiles(result, ref), side=40, note=note)])
        wholes = hierarchy.used_in(ref)
        note = "" if wholes else "Nothing that is kept."
        self.wholes.show_sections([refs_section(result, "Used in", wholes, note)])

        def at_distances(title: str, refs: list[Ref], losers: list[Ref], note: str) -> Section:
            distances = level.distance[[each.rank for each in losers]]
            return refs_section(result, title, refs, note, lambda at: f"at {format_number(distances[at])}")

        pruned, rival = hierarchy.pruned_by(ref), result.rival(ref)
        sections = [at_distances("Beaten by", [rival], [ref], "")] if rival else []
        if variants := [each for each, same in result.variants.items() if same == ref]:
            note = "They fire only where it does."
            sections.append(refs_section(result, "With plain cells attached", variants, note))
        note = "Similar, but ranked lower. Click one to see why it was dropped." if pruned else "No neighbour."
        self.neighbours.show_sections([*sections, at_distances("It pruned", pruned, pruned, note)])

    def _show(self, made: tuple[BestMatches, Tiles]) -> None:
        self._best, tiles = made
        self.matches.show_sections([Section.of(tiles, side=60, note=CLICK_A_MATCH if tiles.tiles else NO_MATCH)])
        self.facts.setToolTip(f"It fires in an image that has a detection of strength {CLEAR_STRENGTH} or more.")
        self._follow()

    def _choose_match(self, index: int) -> None:
        if self._best:
            match = self._best.matches[index]
            self.matches.select([index])
            self.match_chosen.emit(match.image, QRectF(*match_box(self.result, self.selection[-1], match)))

    def _refresh_spot(self, result: SearchResult) -> None:
        if self.is_new("corpus", result.run.corpus):
            self._spot = None
        focus, spot = self.state.figures, self._spot if self._spot and self._spot[0] == self.state.image else None
        self.spot.select(self.highlights, reveal=False)
        self.tabs.offer(self._pages["At the spot"], spot)
        which = self.filter
        if not self.is_new("spot", result.hierarchy, spot, focus.min_strength, focus.all_alignments, which):
            return
        if spot is None:
            self.stop("spot")
            return

        def work(_: Job) -> list[Section]:
            every = firing_at(result.layer, result.hierarchy, *spot, focus.min_strength, focus.all_alignments)
            shown = {order: result.ranks(order, which) for order in result.hierarchy.orders}
            found = [(ref, strength) for ref, strength in every if ref.rank in shown[ref.order]]
            hidden = f"Hidden, as in the grid: {len(every) - len(found):,}." * (len(found) < len(every))
            note = hidden if every else "Nothing fires here above the threshold."
            title, refs = f"At row {spot[1]}, column {spot[2]}", [ref for ref, _ in found]
            return [refs_section(result, title, refs, note, lambda at: f"{found[at][1]:.2f}")]

        self.fetch("spot", work, self.spot.show_sections)


def _table_row(name: str, value: str) -> str:
    if (term := name.lower().removeprefix("by ")) in glossary():
        name = f'<a href="{TERM_SCHEME}{term}">{name}</a>'
    return f"<tr><td>{name}&nbsp;&nbsp;</td><td>{html.escape(value)}</td></tr>"


def _matches(result: SearchResult, ref: Ref, backdrop: str, job: Job) -> tuple[BestMatches, Tiles]:
    time.sleep(SEARCH_DELAY_SECONDS)
    job.check()
    found = find_best_matches(result.layer, result.hierarchy.cells(ref), job)
    return found, match_tiles(result, ref, found.matches, backdrop, job)

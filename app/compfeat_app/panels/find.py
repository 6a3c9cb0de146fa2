"""Finding by example: a page to drag a box on, beside the places like it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut

import compfeat_core as compfeat
from compfeat_app.dialogs import questions
from compfeat_app.panels.controls import PageView
from compfeat_app.panels.view import View
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import ComboBox, Entry, MenuButton, button, note
from compfeat_app.widgets.layouts import Splitter, column, row, scroll_area
from compfeat_app.widgets.pane import exportable
from compfeat_app.widgets.picture_view import rectangle
from compfeat_app.widgets.tile_grid import TileGrid
from compfeat_app.widgets.tile_layout import Section
from compfeat_core.figures.sheets import Picture, Tiles
from compfeat_core.images.boxes import from_source, to_source
from compfeat_core.tasks.find.boxes import format_box
from compfeat_core.tasks.find.figures import hit_tiles, page_picture
from compfeat_core.tasks.find.result import Hits
from compfeat_core.tasks.find.settings import FindSettings, Search, as_settings, searches_of, with_new_search
from compfeat_core.tasks.find.stage import FIND

DRAGGING = (
    "Drag a box round a word or a shape to start a search. Scroll to zoom; drag with Shift or the right button to pan."
)
ADDING = "Drag a box round a place that the search missed."
MARKING = "Click a hit to go there. Mark it right (R) or wrong (W) to refine the search."


class FindPanel(View):
    """A page to drag a box on, the list of searches, and the hits of the one in view."""

    def __init__(self, state: State, stage: str) -> None:
        super().__init__(state, stage)
        self.page, self.grid, self.status = PageView(state, boxed=self._take_box), TileGrid(self._choose), note()
        self.searches = ComboBox("The searches so far.", lambda index: state.focus(query=index + 1), shrinks_to=8)
        self.searches.setPlaceholderText("No searches yet")
        self.right = button("Right", partial(self._mark, "right"), "Look for more like this hit (R).")
        self.wrong = button("Wrong", partial(self._mark, "wrong"), "Drop this hit, and avoid its like (W).")
        self.add = button("Add a place", self._follow, "Mark as right a place that the search missed, by a box.")
        self.add.setCheckable(True)
        self.more = MenuButton("More", self._more)
        self._listed: Hits | None = None
        """The hits whose tiles are in view."""
        self._chosen: int | None = None
        self._next: int | None = None
        """The row to go on to, once the search that a mark began has ended."""
        for key, target in (("R", self.right), ("W", self.wrong)):
            QShortcut(QKeySequence(key), self, target.click, context=Qt.ShortcutContext.WidgetWithChildrenShortcut)
        listing = exportable(scroll_area(self.grid))
        left = column(self.page.tools(), self.page, self.page.key, note(DRAGGING), margin=4, stretch=self.page)
        searches = row(self.searches, self.more, stretch=self.searches)
        marks = row(self.right, self.wrong, self.add, None)
        right = column(searches, marks, self.status, listing, margin=4, stretch=listing)
        self.setLayout(column(Splitter("finding", {left: 4, right: 3})))

    @property
    def figure_name(self) -> str:
        return "hits" if self.ready and len(self.state.run.hits) else ""

    @property
    def _asked(self) -> list[Search]:
        return searches_of(self.state.run.settings.only(FindSettings))

    @property
    def _search(self) -> Search | None:
        """The one in view."""
        return next(reversed(self._asked[: self.state.figures.query]), None)

    def refresh(self) -> None:
        state, run, asked, search = self.state, self.state.run, self._asked, self._search
        hits, image, made = run.hits, state.image, [each.box for each in searches_of(FIND.made_with(run))]
        query = asked.index(search) if search else -1
        rows = np.flatnonzero(hits.queries == (query if search and made[query : query + 1] == [search.box] else -1))
        if self.is_new("hits", hits, query, len(rows)):
            self._listed = self._chosen = self.page.place = None
            if len(rows):
                self.fetch("hits", partial(hit_tiles, run, hits, rows), partial(self._show_hits, hits))
            else:
                self.stop("hits")
                self.grid.show_sections([])
        if self.is_new("page", hits, query, len(rows), image):
            self.fetch("page", lambda _: page_picture(run, hits, rows, image), self._show_page)
        stale = run.status(self.stage) == "stale"
        markable = not stale and self._chosen is not None and not hits.known[self._chosen]
        self.right.setEnabled(bool(markable))
        self.wrong.setEnabled(bool(markable))
        self.searches.offer([each.name for each in asked], query)
        for control in (self.searches, self.more, self.add):
            control.setEnabled(bool(search))
        self.add.setChecked(bool(search) and self.add.isChecked())
        self.status.setText(self._status(hits, rows, stale))

    def _status(self, hits: Hits, rows: np.ndarray, stale: bool) -> str:
        if self.add.isChecked():
            return ADDING
        if stale and not FIND.quick_update(self.state.run):
            return "The settings have changed: press Run to search again."
        if stale or (len(rows) and self._listed is None):
            return "Searching…"
        if not len(rows) or not (search := self._search):
            return "The places that look like your box will be listed here, best first."
        if hits.known[rows].all():
            return "Nothing else is like this box. It may be blank: drag another."
        right, wrong = len(search.right), len(search.wrong)
        return MARKING + f" So far: {right:,} right, {wrong:,} wrong." * bool(right or wrong)

    def _more(self) -> Iterator[Entry]:
        yield "Rename This Search…", self._rename
        yield "Clear Its Marks", lambda: self._edit(right=(), wrong=())
        yield "Remove It", lambda: self._store([each for each in self._asked if each != self._search])
        yield None
        yield "Write the Hits as Crops…", self._save_crops

    def _take_box(self, box: np.ndarray) -> None:
        corpus, image, search = self.state.run.corpus, self.state.image, self._search
        place, self._next = format_box(corpus, image, to_source(corpus, image, box)), None
        if search and self.add.isChecked():
            self.add.setChecked(False)
            self._edit(right=(*search.right, place))
        else:
            self._store(with_new_search(self._asked, place))
            self.state.focus(query=len(self._asked))

    def _mark(self, mark: str) -> None:
        hits, hit = self._listed, self._chosen
        if hits is not None and hit is not None:
            self._next = hit + (mark == "right")
            self.grid.setFocus()  # the button is about to be disabled
            place = format_box(self.state.run.corpus, hits.images[hit], hits.boxes[hit])
            self._edit(**{mark: (*getattr(self._search, mark), place)})

    def _rename(self) -> None:
        if self._search and (name := questions.text(self, "Rename the search", "Name", self._search.name)):
            self._edit(name=name)

    def _edit(self, **changes: Any) -> None:
        self._store([replace(each, **changes) if each == self._search else each for each in self._asked])

    def _store(self, searches: list[Search]) -> None:
        with self.state.showing_errors():
            self.state.change_settings(**as_settings(searches))

    def _save_crops(self) -> None:
        if folder := questions.folder(self, "Write the crops into a folder"):
            self.state.write_by(folder, compfeat.find, self.state.bare, crops=folder)

    def _choose(self, hit: int) -> None:
        if (hits := self._listed) is not None:
            self._chosen, image = hit, int(hits.images[hit])
            self.grid.select([hit])
            self.page.go_to(image, rectangle(from_source(self.state.run.corpus, image, hits.boxes[hit])))

    def _show_hits(self, hits: Hits, tiles: Tiles) -> None:
        self._listed, following, self._next = hits, self._next, None
        self.grid.show_sections([Section.of(tiles, side=min(tiles.tiles[0].shape[:2]))])  # not enlarged
        if following is None:
            self.grid.select([])
            self.grid.scroll_to_section(0)
            self.page.set_mark(None)
        else:
            self._choose(min(following, tiles.items[-1]))
        self._follow()

    def _show_page(self, picture: Picture) -> None:
        first, zoom = self.page.picture is None, self.page.zoom
        self.page.show_picture(picture)
        self.page.look_at(self.page.centre, zoom)  # pages differ a little in size
        if first:
            self.page.fit_width_if_tall()

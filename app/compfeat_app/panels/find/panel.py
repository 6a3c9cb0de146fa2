"""Finding by example: a page to drag a box on, beside the places like it."""

from functools import partial

import numpy as np
from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QKeySequence, QShortcut

from compfeat_app.panels.controls import FocusControls, ImageStepper, zoom_tools
from compfeat_app.panels.view import View
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import Splitter, as_widget, button, column, label, row, scroll_area
from compfeat_app.widgets.box_view import BoxView
from compfeat_app.widgets.legend import Key
from compfeat_app.widgets.pane_button import PaneButton
from compfeat_app.widgets.tile_grid import TileGrid
from compfeat_app.widgets.tile_layout import Section
from compfeat_core.figures.sheets import Picture, Tiles
from compfeat_core.images.boxes import from_source, to_source
from compfeat_core.tasks.find.figures import hit_tiles, page_picture
from compfeat_core.tasks.find.hits import Hits
from compfeat_core.tasks.find.places import written

DRAGGING = "Drag a box round a word or a shape. Scroll to zoom; drag with Shift or the right button to pan."
MARKING = "Click a hit to go there. Mark it right (R) or wrong (W) to refine the search."


class FindingPanel(View):
    def __init__(self, state: State, stage: str) -> None:
        super().__init__(state, stage)
        self.page, self.key, self.grid = BoxView(), Key(), TileGrid()
        self.status, self.query = label(muted=True, wrap=True), FocusControls(state, ["query"])
        self.right = button("Right", partial(self._mark, "right_hit"), "Look for more like this hit (R).")
        self.wrong = button("Wrong", partial(self._mark, "wrong_hit"), "Drop this hit, and avoid its like (W).")
        self.clear = button("Clear marks", lambda: state.change_settings(right_hit=(), wrong_hit=()))
        self._listed: Hits | None = None
        """The hits whose tiles are in view."""
        self._chosen: int | None = None
        self._next: int | None = None
        """The row to go on to, once the search that a mark began has ended."""
        for key, target in (("R", self.right), ("W", self.wrong)):
            QShortcut(QKeySequence(key), self, target.click, context=Qt.ShortcutContext.WidgetWithChildrenShortcut)
        self.page.boxed.connect(self._search)
        self.page.turned.connect(state.turn_image)
        self.grid.picked.connect(lambda hit, _: self._choose(hit))
        stepper, listing = ImageStepper(state), scroll_area(self.grid)
        PaneButton(listing)
        bar = row(stepper, *zoom_tools(self.page), spacing=4, stretch=stepper)
        left = column(bar, self.page, self.key, label(DRAGGING, muted=True, wrap=True), margin=4, stretch=self.page)
        marks = row(self.right, self.wrong, self.clear, None, self.query)
        right = column(marks, self.status, listing, margin=4, stretch=listing)
        self.setLayout(column(Splitter("finding", {as_widget(left): 4, as_widget(right): 3})))

    @property
    def figure_name(self) -> str:
        return "hits" if self.ready and len(self.state.run.value(self.stage)) else ""

    def refresh(self) -> None:
        state, run = self.state, self.state.run
        hits, image = run.value(self.stage), state.image
        query = min(state.figures.query, len(run.results[self.stage].settings.example))
        rows = np.flatnonzero(hits.queries == query - 1)
        if self.is_new("hits", hits, query):
            self._listed = self._chosen = None
            if len(rows):
                self.fetch("hits", partial(hit_tiles, run, hits, rows), partial(self._show_hits, hits), state.fail)
            else:
                self.stop("hits")
                self.grid.show_sections([])
        if self.is_new("page", hits, query, image):
            self.fetch("page", lambda _: page_picture(run, hits, rows, image), self._show_page, state.fail)
        stale, single = run.status(self.stage) == "stale", len(run.settings.example) == 1
        markable = single and not stale and self._chosen is not None and not hits.known[self._chosen]
        self.right.setEnabled(bool(markable))
        self.wrong.setEnabled(bool(markable))
        self.clear.setEnabled(bool(run.settings.right_hit or run.settings.wrong_hit))
        self.query.setVisible(len(run.settings.example) > 1)
        self.status.setText(self._status(hits, rows, stale))

    def _status(self, hits: Hits, rows: np.ndarray, stale: bool) -> str:
        run = self.state.run
        if stale and (len(run.settings.example) > 1 or not run.can_resume(self.stage)):
            return "The settings have changed: press Run to search again."
        if stale or (len(rows) and self._listed is None):
            return "Searching…"
        if not len(rows):
            return "The places that look like your box will be listed here, best first."
        if hits.known[rows].all():
            return "Nothing else is like this box. It may be blank: drag another."
        if len(run.settings.example) > 1:
            return "Click a hit to go there."
        right, wrong = len(run.settings.right_hit), len(run.settings.wrong_hit)
        return MARKING + f" So far: {right:,} right, {wrong:,} wrong." * bool(right or wrong)

    def _search(self, box: QRect) -> None:
        corpus, image = self.state.run.corpus, self.state.image
        source = to_source(corpus, image, np.array([box.y(), box.x(), box.height(), box.width()]))
        self._next = None
        self.state.change_settings(example=(written(corpus, image, source),))

    def _mark(self, setting: str) -> None:
        run, hits, hit = self.state.run, self._listed, self._chosen
        if hits is not None and hit is not None:
            self._next = hit + (setting == "right_hit")
            self.grid.setFocus()  # the button is about to be disabled
            place = written(run.corpus, hits.images[hit], hits.boxes[hit])
            self.state.change_settings(**{setting: (*getattr(run.settings, setting), place)})

    def _choose(self, hit: int) -> None:
        if self._listed is not None:
            self._chosen = hit
            self.grid.select([hit])
            self.state.focus(image=int(self._listed.images[hit]) + 1)
            self._go_to_chosen()

    def _show_hits(self, hits: Hits, tiles: Tiles) -> None:
        self._listed, following, self._next = hits, self._next, None
        self.grid.show_sections([Section.of(tiles, side=min(tiles.tiles[0].shape[:2]))])  # not enlarged
        if following is None:
            self.grid.select([])
            self.grid.scroll_to_section(0)
            self.page.mark = None
            self.page.update()
        else:
            self._choose(min(following, len(hits) - 1))
        self._follow()

    def _show_page(self, picture: Picture) -> None:
        first, zoom = self.page.picture is None, self.page.zoom
        self.page.show_picture(picture)
        self.page.look_at(self.page.centre, zoom)  # pages differ a little in size
        self.key.show_key(picture.legend, None)
        if first:
            self.page.fit_width_if_tall()
        self._go_to_chosen()

    def _go_to_chosen(self) -> None:
        hits, hit, image = self._listed, self._chosen, self.state.image
        self.page.mark = None
        if hits is not None and hit is not None and hits.images[hit] == image:
            top, left, height, width = from_source(self.state.run.corpus, image, hits.boxes[hit]).tolist()
            self.page.mark = QRectF(left, top, width, height)
            self.page.look_at(self.page.mark.center(), self.page.zoom)
        self.page.update()

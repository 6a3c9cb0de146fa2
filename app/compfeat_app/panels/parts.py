"""Parts and wholes: the layers, beside an image or the learning, beside the chosen part."""

from functools import partial
from typing import cast

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QBoxLayout

from compfeat_app.panels.concordance import Concordance
from compfeat_app.panels.controls import FocusControls, PageView
from compfeat_app.panels.view import View
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import check_box, note
from compfeat_app.widgets.layouts import Splitter, Tabs, as_widget, column, row, scroll_area
from compfeat_app.widgets.pane import PaneButton, exportable
from compfeat_app.widgets.picture_view import PicturePane, rectangle
from compfeat_app.widgets.sheet_view import SheetView
from compfeat_app.widgets.tile_grid import TileGrid
from compfeat_app.widgets.tile_layout import Section
from compfeat_core.figures.sheets import Picture, Sheet, Tiles
from compfeat_core.parts.figures import (
    FADED,
    MATCHES_TITLE,
    anatomy_pictures,
    image_picture,
    layers_sheet,
    part_sheet,
    rounds_sheet,
)
from compfeat_core.parts.occurrences import matches_in, part_occurrences, wholes_in
from compfeat_core.parts.result import NOTHING, PartMatches
from compfeat_core.parts.stage import PARTS
from compfeat_core.pipeline import Run
from compfeat_core.runtime.job import Job

MOST_BOXES = 30
DRAG = "Drag a box round a thing, to give the size of a whole."
WAITING = "Edges are joining into parts. Then the wholes appear here, and sharpen round by round."


class SizeView(View):
    """An image on which a dragged box sets the size of a whole."""

    def __init__(self, state: State, stage: str = "images") -> None:
        super().__init__(state, stage)
        self.page, self.hint = PageView(state, boxed=self._set_size), note()

    def say(self, words: str) -> None:
        """Under the image, unless a new size is waiting to be used."""
        run = self.state.run
        size, made = run.settings.whole_size, run.results.get(PARTS.name)
        waiting = size and (made is None or made.settings.whole_size != size)
        self.hint.setText(f"Press Run to look for wholes of about {size:,} pixels." if waiting else words)

    def _set_size(self, box: np.ndarray) -> None:
        if not self.state.run.learned:
            self.state.change_settings(whole_size=int(box[2:].max()))


class SizeHeader(SizeView):
    """Above the empty panel, so that the size can be given before anything is learned."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.page.preferred_height = 320
        self.content = as_widget(column(self.page.stepper, self.page, self.hint, stretch=self.page))
        self.content.hide()
        self.setLayout(column(self.content))

    def refresh(self) -> None:
        run, image, page = self.state.run, self.state.image, self.page
        self.content.setVisible(wanted := not run.coherent(PARTS.name) and not self.state.running)
        self.say(f"{DRAG} Or leave it to be worked out.")
        if wanted and self.is_new("page", run.corpus, image):
            self.fetch("page", lambda _: image_picture(run, image, NOTHING), page.show_picture, page.show_message)


class WholesOnImage(SizeView):
    """Boxes on the wholes, or on the matches of a chosen smaller part, over one whole taken apart."""

    def __init__(self, state: State, stage: str) -> None:
        super().__init__(state, stage)
        self.wanted: np.ndarray | None = None
        """A box in the image that is about to be shown. The whole there is taken apart."""
        self._wholes = NOTHING
        self.steps = [PicturePane() for _ in range(3)]
        self.anatomy = as_widget(row(*self.steps, stretch=list(self.steps)))
        self.page.clicked.connect(self._click)
        PaneButton(self.page, "whole-apart")
        self.setLayout(column(self.page.stepper, self.page, self.hint, self.anatomy, margin=4, stretch=self.page))

    def resizeEvent(self, _: QResizeEvent) -> None:
        for pane in self.steps:  # squares, which leave most of the height to the image
            pane.view.setFixedHeight(min(self.width() // len(self.steps) - 6, self.height() // 3))

    def show_part(self, part: int) -> None:
        """Choose a part. For a whole that this image lacks, turn to the image of its best match."""
        found = self.state.run.parts.found
        rows = np.flatnonzero(found.ids == part)
        rows = rows[np.argsort(found.images[rows] != self.state.image, kind="stable")]
        self.wanted = found.boxes[rows[0]] if len(rows) else None
        self.state.focus(part=part, image=1 + int(found.images[rows[0]] if len(rows) else self.state.image))

    def refresh(self) -> None:
        run, image, focus = self.state.run, self.state.image, self.state.figures
        smaller = focus.part if 0 <= focus.part < run.parts.hierarchy.first_whole else None

        def search(job: Job) -> tuple[PartMatches, Picture]:
            wholes = wholes_in(run, [image], job)
            boxed = wholes if smaller is None else matches_in(run, smaller, [image], job, MOST_BOXES)
            return wholes, image_picture(run, image, boxed)

        if self.is_new("page", run.parts, image, smaller):
            self._wholes = NOTHING
            self.forget("anatomy")
            self.fetch("page", search, self._show, self.page.show_message)
        elif self._wholes and (box := self.wanted) is not None:
            self.wanted = None
            self.state.focus(match=self._nearest(box[:2] + box[2:] / 2) + 1)
        elif self._wholes and self.is_new("anatomy", wholes := self._wholes, at := min(focus.match, len(wholes)) - 1):
            self.page.set_mark(rectangle(wholes.boxes[at]) if len(wholes) > 1 and smaller is None else None)
            self.fetch("anatomy", lambda _: anatomy_pictures(run, wholes, at), self._show_anatomy)
        boxes = f"Boxes show {run.parts.name(smaller)}." if smaller is not None else "Click a whole to take it apart."
        self.say(f"{boxes if self._wholes or smaller is not None else 'No whole is found in this image.'} {DRAG}")

    def _show(self, made: tuple[PartMatches, Picture]) -> None:
        self._wholes = made[0]
        self.page.show_picture(made[1])
        self.anatomy.setVisible(bool(self._wholes))
        if self.state.figures.match > max(len(self._wholes), 1):
            self.state.focus(match=1)
        self._follow()

    def _show_anatomy(self, pictures: tuple[Picture, ...]) -> None:
        for pane, picture in zip(self.steps, pictures, strict=True):
            pane.show_pane(picture)

    def _nearest(self, point: np.ndarray) -> int:
        boxes = self._wholes.boxes
        return int((np.abs(boxes[:, :2] + boxes[:, 2:] / 2 - point) / boxes[:, 2:]).max(axis=1).argmin())

    def _click(self, point: QPointF, _: bool) -> None:
        if self._wholes:
            at = self._nearest(np.array([point.y(), point.x()]))
            self.state.focus(match=at + 1, part=int(self._wholes.ids[at]))


class PartConcordance(Concordance):
    """Every match of the chosen part, or of all the wholes."""

    def __init__(self, state: State, stage: str) -> None:
        super().__init__(state, stage)
        self.every = check_box("Of every whole", lambda _: self._follow(), "List them all, not only the chosen part.")
        cast(QBoxLayout, self.layout()).addLayout(row(self.summary, self.every, margin=4, stretch=self.summary))

    def refresh(self) -> None:
        run, ids = self.state.run, () if self.every.isChecked() else (self.state.figures.part,)
        self.search(lambda job: part_occurrences(run, ids, job), ids, run.parts)


class PartsPanel(View):
    """While it learns it shows EM's rounds, and afterwards an image."""

    def __init__(self, state: State, stage: str) -> None:
        super().__init__(state, stage)
        self.layers, self.inspector, self.rounds = TileGrid(self._pick), TileGrid(self._pick), SheetView()
        self.on_image, self.concordance = WholesOnImage(state, stage), PartConcordance(state, stage)
        self.tabs = Tabs({"In an image": self.on_image, "Learning": self.rounds, "Every match": self.concordance})
        self.concordance.chosen.connect(self._go_to)
        layers = exportable(scroll_area(self.layers), "parts")
        inspector = exportable(scroll_area(self.inspector), "part")
        choices = row(FocusControls(state, "part_shape", "all_parts"), None, margin=4)
        left = column(choices, layers, spacing=0, stretch=layers)
        self.setLayout(column(Splitter(stage, {left: 33, self.tabs: 39, inspector: 28})))

    @property
    def figure_name(self) -> str:
        if self.tabs.currentWidget() is self.rounds and self.rounds.sheet:
            return "whole-rounds"
        return "wholes" if self.ready and self.state.run.parts.found else "parts"

    def refresh(self) -> None:
        run, focus, inspector = self.state.run, self.state.figures, self.inspector
        parts, done = run.parts, run.results[self.stage].complete
        if self.is_new("done", done):
            self.tabs.setCurrentWidget(self.on_image if done else self.rounds)
            for view in (self.on_image, self.concordance):
                self.tabs.setTabEnabled(self.tabs.indexOf(view), done)
        if self.is_new("layers", parts, focus.part_shape, focus.all_parts):
            self.fetch("layers", lambda _: layers_sheet(parts, focus.part_shape, focus.all_parts, 0), self._show_layers)
        if self.is_new("rounds", parts):
            if parts.hierarchy.wholes:
                self.fetch("rounds", lambda _: rounds_sheet(parts), self.rounds.show_sheet, self.rounds.show_message)
            else:
                self.stop("rounds")
                self.rounds.show_message("No whole was found." if done else WAITING)
        if self.is_new("part", parts, focus.part):
            self.fetch("part", partial(_inspect, run, focus.part), inspector.show_sections, inspector.show_message)
        self.layers.select([focus.part if focus.part >= 0 else parts.hierarchy.first_whole])
        if self.is_new("opened", done) and done and parts.found and focus.part < 0 and not self.state.image:
            self.on_image.show_part(parts.hierarchy.first_whole)  # the first image may hold another whole

    def _show_layers(self, sheet: Sheet) -> None:
        faded = any(any(each.dimmed) for each in _grids(sheet))
        sections = [Section.of(each, side=48) for each in _grids(sheet)]
        self.layers.show_sections([Section(note=FADED)] * faded + sections)

    def _pick(self, item: int | tuple[float, ...]) -> None:
        """An id; or a match, as its image and its box."""
        if isinstance(item, tuple):
            self.on_image.wanted = np.array(item[1:])
            self._go_to(int(item[0]))
        else:
            self.on_image.show_part(item)

    def _go_to(self, image: int) -> None:
        self.tabs.setCurrentWidget(self.on_image)
        self.state.show_image(image)


def _grids(sheet: Sheet) -> list[Tiles]:
    return [pane for pane in sheet.panes if isinstance(pane, Tiles)]


def _inspect(run: Run, part: int, job: Job) -> list[Section]:
    sheet, matches = part_sheet(run, run.parts.part(part), job, 0)
    places = [(image, *box) for image, box in zip(matches.images.tolist(), matches.boxes.tolist(), strict=True)]
    grids = (Section.of(each, side=48, items=places * (each.title == MATCHES_TITLE)) for each in _grids(sheet))
    return [Section(title=sheet.title, note=sheet.caption), *grids]

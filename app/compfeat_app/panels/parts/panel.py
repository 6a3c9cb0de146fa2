"""Parts and wholes: the layers, beside an image or the learning, beside the chosen part."""

from typing import cast

import numpy as np
from PySide6.QtWidgets import QBoxLayout, QTabWidget

from compfeat_app.panels.concordance import Concordance
from compfeat_app.panels.controls import FocusControls
from compfeat_app.panels.parts.on_image import WholesOnImage
from compfeat_app.panels.view import View
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import Splitter, as_widget, check_box, column, row, scroll_area
from compfeat_app.widgets.pane_button import PaneButton
from compfeat_app.widgets.sheet_view import SheetView
from compfeat_app.widgets.tile_grid import TileGrid
from compfeat_app.widgets.tile_layout import Section
from compfeat_core.figures.sheets import Sheet, Tiles
from compfeat_core.parts.figures import FADED, MATCHES_TITLE, layers_sheet, part_sheet, rounds_sheet
from compfeat_core.parts.occurrences import part_occurrences
from compfeat_core.runtime.job import Job

WAITING = "Edges are joining into parts. Then the wholes appear here, and sharpen round by round."


def _grids(sheet: Sheet) -> list[Tiles]:
    return [pane for pane in sheet.panes if isinstance(pane, Tiles)]


class PartConcordance(Concordance):
    """Every match of the chosen part, or of all the wholes."""

    def __init__(self, state: State, stage: str) -> None:
        super().__init__(state, stage)
        self.every = check_box("Of every whole", lambda _: self._follow(), "List them all, not only the chosen part.")
        cast(QBoxLayout, self.layout()).addLayout(row(self.every, margin=4))

    def refresh(self) -> None:
        run, ids = self.state.run, () if self.every.isChecked() else (self.state.figures.part,)
        self.search(lambda job: part_occurrences(run, ids, job), ids, run.parts)


class PartsPanel(View):
    """While it learns it shows EM's rounds, and afterwards an image."""

    def __init__(self, state: State, stage: str) -> None:
        super().__init__(state, stage)
        self.layers, self.inspector, self.rounds = TileGrid(), TileGrid(), SheetView()
        self.on_image, self.concordance, self.tabs = (
            WholesOnImage(state, stage),
            PartConcordance(state, stage),
            QTabWidget(),
        )
        self.tabs.addTab(self.on_image, "In an image")
        self.tabs.addTab(self.rounds, "Learning")
        self.tabs.addTab(self.concordance, "Every match")
        for grid in (self.layers, self.inspector):
            grid.picked.connect(self._pick)
        self.concordance.chosen.connect(lambda image, _: self._go_to(image))
        PaneButton(layers := scroll_area(self.layers), "parts")
        PaneButton(inspector := scroll_area(self.inspector), "part")
        choices = row(FocusControls(state, ["part_shape", "all_parts"]), None, margin=4)
        left = as_widget(column(choices, layers, spacing=0, stretch=layers))
        self.setLayout(column(Splitter(stage, {left: 33, self.tabs: 39, inspector: 28})))

    @property
    def figure_name(self) -> str:
        if self.tabs.currentWidget() is self.rounds and self.rounds.sheet:
            return "whole-rounds"
        return "wholes" if self.ready and self.state.run.parts.found else "parts"

    def refresh(self) -> None:
        run, focus = self.state.run, self.state.figures
        parts, done = run.parts, run.results[self.stage].complete
        if self.is_new("done", done):
            self.tabs.setCurrentWidget(self.on_image if done else self.rounds)
            for view in (self.on_image, self.concordance):
                self.tabs.setTabEnabled(self.tabs.indexOf(view), done)
        if self.is_new("layers", parts, focus.part_shape, focus.all_parts):
            self.fetch(
                "layers",
                lambda _: layers_sheet(parts, focus.part_shape, focus.all_parts, 0),
                self._show_layers,
                self.state.fail,
            )
        if self.is_new("rounds", parts):
            if parts.hierarchy.wholes:
                self.fetch("rounds", lambda _: rounds_sheet(parts), self.rounds.show_sheet, self.rounds.show_message)
            else:
                self.stop("rounds")
                self.rounds.show_message("No whole was found." if done else WAITING)
        if self.is_new("part", parts, focus.part):

            def inspect(job: Job) -> list[Section]:
                sheet, matches = part_sheet(run, parts.part(focus.part), job, 0)
                places = [
                    (image, *box) for image, box in zip(matches.images.tolist(), matches.boxes.tolist(), strict=True)
                ]
                grids = (
                    Section.of(each, side=48, items=places * (each.title == MATCHES_TITLE)) for each in _grids(sheet)
                )
                return [Section(title=sheet.title, note=sheet.caption), *grids]

            self.fetch("part", inspect, self.inspector.show_sections, self._say)
        self.layers.select([focus.part if focus.part >= 0 else parts.hierarchy.first_whole])

    def _show_layers(self, sheet: Sheet) -> None:
        faded = any(any(each.dimmed) for each in _grids(sheet))
        sections = [Section.of(each, side=48) for each in _grids(sheet)]
        self.layers.show_sections([Section(note=FADED)] * faded + sections)

    def _say(self, note: str) -> None:
        self.inspector.show_sections([Section(note=note)])

    def _pick(self, item: int | tuple[float, ...], _: bool) -> None:
        """An id; or a match, as its image and its box."""
        if isinstance(item, tuple):
            self.on_image.wanted = np.array(item[1:])
            self._go_to(int(item[0]))
        else:
            self.on_image.show_part(item)

    def _go_to(self, image: int) -> None:
        self.tabs.setCurrentWidget(self.on_image)
        self.state.focus(image=image + 1)

"""Every occurrence of something, cut from the originals. Only those in view are ever cut."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QRectF, Signal

from compfeat_app.dialogs import questions
from compfeat_app.panels.controls import FocusControls
from compfeat_app.panels.lazy_grid import Batch, LazyGrid
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import ElidedLabel, button
from compfeat_app.widgets.layouts import column, row, scroll_area
from compfeat_app.widgets.pane import PaneButton
from compfeat_app.widgets.picture_view import rectangle
from compfeat_app.widgets.tile_layout import Section
from compfeat_core.concordance.figures import MAX_TILE_HEIGHT, CropWindow
from compfeat_core.concordance.files import write_boxes, write_crops
from compfeat_core.concordance.result import Occurrences
from compfeat_core.images.boxes import from_source
from compfeat_core.presentation import presenter_of
from compfeat_core.runtime.job import Job
from compfeat_core.text import format_count

BATCH, IMAGES_PER_BATCH = 120, 4
FEW_SECTIONS, MAX_SECTIONS = 20, 500
MANY_FILES = 10_000


class Concordance(LazyGrid):
    """A grid of occurrences, with buttons that write their boxes and crops. Subclasses call `search`."""

    chosen = Signal(int, QRectF)
    """The image of a clicked occurrence, and its place there."""
    selection_changed = Signal()

    def __init__(self, state: State, stage: str) -> None:
        super().__init__(state, stage, self._pick)
        self.found: Occurrences | None = None
        self._window, self.summary, self._area = CropWindow(1, 1), ElidedLabel(), scroll_area(self.grid)
        PaneButton(self._area, self.listed_figure)
        self._exports = (
            button("Boxes…", self._save_boxes, "Write these occurrences as CSV, in the pixels of the source images."),
            button("Crops…", self._save_crops, "Write these occurrences into a folder, cut from the source images."),
        )
        bar = row(self.summary, FocusControls(state, "sort"), *self._exports, margin=4, stretch=self.summary)
        self.setLayout(column(bar, self._area, spacing=0, stretch=self._area))

    @property
    def selected(self) -> Occurrences | None:
        return self.found.take(np.array(list(self.grid.selected))) if self.found and self.grid.selected else None

    def listed_figure(self) -> str:
        """The name of the figure that has the same list, if there is one."""
        names = (kind.name for kind in presenter_of(self.stage).figures(self.state.run))
        return next((name for name in names if name.endswith("concordance")), "")

    def search(self, find: Callable[[Job], Occurrences], subject: object, *inputs: object) -> None:
        """Look again if anything is new. The list stays where it was scrolled to unless its `subject` is."""
        by = self.state.figures.sort
        if self.is_new("found", self.state.run.corpus, subject, by, *inputs):
            if self.is_new("subject", subject, by):
                self._area.verticalScrollBar().setValue(0)
            self._begin(None, "Looking through the images…")
            self.fetch("found", lambda job: find(job).sorted(by), self._show, self.show_message)

    def batch(self, wanted: list[int]) -> Batch:
        assert self.found is not None
        rows = np.array(wanted[:BATCH])
        images = self.found.images[rows]
        rows = rows[np.isin(images, list(dict.fromkeys(images.tolist()))[:IMAGES_PER_BATCH])]
        return rows.tolist(), partial(self._window.tiles, self.state.run, self.found.take(rows))

    def show_message(self, message: str) -> None:
        self.forget("found")
        self._begin(None, "")
        self.grid.show_message(message)

    def _begin(self, found: Occurrences | None, summary: str) -> None:
        self.forget_pictures()
        self.found = found
        self.summary.setText(summary)
        self.grid.select([])
        self.selection_changed.emit()
        for each in self._exports:
            each.setEnabled(bool(found))

    def _show(self, found: Occurrences) -> None:
        if not self.ready or self._shown["found"][0] is not self.state.run.corpus:
            self.forget("found")
            return
        corpus, self._window = self.state.run.corpus, CropWindow.around(found)
        self._begin(found, found.describe(corpus))
        starts = [0, *(np.flatnonzero(np.diff(found.images)) + 1).tolist(), len(found)]
        too_many = len(starts) > np.clip(len(found) / 2, FEW_SECTIONS, MAX_SECTIONS)  # a heading over each tile, say
        if not found or self.state.figures.sort != "page" or too_many:
            self.grid.show_sections([self._section(found, range(len(found)), "")])
            return
        sections = []
        for rows in map(range, starts, starts[1:]):
            image = found.images[rows[0]]
            group = f" ({corpus.groups[image] or 'unlabelled'})" * (len(corpus.group_names) > 1)
            sections.append(self._section(found, rows, f"{corpus.names[image]}{group}: {len(rows):,}"))
        self.grid.show_sections(sections)

    def _section(self, found: Occurrences, rows: range, title: str) -> Section:
        names = self.state.run.corpus.names

        def tooltip(place: int) -> str:
            top, left, height, width = found.boxes[row := rows[place]].tolist()
            box = f"{width}×{height} pixels at left {left:,}, top {top:,}"
            return f"{names[found.images[row]]}\n{box}\nFit {found.fits[row]:.2f}"

        def label(place: int) -> str:
            return f"{found.images[rows[place]] + 1}: " * (not title) + f"{found.fits[rows[place]]:.2f}"

        return Section(
            title=title,
            note="" if title else "Under each: its image's number, and its fit." if rows else "It occurs nowhere.",
            items=rows,
            shape=self._window.tile_shape,
            scale=MAX_TILE_HEIGHT // self._window.tile_shape[0],
            picture=lambda place: self.picture(rows[place]) if self.found is found else None,
            label=label,
            label_lines=1,
            label_width=4 if title else 9,
            tooltip=tooltip,
        )

    def _pick(self, row: int, adding: bool) -> None:
        if self.found is None:
            return
        before = list(self.grid.selected) if adding else []
        self.grid.select([each for each in before if each != row] if row in before else [*before, row])
        self.selection_changed.emit()
        if not adding:
            image = int(self.found.images[row])
            self.chosen.emit(image, rectangle(from_source(self.state.run.corpus, image, self.found.boxes[row])))

    def _save_boxes(self) -> None:
        run, found = self.state.run, self.found
        suggestion = questions.file_name(run.name, " occurrences.csv")
        if found and (path := questions.target(self, "Write the boxes", suggestion, "CSV")):
            self.state.write(path, lambda guard, job: write_boxes(run, found, path, guard, job))

    def _save_crops(self) -> None:
        run, found = self.state.run, self.found
        if not found or not (folder := questions.folder(self, "Write the crops into a folder")):
            return
        if len(found) < MANY_FILES or questions.confirm(self, f"Write {format_count(len(found), 'file')}?"):
            self.state.write(Path(folder), lambda guard, job: write_crops(run, found, Path(folder), guard, job))

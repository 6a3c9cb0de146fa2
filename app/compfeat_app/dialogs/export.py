"""Exporting a figure or a plate, with a preview of just what will be written."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtGui import QGuiApplication, QImage, QImageReader
from PySide6.QtWidgets import QDialog, QWidget

from compfeat_app.dialogs import questions
from compfeat_app.dialogs.plate_editor import PlateEditor, panel_in_view, plate_entries
from compfeat_app.panels.controls import zoom_tools
from compfeat_app.panels.notices import Banner, JobList
from compfeat_app.session.jobs import Task
from compfeat_app.session.preferences import Profile
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import ComboBox, Entry, MenuButton, PrimaryButton, button, label, note, timer
from compfeat_app.widgets.form import Form
from compfeat_app.widgets.layouts import as_widget, column, row, scroll_area
from compfeat_app.widgets.picture_view import PictureView
from compfeat_core.errors import CompfeatError
from compfeat_core.figures.files import PICTURES, VECTORS, csv_text, formats, png_bytes, preview_pixels, write_sheet
from compfeat_core.figures.layout import Layout
from compfeat_core.figures.sheets import Picture, Sheet, pane_titles
from compfeat_core.io.outputs import Guard
from compfeat_core.pipeline import Run
from compfeat_core.presentation import FigureSettings, catalogue
from compfeat_core.presentation.plates import Panel, Plate, plate_name
from compfeat_core.presentation.summary import stale
from compfeat_core.runtime.job import Job

FORMATS = {".pdf": "vector", ".svg": "vector", ".png": "exact pixels", ".csv": "the numbers"}
FORMATS |= {".gif": "moving", ".mp4": "moving"}
PAGE = ("width", "height", "font_size", "dpi", "titles", "caption")
SIZES: dict[str, tuple[str, dict[str, Any]]] = {
    "One column": ("85 mm wide", {"width": 85, "slide": False}),
    "Two columns": ("170 mm wide", {"width": 170, "slide": False}),
    "Slide": ("16:9, in large type", {"slide": True}),
}
PREVIEW, PREVIEW_PIXELS, SETTLE_MS = "export-preview", 1300, 120
TOO_TALL = "⚠ Taller than a page: draw fewer glyphs, or set a height."
OUT_OF_DATE = "⚠ Some of these results are stale or unfinished."


class SheetCache:
    """The sheets of the latest plate. One is made again only if what it shows has changed, not just its layout."""

    def __init__(self, runs: tuple[Run, ...]) -> None:
        self._runs, self._made = runs, dict[Hashable, Sheet]()

    def whole(self, panel: Panel, job: Job) -> Sheet:
        if (sheet := self._made.get(key := self._key(panel))) is None:
            sheet = self._made[key] = panel.sheet(self._runs, job)
        return sheet

    def draw(self, plate: Plate, job: Job) -> tuple[Sheet, Layout]:
        """What the plate shows, and its page."""
        drawing = plate.sheet(lambda panel: self.whole(panel, job))
        self._made = {self._key(panel): self.whole(panel, job) for panel in plate.panels}
        return drawing, plate.layout(self._runs)

    def _key(self, panel: Panel) -> Hashable:
        uses = panel.spec(self._runs).uses
        return panel.figure, panel.run, panel.other, *(getattr(panel.settings, name) for name in uses)


def _as_image(drawing: Sheet, layout: Layout) -> QImage:
    QImageReader.setAllocationLimit(0)  # Qt's own limit is for strangers' files; `png_bytes` has ours
    if (image := QImage.fromData(png_bytes(drawing, layout))).isNull():
        raise CompfeatError("There is not enough memory to copy so large a picture: lower the resolution.")
    return image


class ExportDialog(QDialog):
    """`wanted` is the figure or plate to open on, and `pane` one of its panes, from 1."""

    def __init__(self, parent: QWidget, state: State, profile: Profile, wanted: str, pane: int = 0) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export a figure")
        self._state, self._profile, self._pane, self._runs = state, profile, pane, state.runs
        self._specs, self._sheets = catalogue.figure_specs(state.run, state.other), SheetCache(state.runs)
        self._names: list[str] = []
        self._formats: tuple[str, ...] = ()
        self.figure = ComboBox("What to draw.", self._turn_figure, shrinks_to=8)
        self.panes = ComboBox("The whole figure, or one of its panes.", self._turn, shrinks_to=8)
        self.format, self.editor = ComboBox("The kind of file.", self._choose_format), PlateEditor(state)
        self.form, self.preview = Form(FigureSettings.declared(), self._edit), PictureView("Drawing…")
        self.status, self._page_heading = note(), label("The whole plate", bold=True)
        self.banner, self.jobs = Banner(state), JobList(state)
        self.copy = button("Copy", self._copy, "Put the picture on the clipboard, or the numbers if CSV is chosen.")
        self.collect, self.save = MenuButton("Add to a plate", self._plates), PrimaryButton("Export…", self._save)
        self._settle = timer(self, SETTLE_MS, self._draw)
        self.editor.edited.connect(self._keep)
        self.finished.connect(self._stop)
        state.closing.connect(self.reject)
        state.said.connect(self.status.setText)
        self._lay_out()
        self._list(wanted)
        self._turn(pane)

    @property
    def name(self) -> str:
        return self._names[self.figure.currentIndex()]

    @property
    def plate(self) -> Plate:
        """A figure is a plate with one panel."""
        if self.name not in self._specs:
            return self._state.plates[self.figure.currentIndex()]
        return Plate((panel_in_view(self._state, self._specs[self.name], self._pane),), self._state.figures)

    @property
    def _suffix(self) -> str:
        return self._formats[self.format.currentIndex()]

    def _lay_out(self) -> None:
        sizes = row(*(button(text, partial(self._edit, **size), tip) for text, (tip, size) in SIZES.items()), spacing=3)
        settings = scroll_area(column(self.editor, self._page_heading, sizes, self.form, None), paper=False)
        heading = label("Figure", bold=True)
        left = as_widget(column(heading, self.figure, self.panes, settings, self.jobs, stretch=settings))
        left.setFixedWidth(21 * self.fontMetrics().height())
        self.figure.setMaxVisibleItems(24)
        self.save.setMinimumWidth(110)
        self.panes.hide()
        top = row(label("Preview", bold=True), None, *zoom_tools(self.preview))
        right = column(top, self.preview, stretch=self.preview)
        middle, close = row(left, right, spacing=12, stretch=right), button("Close", self.reject)
        actions = row(self.status, self.collect, self.format, self.copy, close, self.save, stretch=self.status)
        self.setLayout(column(self.banner, middle, actions, margin=12, spacing=10, stretch=middle))
        self.resize(self.parentWidget().size() * 0.9)  # type: ignore[union-attr]

    def _list(self, wanted: str) -> None:
        """The plates come first."""
        titles = {plate_name(index): f"Plate {index + 1}" for index in range(len(self._state.plates))}
        titles |= {name: spec.title for name, spec in self._specs.items()}
        self._names = list(titles)
        self.figure.offer(list(titles.values()), self._names.index(wanted) if wanted in titles else 0)

    def _plates(self) -> Iterator[Entry]:
        def added(message: str) -> None:
            self._list(self.name)
            self.status.setText(message)

        return plate_entries(self._state, self.plate.panels[0], added)

    def _edit(self, **changes: Any) -> None:
        if self.name in self._specs:
            self._state.focus(**changes)
            self._refresh()
        else:
            self._keep(replace(self.plate, settings=self.plate.settings.changed(**changes)))

    def _keep(self, plate: Plate) -> None:
        self._state.set_plate(self.figure.currentIndex(), plate)
        if plate.panels:
            self._refresh()
        else:
            self._list("")
            self._turn_figure()

    def _turn_figure(self) -> None:
        self.panes.hide()
        self._turn(0)

    def _turn(self, pane: int) -> None:
        self._pane = pane
        self._offer_formats(PICTURES)  # until it is known what else it can be
        self.preview.show_message("Drawing…")
        self._refresh()

    def _refresh(self) -> None:
        plate, spec = self.plate, self._specs.get(self.name)
        self.collect.setVisible(bool(spec))
        for widget in (self.editor, self._page_heading):
            widget.setVisible(not spec)
        if not spec:
            self.editor.show_plate(plate)
        page = PAGE[2:] if plate.settings.slide else PAGE
        values = {name: getattr(plate.settings, name) for name in (*page, *(spec.uses if spec else ()))}
        self.form.show_values(plate.settings, values | {"font_size": plate.settings.only(Layout).settled().font_size})
        self.status.setText("Drawing…")
        self._settle.start()

    def _offer_formats(self, suffixes: tuple[str, ...]) -> None:
        self._formats, last = suffixes, self._profile.export_format
        texts = [f"{suffix[1:].upper()} ({FORMATS[suffix]})" for suffix in suffixes]
        self.format.offer(texts, suffixes.index(last) if last in suffixes else 0)

    def _choose_format(self) -> None:
        self._profile.setValue("export_format", self._suffix)
        self._refresh()

    def _draw(self) -> None:
        plate, sheets, last = self.plate, self._sheets, self._profile.export_format
        across, is_figure = round(PREVIEW_PIXELS * self.devicePixelRatioF()), self.name in self._specs

        def work(job: Job) -> tuple[np.ndarray, tuple[str, ...], list[str]]:
            drawing, layout = sheets.draw(plate, job)
            pixels = preview_pixels(drawing, layout, across, last in VECTORS or last not in formats(drawing))
            return pixels, formats(drawing), pane_titles(sheets.whole(plate.panels[0], job).panes) * is_figure

        def fail(message: str) -> None:
            self.preview.show_message(message)
            self.status.clear()

        self._state.jobs.start(PREVIEW, Task(work=work, done=lambda made: self._show(plate, *made), failed=fail))

    def _show(self, plate: Plate, pixels: np.ndarray, suffixes: tuple[str, ...], panes: list[str]) -> None:
        self.preview.show_picture(Picture("", pixels))
        self.preview.fit_width_if_tall()
        self._offer_formats(suffixes)
        self.panes.offer(["All its panes", *panes], self._pane)
        self.panes.setVisible(len(panes) > 1)
        page, runs = plate.settings.only(Layout).settled(), [self._runs[panel.run] for panel in plate.panels]
        height = page.width * pixels.shape[0] / pixels.shape[1]
        outdated = any(stale(run) or "partial" in map(run.status, run.results) for run in runs)
        notes = [TOO_TALL] * (height > page.height + 1) + [OUT_OF_DATE] * outdated
        self.status.setText("  ".join([f"{page.width:g} × {height:.0f} mm", *notes]))

    def _save(self) -> None:
        stem = f"{self._state.run.name} {self.name}" if self.name in self._specs else self.name
        suggestion = questions.file_name(stem + f" pane {self._pane}" * bool(self._pane), self._suffix)
        if path := questions.target(self, "Export the figure", suggestion, self._suffix[1:].upper(), self._formats):
            plate, sheets = self.plate, self._sheets

            def write(guard: Guard, job: Job) -> None:
                drawing, layout = sheets.draw(plate, job)
                write_sheet(drawing, path, layout, guard, plate.panels[0].figure, job)

            self._state.write(path, write)

    def _copy(self) -> None:
        state, plate, sheets, numbers = self._state, self.plate, self._sheets, self._suffix == ".csv"

        def work(job: Job) -> str | QImage:
            drawing, layout = sheets.draw(plate, job)
            return csv_text(drawing) if numbers else _as_image(drawing, layout)

        def copied(made: str | QImage) -> None:
            clipboard = QGuiApplication.clipboard()
            clipboard.setText(made) if isinstance(made, str) else clipboard.setImage(made)
            state.said.emit("Copied to the clipboard.")

        state.jobs.start("copy", Task(work=work, done=copied, title="Copying the figure", writes=True))

    def _stop(self) -> None:
        self._settle.stop()
        self._state.jobs.drop(PREVIEW)

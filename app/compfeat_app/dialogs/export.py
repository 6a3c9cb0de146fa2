"""Exporting a figure, with a preview of just what will be written."""

import threading
from collections.abc import Callable, Hashable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import QTimer
from PySide6.QtGui import QGuiApplication, QImage, QImageReader
from PySide6.QtWidgets import QDialog, QWidget

from compfeat_app.dialogs import questions
from compfeat_app.jobs import Task
from compfeat_app.panels.controls import zoom_tools
from compfeat_app.state import Notice, State
from compfeat_app.widgets.basics import ComboBox, PrimaryButton, button, column, label, row, scrolled
from compfeat_app.widgets.form import Form
from compfeat_app.widgets.picture_view import PictureView
from compfeat_core.errors import CompfeatError
from compfeat_core.figures import catalogue
from compfeat_core.figures.preview import preview_pixels
from compfeat_core.figures.writing import csv_text, png_bytes, write_sheet
from compfeat_core.job import POLL_SECONDS, Job
from compfeat_core.pipeline import FigureSettings, Kind, Layout, Request
from compfeat_core.pipeline.summary import stale
from compfeat_core.sheets import Picture, Sheet

FORMATS = {"PDF": "vector", "SVG": "vector", "PNG": "exact pixels", "CSV": "the numbers"}
FORMATS |= {"GIF": "if it moves", "MP4": "if it moves"}
PAGE = ("width", "font_size", "dpi", "titles", "caption")
COLUMN_WIDTHS = {"One column": 85, "Two columns": 170}
PREVIEW_PIXELS, SETTLE_MS = 1300, 120
PAGE_HEIGHT_MM = 260
TOO_TALL = "⚠ Taller than a page: draw fewer levels, glyphs or labels."
OUT_OF_DATE = "⚠ Some results of this run are stale or unfinished."
DRAWING = threading.Lock()  # Matplotlib is not safe to use from two threads at once


class ExportDialog(QDialog):
    def __init__(self, parent: QWidget, state: State, wanted: str) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export a figure")
        self._state, self._run, self._other = state, state.run, state.other
        kinds = catalogue.kinds(self._run, self._other)
        self._kinds = list(kinds.values())
        self._made: dict[Any, Sheet] = {}
        """The latest sheet, under all that it depends on."""
        self._open, self._writing = True, dict[Hashable, str]()
        self.figure, self.format = ComboBox("What to draw.", shrinks=True), ComboBox("The kind of file.")
        self.format.addItems([f"{name} ({meaning})" for name, meaning in FORMATS.items()])
        self.form, self.preview, self.status = (
            Form(FigureSettings.declared()),
            PictureView("Drawing…"),
            label(muted=True, wrap=True),
        )
        self.widths = {
            text: button(text, partial(self._edit, "width", mm), f"{mm} mm wide") for text, mm in COLUMN_WIDTHS.items()
        }
        self.copy = button("Copy", self._copy, "Put the picture on the clipboard, or the numbers if CSV is chosen.")
        self.stop = button("Cancel", self._cancel, "Stop writing. Nothing on the disk changes.")
        self.stop.hide()
        self.save = PrimaryButton("Export…")
        self.save.setMinimumWidth(110)
        self.save.setAutoDefault(False)
        self._settle = QTimer(self, singleShot=True, interval=SETTLE_MS)
        self._settle.timeout.connect(self._draw)
        self.figure.activated.connect(self._turn)
        self.form.edited.connect(self._edit)
        self.save.clicked.connect(self._save)
        self.finished.connect(self._stop)
        self._lay_out()
        self.figure.offer([kind.title for kind in self._kinds], list(kinds).index(wanted) if wanted in kinds else 0)
        self._refresh()

    @property
    def kind(self) -> Kind:
        return self._kinds[self.figure.currentIndex()]

    def _lay_out(self) -> None:
        settings = scrolled(self.form, paper=False)
        for widget in (settings, self.figure):
            widget.setFixedWidth(20 * self.fontMetrics().height())
        self.figure.setMaxVisibleItems(24)
        left = column(label("Figure", bold=True), self.figure, row(*self.widths.values()), settings, stretch=settings)
        top = row(label("Preview", bold=True), None, *zoom_tools(self.preview))
        middle = row(left, right := column(top, self.preview, stretch=self.preview), spacing=12)
        middle.setStretchFactor(right, 1)
        actions = row(self.status, self.stop, self.format, self.copy, button("Close", self.reject), self.save)
        actions.setStretchFactor(self.status, 1)
        self.setLayout(layout := column(middle, actions, margin=12, spacing=10))
        layout.setStretchFactor(middle, 1)
        self.resize(self.parentWidget().size() * 0.86)  # type: ignore[union-attr]

    def _edit(self, name: str, value: Any) -> None:
        self._state.focus(**{name: value})
        self._refresh()

    def _turn(self) -> None:
        self.preview.show_message("Drawing…")
        self._refresh()

    def _refresh(self) -> None:
        settings = self._state.figures
        self.form.show_values(settings, {name: getattr(settings, name) for name in (*PAGE, *self.kind.uses)})
        self.status.setText("Drawing…")
        self._settle.start()

    def _with_sheet(self, use: Callable[[Sheet, Layout], Any]) -> Callable[[Job], Any]:
        """Work for a thread. The sheet is made again only if what it shows has changed, not just its layout."""
        kind, settings, made, runs = self.kind, self._state.figures, self._made, (self._run, self._other)
        key = (kind.name, *(getattr(settings, name) for name in kind.uses if name != "columns"))

        def work(job: Job) -> Any:
            if (sheet := made.get(key)) is None:
                sheet = kind.make(Request(runs[0], settings, runs[1], job))
                made.clear()
                made[key] = sheet
            while not DRAWING.acquire(timeout=POLL_SECONDS):
                job.check()
            try:
                return use(sheet, settings.only(Layout))
            finally:
                DRAWING.release()

        return work

    def _draw(self) -> None:
        across = round(PREVIEW_PIXELS * self.devicePixelRatioF())
        width = self._state.figures.width

        def show(pixels: np.ndarray) -> None:
            self.preview.show_picture(Picture("", pixels))
            self.preview.fit_width_if_tall()
            height = width * pixels.shape[0] / pixels.shape[1]
            outdated = bool(stale(self._run)) or "partial" in map(self._run.status, self._run.results)
            notes = [TOO_TALL] * (height > PAGE_HEIGHT_MM) + [OUT_OF_DATE] * outdated
            self.status.setText("  ".join([f"{width:g} × {height:.0f} mm", *notes]))

        def fail(message: str) -> None:
            self.preview.show_message(message)
            self.status.clear()

        work = self._with_sheet(lambda sheet, layout: preview_pixels(sheet, layout, across))
        self._state.jobs.start("export-preview", Task(work=work, done=show, failed=fail))

    @property
    def _format(self) -> str:
        return list(FORMATS)[self.format.currentIndex()]

    def _save(self) -> None:
        suffix = self._format.lower()
        suggestion = Path(questions.file_name(f"{self._run.name} {self.kind.name}") + f".{suffix}")
        if path := questions.target(self, "Export the figure", suggestion, f"{self._format} (*.{suffix})"):
            self._start(path, lambda sheet, layout: write_sheet(sheet, path, layout), lambda _: f"Wrote {path}")

    def _copy(self) -> None:
        def copied(made: str | QImage) -> str:
            clipboard = QGuiApplication.clipboard()
            clipboard.setText(made) if isinstance(made, str) else clipboard.setImage(made)
            return "Copied to the clipboard."

        if self._format == "CSV":
            self._start("the clipboard", lambda sheet, _: csv_text(sheet), copied)
        else:
            self._start("the clipboard", _image, copied)

    def _start(self, target: object, use: Callable[[Sheet, Layout], Any], finish: Callable[[Any], str]) -> None:
        """It goes on if the dialog is closed, and then reports to the window."""
        state, lane = self._state, ("export", target)

        def tell(message: str, otherwise: Callable[[str], None]) -> None:
            (self.status.setText if self._open else otherwise)(message)

        def ended() -> None:
            state.withdrawn.emit(self._writing.pop(lane, ""))
            if self._open:
                self.stop.setVisible(bool(self._writing))

        self._writing[lane] = f"Still writing to {target}."
        self.status.setText("Writing…")
        self.stop.show()
        task = Task(
            work=self._with_sheet(use),
            done=lambda made: tell(finish(made), state.said.emit),
            failed=lambda message: tell(message, state.fail),
            ended=ended,
            writes=True,
        )
        state.jobs.start(lane, task)

    def _cancel(self) -> None:
        for lane in list(self._writing):
            self._state.jobs.cancel(lane)
        self.status.setText("Cancelled.")

    def _stop(self) -> None:
        self._open = False
        self._settle.stop()
        self._state.jobs.drop("export-preview")
        for lane, text in self._writing.items():
            cancel = ("Cancel", partial(self._state.jobs.cancel, lane))
            self._state.noticed.emit(Notice(text, actions=(cancel,), lasting=True))


def _image(sheet: Sheet, layout: Layout) -> QImage:
    QImageReader.setAllocationLimit(0)  # Qt's own limit is for strangers' files; `png_bytes` has ours
    if (image := QImage.fromData(png_bytes(sheet, layout))).isNull():
        raise CompfeatError("There is not enough memory to copy so large a picture: lower the resolution.")
    return image

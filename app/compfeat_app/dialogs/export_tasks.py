"""The export dialog's work for other threads, and the writing that outlives it."""

import threading
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any

from PySide6.QtGui import QImage, QImageReader

from compfeat_app.session.jobs import Task
from compfeat_app.session.state import State
from compfeat_core.errors import CompfeatError
from compfeat_core.figures.files import png_bytes
from compfeat_core.figures.layout import Layout
from compfeat_core.figures.sheets import Drawing, Sheet
from compfeat_core.pipeline import Run
from compfeat_core.presentation import plate_figures
from compfeat_core.presentation.plates import Panel, Plate
from compfeat_core.runtime.job import POLL_SECONDS, Job

DRAWING = threading.Lock()  # Matplotlib is not safe to use from two threads at once


class Sheets:
    """Those of the latest plate. One is made again only if what it shows has changed, not just its layout."""

    def __init__(self, runs: tuple[Run, ...]) -> None:
        self._runs, self._made = runs, dict[Hashable, Sheet]()

    def whole(self, panel: Panel, job: Job) -> Sheet:
        if (sheet := self._made.get(key := self._key(panel))) is None:
            sheet = self._made[key] = plate_figures.whole_sheet(panel, self._runs, job)
        return sheet

    def work(self, plate: Plate, use: Callable[[Drawing, Layout], Any]) -> Callable[[Job], Any]:
        def work(job: Job) -> Any:
            drawing = plate_figures.plate_drawing(plate, lambda panel: self.whole(panel, job))
            self._made = {self._key(panel): self.whole(panel, job) for panel in plate.panels}
            while not DRAWING.acquire(timeout=POLL_SECONDS):
                job.check()
            try:
                return use(drawing, plate_figures.layout_of(plate, self._runs))
            finally:
                DRAWING.release()

        return work

    def _key(self, panel: Panel) -> Hashable:
        uses = plate_figures.spec_of(panel, self._runs).uses
        return panel.figure, panel.run, panel.other, *(getattr(panel.settings, name) for name in uses)


class Writing:
    """It goes on once the dialog is closed, and then reports to the window."""

    def __init__(self, state: State, tell: Callable[[str], None], show_busy: Callable[[bool], None]) -> None:
        self._state, self._tell, self._show_busy = state, tell, show_busy
        self.in_sight, self._lanes = True, set[Hashable]()

    def start(self, path: Path | None, work: Callable[[Job], Any], finish: Callable[[Any], str]) -> None:
        """With no path, it is for the clipboard."""
        state, lane = self._state, ("export", path)

        def tell(message: str, otherwise: Callable[[str], None]) -> None:
            (self._tell if self.in_sight else otherwise)(message)

        def ended() -> None:
            self._lanes.discard(lane)
            if self.in_sight:
                self._show_busy(bool(self._lanes))

        self._lanes.add(lane)
        self._tell("Writing…")
        self._show_busy(True)
        task = Task(
            work=work,
            done=lambda made: tell(finish(made), state.said.emit),
            failed=lambda message: tell(message, state.fail),
            ended=ended,
            title=f"Writing {path.name}" if path else "Copying the figure",
            writes=True,
        )
        state.jobs.start(lane, task)

    def cancel(self) -> None:
        for lane in list(self._lanes):
            self._state.jobs.cancel(lane)
        self._tell("Cancelled.")


def as_image(drawing: Drawing, layout: Layout) -> QImage:
    QImageReader.setAllocationLimit(0)  # Qt's own limit is for strangers' files; `png_bytes` has ours
    if (image := QImage.fromData(png_bytes(drawing, layout))).isNull():
        raise CompfeatError("There is not enough memory to copy so large a picture: lower the resolution.")
    return image

"""An image before and after under a slider, with a brush for what to fill in; and damage done on purpose."""

from itertools import pairwise
from pathlib import Path

from PySide6.QtCore import QLineF, QPointF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QSlider, QTabWidget

import compfeat_core as compfeat
from compfeat_app.dialogs import questions
from compfeat_app.panels.controls import FocusControls, ImageStepper
from compfeat_app.panels.figure_view import FigureView
from compfeat_app.panels.view import View
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import button, column, label, row, tip
from compfeat_app.widgets.pane import pane_title
from compfeat_app.widgets.picture_view import PictureView
from compfeat_core.figures.sheets import PALETTE, Picture
from compfeat_core.presentation import Request
from compfeat_core.storage.experiments import Experiment
from compfeat_core.tasks.restore.masks import format_stroke
from compfeat_core.tasks.restore.presenter import PREVIEW_SIDE, BeforeAfter, before_and_after

BRUSH_PIXELS, WIPE_STEPS = 14, 200
"""The brush is so wide on the screen, so zooming in makes it finer."""
BRUSHING = "Paint over what should be filled in. Zoom in for a finer brush; Ctrl+Z takes a stroke back."


class BrushView(PictureView):
    """While `brushing`, a drag with the left button paints, and no longer pans."""

    painted = Signal(list, int)
    """The points of a stroke, and its width, in the picture's pixels."""

    def __init__(self) -> None:
        super().__init__()
        self.brushing = False
        self._points: list[QPointF] = []

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.brushing and self.picture and event.button() == Qt.MouseButton.LeftButton:
            self._points = [self.to_world(event.position())]
        else:
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not self._points:
            super().mouseMoveEvent(event)
        elif (
            QLineF(self._points[-1], point := self.to_world(event.position())).length() * self.scale > BRUSH_PIXELS / 3
        ):
            self._points.append(point)
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if not self._points:
            super().mouseReleaseEvent(event)
            return
        points, self._points = [*self._points, self.to_world(event.position())], []
        self.painted.emit(points, max(round(BRUSH_PIXELS / self.scale), 1))

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with QPainter(self) as painter:
            painter.setPen(QPen(QColor(PALETTE[3]), BRUSH_PIXELS, c=Qt.PenCapStyle.RoundCap))
            painter.drawPolyline([self.to_screen.map(point) for point in self._points])


class BeforeAfterView(View):
    """One image under a slider, beside what was removed from it."""

    def __init__(self, state: State, stage: str) -> None:
        super().__init__(state, stage)
        self.made: BeforeAfter | None = None
        self.picture, self.removed, self.status = BrushView(), PictureView(), label(muted=True, wrap=True)
        self.picture.link([self.removed])
        self.removed.link([self.picture])
        self.picture.painted.connect(self._paint)
        self.wipe = QSlider(Qt.Orientation.Horizontal)
        self.wipe.setMaximum(WIPE_STEPS)
        self.wipe.setValue(WIPE_STEPS // 2)
        self.wipe.setToolTip(tip("Where the image as it was gives way to the restored one."))
        self.wipe.setAccessibleName("Before and after")
        self.wipe.valueChanged.connect(self._show_wipe)
        self.brush = button("Brush", self._take_brush, BRUSHING)
        self.brush.setCheckable(True)
        self.place, stepper = FocusControls(state, ["across", "down"]), ImageStepper(state)
        write = button("Write all…", self._write, "Restore every image at full size, into a folder.")
        slider = row(label("Before"), self.wipe, label("After"), stretch=self.wipe)
        left = column(slider, self.picture, stretch=self.picture)
        right = column(pane_title("What was removed, at twice the contrast"), self.removed, stretch=self.removed)
        panes, bar = row(left, right, stretch=[left, right]), row(stepper, self.brush, write, stretch=stepper)
        self.setLayout(column(bar, panes, self.place, self.status, margin=4, stretch=panes))

    @property
    def figure_name(self) -> str:
        return "restored"

    def refresh(self) -> None:
        state, run = self.state, self.state.run
        settings = state.figures.changed(image=state.image + 1)
        self.place.setVisible(bool(run.corpus.boxes[state.image, 2:].max() > PREVIEW_SIDE))
        if self.is_new("place", run.corpus, state.image, settings.across, settings.down):
            self.made = None
            for view in (self.picture, self.removed):
                view.show_message("Restoring…")
        if self.is_new("made", run.corpus, run.settings_of(self.stage), state.image, settings.across, settings.down):
            self.status.setText("Restoring…")
            self.fetch("made", lambda job: before_and_after(Request(run, settings, job=job)), self._show, self._fail)

    def _show(self, made: BeforeAfter) -> None:
        self.made = made
        self.removed.show_picture(Picture("", made.removed))
        self.status.setText(made.caption)
        self._show_wipe()

    def _fail(self, reason: str) -> None:
        self.status.setText("")
        for view in (self.picture, self.removed):
            view.show_message(reason)

    def _show_wipe(self) -> None:
        if self.made:
            self.picture.show_picture(Picture("", self.made.wiped(self.wipe.value() / WIPE_STEPS)))

    def _take_brush(self) -> None:
        self.picture.brushing = self.brush.isChecked()
        self.picture.setCursor(Qt.CursorShape.CrossCursor if self.picture.brushing else Qt.CursorShape.ArrowCursor)
        self.state.said.emit(BRUSHING * self.picture.brushing)

    def _paint(self, points: list[QPointF], width: int) -> None:
        if self.made:
            run, (top, left) = self.state.run, self.made.corner
            ends = [(point.x() + left, point.y() + top) for point in points]
            lines = (format_stroke(run.corpus.names[self.state.image], *each, width) for each in pairwise(ends))
            self.wipe.setValue(0)  # or the stroke might lie on the side that shows no change
            self.state.change_settings(stroke=(*run.settings.stroke, *lines))

    def _write(self) -> None:
        runs = Experiment(self.state.runs, self.state.active)
        if folder := questions.folder(self, "Write the restored images into a folder"):
            self.state.write(
                Path(folder), lambda guard, job: compfeat.restore(runs, out=folder, force=guard.force, job=job)
            )


class RestorePanel(View):
    """The user's own noise, and noise that is added to compare the models."""

    def __init__(self, state: State, stage: str) -> None:
        super().__init__(state, stage)
        self.tabs, self.own = QTabWidget(), BeforeAfterView(state, stage)
        self.tabs.addTab(self.own, "Before and after")
        self.tabs.addTab(FigureView(state, stage, "damage"), "Damage my photograph")
        self.setLayout(column(self.tabs))

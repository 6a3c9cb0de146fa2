"""An image before and after under a slider, with a brush for what to fill in; and damage done on purpose."""

from itertools import pairwise

from PySide6.QtCore import QLineF, QPointF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QSlider, QWidget

import compfeat_core as compfeat
from compfeat_app.dialogs import questions
from compfeat_app.panels.controls import FocusControls, ImageStepper
from compfeat_app.panels.figure_view import FigureView
from compfeat_app.panels.view import View
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import button, label, note, tip
from compfeat_app.widgets.layouts import Tabs, column, row
from compfeat_app.widgets.pane import pane_title
from compfeat_app.widgets.picture_view import PictureView
from compfeat_core.figures.sheets import PALETTE, Picture
from compfeat_core.presentation import Request
from compfeat_core.tasks.restore.masks import format_stroke
from compfeat_core.tasks.restore.presenter import PREVIEW_SIDE, BeforeAfter, before_and_after

BRUSH_PIXELS, WIPE_STEPS = 14, 200
"""The brush is so wide on the screen, so zooming in makes it finer."""
BRUSHING = "Paint over what should be filled in. Zoom in for a finer brush; Ctrl+Z takes a stroke back."


class BrushView(PictureView):
    """While it draws, a drag paints."""

    painted = Signal(list, int)
    """The points of a stroke, and its width, in the picture's pixels."""

    def extend_stroke(self, point: QPointF) -> None:
        if QLineF(self.stroke[-1], point).length() * self.scale > BRUSH_PIXELS / 3:
            super().extend_stroke(point)

    def end_stroke(self, points: list[QPointF]) -> None:
        self.painted.emit(points, max(round(BRUSH_PIXELS / self.scale), 1))

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with QPainter(self) as painter:
            painter.setPen(QPen(QColor(PALETTE[3]), BRUSH_PIXELS, c=Qt.PenCapStyle.RoundCap))
            painter.drawPolyline([self.to_screen.map(point) for point in self.stroke])


class BeforeAfterView(View):
    """One image under a slider, beside what was removed from it."""

    figure_name = "restored"

    def __init__(self, state: State, stage: str) -> None:
        super().__init__(state, stage)
        self.made: BeforeAfter | None = None
        self.picture, self.removed, self.status = BrushView(), PictureView(), note()
        self.picture.linked, self.removed.linked = [self.removed], [self.picture]
        self.picture.painted.connect(self._paint)
        self.wipe = QSlider(Qt.Orientation.Horizontal)
        self.wipe.setMaximum(WIPE_STEPS)
        self.wipe.setValue(WIPE_STEPS // 2)
        self.wipe.setToolTip(tip("Where the image as it was gives way to the restored one."))
        self.wipe.setAccessibleName("Before and after")
        self.wipe.valueChanged.connect(self._show_wipe)
        self.brush = button("Brush", self._take_brush, BRUSHING)
        self.brush.setCheckable(True)
        self.place, stepper = FocusControls(state, "across", "down"), ImageStepper(state)
        write = button("Write all…", self._write, "Restore every image at full size, into a folder.")
        slider = row(label("Before"), self.wipe, label("After"), stretch=self.wipe)
        left = column(slider, self.picture, stretch=self.picture)
        right = column(pane_title("What was removed, at twice the contrast"), self.removed, stretch=self.removed)
        panes = row(left, right, spacing=18, stretch=[left, right])
        bar = row(stepper, self.brush, write, stretch=stepper)
        self.setLayout(column(bar, panes, self.place, self.status, margin=4, stretch=panes))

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
        self.picture.set_drawing(self.brush.isChecked())
        self.state.said.emit(BRUSHING * self.picture.draws)

    def _paint(self, points: list[QPointF], width: int) -> None:
        if self.made:
            run, (top, left) = self.state.run, self.made.corner
            ends = [(point.x() + left, point.y() + top) for point in points]
            lines = (format_stroke(run.corpus.names[self.state.image], *each, width) for each in pairwise(ends))
            self.wipe.setValue(0)  # or the stroke might lie on the side that shows no change
            self.state.change_settings(stroke=(*run.settings.stroke, *lines))

    def _write(self) -> None:
        if folder := questions.folder(self, "Write the restored images into a folder"):
            self.state.write_by(folder, compfeat.restore, self.state.bare, out=folder)


def restore_panel(state: State, stage: str) -> QWidget:
    """The user's own noise, and noise that is added to compare the models."""
    own, damaged = BeforeAfterView(state, stage), FigureView(state, stage, "damage")
    return Tabs({"Before and after": own, "Damage my photograph": damaged})

"""The selection's detections on the current image."""

from PySide6.QtCore import QPointF, QRectF, Signal

from compfeat_app.panels.compositions.base import HierarchyView
from compfeat_app.panels.controls import FocusControls, ImageStepper, zoom_tools
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import ComboBox, as_widget, check_box, column, row
from compfeat_app.widgets.pane import Key, PaneButton
from compfeat_app.widgets.picture_view import PictureView
from compfeat_core.compositions.figures.overlay import overlay
from compfeat_core.compositions.figures.settings import Selection
from compfeat_core.figures.sheets import Picture

CLOSE_ZOOM = 4


class OnImage(HierarchyView):
    """The current image under the overlay of the selection."""

    spot_clicked = Signal(int, int)

    def __init__(self, state: State, stage: str) -> None:
        super().__init__(state, stage)
        self.view, self.key = PictureView("Drawing…"), Key()
        self.view.turned.connect(state.turn_image)
        self.view.clicked.connect(self._clicked)
        PaneButton(self.view, lambda: self.figure_called("overlay"))
        self._place: tuple[int, QRectF] | None = None
        self._go_there = False
        self.stepper = ImageStepper(state)
        self.style_controls = FocusControls(state, ["overlay", "backdrop"])
        self.detection_controls = FocusControls(state, ["min_strength", "all_alignments"])
        self.detection_controls.fields["all_alignments"].setVisible(stage == "levels")
        self.states = ComboBox("The state whose posterior is mapped.")
        self.states.activated.connect(lambda index: state.focus(state=index + 1))
        self.options = as_widget(
            column(
                row(self.style_controls, None, *zoom_tools(self.view)), row(self.detection_controls, self.states, None)
            )
        )
        self.options.hide()
        switch = check_box("Options", self.options.setVisible, "What is drawn, over which picture, and how strictly.")
        above = row(self.stepper, switch, spacing=4, stretch=self.stepper)
        self.setLayout(column(above, self.options, self.view, self.key, margin=4, spacing=4, stretch=self.view))

    def refresh(self) -> None:
        result, refs, image = self.result, self.selection, self.state.image
        # A new level leaves the overlay as it is, so ask by the cells and not by the hierarchy.
        cells = [result.hierarchy.cells(ref).tobytes() for ref in refs]
        if self.is_new("marked", result.run.corpus, cells):
            self._place = None
        labels = result.hierarchy.alphabet.labels
        focus = self.state.figures.only(Selection).changed(state=min(self.state.figures.state, len(labels)))
        self.detection_controls.setVisible(focus.overlay in ("outlines", "heat"))
        self.states.setVisible(focus.overlay == "posterior")
        self.states.offer([f"State {each}" for each in labels], focus.state - 1)
        inputs = result.run.results[self.stage].inputs
        if self.is_new("overlay", result.run.corpus, inputs, refs, cells, image, focus):
            self.fetch("overlay", lambda _: overlay(result, refs, image, focus), self._show, self._fail)

    def go_to(self, image: int, place: QRectF) -> None:
        self._place, self._go_there = (image, place), True
        if image == self.state.image and self.view.picture:
            self._mark()
        self.state.focus(image=image + 1)

    def _show(self, picture: Picture) -> None:
        self.view.show_picture(picture)
        self.key.show_key(picture.legend, picture.scale)
        self._mark()

    def _fail(self, message: str) -> None:
        self.view.show_message(message)
        self.key.show_key()

    def _mark(self) -> None:
        here = self._place is not None and self.ready and self._place[0] == self.state.image
        self.view.mark = self._place[1] if here and self._place else None
        if self.view.mark is not None and self._go_there:
            self.view.look_at(self.view.mark.center(), max(self.view.scale, CLOSE_ZOOM))
        self._go_there = False
        self.view.update()

    def _clicked(self, point: QPointF, _: bool) -> None:
        row, column = int(point.y()), int(point.x())
        self._place = (self.state.image, QRectF(column, row, 1, 1))
        self._mark()
        self.spot_clicked.emit(row, column)

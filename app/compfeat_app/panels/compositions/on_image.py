"""The selection's detections on the current image."""

from PySide6.QtCore import QPointF, QRectF, Signal

from compfeat_app.panels.compositions.base import HierarchyView
from compfeat_app.panels.controls import FocusControls, PageView, zoom_tools
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import ComboBox, as_widget, check_box, column, row
from compfeat_app.widgets.pane import PaneButton
from compfeat_core.compositions.figures.overlay import overlay
from compfeat_core.compositions.figures.settings import Selection

CLOSE_ZOOM = 4


class OnImage(HierarchyView):
    """The current image under the overlay of the selection."""

    spot_clicked = Signal(int, int)

    def __init__(self, state: State, stage: str) -> None:
        super().__init__(state, stage)
        self.view = view = PageView(state, close_zoom=CLOSE_ZOOM)
        view.clicked.connect(self._clicked)
        PaneButton(view, lambda: self.figure_called("overlay"))
        self.style_controls = FocusControls(state, "overlay", "backdrop")
        self.detection_controls = FocusControls(state, "min_strength", "all_alignments")
        self.detection_controls.fields["all_alignments"].setVisible(stage == "levels")
        self.states = ComboBox("The state whose posterior is mapped.", lambda index: state.focus(state=index + 1))
        style = row(self.style_controls, None, *zoom_tools(view))
        self.options = as_widget(column(style, row(self.detection_controls, self.states, None)))
        self.options.hide()
        switch = check_box("Options", self.options.setVisible, "What is drawn, over which picture, and how strictly.")
        above = row(view.stepper, switch, spacing=4, stretch=view.stepper)
        self.setLayout(column(above, self.options, view, view.key, margin=4, spacing=4, stretch=view))

    def refresh(self) -> None:
        result, refs, cells, image, view = self.result, self.selection, self.selected_cells, self.state.image, self.view
        if self.is_new("marked", result.run.corpus, cells):
            view.place = None
        labels = result.hierarchy.alphabet.labels
        focus = self.state.figures.only(Selection).changed(state=min(self.state.figures.state, len(labels)))
        self.detection_controls.setVisible(focus.overlay in ("outlines", "heat"))
        self.states.setVisible(focus.overlay == "posterior")
        self.states.offer([f"State {each}" for each in labels], focus.state - 1)
        inputs = result.run.results[self.stage].inputs
        if self.is_new("overlay", result.run.corpus, inputs, refs, cells, image, focus):
            self.fetch("overlay", lambda _: overlay(result, refs, image, focus), view.show_picture, view.show_message)

    def _clicked(self, point: QPointF) -> None:
        row, column = int(point.y()), int(point.x())
        self.view.place = (self.state.image, QRectF(column, row, 1, 1))
        self.view.show_place()
        self.spot_clicked.emit(row, column)

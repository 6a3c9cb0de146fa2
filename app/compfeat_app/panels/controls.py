"""Small controls for the shared selection."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QToolButton

from compfeat_app.panels.view import View
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import ElidedLabel, label, row, tip
from compfeat_app.widgets.canvas import Canvas
from compfeat_app.widgets.form import SwitchField, field_for
from compfeat_app.widgets.sheet_view import SheetView
from compfeat_core.presentation import FigureSettings


def tool(face: str | Qt.ArrowType, tooltip: str, clicked: Callable[[], object]) -> QToolButton:
    widget = QToolButton()
    widget.setText(face) if isinstance(face, str) else widget.setArrowType(face)
    widget.setToolTip(tip(tooltip))
    widget.setAccessibleName(tooltip)
    widget.setMinimumSize(24, 24)
    widget.clicked.connect(lambda: clicked())
    return widget


def zoom_tools(canvas: Canvas | SheetView) -> list[QToolButton]:
    return [
        tool("−", "Zoom out. The wheel zooms too.", lambda: canvas.zoom_by(0.5)),
        tool("+", "Zoom in. Drag to pan.", lambda: canvas.zoom_by(2)),
        tool("Fit", "Show the whole. So does a double click.", canvas.fit),
    ]


class ImageStepper(View):
    """The number and name of the image in view, with arrows that turn to its neighbours."""

    def __init__(self, state: State, turn: Callable[[int], None] | None = None) -> None:
        super().__init__(state, "images")
        turn = turn or state.turn_image
        self.previous = tool(Qt.ArrowType.LeftArrow, "Previous image (Alt+Left)", partial(turn, -1))
        self.next = tool(Qt.ArrowType.RightArrow, "Next image (Alt+Right)", partial(turn, 1))
        self.number, self.name = label(muted=True), ElidedLabel(bold=True)
        self.name.setMinimumWidth(50)
        self.setLayout(row(self.previous, self.next, self.number, self.name, spacing=4, stretch=self.name))

    def refresh(self) -> None:
        corpus, image = self.state.run.corpus, self.state.image
        self.number.setText(f"{image + 1:,} of {len(corpus):,}")
        self.name.setText(corpus.names[image])


class FocusControls(View):
    """Some figure settings, in a line."""

    def __init__(self, state: State, names: Sequence[str], *, labelled: bool = True) -> None:
        super().__init__(state)
        declared = FigureSettings.declared()
        self.fields = {name: field_for(name, declared[name], partial(self._edited, name)) for name in names}
        self.setLayout(layout := row())
        for name, field in self.fields.items():
            if labelled and not isinstance(field, SwitchField):
                layout.addWidget(label(declared[name].label))
            layout.addWidget(field)

    def refresh(self) -> None:
        for name, field in self.fields.items():
            field.show_value(getattr(self.state.figures, name))

    def _edited(self, name: str, value: object) -> None:
        self.state.focus(**{name: value})
        self.refresh()

"""Controls for the shared selection."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QRectF, Qt
from PySide6.QtWidgets import QBoxLayout, QToolButton

from compfeat_app.panels.view import View
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import ElidedLabel, Slot, label, tool
from compfeat_app.widgets.canvas import Canvas
from compfeat_app.widgets.form import SwitchField, field_for
from compfeat_app.widgets.layouts import row
from compfeat_app.widgets.pane import Key
from compfeat_app.widgets.picture_view import PictureView
from compfeat_app.widgets.sheet_view import SheetView
from compfeat_core.figures.sheets import Picture
from compfeat_core.presentation import FigureSettings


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

    def __init__(self, state: State, *names: str) -> None:
        super().__init__(state)
        declared = FigureSettings.declared()
        self.fields = {name: field_for(name, declared[name], self._edit) for name in names}
        self.setLayout(layout := row())
        for name, field in self.fields.items():
            if not isinstance(field, SwitchField):
                layout.addWidget(label(declared[name].label))
            layout.addWidget(field)

    def refresh(self) -> None:
        for name, field in self.fields.items():
            field.show_value(getattr(self.state.figures, name))

    def _edit(self, **changes: object) -> None:
        self.state.focus(**changes)
        self.refresh()


class PageView(PictureView):
    """The image in view, with one place that may be marked. Its owner lays out its `stepper`, and any `key`."""

    def __init__(self, state: State, *, close_zoom: float = 0, boxed: Slot | None = None) -> None:
        super().__init__("Drawing…", boxed)
        self._state, self._close_zoom, self.stepper, self.key = state, close_zoom, ImageStepper(state), Key()
        self.place: tuple[int, QRectF] | None = None
        """The image that has the mark, and where."""
        self._go_there = False
        self.turned.connect(state.turn_image)

    def show_picture(self, picture: Picture) -> None:
        super().show_picture(picture)
        self.key.show_key(picture.legend, picture.scale)
        self.show_place()

    def show_message(self, message: str) -> None:
        super().show_message(message)
        self.key.show_key()

    def go_to(self, image: int, place: QRectF) -> None:
        """Mark a place and look at it, from `close_zoom` if there is one, once its image is shown."""
        self.place, self._go_there = (image, place), True
        if image == self._state.image and self.picture:
            self.show_place()
        self._state.show_image(image)

    def tools(self, margin: int = 0) -> QBoxLayout:
        """The stepper, with the buttons that zoom."""
        return row(self.stepper, *zoom_tools(self), margin=margin, spacing=4, stretch=self.stepper)

    def show_place(self) -> None:
        here = self.place if self.stepper.ready and self.place and self.place[0] == self._state.image else None
        self.set_mark(here[1] if here else None)
        if here and self._go_there:
            self.look_at(here[1].center(), max(self.scale, self._close_zoom) if self._close_zoom else self.zoom)
        self._go_there = False

"""The updated model: what it saves, draws, is surprised by, and can clean."""

from PySide6.QtWidgets import QTabWidget

from compfeat_app.panels.figure_view import FigureView
from compfeat_app.state import State

TABS = {
    "bits": ("Bits per pixel", ()),
    "samples": ("Samples", ()),
    "surprise": ("Surprise", ("image",)),
    "cleaning": ("Cleaning", ("image", "flip_rate")),
}


class ModelPanel(QTabWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        for name, (title, uses) in TABS.items():
            self.addTab(FigureView(state, "model", name, uses), title)

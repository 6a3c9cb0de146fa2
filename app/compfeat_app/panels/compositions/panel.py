"""Lays the views of a hierarchy out, and lets the image and the inspector point at each other."""

from PySide6.QtCore import QRectF
from PySide6.QtWidgets import QTabWidget, QWidget

from compfeat_app.panels.compositions.concordance import SelectionConcordance
from compfeat_app.panels.compositions.explained import ExplainedAway
from compfeat_app.panels.compositions.grid import LevelGrid
from compfeat_app.panels.compositions.hierarchy_map import HierarchyMap
from compfeat_app.panels.compositions.inspector import Inspector
from compfeat_app.panels.compositions.on_image import OnImage
from compfeat_app.panels.compositions.table import CompositionTable
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import Splitter, column


class CompositionsPanel(QWidget):
    def __init__(self, state: State, stage: str) -> None:
        super().__init__()
        self.levels = LevelGrid(state, stage)
        self.on_image = OnImage(state, stage)
        self.inspector = Inspector(state, stage)
        self.map, self.table = HierarchyMap(state, stage), CompositionTable(state, stage)
        self.tabs = QTabWidget()
        for view, title in ((self.on_image, "On the image"), (self.map, "Hierarchy"), (self.table, "Table")):
            self.tabs.addTab(view, title)
        self.concordance = SelectionConcordance(state, stage)
        self.tabs.addTab(self.concordance, "Concordance")
        self.explained = ExplainedAway(state, stage)
        self.tabs.addTab(self.explained, "Explained away")
        self.concordance.chosen.connect(self._go_to)
        self.on_image.spot_clicked.connect(self.inspector.show_spot)
        self.inspector.match_chosen.connect(self._go_to)
        right = Splitter(f"{stage}-right", {self.tabs: 24, self.inspector: 10}, vertical=True)
        self.setLayout(column(Splitter(stage, {self.levels: 7, right: 13})))

    def _go_to(self, image: int, place: QRectF) -> None:
        self.tabs.setCurrentWidget(self.on_image)
        self.on_image.go_to(image, place)

"""Lays the views of a hierarchy out, and lets the image and the inspector point at each other."""

from PySide6.QtCore import QRectF

from compfeat_app.panels.compositions.base import HierarchyView
from compfeat_app.panels.compositions.hierarchy_map import HierarchyMap
from compfeat_app.panels.compositions.lists import CompositionTable, LevelGrid
from compfeat_app.panels.compositions.selection import Inspector, OnImage
from compfeat_app.panels.concordance import Concordance
from compfeat_app.panels.figure_view import FigureView
from compfeat_app.session.state import State
from compfeat_app.widgets.layouts import Splitter, Tabs, column
from compfeat_core.compositions.figures.gallery import USES, occurrences_of


class SelectionConcordance(Concordance, HierarchyView):
    """The selection's occurrences on every image."""

    def refresh(self) -> None:
        result, refs, focus = self.result, self.selection, self.state.figures
        if not refs:
            self.show_message("No composition is kept. Select a state of level 1 to see where it occurs.")
            return
        inputs = result.run.results[self.stage].inputs, refs, *(getattr(focus, name) for name in USES)
        self.search(lambda job: occurrences_of(result, refs, focus, job), self.selected_cells, *inputs)


class CompositionsPanel(HierarchyView):
    """The levels on the left; the image and the inspector on the right."""

    def __init__(self, state: State, stage: str) -> None:
        super().__init__(state, stage)
        self.levels, self.inspector = LevelGrid(state, stage), Inspector(state, stage)
        self.on_image, self.concordance = OnImage(state, stage), SelectionConcordance(state, stage)
        self.map, self.table = HierarchyMap(state, stage), CompositionTable(state, stage)
        self.tabs = Tabs(
            {"On the image": self.on_image, "Hierarchy": self.map, "Table": self.table, "Every match": self.concordance}
        )
        self.explained: FigureView | None = None
        for follower in (self.levels, self.inspector, self.map):
            self.levels.detail_asked.connect(follower.show_detail)
        self.concordance.chosen.connect(self._go_to)
        self.on_image.spot_clicked.connect(self.inspector.show_spot)
        self.inspector.match_chosen.connect(self._go_to)
        right = Splitter(f"{stage}-right", {self.tabs: 24, self.inspector: 10}, vertical=True)
        self.setLayout(column(Splitter(stage, {self.levels: 7, right: 13})))

    def refresh(self) -> None:
        explains = any(level.explained for level in self.result.hierarchy.levels)
        if explains and not self.explained:
            self.explained = FigureView(self.state, self.stage, self.figure_called("explained"))
            self.tabs.addTab(self.explained, "Explained away")
        if self.explained:
            self.tabs.offer(self.explained, explains)

    def _go_to(self, image: int, place: QRectF) -> None:
        self.tabs.setCurrentWidget(self.on_image)
        self.on_image.view.go_to(image, place)

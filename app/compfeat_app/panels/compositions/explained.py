"""What the model of the levels below explained away."""

from compfeat_app.panels.compositions.base import HierarchyView
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import column
from compfeat_app.widgets.sheet_view import SheetView
from compfeat_core.compositions.figures.explained import explained_sheet

GUIDANCE = (
    "Set Chance to “model”, and press Run. From level 3 on, a composition must then beat a model of the levels below, "
    "and those that fail are shown here."
)


class ExplainedAway(HierarchyView):
    def __init__(self, state: State, stage: str) -> None:
        super().__init__(state, stage)
        self.view = SheetView()
        self.setLayout(column(self.view))

    @property
    def figure_name(self) -> str:
        return self.figure_called("explained") if self.view.sheet else ""

    def refresh(self) -> None:
        hierarchy, top = self.findings.hierarchy, self.state.figures.top_per_level
        if not any(level.explained for level in hierarchy.levels):
            self.forget("sheet")
            self.view.show_message(GUIDANCE)
        elif self.is_new("sheet", hierarchy, top):
            self.fetch("sheet", lambda _: explained_sheet(hierarchy, top), self.view.show_sheet, self.view.show_message)

"""One of the catalogue's figures, live: what is exported is what was on the screen."""

from collections.abc import Sequence

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtWidgets import QWidget

from compfeat_app.panels.controls import FocusControls, ImageStepper, zoom_tools
from compfeat_app.panels.view import View
from compfeat_app.state import State
from compfeat_app.widgets.basics import column, row
from compfeat_app.widgets.sheet_view import SheetView, prepared
from compfeat_core.figures import catalogue
from compfeat_core.sheets import Sheet

LARGE_PICTURE = 800  # a whole page in half a pane would be a gray blur, so it opens at its own pixels


class FigureView(View):
    """`uses` names the figure settings that it follows."""

    def __init__(
        self, state: State, stage: str, name: str, uses: Sequence[str] = (), *, when_finished: bool = False
    ) -> None:
        super().__init__(state, stage)
        self.name, self._uses, self._when_finished = name, uses, when_finished
        self.view = SheetView()
        controls: list[QWidget] = [ImageStepper(state)] if "image" in uses else []
        controls += [FocusControls(state, ["flip_rate"])] if "flip_rate" in uses else []
        controls += zoom_tools(self.view) if "image" in uses else []
        bar = [row(*controls, margin=4, spacing=4)] if controls else []
        for line in bar:
            line.setStretch(0, 1)
        self.setLayout(column(*bar, self.view, spacing=0, stretch=self.view))

    def refresh(self) -> None:
        state, name = self.state, self.name
        run, settings = state.run, state.figures.changed(image=state.image + 1)
        if self._when_finished and state.running == (state.active, self.stage):
            self.is_new("sheet")
            self.view.show_message("This appears when learning has finished.")
        elif self.is_new("sheet", run.value(self.stage), run.corpus, *(getattr(settings, each) for each in self._uses)):
            self.view.await_sheet()
            self.fetch(
                "sheet",
                lambda job: prepared(catalogue.sheet(run, name, settings, job=job)),
                self._show,
                self.view.show_message,
            )

    def _show(self, sheet: Sheet) -> None:
        first = self.view.sheet is None
        self.view.show_sheet(sheet)
        for view in self.view.pictures if first else ():
            if view.world.width() > LARGE_PICTURE:
                view.look_at(QRectF(QPointF(), view.world).center(), 1)

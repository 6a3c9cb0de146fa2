"""One of the catalogue's figures, live: what is exported is what was on the screen."""

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtWidgets import QTabWidget, QWidget

from compfeat_app.panels.controls import FocusControls, ImageStepper, zoom_tools
from compfeat_app.panels.view import View
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import label
from compfeat_app.widgets.layouts import column, row
from compfeat_app.widgets.sheet_view import SheetView, with_rgb_pictures
from compfeat_core.figures.sheets import Sheet
from compfeat_core.presentation import FigureSettings, Request, catalogue, presenter_of
from compfeat_core.runtime.job import Job

LARGE_PICTURE = 800  # a whole page in half a pane would be a gray blur, so it opens at its own pixels
MAX_LINES_UNDER_FIGURES = 8  # more would crowd them out, and are a table for the terminal


class FigureView(View):
    """It has controls for what its figure looks at.

    One that is `embedded` in a panel leaves the pointing to that panel's clicks, and waits for the finished result.
    """

    def __init__(self, state: State, stage: str, name: str, *, embedded: bool = False) -> None:
        super().__init__(state, stage)
        self._name, self._embedded = name, embedded
        self._uses, self.view = catalogue.figure_specs(state.run)[name].uses, SheetView()
        self.view.dragged.connect(lambda changes: state.focus(**changes))
        pointers = {name for name, option in FigureSettings.declared().items() if option.pointer and embedded}
        chosen = [name for name in self._uses if name in FigureSettings.focus_names() - pointers - {"image"}]
        controls: list[QWidget] = [ImageStepper(state)] if "image" in self._uses else []
        controls += [FocusControls(state, *chosen)] if chosen else []
        self._zoomers = zoom_tools(self.view) if "image" in self._uses else []
        controls += self._zoomers
        bar = [row(*controls, margin=4, spacing=4, stretch=controls[0])] if controls else []
        self.setLayout(column(*bar, self.view, spacing=0, stretch=self.view))

    @property
    def figure_name(self) -> str:
        return self._name

    def refresh(self) -> None:
        state, name = self.state, self._name
        run, settings = state.run, state.figures.changed(image=state.image + 1)

        def make(job: Job) -> Sheet:
            return with_rgb_pictures(catalogue.sheet(name, Request(run, settings, job=job)))

        if self._embedded and state.running == (state.active, self.stage):
            self.is_new("sheet")
            self.view.show_message("This appears when learning has finished.")
        elif self.is_new("sheet", run.value(self.stage), run.corpus, *(getattr(settings, each) for each in self._uses)):
            self.view.await_sheet()
            self.fetch("sheet", make, self._show, self.view.show_message)

    def _show(self, sheet: Sheet) -> None:
        first = self.view.sheet is None
        self.view.show_sheet(sheet)
        for tool in self._zoomers:
            tool.setVisible(bool(self.view.pictures))
        for view in self.view.pictures if first else ():
            if view.world.width() > LARGE_PICTURE:
                view.look_at(QRectF(QPointF(), view.world).center(), 1)


class FigureTabs(View):
    """The panel of a stage that has none of its own: a tab for each figure, over the text that its command prints."""

    def __init__(self, state: State, stage: str) -> None:
        super().__init__(state, stage)
        self.tabs, self.numbers = QTabWidget(), label(wrap=True)
        self.setLayout(column(self.tabs, self.numbers, stretch=self.tabs))

    def refresh(self) -> None:
        run, stage = self.state.run, presenter_of(self.stage)
        specs = {spec.name: spec.title for spec in stage.figures(run) if not spec.paired}
        self.tabs.setVisible(bool(specs))
        self.numbers.setText(text := "\n".join(stage.lines(run)).strip())
        self.numbers.setVisible(not specs or len(text.splitlines()) <= MAX_LINES_UNDER_FIGURES)
        if self.is_new("tabs", specs):
            for view in self.findChildren(FigureView):
                view.deleteLater()
            self.tabs.clear()
            for name, title in specs.items():
                self.tabs.addTab(FigureView(self.state, self.stage, name), title)

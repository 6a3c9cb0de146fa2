"""The gray-level models. Nothing here knows one from another: each brings its own pictures."""

import textwrap
from functools import partial

from PySide6.QtWidgets import QStackedWidget, QTabBar, QTabWidget

from compfeat_app.panels.compositions.panel import CompositionsPanel
from compfeat_app.panels.figure_view import FigureView
from compfeat_app.panels.view import Guided, View
from compfeat_app.state import State
from compfeat_app.widgets.basics import ComboBox, Splitter, boxed, column, label, row, scrolled, tip
from compfeat_app.widgets.sheet_view import SheetView, prepared
from compfeat_core.experiment.stages import STAGES
from compfeat_core.figures.wording import figure
from compfeat_core.gray.model import GrayModel
from compfeat_core.gray.registry import MODELS
from compfeat_core.sheets import Sheet

TAB_LETTERS = 14
COMPOSITIONS = "The thesis's search, with the units of ICA or of independent subspaces as its first layer."


class GrayPanel(View):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._names = [*MODELS, "compositions"]
        self.models, self.blurb, self.pages = QTabBar(expanding=False), label(wrap=True), QStackedWidget()
        for name in self._names:
            title, model = STAGES[f"gray-{name}"].title, MODELS.get(name)
            self.models.setTabToolTip(
                self.models.addTab(textwrap.fill(title, TAB_LETTERS)), tip(model.blurb if model else COMPOSITIONS)
            )
            make = partial(ModelView, state, model) if model else partial(CompositionsPanel, state, "gray-compositions")
            self.pages.addWidget(
                Guided(state, f"gray-{name}", make, "Press Run to fit this model to the gray pixels of the images.")
            )
        self.models.currentChanged.connect(self._choose)
        self.setLayout(column(self.models, self.blurb, self.pages, stretch=self.pages))

    def refresh(self) -> None:
        name = self.state.gray_model
        self.models.setCurrentIndex(self._names.index(name))
        self.pages.setCurrentIndex(self._names.index(name))
        self.blurb.setText(MODELS[name].blurb if name in MODELS else COMPOSITIONS)

    def _choose(self, index: int) -> None:
        if self._names[index] != self.state.gray_model:
            self.state.focus(unit=1, second_unit=2)
            self.state.show("gray", self._names[index])


class ModelView(View):
    def __init__(self, state: State, model: GrayModel) -> None:
        super().__init__(state, f"gray-{model.name}")
        self._model = model
        self.overviews: dict[str, SheetView] = {}
        self.left, self.right, self.measures = QTabWidget(), QTabWidget(), label(wrap=True)
        self.measures.setContentsMargins(10, 10, 10, 10)
        self.first = ComboBox("The selected unit. Clicking a tile selects it too.", shrinks=True)
        self.second = ComboBox("The unit that it is paired with. Ctrl-click a tile to choose it.", shrinks=True)
        self.first.activated.connect(lambda unit: self._pick(unit, False))
        self.second.activated.connect(lambda unit: self._pick(unit, True))
        self.unit = FigureView(state, self.stage, f"{model.name}-unit", ("unit", "image"), when_finished=True)
        self.pair = FigureView(state, self.stage, f"{model.name}-pair", ("unit", "second_unit"), when_finished=True)
        self.right.addTab(self.unit, "The selected unit")
        self.right.addTab(self.pair, "The pair")
        self.right.addTab(scrolled(self.measures), "Measures")
        choosers = row(label("Selected"), self.first, label("Paired with"), self.second)
        for box in (self.first, self.second):
            choosers.setStretchFactor(box, 1)
        details = boxed(column(choosers, self.right, stretch=self.right))
        self.setLayout(column(Splitter(self.stage, {self.left: 1, details: 1})))

    def refresh(self) -> None:
        model, fit, focus = self._model, self.state.run.value(self.stage), self.state.figures
        units = model.units(fit)
        if max(focus.unit, focus.second_unit) > max(len(units), 2):
            self.state.focus(unit=1, second_unit=2)
            return
        self.first.offer(units, focus.unit - 1)
        self.second.offer(units, focus.second_unit - 1)
        for view in self.overviews.values():
            view.select(self._chosen())
        # While partial fits arrive faster than they are drawn, skip some rather than never finish one.
        if not self.state.jobs.busy((id(self), "sheets")) and self.is_new("sheets", fit):
            self.fetch(
                "sheets",
                lambda _: {slug: prepared(each) for slug, each in model.sheets(fit).items()},
                self._show,
                self.state.fail,
            )
            lines = [f"{model.describe_measure(name)}:  {figure(value)}" for name, value in fit.measures.items()]
            self.measures.setText(
                "\n\n".join(lines) or "Measures are taken on held-out patches once the fit is finished."
            )

    def _chosen(self) -> list[int]:
        focus = self.state.figures
        return [*([focus.second_unit - 1] if self.right.currentWidget() is self.pair else []), focus.unit - 1]

    def _show(self, sheets: dict[str, Sheet]) -> None:
        for slug, sheet in sheets.items():
            if slug not in self.overviews:
                view = self.overviews[slug] = SheetView()
                view.picked.connect(self._pick)
                self.left.addTab(view, slug.replace("-", " ").capitalize())
            self.overviews[slug].show_sheet(sheet)
        for index, slug in enumerate(self.overviews):
            self.left.setTabVisible(index, slug in sheets)
        self._follow()

    def _pick(self, unit: int, second: bool) -> None:
        if second:
            self.right.setCurrentWidget(self.pair)
        self.state.focus(**{"second_unit" if second else "unit": unit + 1})

"""A gray-level model. Nothing here knows one from another: each brings its own pictures."""

import html
from typing import cast

from PySide6.QtWidgets import QTabWidget

from compfeat_app.panels.figure_view import FigureView
from compfeat_app.panels.view import View
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import ComboBox, html_label, label
from compfeat_app.widgets.layouts import Splitter, Tabs, as_widget, column, row, scroll_area
from compfeat_app.widgets.sheet_view import SheetView, with_rgb_pictures
from compfeat_core.figures.sheets import Sheet
from compfeat_core.gray.presenter import GrayPresenter
from compfeat_core.gray.stage import GrayFit
from compfeat_core.presentation import presenter_of
from compfeat_core.runtime.job import Job
from compfeat_core.text import format_number

PAIRING = "The unit that it is paired with. Ctrl-click a tile to choose it."


class TrialView(FigureView):
    """Each picture is finished before the next is begun: a drag would otherwise cancel every one."""

    def refresh(self) -> None:
        if not self.is_fetching("sheet"):
            super().refresh()

    def _show(self, sheet: Sheet) -> None:
        super()._show(sheet)
        self._follow()


class ModelView(View):
    def __init__(self, state: State, stage: str) -> None:
        super().__init__(state, stage)
        self._model = model = cast(GrayPresenter, presenter_of(stage))
        self.overviews: dict[str, SheetView] = {}
        self.measures = html_label()
        self.measures.setContentsMargins(10, 10, 10, 10)
        self.first = ComboBox("The selected unit. Clicking a tile selects it too.", self._pick, shrinks_to=8)
        self.second = ComboBox(PAIRING, lambda unit: self._pick(unit, True), shrinks_to=8)
        self.unit = FigureView(state, self.stage, f"{model.member}-unit", embedded=True)
        self.left, self.right = QTabWidget(), Tabs({"The selected unit": self.unit})
        if model.trial:
            self.right.addTab(TrialView(state, self.stage, f"{model.member}-try", embedded=True), model.trial.title)
        self.pair = FigureView(state, self.stage, f"{model.member}-pair", embedded=True) if model.pairs else None
        if self.pair:
            chooser = row(label("Paired with"), self.second, margin=4, stretch=self.second)
            self.right.addTab(as_widget(column(chooser, self.pair, spacing=0, stretch=self.pair)), "The pair")
        self.right.addTab(scroll_area(self.measures), "Measures")
        self.right.currentChanged.connect(self._follow)
        choosers = row(label("Selected"), self.first, stretch=self.first)
        details = column(choosers, self.right, stretch=self.right)
        self.setLayout(column(Splitter(self.stage, {self.left: 14, details: 11})))

    @property
    def figure_name(self) -> str:
        if isinstance(tried := self.right.currentWidget(), TrialView):
            return tried.figure_name
        return next((f"{self._model.member}-{slug}" for slug, view in self.overviews.items() if view.isVisible()), "")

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
        overviews, unit = model.captioned_overviews(fit), min(focus.unit, len(units)) - 1
        followed = [unit for each in overviews.values() if each.follows]

        def make(_: Job) -> dict[str, Sheet]:
            return {slug: with_rgb_pictures(each.sheet(unit)) for slug, each in overviews.items()}

        # While partial fits arrive faster than they are drawn, skip some rather than never finish one.
        if not self.is_fetching("sheets") and self.is_new("sheets", fit, followed):
            self.fetch("sheets", make, self._show)
            self.measures.setText(_measures(model, fit))

    def _chosen(self) -> list[int]:
        focus = self.state.figures
        return [*([focus.second_unit - 1] if self.pair and self.pair.isVisible() else []), focus.unit - 1]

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

    def _pick(self, unit: int, second: bool = False) -> None:
        if second and self.pair:
            self.right.setCurrentIndex(self.right.indexOf(self.pair.parentWidget() or self.pair))
        self.state.focus(**{"second_unit" if second and self.pair else "unit": unit + 1})


def _measures(model: GrayPresenter, fit: GrayFit) -> str:
    rows = "".join(
        f"<tr><td align=right><b>{format_number(value)}</b></td>"
        f"<td>{html.escape(model.describe_measure(name))}</td></tr>"
        for name, value in fit.measures.items()
    )
    if not rows:
        return "Measures are taken once the fit is finished."
    return f"On held-out data, each beside its control:<table cellpadding=5>{rows}</table>"

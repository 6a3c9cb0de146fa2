"""What is chosen before a sweep: the settings to vary."""

from collections.abc import Iterator
from functools import partial

from PySide6.QtWidgets import QLineEdit

from compfeat_app.panels.view import View
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import ComboBox, ElidedLabel, Entry, MenuButton, button, label
from compfeat_app.widgets.layouts import row
from compfeat_core.tasks.sweep.settings import combinations, suggestion, variable_settings, variation


class SweepHeader(View):
    """Chooses the settings to vary, and their values."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._names: list[str] = []
        self.setting, self.values = ComboBox("The setting to vary.", self._suggest), QLineEdit()
        self.add = button("Add", self._add, "Try each of these values, in every combination with the others varied.")
        self.remove, self.varied = MenuButton("Remove", self._removals), ElidedLabel(bold=True)
        self.values.returnPressed.connect(self._add)
        self.values.setAccessibleName("Values, with commas between them")
        layout = row(label("Vary"), self.setting, label("over"), self.values, self.add, self.varied, self.remove)
        layout.setStretchFactor(self.values, 2)
        layout.setStretchFactor(self.varied, 3)
        self.setLayout(layout)

    def refresh(self) -> None:
        settings = self.state.run.settings
        if not self._names:
            self._names = variable_settings(settings)
            self.setting.offer([settings.declared()[name].label for name in self._names], self._names.index("radius"))
            self._suggest()
        self.varied.setText("; ".join(settings.vary) or "Nothing is varied.")
        self.remove.setEnabled(bool(settings.vary))

    def _suggest(self) -> None:
        self.values.setText(suggestion(self._names[self.setting.currentIndex()], self.state.run.settings))

    def _add(self) -> None:
        settings, name = self.state.run.settings, self._names[self.setting.currentIndex()]
        others = (each for each in settings.vary if not each.startswith(f"{name}="))
        with self.state.showing_errors():
            combinations(vary := (*others, variation(name, self.values.text())), settings)
            self.state.change_settings(vary=vary)

    def _removals(self) -> Iterator[Entry]:
        for text in (vary := self.state.run.settings.vary):
            yield text, partial(self.state.change_settings, vary=tuple(each for each in vary if each != text))

"""What is running and what is waiting, each with its own Cancel."""

from functools import partial

from compfeat_app.panels.view import View
from compfeat_app.session.runner import Listed, Runner
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import ElidedLabel, as_widget, button, column, row


class JobList(View):
    def __init__(self, state: State, runner: Runner) -> None:
        super().__init__(state)
        self._runner = runner
        self._listed: list[Listed] = []
        self._titles: list[ElidedLabel] = []
        self.setLayout(layout := column(spacing=2))
        self._rows = layout
        state.jobs.relisted.connect(self._follow)

    def refresh(self) -> None:
        self._listed = self._runner.listing()
        for place in range(len(self._titles), len(self._listed)):
            self._titles.append(title := ElidedLabel())
            cancel = button("Cancel", partial(self._cancel, place), "Stop this one, and keep what it has finished.")
            self._rows.addWidget(as_widget(row(title, cancel, stretch=title)))
        for place, title in enumerate(self._titles):
            if line := title.parentWidget():
                line.setVisible(place < len(self._listed))
        for title, listed in zip(self._titles, self._listed, strict=False):
            title.setText("Waiting: " * listed.waiting + listed.title)

    def _cancel(self, place: int) -> None:
        self._listed[place].cancel()

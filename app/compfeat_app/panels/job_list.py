"""What is running and what is waiting, each with its own Cancel."""

from collections.abc import Callable
from functools import partial

from compfeat_app.panels.view import View
from compfeat_app.session.runner import Listed
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import ElidedLabel, as_widget, button, column, row


class JobList(View):
    """The jobs that have a title, and after them whatever `waiting` lists."""

    def __init__(self, state: State, waiting: Callable[[], list[Listed]] = list) -> None:
        super().__init__(state)
        self._waiting = waiting
        self._listed: list[Listed] = []
        self._titles: list[ElidedLabel] = []
        self.setLayout(layout := column(spacing=2))
        self._rows = layout
        state.jobs.relisted.connect(self._follow)

    def refresh(self) -> None:
        jobs = self.state.jobs
        self._listed = [(title, partial(jobs.cancel, lane)) for lane, title in jobs.titles.items()] + self._waiting()
        for place in range(len(self._titles), len(self._listed)):
            self._titles.append(title := ElidedLabel())
            cancel = button("Cancel", partial(self._cancel, place), "Stop this one, and keep what it has finished.")
            self._rows.addWidget(as_widget(row(title, cancel, stretch=title)))
        for place, title in enumerate(self._titles):
            if line := title.parentWidget():
                line.setVisible(place < len(self._listed))
        for title, (text, _) in zip(self._titles, self._listed, strict=False):
            title.setText(text)

    def _cancel(self, place: int) -> None:
        self._listed[place][1]()

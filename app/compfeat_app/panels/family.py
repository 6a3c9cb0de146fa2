"""A step of several stages, which the user is led through one at a time."""

from PySide6.QtWidgets import QStackedWidget

from compfeat_app.panels.catalogue import panel_for
from compfeat_app.panels.step_list import STATUS_WORDS
from compfeat_app.panels.view import View
from compfeat_app.session import steps
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import ComboBox, button, column, label, literal, row
from compfeat_core.pipeline import Stage
from compfeat_core.presentation import presenter_of


class FamilyPanel(View):
    def __init__(self, state: State, step: str) -> None:
        super().__init__(state)
        self._step, self._members = step, (members := steps.stages_of(step))
        self.list = ComboBox("All of them, in the order of the argument.")
        self.list.setMaxVisibleItems(len(members))
        self.list.activated.connect(self._choose)
        self.next = button("", lambda: self._choose(self._place + 1))
        self.blurb, self.pages = label(wrap=True, muted=True), QStackedWidget()
        for stage in members:
            self.pages.addWidget(panel_for(state, stage))
        self.setLayout(
            column(row(self.list, self.blurb, self.next, stretch=self.blurb), self.pages, stretch=self.pages)
        )

    @property
    def _place(self) -> int:
        return self._members.index(steps.stage_of(self.state, self._step))

    def refresh(self) -> None:
        stage = self._members[place := self._place]
        self.list.offer([_entry(member, self._status(member)) for member in self._members], place)
        following = self._members[place + 1 :]
        self.next.setVisible(bool(following))
        self.next.setText(literal(f"Next: {following[0].title}") if following else "")
        self.pages.setCurrentIndex(place)
        shown = presenter_of(stage)
        self.blurb.setText(shown.limitation if self.state.run.coherent(stage.name) else shown.help)

    def _status(self, stage: Stage) -> str:
        return "running" if self.state.running == (self.state.active, stage.name) else self.state.run.status(stage.name)

    def _choose(self, place: int) -> None:
        if (stage := self._members[place]) is not (before := self._members[self._place]):
            self.state.show_stage(stage)
            own = {
                name: option
                for group in presenter_of(before).figure_settings
                for name, option in group.declared().items()
            }
            pointers = {name: option.default for name, option in own.items() if option.pointer}
            self.state.focus(**pointers | {"image": self.state.figures.image})  # its parts are not the next one's


def _entry(stage: Stage, status: str) -> str:
    return stage.title + f" ({STATUS_WORDS[status][0]})" * (status != "missing")

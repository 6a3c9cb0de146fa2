"""A step of several stages, one of them in view."""

import textwrap
from functools import partial

from PySide6.QtWidgets import QSizePolicy, QStackedWidget, QToolButton

from compfeat_app import steps
from compfeat_app.panels.catalogue import panel_for
from compfeat_app.panels.controls import tool
from compfeat_app.panels.view import View
from compfeat_app.state import State
from compfeat_app.widgets.basics import column, label, row, sized
from compfeat_core.pipeline import Stage

CHOICE_LETTERS = 14


class FamilyPanel(View):
    def __init__(self, state: State, members: list[Stage]) -> None:
        super().__init__(state)
        self.choices: dict[str, QToolButton] = {}
        self.blurb, self.pages = label(wrap=True), QStackedWidget()
        for stage in members:
            choice = tool(textwrap.fill(stage.title, CHOICE_LETTERS), stage.help, partial(self._choose, stage))
            choice.setCheckable(True)
            choice.setAutoExclusive(True)
            choice.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Minimum)
            choice.setMinimumWidth(choice.sizeHint().width())
            self.choices[stage.member] = choice
            self.pages.addWidget(panel_for(state, stage))
        self.setLayout(column(row(*self.choices.values(), spacing=2), self.blurb, self.pages, stretch=self.pages))

    def refresh(self) -> None:
        stage = steps.stage_of(self.state)
        for member, choice in self.choices.items():
            choice.setChecked(member == stage.member)
            choice.setFont(sized(self.font(), bold=member == stage.member))
        self.pages.setCurrentIndex(list(self.choices).index(stage.member))
        self.blurb.setText(stage.help)

    def _choose(self, stage: Stage) -> None:
        if stage is not (before := steps.stage_of(self.state)):
            self.state.show_stage(stage)
            own = {name: option for group in before.figure_settings for name, option in group.declared().items()}
            pointers = {name: option.default for name, option in own.items() if option.pointer}
            self.state.focus(**pointers | {"image": self.state.figures.image})  # its parts are not the next one's

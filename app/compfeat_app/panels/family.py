"""A step of several stages, which the user is led through one at a time."""

from functools import partial

from PySide6.QtCore import QPointF, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QAbstractButton, QStackedWidget

from compfeat_app.panels.catalogue import panel_for
from compfeat_app.panels.controls import tool
from compfeat_app.panels.step_list import STATUS_WORDS
from compfeat_app.panels.view import View
from compfeat_app.session import steps
from compfeat_app.session.state import State
from compfeat_app.widgets import theme
from compfeat_app.widgets.basics import ComboBox, button, column, label, literal, row, scale_font, tip
from compfeat_app.widgets.pixels import fill_rounded
from compfeat_core.pipeline import Stage
from compfeat_core.presentation import presenter_of


class Stop(QAbstractButton):
    """A member's number, in a disc that is filled once the member has a result."""

    def __init__(self, number: int, stage: Stage) -> None:
        super().__init__()
        self.status, self._number = "", number
        self.setText(stage.title)
        self.setToolTip(tip(f"{stage.title}\n{presenter_of(stage).help}"))
        self.setCheckable(True)
        self.setAutoExclusive(True)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)

    def sizeHint(self) -> QSize:
        return QSize(1, 1) * (self.fontMetrics().height() + 13)

    def show_status(self, status: str) -> None:
        self.status = status
        self.setAccessibleDescription(STATUS_WORDS[status][0])
        self.update()

    def paintEvent(self, _: QPaintEvent) -> None:
        colour, filled = theme.colour(STATUS_WORDS[self.status][1]), self.status != "missing"
        radius = min(self.width(), self.height()) / 2 - 4
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self.isChecked() or self.underMouse() or self.hasFocus():
                fill_rounded(painter, self.rect(), theme.colour("accent" if self.isChecked() else "canvas"))
            painter.setPen(QPen(theme.colour("base") if self.isChecked() else colour, 1.3))
            painter.setBrush(colour if filled else theme.colour("base"))
            painter.drawEllipse(QPointF(self.width(), self.height()) / 2, radius, radius)
            painter.setFont(scale_font(self.font(), 0.85))
            painter.setPen(theme.colour("base" if filled else "text"))
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, str(self._number))


class FamilyPanel(View):
    def __init__(self, state: State, step: str) -> None:
        super().__init__(state)
        self._step, self._members = step, (members := steps.stages_of(step))
        self.stops = [Stop(number, stage) for number, stage in enumerate(members, 1)]
        self.list = ComboBox("All of them, in the order of the argument.")
        self.list.setMaxVisibleItems(len(members))
        self.list.activated.connect(self._choose)
        self.previous = tool(Qt.ArrowType.LeftArrow, "The one before", partial(self._turn, -1))
        self.next = button("", partial(self._turn, 1))
        self.blurb, self.limitation, self.pages = label(wrap=True), label(wrap=True, muted=True), QStackedWidget()
        for place, (stop, stage) in enumerate(zip(self.stops, members, strict=True)):
            stop.clicked.connect(partial(self._choose, place))
            self.pages.addWidget(panel_for(state, stage))
        way = row(self.previous, row(*self.stops, spacing=0), self.list, None, self.next)
        self.setLayout(column(way, column(self.blurb, self.limitation, spacing=1), self.pages, stretch=self.pages))

    @property
    def _place(self) -> int:
        return self._members.index(steps.stage_of(self.state, self._step))

    def refresh(self) -> None:
        stage = self._members[place := self._place]
        for stop, member in zip(self.stops, self._members, strict=True):
            stop.show_status(self._status(member))
        self.stops[place].setChecked(True)
        self.list.offer([_entry(number, stop) for number, stop in enumerate(self.stops, 1)], place)
        following = self._members[place + 1 :]
        self.previous.setEnabled(place > 0)
        self.next.setVisible(bool(following))
        self.next.setText(literal(f"Next: {following[0].title}") if following else "")
        self.pages.setCurrentIndex(place)
        self.blurb.setText(presenter_of(stage).help)
        self.limitation.setText(presenter_of(stage).limitation)
        self.limitation.setVisible(bool(presenter_of(stage).limitation))

    def _status(self, stage: Stage) -> str:
        return "running" if self.state.running == (self.state.active, stage.name) else self.state.run.status(stage.name)

    def _turn(self, by: int) -> None:
        self._choose(self._place + by)

    def _choose(self, place: int, *_: object) -> None:
        if (stage := self._members[place]) is not (before := self._members[self._place]):
            self.state.show_stage(stage)
            own = {
                name: option
                for group in presenter_of(before).figure_settings
                for name, option in group.declared().items()
            }
            pointers = {name: option.default for name, option in own.items() if option.pointer}
            self.state.focus(**pointers | {"image": self.state.figures.image})  # its parts are not the next one's


def _entry(number: int, stop: Stop) -> str:
    return f"{number}. {stop.text()}" + f" ({STATUS_WORDS[stop.status][0]})" * (stop.status != "missing")

"""Collecting panes on the experiment's plates, and arranging them."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QListWidget, QWidget

from compfeat_app.session.state import State
from compfeat_app.widgets.basics import ComboBox, Entry, button, tool
from compfeat_app.widgets.form import Form
from compfeat_app.widgets.layouts import column, row
from compfeat_app.widgets.typed_text import finish_typing
from compfeat_core.errors import CompfeatError
from compfeat_core.figures.sheets import letter
from compfeat_core.presentation import FigureSettings, FigureSpec
from compfeat_core.presentation.plates import Panel, PanelOptions, Plate

SPANS = {"Width as fits": 0, "A quarter": 1 / 4, "A third": 1 / 3, "Half": 1 / 2, "Two thirds": 2 / 3, "Whole width": 1}
SHARE = "This panel's share of the plate's width."
LINES_IN_SIGHT = 6


class PlateEditor(QWidget):
    """A list of a plate's panels, over the settings of the chosen one."""

    edited = Signal(Plate)

    def __init__(self, state: State) -> None:
        super().__init__()
        self._state, self._plate, self._at = state, Plate(()), 0
        self.list = QListWidget()
        self.span = ComboBox(SHARE, lambda at: self._edit(span=list(SPANS.values())[at]), SPANS, shrinks_to=8)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setFixedHeight((LINES_IN_SIGHT + 1) * self.fontMetrics().height())
        self.list.currentRowChanged.connect(self._choose)
        self.earlier = tool(Qt.ArrowType.UpArrow, "Move this panel earlier", partial(self._move, -1))
        self.later = tool(Qt.ArrowType.DownArrow, "Move this panel later", partial(self._move, 1))
        self.form = Form({**FigureSettings.declared(), **PanelOptions.declared()}, self._edit)
        remove = button("Remove", lambda: self._replace(), "Take this panel off the plate.")
        tools = row(self.earlier, self.later, self.span, remove, stretch=self.span)
        self.setLayout(column(self.list, tools, self.form))

    def show_plate(self, plate: Plate) -> None:
        self._plate, self._at = plate, min(self._at, len(plate.panels) - 1)
        with QSignalBlocker(self.list):
            self.list.clear()
            self.list.addItems([f"({letter(index)}) {self._name(panel)}" for index, panel in enumerate(plate.panels)])
            self.list.setCurrentRow(self._at)
        panel, uses = self._plate.panels[self._at], tuple[str, ...]()
        self.earlier.setEnabled(self._at > 0)
        self.later.setEnabled(self._at < len(self._plate.panels) - 1)
        self.span.setCurrentText(min(SPANS, key=lambda text: abs(SPANS[text] - panel.placing.span)))
        with suppress(CompfeatError):  # its results are gone, as the preview says
            uses = panel.spec(self._state.runs).uses
        placing = {"title": panel.placing.title, "pane": panel.placing.pane}
        self.form.show_values(panel.settings, placing | {name: getattr(panel.settings, name) for name in uses})

    def _name(self, panel: Panel) -> str:
        pane = f".{panel.placing.pane}" * bool(panel.placing.pane)
        return f"{panel.figure}{pane} of {self._state.runs[panel.run].name}"

    def _choose(self, index: int) -> None:
        finish_typing(self)  # what was typed belongs to the panel that is being left
        self._at = index
        self.show_plate(self._plate)

    def _edit(self, **change: object) -> None:
        panel = self._plate.panels[self._at]
        if change.keys() <= PanelOptions.declared().keys():
            self._replace(replace(panel, placing=panel.placing.changed(**change)))
        else:
            self._replace(replace(panel, settings=panel.settings.changed(**change)))

    def _move(self, by: int) -> None:
        finish_typing(self)
        panels = list(self._plate.panels)
        panels.insert(self._at + by, panels.pop(self._at))
        self._at += by
        self.edited.emit(replace(self._plate, panels=tuple(panels)))

    def _replace(self, *new: Panel) -> None:
        panels, index = self._plate.panels, self._at
        self.edited.emit(replace(self._plate, panels=(*panels[:index], *new, *panels[index + 1 :])))


def panel_in_view(state: State, spec: FigureSpec, pane: int) -> Panel:
    """It keeps what is selected now, whatever is selected later."""
    settings = FigureSettings().changed(**{name: getattr(state.figures, name) for name in spec.uses})
    return Panel(spec.name, state.active, state.other_index if spec.paired else None, settings, PanelOptions(pane=pane))


def plate_entries(state: State, panel: Panel, tell: Callable[[str], None]) -> Iterator[Entry]:
    """For a menu that adds the panel to a plate."""

    def add(index: int) -> None:
        plate = state.plates[index] if index < len(state.plates) else Plate(())
        state.set_plate(index, replace(plate, panels=(*plate.panels, panel)))
        tell(f"It is panel ({letter(len(plate.panels))}) of plate {index + 1}. “Plates…” arranges and exports it.")

    for index in range(len(state.plates)):
        yield f"Add to Plate {index + 1}", partial(add, index)
    yield "Add to a New Plate", partial(add, len(state.plates))

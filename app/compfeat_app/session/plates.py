"""Collecting panes on the experiment's plates."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QMenu

from compfeat_app.session.state import State
from compfeat_core.figures.sheets import letter
from compfeat_core.presentation import FigureSettings, catalogue
from compfeat_core.presentation.plates import Panel, Placing, Plate


def panel_in_view(state: State, figure: str, pane: int) -> Panel:
    """It keeps what is selected now, whatever is selected later."""
    kind = catalogue.figure_spec(figure, state.run, state.other)
    settings = FigureSettings().changed(**{name: getattr(state.figures, name) for name in kind.uses})
    return Panel(figure, state.active, state.other_index if kind.paired else None, settings, Placing(pane=pane))


def offer_plates(menu: QMenu, state: State, panel: Panel, tell: Callable[[str], None]) -> None:
    def add(index: int) -> None:
        plate = state.plates[index] if index < len(state.plates) else Plate(())
        state.set_plate(index, replace(plate, panels=(*plate.panels, panel)))
        tell(f"It is panel ({letter(len(plate.panels))}) of plate {index + 1}. “Plates…” arranges and exports it.")

    for index in range(len(state.plates)):
        menu.addAction(f"Add to Plate {index + 1}", partial(add, index))
    menu.addAction("Add to a New Plate", partial(add, len(state.plates)))

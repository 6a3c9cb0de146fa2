"""What the menus do with a hierarchy."""

from PySide6.QtWidgets import QWidget

from compfeat_app.dialogs import questions
from compfeat_app.session.runner import Runner
from compfeat_app.session.state import State
from compfeat_core.compositions.applying import apply_run


def add_level(state: State, runner: Runner) -> None:
    last = state.run.hierarchy.orders[-1]
    state.change_settings(levels=2 * last if state.run.settings.search == "doubling" else last + 1)
    runner.run()


def apply_hierarchy(window: QWidget, state: State, runner: Runner) -> None:
    if folder := questions.folder(window, "Apply the hierarchy to a folder of images"):
        runner.add_run(apply_run(state.run, [folder]))
        runner.run()

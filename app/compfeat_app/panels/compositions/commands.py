"""What the menus do with a hierarchy."""

from compfeat_app.session.runner import Runner
from compfeat_app.session.state import State


def add_level(state: State, runner: Runner) -> None:
    last = state.run.hierarchy.orders[-1]
    state.change_settings(levels=2 * last if state.run.settings.search == "doubling" else last + 1)
    runner.run()

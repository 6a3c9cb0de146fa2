"""The parts of the window that need no window."""

from itertools import pairwise

from compfeat_app.session.history import History
from compfeat_app.session.time_left import TimeLeft
from compfeat_core.pipeline import Settings
from compfeat_core.runtime.job import Progress


def left_after(seconds, done):
    times = iter([0, 0, seconds])
    clock = TimeLeft(lambda: next(times))
    clock.after(Progress("Counting", 0, 100))
    return clock.after(Progress("Counting", done, 100))


def test_the_time_left_is_shown_for_long_runs_only():
    assert left_after(2, 50) == ""
    assert left_after(5, 25) == "about 15 s left"
    assert left_after(60, 20) == "about 4 min left"


def test_one_drag_of_a_slider_is_undone_at_once_and_a_removed_run_is_forgotten():
    history, values = History(), [Settings().changed(radius=f"{step}/120") for step in (40, 41, 42)]
    history.record(0, "Levels", values[0], values[0].changed(levels=3), dragged=False)
    for before, after in pairwise(values):
        history.record(1, "Radius", before, after, dragged=True)
    history.forget(0)
    assert history.undo() == (0, values[0])
    assert not history.past
    assert history.redo() == (0, values[2])

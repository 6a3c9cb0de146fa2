"""Undo and redo of settings, and of edits to a result. Computing needs none: results follow the settings."""

import time
from dataclasses import dataclass, replace

from compfeat_core.pipeline import Result, Settings

GESTURE_SECONDS = 0.8
Value = Settings | tuple[str, Result]


@dataclass(frozen=True)
class Edit:
    run: int
    names: tuple[str, ...]
    before: Value
    after: Value
    time: float


class History:
    def __init__(self) -> None:
        self.past: list[Edit] = []
        self.future: list[Edit] = []

    def record(self, run: int, names: tuple[str, ...], before: Value, after: Value, *, dragged: bool) -> None:
        """The many values of one drag of a slider undo together."""
        edit = Edit(run, names, before, after, time.monotonic())
        last = self.past[-1] if self.past and not self.future else None
        if dragged and last and (last.run, last.names) == (run, names) and edit.time - last.time < GESTURE_SECONDS:
            edit = replace(edit, before=self.past.pop().before)
        self.past.append(edit)
        self.future.clear()

    def undo(self) -> tuple[int, Value]:
        self.future.append(edit := self.past.pop())
        return edit.run, edit.before

    def redo(self) -> tuple[int, Value]:
        self.past.append(edit := self.future.pop())
        return edit.run, edit.after

    def forget_result(self, run: int, stage: str) -> None:
        """It was made anew, so its edits no longer apply."""
        for edits in (self.past, self.future):
            edits[:] = [e for e in edits if not (e.run == run and isinstance(e.after, tuple) and e.after[0] == stage)]

    def forget(self, run: int) -> None:
        """A run was removed, and the later ones moved up."""
        for edits in (self.past, self.future):
            edits[:] = [replace(edit, run=edit.run - (edit.run > run)) for edit in edits if edit.run != run]

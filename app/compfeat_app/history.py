"""Undo and redo of settings. Results need none: they are stale or not according to the settings."""

import time
from dataclasses import dataclass, replace

from compfeat_core.pipeline import Settings

GESTURE_SECONDS = 0.8


@dataclass(frozen=True)
class Edit:
    run: int
    names: tuple[str, ...]
    before: Settings
    after: Settings
    time: float


class History:
    def __init__(self) -> None:
        self.past: list[Edit] = []
        self.future: list[Edit] = []

    def record(self, run: int, names: tuple[str, ...], before: Settings, after: Settings, *, dragged: bool) -> None:
        """The many values of one drag of a slider undo together."""
        edit = Edit(run, names, before, after, time.monotonic())
        last = self.past[-1] if self.past and not self.future else None
        if dragged and last and (last.run, last.names) == (run, names) and edit.time - last.time < GESTURE_SECONDS:
            edit = replace(edit, before=self.past.pop().before)
        self.past.append(edit)
        self.future.clear()

    def undo(self) -> tuple[int, Settings]:
        self.future.append(edit := self.past.pop())
        return edit.run, edit.before

    def redo(self) -> tuple[int, Settings]:
        self.past.append(edit := self.future.pop())
        return edit.run, edit.after

    def forget(self, run: int) -> None:
        """A run was removed, and the later ones moved up."""
        for edits in (self.past, self.future):
            edits[:] = [replace(edit, run=edit.run - (edit.run > run)) for edit in edits if edit.run != run]

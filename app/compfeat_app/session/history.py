"""Undo and redo: of settings, of hand work, and of computing anew what hand work was laid over."""

import time
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from compfeat_core.pipeline import Result, Run, Settings

GESTURE_SECONDS = 0.8


class Snapshot(NamedTuple):
    """Some of a run's results, and its statements."""

    results: dict[str, Result]
    statements: dict[str, tuple[Any, ...]]

    @classmethod
    def of(cls, run: Run, other: Run) -> Self:
        """With the results that `other` has replaced."""
        results = {name: each for name, each in run.results.items() if other.results.get(name, each) is not each}
        return cls(results, run.statements)


Value = Settings | Snapshot


@dataclass(frozen=True)
class Edit:
    """One step of Undo, in the run of that index."""

    run: int
    title: str
    """As it follows the word Undo."""
    before: Value
    after: Value
    time: float


class History:
    """The edits that can be undone, and those that can be redone."""

    def __init__(self) -> None:
        self.past: list[Edit] = []
        self.future: list[Edit] = []

    def record(self, run: int, title: str, before: Value, after: Value, *, dragged: bool = False) -> None:
        """The many values of one drag of a slider undo together."""
        edit = Edit(run, title, before, after, time.monotonic())
        last = self.past[-1] if self.past and not self.future else None
        if dragged and last and (last.run, last.title) == (run, title) and edit.time - last.time < GESTURE_SECONDS:
            edit = replace(edit, before=self.past.pop().before)
        self.past.append(edit)
        self.future.clear()

    def undo(self) -> tuple[int, Value]:
        self.future.append(edit := self.past.pop())
        return edit.run, edit.before

    def redo(self) -> tuple[int, Value]:
        self.past.append(edit := self.future.pop())
        return edit.run, edit.after

    def forget(self, run: int) -> None:
        """A run was removed, and the later ones moved up."""
        for edits in (self.past, self.future):
            edits[:] = [replace(edit, run=edit.run - (edit.run > run)) for edit in edits if edit.run != run]

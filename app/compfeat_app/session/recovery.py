"""A spare copy of unsaved work, which outlives the program only if it crashes."""

import uuid
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject

from compfeat_app.session.jobs import Task
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import timer
from compfeat_core.pipeline import named
from compfeat_core.runtime.job import Job
from compfeat_core.storage.experiments import SUFFIX, Experiment, save

LANE = "recovery"
DELAY_MS = 500


class Recovery(QObject):
    """This window's spare copy. A lock tells it from those of windows that crashed."""

    def __init__(self, state: State, folder: Path) -> None:
        super().__init__(state)
        self._state, self._folder = state, folder
        self._file = folder / f"{uuid.uuid4().hex}{SUFFIX}"
        self._lock = _lock_of(self._file)
        self._copied: object = None
        self._warned, self._discards = False, 0
        self._timer = timer(self, DELAY_MS, self._copy)

    def orphans(self) -> list[Path]:
        """The copies that no running window owns, the newest first."""
        found = []
        for file in self._folder.glob(f"*{SUFFIX}"):
            if file != self._file and (lock := _lock_of(file)).tryLock(0):
                lock.unlock()
                found.append(file)
        return sorted(found, key=lambda file: -file.stat().st_mtime)

    def forget_orphans(self) -> None:
        for file in self.orphans():
            file.unlink(missing_ok=True)

    def adopt(self, orphan: Path) -> None:
        """Own a recovered copy: it must last until its work is saved or discarded."""
        self.discard()
        self._file, self._lock = orphan, _lock_of(orphan)
        self._lock.tryLock(0)

    def keep(self) -> None:
        """Copy the experiment soon, if it was edited, or a stage or a level has finished, since the last copy."""
        if self._milestone() != self._copied and not self._timer.isActive():
            self._timer.start()

    def discard(self) -> None:
        self._discards += 1
        self._timer.stop()
        self._state.jobs.drop(LANE)
        self._copied = None
        with suppress(OSError):
            self._file.unlink()
        self._lock.unlock()

    def _milestone(self) -> object:
        return user_input(self._state.experiment), [
            [result.identity for name, result in run.results.items() if result.complete or named(name).resumes]
            for run in self._state.runs
        ]

    def _copy(self) -> None:
        experiment, file, discards = self._state.experiment, self._file, self._discards
        if experiment is None:
            return
        if self._state.jobs.busy(LANE):  # let it finish, or a fast run would never be copied
            self._timer.start()
            return
        self._copied = self._milestone()
        with suppress(OSError):  # saving will say what is wrong
            self._folder.mkdir(parents=True, exist_ok=True)
        if not self._lock.isLocked():
            self._lock.tryLock(0)

        def work(job: Job) -> None:
            save(experiment, file, job=job)
            if self._discards != discards:  # discarded while it was being written
                file.unlink(missing_ok=True)

        self._state.jobs.start(LANE, Task(work=work, failed=self._failed))

    def _failed(self, message: str) -> None:
        if not self._warned:
            self._warned = True
            self._state.warn(f"Unsaved work will not survive a crash. {message}")


def user_input(experiment: Experiment | None) -> object:
    """Equal for two experiments that differ only in their results and in the selection."""
    if experiment is None:
        return None
    runs = [(run.name, run.paths, run.settings, run.statements) for run in experiment.runs]
    return runs, experiment.figures.design(), experiment.plates


def _lock_of(file: Path) -> QLockFile:
    lock = QLockFile(f"{file}.lock")
    lock.setStaleLockTime(0)  # stale only when its process has died, however old it is
    return lock

"""Opening and saving experiments, and never discarding work without asking."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QWidget

from compfeat_app.dialogs import questions
from compfeat_app.session import steps
from compfeat_app.session.jobs import Task
from compfeat_app.session.preferences import Profile
from compfeat_app.session.recovery import Recovery, user_input
from compfeat_app.session.runner import Runner
from compfeat_app.session.state import Actions, State
from compfeat_app.widgets.typed_text import finish_typing
from compfeat_core.api.images import relink_experiment
from compfeat_core.images.runs import source_notice
from compfeat_core.io.outputs import Protected
from compfeat_core.pipeline import stages
from compfeat_core.runtime.files import FileChanged, Stamp, free_name, stamp_of
from compfeat_core.runtime.job import Job
from compfeat_core.storage.experiments import SUFFIX, Experiment, is_experiment, load, save
from compfeat_core.storage.hand_work import check_destination, hand_work_in

OPEN, SAVE, CHECK = "open", "save", "check"
RETRY_MS, PATIENCE_MS, STOPPING_MS = 50, 3000, 60_000
KIND = "Compfeat experiments"


class Documents(QObject):
    """The file of the open experiment."""

    def __init__(self, window: QWidget, state: State, runner: Runner, profile: Profile) -> None:
        super().__init__(state)
        self._window, self._state, self._runner, self._profile = window, state, runner, profile
        self.recovery = Recovery(state, profile.folder / "recovery")
        self.path: Path | None = None
        self._saved: Experiment | None = None
        self._stamp: Stamp = ()
        """That of the file when it was last opened or saved here."""
        self._example: tuple[object, set[str]] = None, set()
        """How the last example was set up, and the stages that it computes."""
        state.changed.connect(self._keep_spare)

    @property
    def modified(self) -> bool:
        return _content(self._state.experiment) != _content(self._saved)

    @property
    def at_risk(self) -> bool:
        """Images that were only loaded are no work to lose, and nor is an example that was only looked at."""
        if (experiment := self._state.experiment) is None or not self.modified:
            return False
        set_up, planned = self._example
        if not self.path and user_input(experiment) == set_up and experiment.run.results.keys() <= planned:
            return False
        computed = any(result.inputs for run in experiment.runs for result in run.results.values())
        return bool(computed or self.path or hand_work_in(experiment.runs, experiment.plates))

    def bring(self, paths: Sequence[str]) -> None:
        """Whatever was dropped or named: an experiment replaces the open one, and images become a new run."""
        experiments = [path for path in paths if is_experiment(path)]
        if experiments and len(paths) > 1:
            self._state.fail("A saved experiment cannot be opened together with other files.")
        elif experiments:
            self.open(Path(experiments[0]).absolute())
        elif paths:
            self._runner.add_images(paths)

    def note_example(self) -> None:
        """The experiment is one that has just begun, and that one click would make again."""
        self._example = user_input(self._state.experiment), set(self._state.run.plan(*steps.targets(self._state)))

    def new(self) -> None:
        self.after_confirming(lambda: self._replace(None, None))

    def choose(self) -> None:
        if path := questions.file(self._window, "Open an experiment", f"{KIND} (*{SUFFIX})"):
            self.open(Path(path))

    def open(self, path: Path, *, recovered: bool = False) -> None:
        def work(job: Job) -> tuple[Stamp, Experiment]:
            stamp, experiment = stamp_of(path), load(path, job=replace(job, on_warning=lambda _: None))
            if experiment.run.coherent(stages()[0].name):
                _ = experiment.run.corpus.group_numbers  # cached now: for 100,000 images it would hold the window up
            return stamp, experiment

        def show(stamp: Stamp, experiment: Experiment) -> None:
            self._replace(experiment, None if recovered else path)
            self._stamp = stamp
            if recovered:
                self.recovery.adopt(path)
            for notice in experiment.notices():  # now, since replacing the experiment clears the banner
                self._state.warn(notice)
            self.check_sources()

        self._state.said.emit(f"Opening {path.name}…")
        task = Task(work=work, done=lambda found: self.after_confirming(lambda: show(*found)), ended=self._state.hush)
        self._state.jobs.start(OPEN, task)

    def save(self, then: Callable[[], None] | None = None) -> None:
        if self.path is None:
            self.save_as(then)
        else:
            self._write(self.path, then, self._stamp)

    def save_as(self, then: Callable[[], None] | None = None) -> None:
        suggestion = self.path or questions.file_name(self._state.run.name, SUFFIX)
        if path := questions.target(self._window, "Save the experiment", suggestion, KIND):
            self._write(path, then, self._stamp if path == self.path else None)

    def after_confirming(self, proceed: Callable[[], None], waited_ms: int = 0) -> None:
        """Call `proceed` once every file is written, and unsaved work is saved or given up."""
        jobs = self._state.jobs
        if jobs.writing and not jobs.busy(SAVE) and waited_ms >= PATIENCE_MS:
            self._state.hush()
            if not questions.confirm(self._window, "A figure is still being written. Stop that, and go on?"):
                return
            for lane in jobs.writing:
                jobs.cancel(lane)
            waited_ms = -STOPPING_MS
        if jobs.writing:
            self._state.said.emit("Waiting until a file is written…")
            QTimer.singleShot(RETRY_MS, self, lambda: self.after_confirming(proceed, waited_ms + RETRY_MS))
            return
        if waited_ms:
            self._state.hush()
        answer = questions.save_or_discard(self._window) if self.at_risk else "discard"
        if answer == "save":
            self.save(proceed)
        elif answer == "discard":
            proceed()

    def offer_recovery(self) -> None:
        """For when the welcome view, which lists unsaved work, is not shown."""
        if orphans := self.recovery.orphans():
            actions = {"Recover": lambda: self.open(orphans[0], recovered=True)}
            self._state.warn("Compfeat once stopped with unsaved work.", actions, lasting=True)

    def check_sources(self) -> None:
        """Say so if any source images have moved or changed."""
        runs = self._state.runs

        def done(notices: list[str]) -> None:
            if any(notices):
                text = " ".join([*filter(None, notices), "Everything that needs only the binary pictures still works."])
                self._state.warn(text, {"Relink…": self.relink})

        self._state.jobs.start(CHECK, Task(work=lambda job: [source_notice(run, job) for run in runs], done=done))

    def relink(self) -> None:
        state, runs = self._state, self._state.runs
        if not (folder := questions.folder(self._window, "Where are the images now?")):
            return

        def done(found: Experiment) -> None:
            if self._runner.busy or [run.results for run in state.runs] != [run.results for run in runs]:
                state.fail("The experiment changed while its images were being sought: relink them again.")
                return
            for index, run in enumerate(found.runs):
                state.update_run(index, paths=run.paths, results=run.results)
            self._runner.started.emit()
            state.said.emit("Relinked the images.")
            self.check_sources()

        state.said.emit("Looking for the images…")
        state.jobs.start(CHECK, Task(work=lambda job: relink_experiment(Experiment(runs), folder, job=job), done=done))

    def _write(
        self, path: Path, then: Callable[[], None] | None, unless_changed: Stamp | None = None, *, force: bool = False
    ) -> None:
        if self._state.experiment is None:
            return
        if self._state.jobs.busy(SAVE):
            again = partial(self._write, path, then, force=force)
            QTimer.singleShot(RETRY_MS, self, lambda: self.save(then) if path == self.path else again())
            return
        self._state.tidy_focus(steps.stage_of(self._state))
        experiment, history = self._state.experiment, self._state.history
        insist = partial(self._write, path, then, force=True)
        forced = force or path == self.path  # the stamp watches over the open file

        def work(job: Job) -> Stamp | FileChanged | Protected:
            try:
                check_destination(experiment, path, force=forced)
                save(experiment, path, job=job, unless_changed=unless_changed)
            except (FileChanged, Protected) as conflict:
                return conflict
            return stamp_of(path)

        def done(outcome: Stamp | FileChanged | Protected) -> None:
            if self._state.history is not history:  # its last run was removed meanwhile: the file is not the next one's
                self._state.hush()
                if isinstance(outcome, FileChanged | Protected):
                    self._state.warn(f"{path.name} was not saved, since that would have replaced other work.")
                elif then:
                    self.after_confirming(then)
                return
            if isinstance(outcome, Protected):
                self._state.offer_to_replace(outcome, insist)
                return
            if isinstance(outcome, FileChanged):
                actions: Actions = {"Keep both": lambda: self._write(free_name(path), then, ()), "Replace it": insist}
                self._state.hush()
                self._state.warn(f"{outcome} Your work is not saved yet.", actions)
                return
            self.path, self._saved, self._stamp = path, experiment, outcome
            self._profile.note_recent(path)
            self.recovery.discard()
            self._state.changed.emit()
            self._state.said.emit(f"Saved {path.name}.")
            if then:
                finish_typing(self._window)
                if user_input(self._state.experiment) == user_input(experiment):
                    then()
                else:  # edited while it was being written
                    self.save(then)

        self._state.said.emit(f"Saving {path.name}…")
        self._state.jobs.start(SAVE, Task(work=work, done=done, writes=True))

    def _replace(self, experiment: Experiment | None, path: Path | None) -> None:
        self._runner.abandon()
        self._runner.started.emit()
        self._state.jobs.drop(CHECK)
        self.recovery.discard()
        self.path, self._saved = path, experiment if path else None
        if path:
            self._profile.note_recent(path)
        self._state.open(experiment, steps.furthest(experiment.run) if experiment else stages()[0])

    def _keep_spare(self) -> None:
        if self._state.experiment is None:  # its last run was removed: what comes next must not replace its file
            self.path, self._saved = None, None
            self.recovery.discard()
        elif self.modified and any(run.results or run.statements for run in self._state.runs):
            self.recovery.keep()


def _content(experiment: Experiment | None) -> object:
    """What counts as work: the selection does not."""
    return user_input(experiment), experiment and [run.results for run in experiment.runs]

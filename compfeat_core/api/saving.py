"""Computing an experiment and saving it, so that no failure, interruption or other program costs anybody work."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from compfeat_core.api.arguments import as_path
from compfeat_core.errors import Cancelled, CompfeatError
from compfeat_core.images.continuation import continue_experiment
from compfeat_core.images.stage import IMAGES
from compfeat_core.io.outputs import Protected, has_content
from compfeat_core.pipeline import Run, goal, shown_stages
from compfeat_core.runtime.files import FileChanged, Location, Stamp, free_name, stamp_of
from compfeat_core.runtime.job import Job
from compfeat_core.storage.experiments import Experiment, save
from compfeat_core.storage.hand_work import check_destination, describe_lost_hand_work, load_if_hand_work


class NotSaved(CompfeatError):
    """The run was finished, and handed to the job's `on_partial`, but its file could not be written."""


@dataclass(frozen=True)
class Destination:
    """The file that a verb is to save its experiment in."""

    path: Path
    stamp: Stamp | None
    """The file as the verb found it; None if it is to be replaced whatever happens."""

    @classmethod
    def of(cls, path: Location | None, force: bool, experiment: Experiment) -> "Destination | None":
        """None without a path. If the experiment was loaded from there, any change since then counts."""
        if path is None:
            return None
        target = as_path(path, "out")
        return cls(target, None if force else experiment.stamp_when_loaded(target) or stamp_of(target))

    def check(self, experiment: Experiment) -> None:
        """Refuse now what saving would, rather than after a long computation."""
        check_destination(experiment, self.path, force=self.stamp is None)

    def take_over(self, experiment: Experiment, stages: list[str], job: Job) -> Experiment:
        """The experiment with the hand work that the file holds for the same pages, checked to compute `stages`."""
        self.check_nothing_is_lost(experiment, stages, job)
        earlier = None
        with suppress(CompfeatError):  # the guard says why
            earlier = load_if_hand_work(self.path)
        if earlier and describe_lost_hand_work(experiment.runs, experiment.plates, earlier):
            loaded = experiment.with_run(experiment.run.compute(IMAGES.name, job=job))
            experiment = continue_experiment(loaded, earlier, with_settings=self.stamp is not None)
            if kept := describe_lost_hand_work(loaded.runs, loaded.plates, experiment):
                job.on_warning(f"The hand work in {self.path} is kept: {kept}.")
        self.check(experiment)
        return experiment

    def check_nothing_is_lost(self, experiment: Experiment, stages: list[str], job: Job) -> None:
        """Refuse to compute what would lose something for good, if the experiment was loaded from this very file."""
        in_place = self.stamp is not None and experiment.stamp_when_loaded(self.path)
        if in_place and (loss := experiment.run.loss(*stages, job=job)):
            raise CompfeatError(f"{loss} Relink them, save under another name, or use --force.")

    def save(self, experiment: Experiment, job: Job) -> None:
        """Write it, although the job may be cancelled. If the file has changed meanwhile, write beside it."""
        try:
            save(experiment, self.path, unless_changed=self.stamp)
        except FileChanged as error:
            job.on_warning(f"{error} Both are kept: this run is saved as {self._save_beside(experiment)}.")

    def save_unfinished(self, experiment: Experiment, job: Job) -> None:
        """Write what was finished, but not over an earlier experiment."""
        if not has_content(self.path) or (self.stamp is None and not any(run.statements for run in experiment.runs)):
            self.save(experiment, job)
            job.on_warning(f"Saved what was finished to {self.path}.")
        else:
            beside = self._save_beside(experiment, "unfinished")
            job.on_warning(f"Saved what was finished to {beside}; {self.path} is as it was.")

    def _save_beside(self, experiment: Experiment, remark: str = "") -> Path:
        while True:
            try:
                save(experiment, path := free_name(self.path, remark), unless_changed=())
            except FileChanged:  # another command took that name meanwhile
                continue
            return path


def compute_and_save(experiment: Experiment, stages: list[str], out: Destination | None, job: Job) -> Run:
    """The run in view with `stages` up to date. If that fails or is cancelled, what was finished is saved."""
    latest = experiment.run

    def note(partial: Run) -> None:
        nonlocal latest
        latest = partial
        job.on_partial(partial)

    following = job.with_partials_to(note)
    try:
        if out:
            experiment = out.take_over(experiment, stages, following)
            latest = experiment.run
        if not latest.plan(*stages):
            note(latest)
        latest = latest.compute(*stages, job=following)
    except (Cancelled, CompfeatError, MemoryError, KeyboardInterrupt) as error:
        if out and latest is not experiment.run and not isinstance(error, Protected):
            fresh = isinstance(error, Cancelled | KeyboardInterrupt) and not has_content(out.path)
            if shown_stages(latest) if fresh else latest.coherent(goal().name if goal().name in stages else stages[-1]):
                out.save_unfinished(experiment.with_run(latest), job)
        raise
    try:
        if out:
            out.save(experiment.with_run(latest), job)
    except CompfeatError as error:
        raise NotSaved(str(error)) from error
    return latest

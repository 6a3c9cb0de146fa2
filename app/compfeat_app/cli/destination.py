"""Where a command saves its experiment, without costing anybody a file."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from compfeat_app.cli.progress import warn
from compfeat_core.errors import CompfeatError
from compfeat_core.images.continuation import continued
from compfeat_core.images.stage import IMAGES
from compfeat_core.io.files import FileChanged, Stamp, free_name, stamp_of
from compfeat_core.io.outputs import EXPERIMENT, Guard, has_content
from compfeat_core.pipeline import Run
from compfeat_core.runtime.job import Job
from compfeat_core.storage.archive import Refusal
from compfeat_core.storage.experiments import Experiment, save
from compfeat_core.storage.hand_work import lacking, with_hand_work_at


@dataclass(frozen=True)
class Destination:
    path: Path
    stamp: Stamp | None
    """The file as the command found it; None if it is to be replaced whatever happens."""

    @classmethod
    def of(cls, path: str | None, force: bool) -> "Destination | None":
        """Call it before the file is opened, so that no change is missed."""
        return cls(Path(path), None if force else stamp_of(path)) if path else None

    def check(self, experiment: Experiment) -> None:
        """Refuse now what saving would, rather than after a long computation."""
        Guard(experiment.runs, force=self.stamp is None, plates=experiment.plates).check(self.path, EXPERIMENT)

    def take_over(self, experiment: Experiment, job: Job) -> Experiment:
        """The experiment with the hand work that the file holds for the same pages, and then `check`ed."""
        earlier = None
        with suppress(Refusal):  # the guard says why
            earlier = with_hand_work_at(self.path)
        if earlier and lacking(experiment.runs, experiment.plates, earlier):
            loaded = experiment.with_run(experiment.run.compute(IMAGES.name, job=job))
            experiment = continued(loaded, earlier, with_settings=self.stamp is not None)
            if kept := lacking(loaded.runs, loaded.plates, experiment):
                warn(f"The hand work in {self.path} is kept: {kept}.")
        self.check(experiment)
        return experiment

    def check_nothing_is_lost(self, run: Run, stages: list[str], job: Job) -> None:
        """For a run that was opened from this very file."""
        if self.stamp is not None and (loss := run.loss(*stages, job=job)):
            raise CompfeatError(f"{loss} Relink them, save under another name, or use --force.")

    def save(self, experiment: Experiment) -> None:
        try:
            save(experiment, self.path, unless_changed=self.stamp)
        except FileChanged as error:
            warn(f"{error} Both are kept: this run is saved as {self._save_beside(experiment)}.")

    def save_unfinished(self, experiment: Experiment) -> None:
        if not has_content(self.path) or (self.stamp is None and not any(run.statements for run in experiment.runs)):
            self.save(experiment)
            warn(f"Saved what was finished to {self.path}.")
        else:
            beside = self._save_beside(experiment, "unfinished")
            warn(f"Saved what was finished to {beside}; {self.path} is as it was.")

    def _save_beside(self, experiment: Experiment, remark: str = "") -> Path:
        while True:
            try:
                save(experiment, path := free_name(self.path, remark), unless_changed=())
            except FileChanged:  # another command took that name meanwhile
                continue
            return path

"""The sweep as a stage."""

from compfeat_core.compositions.stage import LEVELS
from compfeat_core.errors import CompfeatError
from compfeat_core.pipeline import Run, Stage, require, require_array
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.sweep.result import SIZES, Stability, SweepSettings, sweep
from compfeat_core.tasks.sweep.variations import combinations


class StabilityStage(Stage[SweepSettings, Stability]):
    name, title = "stability", "Stability"
    settings, result, needs = SweepSettings, Stability, (LEVELS,)

    def precheck(self, run: Run) -> None:
        if run.learned:
            raise CompfeatError(f"{run.name} learns nothing of its own: sweep {run.learned.name} instead.")
        combinations(run.settings.vary, run.settings)

    def make(self, run: Run, settings: SweepSettings, job: Job) -> Stability:
        return sweep(run, settings, job)

    def check(self, run: Run) -> None:
        found = run.stability
        require("sweep's runs", len({tuple(trial.settings) for trial in found.trials}) == 1)
        for trial in found.trials:
            require_array("sweep's levels", trial.sizes, (-1, len(SIZES)), "iu", 0)
        for cells, shares in zip(found.strays, found.stray_shares, strict=True):
            require_array("sweep's compositions", cells, (len(shares), -1, 3), "iu", 0)
            require_array("sweep's shares", shares, (-1,), "f", 0, 1)
        if run.coherent(self.name):
            for level, shares in zip(run.hierarchy.levels, found.shares, strict=True):
                require_array("sweep's shares", shares, (len(level),), "f", 0, 1)


STABILITY = StabilityStage()

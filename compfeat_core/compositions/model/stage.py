"""The updated model as a stage."""

from compfeat_core.compositions.model.fit import fit_updated_model
from compfeat_core.compositions.model.result import UpdatedModel
from compfeat_core.compositions.model.settings import UpdatingSettings
from compfeat_core.compositions.stage import LEVELS
from compfeat_core.pipeline import Run, Settings, Stage
from compfeat_core.runtime.job import Job


class ModelStage(Stage[UpdatingSettings, UpdatedModel]):
    name, title = "model", "Updated model"
    needs = (LEVELS,)

    def make(self, run: Run, settings: UpdatingSettings, job: Job) -> UpdatedModel:
        corpora = run.training, run.testing
        return fit_updated_model(*corpora, run.mixture, run.hierarchy, settings, job)

    def is_default(self, settings: Settings) -> bool:
        return bool(settings.holdout)


MODEL = ModelStage()

from compfeat_core.compositions.hierarchy import Hierarchy
from compfeat_core.images.corpus import Corpus
from compfeat_core.job import Job
from compfeat_core.patches.mixture import Mixture
from compfeat_core.updating.model import UpdatedModel
from compfeat_core.updating.settings import UpdatingSettings


def fit_updated_model(
    training: Corpus,
    held_out: Corpus | None,
    mixture: Mixture,
    hierarchy: Hierarchy,
    settings: UpdatingSettings,
    job: Job,
) -> UpdatedModel:
    raise NotImplementedError

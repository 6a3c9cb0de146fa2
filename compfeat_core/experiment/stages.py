"""The graph of stages: what each needs, which settings it reads, and how it is made.

images → split → patches → mixture → levels → validation, model
       → vocabulary
       → gray-MODEL → gray-compositions
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from compfeat_core.compositions.hierarchy import Hierarchy
from compfeat_core.compositions.layer import PatchLayer
from compfeat_core.compositions.recounting import rescore
from compfeat_core.compositions.search import search
from compfeat_core.compositions.settings import SearchSettings
from compfeat_core.compositions.validation import Validation, validate
from compfeat_core.errors import CompfeatError
from compfeat_core.experiment.settings import Settings
from compfeat_core.experiment.split import Split, split_corpus
from compfeat_core.gray.composing import ComposingSettings, compose_units
from compfeat_core.gray.model import GrayFit, GrayModel
from compfeat_core.gray.registry import MODELS
from compfeat_core.images.corpus import Corpus
from compfeat_core.images.loading import load_corpus
from compfeat_core.images.settings import ImageSettings
from compfeat_core.job import Job
from compfeat_core.options import Options
from compfeat_core.patches.codes import PatchFormat
from compfeat_core.patches.em import fit_mixture
from compfeat_core.patches.mixture import Mixture
from compfeat_core.patches.representatives import Patches, find_patches
from compfeat_core.patches.settings import MixtureSettings, PatchSettings
from compfeat_core.updating.fitting import fit_updated_model
from compfeat_core.updating.model import UpdatedModel
from compfeat_core.updating.settings import UpdatingSettings
from compfeat_core.vocabulary.entries import Vocabulary
from compfeat_core.vocabulary.learning import learn_vocabulary
from compfeat_core.vocabulary.settings import VocabularySettings

if TYPE_CHECKING:
    from compfeat_core.experiment.run import Run

Names = tuple[str, ...]


@dataclass(frozen=True)
class Stage:
    title: str
    result: type
    make: Callable[["Run", Job], Any]
    needs: Callable[[Settings], Names]
    reads: Callable[[Settings], Names]


def _always(*names: str) -> Callable[[Settings], Names]:
    return lambda _: names


def _group(options: type[Options]) -> Callable[[Settings], Names]:
    return _always(*options.declared())


def _patches(run: "Run", job: Job) -> Patches:
    if run.learned is None:
        return find_patches(run.training, run.settings, job)
    format = run.learned.mixture.format
    if PatchFormat(format.side, run.corpus.gray_levels) != format:
        raise CompfeatError(f"The applied hierarchy needs images with {format.gray_levels} gray levels.")
    return find_patches(run.training, PatchSettings(patch_size=format.side), job, run.learned.mixture.representatives)


def _mixture(run: "Run", job: Job) -> Mixture:
    return run.learned.mixture if run.learned else fit_mixture(run.training, run.patches, run.settings, job)


def _levels(run: "Run", job: Job) -> Hierarchy:
    layer = PatchLayer(run.training, run.mixture)
    if run.learned:
        return rescore(run.learned.hierarchy, layer, job)
    start = run.hierarchy if run.has_current_inputs("levels") else None
    hierarchy = search(layer, run.settings.only(SearchSettings), job, start)
    if hierarchy.stopped:
        job.on_warning(hierarchy.stopped)
    return hierarchy


def _validation(run: "Run", job: Job) -> Validation:
    held_out = run.split.testing(run.corpus)
    if held_out is None:
        raise CompfeatError("No images are held out: set a held-out share, such as 0.2.")
    return validate(run.hierarchy, PatchLayer(held_out, run.mixture), job)


def _model(run: "Run", job: Job) -> UpdatedModel:
    return fit_updated_model(run.training, run.split.testing(run.corpus), run.mixture, run.hierarchy, run.settings, job)


def _gray(model: GrayModel) -> Stage:
    def make(run: "Run", job: Job) -> GrayFit:
        return model.fit(run.gray_images, run.settings.only(model.settings), job)

    return Stage(model.title, model.result, make, _always("images"), _group(model.settings))


STAGES: dict[str, Stage] = {
    "images": Stage(
        "Images", Corpus, lambda run, job: load_corpus(run.paths, run.settings, job), _always(), _group(ImageSettings)
    ),
    "split": Stage(
        "Held-out images",
        Split,
        lambda run, _: split_corpus(run.corpus, run.settings),
        _always("images"),
        lambda settings: ("holdout", "seed") if settings.holdout else ("holdout",),
    ),
    "patches": Stage("Patches", Patches, _patches, _always("split"), _group(PatchSettings)),
    "mixture": Stage("EM", Mixture, _mixture, _always("patches"), _group(MixtureSettings)),
    "levels": Stage("Compositions", Hierarchy, _levels, _always("mixture"), _group(SearchSettings)),
    "validation": Stage("Held-out scores", Validation, _validation, _always("levels"), _always()),
    "model": Stage("Updated model", UpdatedModel, _model, _always("levels"), _group(UpdatingSettings)),
    "vocabulary": Stage(
        "Vocabulary",
        Vocabulary,
        lambda run, job: learn_vocabulary(run.corpus, run.settings, job),
        _always("images"),
        _group(VocabularySettings),
    ),
    **{f"gray-{name}": _gray(model) for name, model in MODELS.items()},
    "gray-compositions": Stage(
        "Compositions of units",
        Hierarchy,
        lambda run, job: compose_units(run.gray(run.settings.gray_layer), run.gray_images, run.settings, job),
        lambda settings: (f"gray-{settings.gray_layer}",),
        _always(*MODELS["isa"].settings.declared() | ComposingSettings.declared()),
    ),
}


def stage(name: str) -> Stage:
    if name not in STAGES:
        raise CompfeatError(f"There is no stage called {name}: the stages are {', '.join(STAGES)}.")
    return STAGES[name]

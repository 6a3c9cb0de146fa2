"""The first layer's two stages: the representative patches, and their mixture."""

from typing import ClassVar

from compfeat_core.errors import CompfeatError
from compfeat_core.images.stage import SPLIT
from compfeat_core.patches.codes import PatchFormat
from compfeat_core.patches.em import fit_mixture
from compfeat_core.patches.mixture import Mixture
from compfeat_core.patches.representatives import Patches, check_format, find_patches
from compfeat_core.patches.settings import MAX_SLACK, MixtureSettings, PatchSettings
from compfeat_core.pipeline import Data, Run, Settings, Stage, require, require_array
from compfeat_core.runtime.job import Job


class PatchStage(Stage[PatchSettings, Patches]):
    name, title = "patches", "Patches"
    default = True
    needs = (SPLIT,)
    presets: ClassVar = {
        "handwriting": {"patches": "thesis"},
        "typeset": {"patches": "thesis"},
        "thesis": {"patch_images": 100},
    }

    def make(self, run: Run, settings: PatchSettings, job: Job) -> Patches:
        corpus = run.training
        if not (run.learned and self.is_applied(run)):
            return find_patches(corpus, settings, job)
        learned = run.learned.mixture
        if PatchFormat(learned.format.side, corpus.gray_levels) != learned.format:
            raise CompfeatError(f"The applied hierarchy needs images with {learned.format.gray_levels} gray levels.")
        return find_patches(corpus, PatchSettings(patch_size=learned.format.side), job, learned.representatives)

    def is_applied(self, run: Run) -> bool:
        return MIXTURE.is_applied(run)

    def implied_settings(self, before: Settings, changes: Data) -> Data:
        after = before.with_values({"patches": "learn"} | changes)
        format = PatchFormat(after.patch_size, after.gray_levels)
        check_format(format, after.only(PatchSettings))
        return {} if format == PatchFormat() else {"patches": "learn"}

    def check(self, run: Run) -> None:
        _check_codes(run.patches)


PATCHES = PatchStage()


class MixtureStage(Stage[MixtureSettings, Mixture]):
    name, title = "mixture", "EM"
    default = True
    needs = (PATCHES,)
    applies = True
    presets: ClassVar = {"thesis": {"em": "online"}}

    def make(self, run: Run, settings: MixtureSettings, job: Job) -> Mixture:
        if run.learned and self.is_applied(run):
            return run.learned.mixture
        return fit_mixture(run.training, run.patches, settings, job)

    def fingerprint(self, result: Mixture) -> list[bytes]:
        """It may have been learned elsewhere."""
        return [result.counts.tobytes()]

    def check(self, run: Run) -> None:
        mixture = run.mixture
        records, history = len(mixture.steps), mixture.history
        _check_codes(mixture)
        require("slack", 0 <= mixture.slack <= MAX_SLACK)
        require_array("EM steps", mixture.steps, (max(records, 1),), "iu", 0)
        require_array("likelihoods", mixture.log_likelihood, (records,), "f")
        require_array("mixture weights", history.p, (records, len(mixture.representatives) + 1), "f", 0)
        require_array("noise rates", history.alpha, (records,), "f", 0, 1)
        require_array("background rates", history.background, (records, mixture.format.gray_levels), "f", 0, 1)


MIXTURE = MixtureStage()


def _check_codes(found: Patches | Mixture) -> None:
    require_array("patch counts", found.counts, (found.format.count,), "iu", 0)
    require_array("representatives", found.representatives, (-1,), "iu", 0, found.format.count - 1)

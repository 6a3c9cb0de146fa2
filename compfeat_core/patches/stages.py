"""The first layer's two stages: the representative patches, and their mixture."""

from collections.abc import Iterator
from functools import partial
from typing import ClassVar

from compfeat_core.errors import CompfeatError
from compfeat_core.images.stages import SPLIT
from compfeat_core.job import Job
from compfeat_core.patches.codes import PatchFormat
from compfeat_core.patches.em import fit_mixture
from compfeat_core.patches.figures import patch_sheets as sheets
from compfeat_core.patches.figures.em_sheets import em_sheet
from compfeat_core.patches.figures.report import parameters_note, variant_sheet
from compfeat_core.patches.mixture import Mixture
from compfeat_core.patches.representatives import Patches, check_format, find_patches
from compfeat_core.patches.settings import MAX_SLACK, MixtureSettings, PatchSettings
from compfeat_core.pipeline import (
    RUN,
    Aim,
    Data,
    Kind,
    Note,
    Request,
    Run,
    Section,
    Settings,
    Stage,
    Step,
    require,
    require_array,
)
from compfeat_core.sheets import Sheet

MIXTURE_FIGURES = ("p0", "alpha", "beta", "data_entropy", "model_entropy", "divergence", "converged")


class PatchStage(Stage[PatchSettings, Patches]):
    name, title = "patches", "Patches"
    help = "Which small patches occur more often than chance, and the few that represent them."
    guidance = "Press Run to count every small patch of the images."
    settings, result, needs, applied = PatchSettings, Patches, (SPLIT,), True
    command, step = RUN, Step(name, title, help, Aim.COMPOSE)
    presets: ClassVar = {
        "handwriting": {"patches": "thesis"},
        "typeset": {"patches": "thesis"},
        "thesis": {"patch_images": 100},
    }

    def make(self, run: Run, settings: PatchSettings, job: Job) -> Patches:
        corpus = SPLIT.training(run)
        if run.learned is None:
            return find_patches(corpus, settings, job)
        given = MIXTURE.of(run.learned)
        if PatchFormat(given.format.side, corpus.gray_levels) != given.format:
            raise CompfeatError(f"The applied hierarchy needs images with {given.format.gray_levels} gray levels.")
        return find_patches(corpus, PatchSettings(patch_size=given.format.side), job, given.representatives)

    def implied(self, before: Settings, changes: Data) -> Data:
        after = before.with_values({"patches": "learn"} | changes)
        format = PatchFormat(after.patch_size, after.gray_levels)
        check_format(format, after.only(PatchSettings))
        return {} if format == PatchFormat() else {"patches": "learn"}

    def check(self, run: Run) -> None:
        _check_codes(self.of(run))

    def summary(self, run: Run) -> Data:
        patches = self.of(run)
        return {self.name: {"suspicious": len(patches.suspicious), "representatives": patches.representatives.tolist()}}

    def lines(self, run: Run) -> Iterator[str]:
        codes = " ".join(map(str, self.of(run).representatives))
        yield f"Patches: {len(self.of(run).suspicious):,} suspicious; representatives {codes}"

    def figures(self, run: Run) -> Iterator[Kind]:
        found, grid = self.of(run), ("columns", "top")
        yield Kind("patches", "Patches", lambda r: sheets.patches_sheet(found, r.settings.top), grid)
        yield Kind("histogram", "Patch frequencies", lambda _: sheets.histogram_sheet(found))
        yield Kind(
            "suspicious-patches", "Suspicious patches", lambda r: sheets.suspicious_sheet(found, r.settings.top), grid
        )
        yield Kind("representatives", "Representative patches", lambda _: sheets.representatives_sheet(found), grid[:1])

    def described(self, run: Run) -> str:
        count, side = len(self.of(run).representatives), self.of(run).format.side
        source = (
            "taken from the thesis" if run.settings.patches == "thesis" else "chosen among the suspiciously frequent"
        )
        source = f"taken from {run.learned.name}" if run.learned else source
        return f"The first layer had {count} representative patches of {side}×{side} pixels, {source} [@harrison2005]."

    def sections(self, run: Run, job: Job) -> Iterator[Section]:
        def own(name: str) -> Sheet:
            return next(kind for kind in self.figures(run) if kind.name == name).make(Request(run))

        yield Section.of_thesis(2, "the frequency of each patch", partial(own, "histogram"), "an entropy of 4.65 bits")
        yield Section.of_thesis(3, "suspicious patches", partial(own, "suspicious-patches"), 44)
        yield Section.of_thesis(4, "representative patches", partial(own, "representatives"), 10)
        yield Section.of_thesis(5, "representative 4×4 patches", partial(variant_sheet, run, 4, 2, job), 48)
        yield Section.of_thesis(6, "representative ternary patches", partial(variant_sheet, run, 3, 3, job), 40)


PATCHES = PatchStage()


class MixtureStage(Stage[MixtureSettings, Mixture]):
    name, title, help = "mixture", "EM", "How EM explains every patch as a noisy representative, or as background."
    guidance = "Press Run to fit the mixture. You can then replay the fit, update by update."
    method = "A mixture of noisy representatives and a background was fitted by {em} EM [@dempster1977]."
    settings, result, needs, applied = MixtureSettings, Mixture, (PATCHES,), True
    command, step = RUN, Step("em", title, help, Aim.COMPOSE)
    presets: ClassVar = {"thesis": {"em": "online"}}

    def make(self, run: Run, settings: MixtureSettings, job: Job) -> Mixture:
        return self.of(run.learned) if run.learned else fit_mixture(SPLIT.training(run), PATCHES.of(run), settings, job)

    def fingerprint(self, result: Mixture) -> list[bytes]:
        """It may have been learned elsewhere."""
        return [result.counts.tobytes()]

    def check(self, run: Run) -> None:
        mixture = self.of(run)
        records, history = len(mixture.steps), mixture.history
        _check_codes(mixture)
        require("slack", 0 <= mixture.slack <= MAX_SLACK)
        require_array("EM steps", mixture.steps, (max(records, 1),), "iu", 0)
        require_array("likelihoods", mixture.log_likelihood, (records,), "f")
        require_array("mixture weights", history.p, (records, len(mixture.representatives) + 1), "f", 0)
        require_array("noise rates", history.alpha, (records,), "f", 0, 1)
        require_array("background rates", history.background, (records, mixture.format.gray_levels), "f", 0, 1)

    def summary(self, run: Run) -> Data:
        mixture = self.of(run)
        return {self.name: {"p": mixture.p.tolist()} | {name: getattr(mixture, name) for name in MIXTURE_FIGURES}}

    def lines(self, run: Run) -> Iterator[str]:
        fit = self.of(run)
        state = "" if fit.converged else " (not converged)"
        yield f"Mixture{state}: alpha {fit.alpha:.4f}, beta {fit.beta:.4f}, background {fit.p0:.4f}"
        yield (
            f"Bits per patch: data {fit.data_entropy:.4f}, model {fit.model_entropy:.4f}, "
            f"divergence {fit.divergence:.4f}"
        )

    def figures(self, run: Run) -> Iterator[Kind]:
        yield Kind("em", "EM curves", lambda _: em_sheet(self.of(run), run.settings.seed))

    def notes(self, run: Run) -> Iterator[Note]:
        yield parameters_note(self.of(run))

    def sections(self, run: Run, job: Job) -> Iterator[Section]:
        yield Section("How the mixture was fitted", partial(em_sheet, self.of(run), run.settings.seed))


MIXTURE = MixtureStage()


def _check_codes(found: Patches | Mixture) -> None:
    require_array("patch counts", found.counts, (found.format.count,), "iu", 0)
    require_array("representatives", found.representatives, (-1,), "iu", 0, found.format.count - 1)

"""How the results of this folder are shown: their JSON, text, figures and methods."""

from collections.abc import Iterator
from functools import partial

from compfeat_core.patches import figures as sheets
from compfeat_core.patches.figures import em_sheet, parameters_note, representatives_sheet, variant_sheet
from compfeat_core.patches.stage import MIXTURE, PATCHES
from compfeat_core.pipeline import Data, Run
from compfeat_core.presentation import Aim, FigureSpec, Note, Presenter, ReportSection, Request, Step
from compfeat_core.runtime.job import Job

MIXTURE_FIGURES = ("p0", "alpha", "beta", "data_entropy", "model_entropy", "divergence", "converged")


class PatchPresenter(Presenter):
    stage = PATCHES
    help = "Which small patches occur more often than chance, and the few that represent them."
    guidance = "Press Run to count every small patch of the images."
    command = "run"
    step = Step(stage.name, stage.title, help, Aim.THESIS)

    def finding(self, run: Run) -> str:
        found = run.patches
        count, side, share = len(found.representatives), found.format.side, found.frequencies[found.representatives]
        return (
            f"{count:,} of the {found.format.count:,} possible {side}×{side} patches make up {share.sum():.1%} of all "
            f"those in the images. Among random pixels they would make up {count / found.format.count:.1%}."
        )

    def summary(self, run: Run) -> Data:
        patches = run.patches
        return {self.name: {"suspicious": len(patches.suspicious), "representatives": patches.representatives.tolist()}}

    def lines(self, run: Run) -> Iterator[str]:
        codes = " ".join(map(str, run.patches.representatives))
        yield f"Patches: {len(run.patches.suspicious):,} suspicious; representatives {codes}"

    def figures(self, run: Run) -> Iterator[FigureSpec]:
        found, grid = run.patches, ("columns", "top")
        yield FigureSpec("patches", "Patches", sheets.patches_sheet, grid)
        yield FigureSpec("histogram", "Patch frequencies", lambda _: sheets.histogram_sheet(found))
        yield FigureSpec("suspicious-patches", "Suspicious patches", sheets.suspicious_sheet, grid)
        yield FigureSpec("representatives", "Representative patches", lambda _: representatives_sheet(found), grid[:1])

    def methods_text(self, run: Run) -> str:
        count, side = len(run.patches.representatives), run.patches.format.side
        source = "chosen among the suspiciously frequent"
        if run.learned and self.stage.is_applied(run):
            source = f"taken from {run.learned.name}"
        elif run.settings.patches == "thesis":
            source = "taken from the thesis"
        return f"The first layer had {count} representative patches of {side}×{side} pixels, {source} [@harrison2005]."

    def sections(self, run: Run, job: Job) -> Iterator[ReportSection]:
        histogram = partial(sheets.histogram_sheet, run.patches)
        yield ReportSection.of_thesis(2, "the frequency of each patch", histogram, "an entropy of 4.65 bits")
        yield ReportSection.of_thesis(3, "suspicious patches", partial(sheets.suspicious_sheet, Request(run)), 44)
        yield ReportSection.of_thesis(4, "representative patches", partial(representatives_sheet, run.patches), 10)
        yield ReportSection.of_thesis(5, "representative 4×4 patches", partial(variant_sheet, run, 4, 2, job), 48)
        yield ReportSection.of_thesis(6, "representative ternary patches", partial(variant_sheet, run, 3, 3, job), 40)


class MixturePresenter(Presenter):
    stage = MIXTURE
    help = "How EM explains every patch as a noisy representative, or as background."
    guidance = "Press Run to fit the mixture. You can then replay the fit, update by update."
    method = "A mixture of noisy representatives and a background was fitted by {em} EM [@dempster1977]."
    command = "run"
    step = Step("em", stage.title, help, Aim.THESIS)

    def finding(self, run: Run) -> str:
        fit = run.mixture
        return (
            f"The mixture describes a patch in {-fit.log_likelihood[-1]:.2f} bits. Independent pixels would need "
            f"{fit.independent_entropy:.2f}, and the least that is possible is {fit.data_entropy:.2f}."
        )

    def summary(self, run: Run) -> Data:
        mixture = run.mixture
        return {self.name: {"p": mixture.p.tolist()} | {name: getattr(mixture, name) for name in MIXTURE_FIGURES}}

    def lines(self, run: Run) -> Iterator[str]:
        fit = run.mixture
        state = "" if fit.converged else " (not converged)"
        yield f"Mixture{state}: alpha {fit.alpha:.4f}, beta {fit.beta:.4f}, background {fit.p0:.4f}"
        yield (
            f"Bits per patch: data {fit.data_entropy:.4f}, model {fit.model_entropy:.4f}, "
            f"divergence {fit.divergence:.4f}"
        )

    def figures(self, run: Run) -> Iterator[FigureSpec]:
        yield FigureSpec("em", "EM curves", lambda _: em_sheet(run.mixture, run.settings.seed))

    def notes(self, run: Run) -> Iterator[Note]:
        yield parameters_note(run.mixture)

    def sections(self, run: Run, job: Job) -> Iterator[ReportSection]:
        yield ReportSection("How the mixture was fitted", partial(em_sheet, run.mixture, run.settings.seed))

"""How the patches and their mixture are shown: JSON, text, figures, and a report beside Harrison's (2005) numbers."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from compfeat_core.figures.sheets import PALETTE, Picture, Plot, Series, Sheet, Table, Tiles
from compfeat_core.images.binarize.thresholds import binarize_views
from compfeat_core.images.corpus import Corpus
from compfeat_core.images.originals import read_gray
from compfeat_core.images.raster import Gray
from compfeat_core.patches.mixture import Mixture, entropy
from compfeat_core.patches.representatives import Patches, find_patches
from compfeat_core.patches.settings import PatchSettings
from compfeat_core.patches.stage import MIXTURE, PATCHES
from compfeat_core.pipeline import Data, Run
from compfeat_core.presentation import Aim, FigureSpec, Note, Presenter, ReportSection, Request, Step
from compfeat_core.runtime.job import Job
from compfeat_core.text import format_count, format_number, format_percent

SAMPLE_PATCHES = (24, 32)
VARIANT_IMAGES = 100
"""The thesis counted its patches in its first so many images."""
MIXTURE_FIGURES = ("p0", "alpha", "beta", "data_entropy", "model_entropy", "divergence", "converged")


def histogram_plot(patches: Patches) -> Plot:
    """A point's item is its code."""
    frequencies, count = patches.frequencies, patches.format.count
    chosen = np.isin(np.arange(count), patches.representatives)
    suspicious = np.isin(np.arange(count), patches.suspicious)

    def points(label: str, members: np.ndarray, colour: int | None) -> Series:
        codes = np.flatnonzero(members & (frequencies > 0))
        return Series(label, codes, frequencies[codes], "points", colour, items=codes)

    series = (
        points("other", ~suspicious & ~chosen, None),
        points("suspicious", suspicious & ~chosen, 0),
        points("representative", chosen, 3),
        Series(f"chance, 1/{count:,}", np.array([0, count - 1]), np.full(2, 1 / count), "dashed", 2),
    )
    title = f"How often each patch occurs (entropy {entropy(frequencies):.2f} of {np.log2(count):.3g} bits)"
    return Plot(title, "patch code", "frequency", series, log_y=True)


def suspicious_tiles(patches: Patches, top: int = 0) -> Tiles:
    """The patches that are more frequent than chance: the `top` most frequent, or all for 0."""
    codes = patches.suspicious
    title = format_count(len(codes), "suspicious patch", "suspicious patches")
    return _tiles(patches, codes[: top or None], title + (f" (the first {top:,})" if 0 < top < len(codes) else ""))


def representative_tiles(patches: Patches) -> Tiles:
    """The representative patches, with their codes and frequencies."""
    return _tiles(patches, patches.representatives, format_count(len(patches.representatives), "representative"))


def patches_sheet(request: Request) -> Sheet:
    """The histogram, the suspicious patches and the representatives together."""
    patches = request.run.patches
    panes = (histogram_plot(patches), suspicious_tiles(patches, request.settings.top), representative_tiles(patches))
    caption = "A patch is suspicious when it occurs more often than chance. Labels give its code and its frequency."
    return Sheet("Patches", caption, panes, columns=1, table=_table(patches, np.flatnonzero(patches.counts)))


def histogram_sheet(patches: Patches) -> Sheet:
    """The frequency of every code, with a table."""
    caption = "Every overlapping window is counted. Patches above the dashed line are suspicious."
    table = _table(patches, np.flatnonzero(patches.counts))
    return Sheet("Patch frequencies", caption, (histogram_plot(patches),), table=table)


def suspicious_sheet(request: Request) -> Sheet:
    """The most frequent suspicious patches, with a table of all."""
    patches, top = request.run.patches, request.settings.top
    caption = "The patches that occur more often than chance, with their codes and frequencies."
    table = _table(patches, patches.suspicious)
    return Sheet("Suspicious patches", caption, (suspicious_tiles(patches, top),), table=table)


def representatives_sheet(patches: Patches) -> Sheet:
    """The representative patches, with a table."""
    caption = "The patches that the mixture's states stand for, with their codes and frequencies."
    table = _table(patches, patches.representatives)
    return Sheet("Representative patches", caption, (representative_tiles(patches),), table=table)


def _tiles(patches: Patches, codes: np.ndarray, title: str) -> Tiles:
    shares = map(format_percent, patches.frequencies[codes])
    labels = tuple(f"{code}\n{share}" for code, share in zip(codes, shares, strict=True))
    return Tiles(title, tuple(patches.format.pictures(codes)), labels, tuple(codes.tolist()))


def _table(patches: Patches, codes: np.ndarray) -> Table:
    columns = {
        "code": codes,
        "count": patches.counts[codes],
        "frequency": patches.frequencies[codes],
        "suspicious": np.isin(codes, patches.suspicious),
        "representative": np.isin(codes, patches.representatives),
    }
    return Table.from_columns(columns)


def em_plots(mixture: Mixture, record: int = -1) -> tuple[Plot, Plot, Plot]:
    """Likelihood, α and β up to one record, on axes that span the whole history."""
    shown = slice(None, record % len(mixture.steps) + 1)

    def plot(title: str, y_label: str, values: np.ndarray, colour: int) -> Plot:
        margin = max(0.08 * float(np.ptp(values)), 1e-3)
        extent = (0, float(mixture.steps[-1]), float(values.min() - margin), float(values.max() + margin))
        steps, so_far = mixture.steps[shown], values[shown]
        series = (Series("", steps, so_far, colour=colour), Series("", steps[-1:], so_far[-1:], "points", colour))
        return Plot(f"{title} = {so_far[-1]:.4f}", "EM update", y_label, series, extent=extent)

    return (
        plot("Log likelihood", "bits per patch", mixture.log_likelihood, 0),
        plot("Noise α", "P(pixel changes)", mixture.history.alpha, 3),
        plot("Background β", "P(pixel is white)", mixture.history.background[:, -1], 2),
    )


def state_pictures(mixture: Mixture) -> list[np.ndarray]:
    """(side, side) for each state; the background's, which is last, is all unused."""
    side = mixture.format.side
    return [*mixture.format.pictures(mixture.representatives), np.full((side, side), np.nan, np.float32)]


def state_names(mixture: Mixture) -> list[str]:
    """The code of each representative, and last "background"."""
    return [*map(str, mixture.representatives), "background"]


def sample_picture(mixture: Mixture, seed: int, record: int = -1) -> Picture:
    """An image drawn from the model as it was at one record of EM."""
    return Picture("A sample from the model", mixture.sample(*SAMPLE_PATCHES, seed=seed, record=record))


def entropies(mixture: Mixture) -> str:
    """Sentences that compare the entropy of the data with the model's."""
    text = (
        f"In bits per patch: the data's entropy is {mixture.data_entropy:.4f}, and the fitted model codes it in "
        f"{-mixture.log_likelihood[-1]:.4f}; the excess, {mixture.divergence:.4f}, is the Kullback–Leibler divergence. "
        f"The model's own entropy is {mixture.model_entropy:.4f}."
    )
    return text if mixture.converged else f"{text} EM has not converged."


def em_sheet(mixture: Mixture, seed: int) -> Sheet:
    """The curves of EM, a sample from the model, and its states."""
    names, history = state_names(mixture), mixture.history
    labels = tuple(f"{name}\n{format_number(p)}" for name, p in zip(names, history.p[-1], strict=True))
    keyed = len(names) <= 2 * len(PALETTE) + 1  # each colour twice: whole and dashed
    curves = [
        Series(name * keyed, mixture.steps, p, "dashed" if state // len(PALETTE) % 2 else "line", state % len(PALETTE))
        for state, (name, p) in enumerate(zip(names, history.p.T[:-1], strict=False))
    ]
    curves.append(Series("background", mixture.steps, history.p[:, -1], colour=None))
    panes = (
        *em_plots(mixture),
        Plot("Each state's probability", "EM update", "probability", tuple(curves), log_y=True),
        sample_picture(mixture, seed),
        Tiles("The states and their fitted probabilities", tuple(state_pictures(mixture)), labels),
    )
    columns = {
        "update": mixture.steps,
        "log_likelihood": mixture.log_likelihood,
        "alpha": history.alpha,
        "beta": history.background[:, -1],
    } | {f"p_{name}": p for name, p in zip(names, history.p.T, strict=True)}
    return Sheet("EM", entropies(mixture), panes, table=Table.from_columns(columns))


def parameters_note(mixture: Mixture) -> Note:
    """A table of the fitted parameters beside those of the thesis."""
    figures = (
        ("noise α", mixture.alpha, 0.0403),
        ("background white β", mixture.beta, 0.5046),
        ("background's probability", mixture.p0, 0.2133),
        ("data entropy (bits per patch)", mixture.data_entropy, 4.6505),
        ("model entropy (bits per patch)", mixture.model_entropy, 5.5033),
        ("divergence (bits per patch)", mixture.divergence, 0.1935),
    )
    rows = (("", "this run", "the thesis"), *((name, f"{ours:.4f}", f"{theirs:.4f}") for name, ours, theirs in figures))
    states = ", ".join(f"{code}:\xa0{p:.4f}" for code, p in zip(mixture.representatives, mixture.p, strict=True))
    remarks = (f"Each patch's code and probability: {states}.", *["EM has not converged."] * (not mixture.converged))
    return Note("Fitted parameters", remarks, rows=rows)


def variant_sheet(run: Run, side: int, gray_levels: int, job: Job) -> Sheet:
    """The representatives that the run's first images give for another kind of patch."""
    corpus = run.corpus.subset(np.arange(min(len(run.corpus), VARIANT_IMAGES)))
    if gray_levels != corpus.gray_levels:
        settings = replace(run.image_settings, gray_levels=gray_levels, scales=1, cuts=1)

        def cut(image: int) -> np.ndarray:
            values = read_gray(corpus, image, settings)
            return binarize_views(Gray(values, two_valued=bool(np.isin(values, (0, 1)).all())), settings)[0]

        images = job.track("Reading gray pixels for the report", job.map(cut, range(len(corpus))), len(corpus))
        corpus = Corpus.from_arrays(list(images), gray_levels)
    settings_for_patches = PatchSettings(patch_size=side, min_occurrences=run.settings.min_occurrences, max_patches=128)
    sheet = representatives_sheet(find_patches(corpus, settings_for_patches, job))
    caption = f"Codes and frequencies in the first {format_count(len(corpus), 'image')}; 128 at most."
    return replace(sheet, caption=caption)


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
        yield FigureSpec("patches", "Patches", patches_sheet, grid)
        yield FigureSpec("histogram", "Patch frequencies", lambda _: histogram_sheet(found))
        yield FigureSpec("suspicious-patches", "Suspicious patches", suspicious_sheet, grid)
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
        histogram = partial(histogram_sheet, run.patches)
        yield ReportSection.of_thesis(2, "the frequency of each patch", histogram, "an entropy of 4.65 bits")
        yield ReportSection.of_thesis(3, "suspicious patches", partial(suspicious_sheet, Request(run)), 44)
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

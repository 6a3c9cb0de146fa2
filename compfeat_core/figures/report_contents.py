"""What a report says: notes on the run, and the counterpart of each figure of Harrison (2005), chapter 3."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.experiment.command import command_line, flag, settings_read
from compfeat_core.experiment.figure_settings import Labelling
from compfeat_core.experiment.findings import Findings
from compfeat_core.experiment.run import Run
from compfeat_core.experiment.settings import Settings
from compfeat_core.figures import patch_sheets
from compfeat_core.figures.em_sheets import em_sheet
from compfeat_core.figures.image_sheets import busiest_square
from compfeat_core.figures.level_sheets import levels_sheet
from compfeat_core.figures.wording import counted
from compfeat_core.images.corpus import Corpus
from compfeat_core.images.originals import read_gray, read_original
from compfeat_core.images.reduction import Gray
from compfeat_core.images.thresholds import quantize
from compfeat_core.job import Job
from compfeat_core.patches.representatives import find_patches
from compfeat_core.patches.settings import PatchSettings
from compfeat_core.sheets import Picture, Sheet

MOST_NAMES = 200
SAMPLE_IMAGES = 2
SAMPLE_SIDE = 800
"""The longest side of an original, as it is embedded."""
VARIANT_IMAGES = 100
"""The thesis counted its patches in its first so many images."""
THESIS_LEVELS = (
    (2, False, 89),
    (2, True, 16),
    (3, False, 258),
    (3, True, 28),
    (4, True, 26),
    (5, True, 26),
    (6, True, 65),
    (7, True, 81),
    (8, True, 158),
)
"""Figures 3.7 to 3.15: the order, whether only the kept are drawn, and how many the thesis has."""


@dataclass(frozen=True)
class Note:
    """A heading over a command, paragraphs, and a table of short cells."""

    heading: str
    paragraphs: tuple[str, ...] = ()
    command: str = ""
    rows: tuple[tuple[str, ...], ...] = ()


@dataclass(frozen=True)
class Section:
    heading: str
    make: Callable[[], Sheet]
    in_thesis: str = ""

    def content(self) -> Sheet | Note:
        """The figure, or the reason why this run cannot have it."""
        try:
            sheet = self.make()
        except CompfeatError as error:
            return Note(self.heading, (f"Not drawn. {error}",))
        return replace(sheet, title=self.heading, caption=f"{sheet.caption} {self.in_thesis}".strip())


def notes(run: Run) -> Iterator[Note]:
    stage = next(name for name in ("levels", "mixture", "patches", "images") if run.coherent(name))
    made = replace(run, settings=run.results[stage].settings)
    remarks = ["The method and the figures' numbers are those of Harrison (2005), chapter 3."]
    if run.status(stage) == "stale":
        remarks.append("The settings have changed since these results were made. This report gives the earlier ones.")
    if not run.results[stage].complete:
        remarks.append("The run was stopped before it had finished.")
    try:
        command = command_line(made)
    except CompfeatError as error:
        command = ""
        remarks.append(str(error))
    yield Note(f"Compfeat report: {run.name}", tuple(remarks), command)
    yield _settings(made.settings, stage)
    yield from _images(run)
    if run.coherent("mixture"):
        yield _parameters(run)
    if run.coherent("levels"):
        yield _levels(run)


def sections(run: Run, job: Job) -> list[Section]:
    def patches(draw: Callable[..., Sheet], *more: int) -> Sheet:
        return draw(_coherent(run, "patches").patches, *more)

    thesis = [
        ("sample images, with enlargements", partial(_samples, run, job), ""),
        ("the frequency of each patch", partial(patches, patch_sheets.histogram_sheet), "an entropy of 4.65 bits"),
        ("suspicious patches", partial(patches, patch_sheets.suspicious_sheet, Labelling().top), "44"),
        ("representative patches", partial(patches, patch_sheets.representatives_sheet), "10"),
        ("representative 4×4 patches", partial(_variant, run, 4, 2, job), "48"),
        ("representative ternary patches", partial(_variant, run, 3, 3, job), "40"),
    ]
    for order, kept, count in THESIS_LEVELS:
        title = f"{'kept' if kept else 'suspicious'} compositions of {order} patches"
        thesis.append((title, partial(_level, run, order, kept), str(count)))
    found = [
        Section(f"Thesis figure 3.{number}: {title}", make, theirs and f"The thesis has {theirs}.")
        for number, (title, make, theirs) in enumerate(thesis, start=1)
    ]
    if run.coherent("levels"):
        beyond = [order for order in run.hierarchy.orders if order > THESIS_LEVELS[-1][0]]
        found += [Section(f"Kept compositions of {n} patches", partial(_level, run, n, True)) for n in beyond]
    if run.coherent("mixture"):
        found.append(Section("How the mixture was fitted", partial(em_sheet, run.mixture, run.settings.seed)))
    return found


def _coherent(run: Run, stage: str) -> Run:
    run.value(stage)
    if not run.coherent(stage):
        raise CompfeatError("This result is older than the steps before it: run it again.")
    return run


def _settings(settings: Settings, stage: str) -> Note:
    cells = []
    for name in ["kind", *settings_read([stage], settings)]:
        option, value = settings.declared()[name], getattr(settings, name)
        if isinstance(value, bool):
            value = "on" if value else "off"
        elif isinstance(value, tuple):
            value = counted(len(value), "name") if value else "none"
        cells.append((flag(name), option.zero if option.zero and not value else str(value)))
    half = (len(cells) + 1) // 2
    return Note("Settings", rows=tuple(sum(cells[row::half], ()) for row in range(half)))


def _listed(items: Sequence[str]) -> tuple[str, ...]:
    return (*items[:MOST_NAMES], *([f"and {len(items) - MOST_NAMES:,} more"] if len(items) > MOST_NAMES else []))


def _images(run: Run) -> Iterator[Note]:
    corpus = run.corpus
    used = [", ".join(_listed(corpus.names))]
    if run.coherent("split") and (held_out := run.split.testing(corpus)) is not None:
        used.append(f"Held out from learning: {', '.join(_listed(held_out.names))}")
    yield Note(f"{counted(len(corpus), 'image')} used", tuple(used))
    if corpus.skipped:
        reasons = [f"{each.name}: {each.reason}" for each in corpus.skipped]
        yield Note(f"{len(reasons):,} skipped", _listed(reasons))


def _parameters(run: Run) -> Note:
    mixture = run.mixture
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
    remarks = (
        f"Each patch's code and probability: {states}.",
        *(() if mixture.converged else ("EM has not converged.",)),
    )
    return Note("Fitted parameters", remarks, rows=rows)


def _levels(run: Run) -> Note:
    hierarchy = run.hierarchy
    theirs = {order: str(count) for order, kept, count in THESIS_LEVELS if kept}
    rows: list[tuple[str, ...]] = [("level", "candidates", "suspicious", "kept", "kept in the thesis")]
    for level in hierarchy.levels[1:]:
        counts = (f"{count:,}" for count in (level.candidates, len(level), level.kept.sum()))
        rows.append((str(level.order), *counts, theirs.get(level.order, "")))
    return Note("Levels", (hierarchy.stopped,) if hierarchy.stopped else (), rows=tuple(rows))


def _samples(run: Run, job: Job) -> Sheet:
    corpus, panes, remarks = run.corpus, [], []
    for image in range(min(SAMPLE_IMAGES, len(corpus))):
        shades = corpus.shades(image)
        try:
            original = job.call(partial(read_original, corpus, image, run.image_settings, SAMPLE_SIDE))
            panes.append(Picture(corpus.names[image], original, size=shades.shape))
        except CompfeatError as error:
            panes.append(Picture(f"{corpus.names[image]}: its original cannot be shown", np.empty((0, 0))))
            remarks.append(str(error))
        panes += [Picture("As the method sees it", shades), Picture("Enlarged", busiest_square(shades))]
    return Sheet("", " ".join(remarks), tuple(panes), columns=3)


def _variant(run: Run, side: int, gray_levels: int, job: Job) -> Sheet:
    """The representatives that the run's first images give for another kind of patch."""
    corpus = run.corpus.subset(np.arange(min(len(run.corpus), VARIANT_IMAGES)))
    if gray_levels != corpus.gray_levels:
        settings = replace(run.image_settings, gray_levels=gray_levels)

        def cut(image: int) -> np.ndarray:
            values = read_gray(corpus, image, settings)
            return quantize(Gray(values, two_valued=bool(np.isin(values, (0, 1)).all())), settings)

        images = []
        for pixels in job.map(cut, range(len(corpus))):
            images.append(pixels)
            job.report("Reading gray pixels for the report", len(images), len(corpus))
        corpus = Corpus.from_arrays(images, gray_levels)
    settings_for_patches = PatchSettings(patch_size=side, min_occurrences=run.settings.min_occurrences, max_patches=128)
    sheet = patch_sheets.representatives_sheet(find_patches(corpus, settings_for_patches, job))
    return replace(sheet, caption=f"Codes and frequencies in the first {counted(len(corpus), 'image')}; 128 at most.")


def _level(run: Run, order: int, kept_only: bool) -> Sheet:
    findings = Findings(run)
    orders = findings.hierarchy.orders
    if order > orders[-1]:
        raise CompfeatError(f"Level {order} was not reached: the search ended at level {orders[-1]}.")
    if order not in orders:
        raise CompfeatError(f"Doubling passes over level {order}.")
    return levels_sheet(findings, [order], Labelling(), kept_only=kept_only)

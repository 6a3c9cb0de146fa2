"""Every figure that a run can yield, by name. The window, the command line and Python all ask here."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from compfeat_core.compositions.hierarchy import Ref
from compfeat_core.errors import CompfeatError
from compfeat_core.experiment.comparing import compare_runs
from compfeat_core.experiment.figure_settings import FigureSettings
from compfeat_core.experiment.findings import Findings
from compfeat_core.experiment.run import Run
from compfeat_core.figures import level_sheets, patch_sheets
from compfeat_core.figures.comparison_sheets import comparison_sheet
from compfeat_core.figures.em_sheets import em_sheet
from compfeat_core.figures.gallery import gallery_sheet
from compfeat_core.figures.image_sheets import image_sheet
from compfeat_core.figures.overlay import overlay_sheet
from compfeat_core.gray.model import GrayModel, Overview
from compfeat_core.gray.registry import MODELS
from compfeat_core.job import Job
from compfeat_core.sheets import Sheet, Table
from compfeat_core.updating import pictures as model_pictures
from compfeat_core.vocabulary import pictures as vocabulary_pictures

LABELS = ("label_rank", "label_score", "label_count")
GRID = ("columns", "top", "hide_plain", *LABELS)
RANGE = ("from_level", "to_level", "columns", "top_per_level")
OVERLAY = ("select", "image", "overlay", "backdrop", "min_strength", "all_alignments", "state")


@dataclass(frozen=True)
class Request:
    run: Run
    settings: FigureSettings
    other: Run | None
    job: Job

    @property
    def image(self) -> int:
        return _index("image", self.settings.image, len(self.run.corpus))

    @property
    def orders(self) -> range:
        return range(self.settings.from_level, (self.settings.to_level or 1000) + 1)


@dataclass(frozen=True)
class Kind:
    name: str
    title: str
    make: Callable[[Request], Sheet]
    uses: tuple[str, ...] = ()
    """The figure settings that it depends on, beyond the page's size and text."""


def kinds(run: Run, other: Run | None = None) -> dict[str, Kind]:
    """The figures that the run's results allow."""
    return {kind.name: kind for kind in _kinds(run, other)}


def available(run: Run, other: Run | None = None) -> dict[str, str]:
    return {name: kind.title for name, kind in kinds(run, other).items()}


def sheet(
    run: Run, name: str, settings: FigureSettings | None = None, other: Run | None = None, job: Job | None = None
) -> Sheet:
    for kind in _kinds(run, other):
        if kind.name == name:
            return kind.make(Request(run, settings or FigureSettings(), other, job or Job()))
    if name == "comparison":
        raise CompfeatError("A comparison needs two runs with compositions: name the one to compare against.")
    raise CompfeatError(f"This run has no figure called {name}; it has {', '.join(kinds(run, other)) or 'none yet'}.")


def _kinds(run: Run, other: Run | None) -> Iterator[Kind]:
    yield from _first_layer(run)
    yield from _compositions(run, "levels", "")
    if other and run.coherent("levels") and other.coherent("levels"):
        yield Kind("comparison", f"Comparison with {other.name}", _comparison, RANGE)
    yield from _updating(run)
    yield from _vocabulary(run)
    yield from _compositions(run, "gray-compositions", "gray-")
    for model in MODELS.values():
        yield from _gray(run, model)


def _index(noun: str, number: int, count: int) -> int:
    if number > count:
        raise CompfeatError(f"There is no {noun} {number:,}: there are {count:,}.")
    return number - 1


def _first_layer(run: Run) -> Iterator[Kind]:
    if run.coherent("images"):
        yield Kind("image", "An image and its binarized form", lambda r: image_sheet(run, r.image), ("image",))
    if run.coherent("patches"):
        patches, grid = run.patches, ("columns", "top")
        yield Kind("patches", "Patches", lambda r: patch_sheets.patches_sheet(patches, r.settings.top), grid)
        yield Kind("histogram", "Patch frequencies", lambda _: patch_sheets.histogram_sheet(patches))
        yield Kind(
            "suspicious-patches",
            "Suspicious patches",
            lambda r: patch_sheets.suspicious_sheet(patches, r.settings.top),
            grid,
        )
        yield Kind(
            "representatives", "Representative patches", lambda _: patch_sheets.representatives_sheet(patches), grid[:1]
        )
    if run.coherent("mixture"):
        yield Kind("em", "EM curves", lambda _: em_sheet(run.mixture, run.settings.seed))


def _compositions(run: Run, stage: str, prefix: str) -> Iterator[Kind]:
    if not run.coherent(stage):
        return
    findings = Findings(run, stage)
    orders = findings.hierarchy.orders

    def kind(name: str, title: str, make: Callable[[Request], Sheet], uses: tuple[str, ...]) -> Kind:
        return Kind(prefix + name, f"{title} (gray units)" if prefix else title, make, uses)

    def selected(request: Request) -> list[Ref]:
        return findings.selected(request.settings.select)

    def level(order: int, kept_only: bool) -> Callable[[Request], Sheet]:
        return lambda r: level_sheets.levels_sheet(findings, [order], r.settings, kept_only=kept_only)

    def hierarchy(request: Request) -> Sheet:
        labelling = request.settings.changed(top=request.settings.top_per_level)
        return level_sheets.levels_sheet(findings, [n for n in orders if n in request.orders], labelling)

    def selection(request: Request) -> Sheet:
        return level_sheets.selection_sheet(findings, selected(request), request.settings)

    def tree(request: Request) -> Sheet:
        return level_sheets.tree_sheet(findings, selected(request)[-1], request.settings)

    def overlay(request: Request) -> Sheet:
        refs = selected(request) if request.settings.overlay in ("outlines", "heat") else []
        return overlay_sheet(findings, refs, request.image, request.settings)

    yield kind("hierarchy", "All levels", hierarchy, (*RANGE, "hide_plain", *LABELS))
    yield kind("selection", "Selected compositions", selection, ("select", "columns", *LABELS))
    yield kind("tree", "Tree of parts", tree, ("select", *LABELS))
    yield kind("overlay", "Overlay on an image", overlay, OVERLAY)
    yield kind(
        "gallery", "Strongest matches", lambda r: gallery_sheet(findings, selected(r)[-1], r.job), ("select", "columns")
    )
    for order in orders:
        yield kind(f"level-{order}", f"Level {order}, kept", level(order, True), GRID)
    for order in orders[1:]:
        yield kind(f"suspicious-{order}", f"Level {order}, all suspicious", level(order, False), GRID)


def _comparison(request: Request) -> Sheet:
    run, other = request.run, request.other
    assert other is not None
    comparison = compare_runs(run, other, request.job)
    return comparison_sheet(
        comparison, (run.name, other.name), request.orders, request.settings.top_per_level, request.settings.columns
    )


def _updating(run: Run) -> Iterator[Kind]:
    if not run.coherent("model"):
        return
    model, corpus, seed = run.model, run.corpus, run.settings.seed
    yield Kind("bits", "Bits per pixel", lambda _: model_pictures.bits_sheet(model))
    yield Kind("samples", "Samples from each level", lambda _: model_pictures.samples_sheet(model))
    yield Kind(
        "surprise", "Surprise", lambda r: model_pictures.surprise_sheet(model, corpus, r.image, r.job), ("image",)
    )
    yield Kind(
        "cleaning",
        "Cleaning a noisy image",
        lambda r: model_pictures.cleaning_sheet(model, corpus, r.image, r.settings.flip_rate, seed, r.job),
        ("image", "flip_rate"),
    )


def _vocabulary(run: Run) -> Iterator[Kind]:
    if not run.coherent("vocabulary"):
        return
    vocabulary, count = run.vocabulary, len(run.vocabulary.entries)

    def entry(request: Request) -> int:
        number = request.settings.entry
        if number >= count:
            raise CompfeatError(f"There is no entry {number}: the ids end at {count - 1}.")
        return vocabulary.ranked()[0] if number < 0 else number

    def entries(request: Request) -> Sheet:
        rows = tuple(
            (number, each.count, each.alone, *each.ink.shape, " and ".join(str(part.entry) for part in each.parts))
            for number, each in enumerate(vocabulary.entries)
        )
        table = Table(("id", "count", "alone", "height", "width", "parts"), rows)
        return replace(vocabulary_pictures.entries_sheet(vocabulary, request.settings.top or count), table=table)

    yield Kind("vocabulary", "Vocabulary", entries, ("columns", "top"))
    yield Kind("growth", "Growth of the vocabulary", lambda _: vocabulary_pictures.growth_sheet(vocabulary))
    yield Kind("entry", "An entry's parts", lambda r: vocabulary_pictures.tree_sheet(vocabulary, entry(r)), ("entry",))
    yield Kind(
        "page",
        "A page, parsed and redrawn",
        lambda r: vocabulary_pictures.page_sheet(vocabulary, run.corpus, r.image, entry(r)),
        ("entry", "image"),
    )


def _gray(run: Run, model: GrayModel) -> Iterator[Kind]:
    if not run.coherent(f"gray-{model.name}"):
        return
    fit, images = run.gray(model.name), run.gray_images
    units = len(model.units(fit))

    def ready(overview: Overview) -> Callable[[Request], Sheet]:
        return lambda _: overview.sheet()

    def unit(request: Request) -> Sheet:
        return model.unit_sheet(fit, _index("unit", request.settings.unit, units), images, request.image, request.job)

    def pair(request: Request) -> Sheet:
        first, second = (_index("unit", n, units) for n in (request.settings.unit, request.settings.second_unit))
        return model.pair_sheet(fit, first, second, images, request.job)

    for slug, overview in model.overviews(fit).items():
        uses = ("columns",) * overview.flows
        yield Kind(f"{model.name}-{slug}", f"{model.title}: {overview.title}", ready(overview), uses)
    yield Kind(f"{model.name}-unit", f"{model.title}: one unit", unit, ("unit", "image"))
    yield Kind(f"{model.name}-pair", f"{model.title}: two units", pair, ("unit", "second_unit"))

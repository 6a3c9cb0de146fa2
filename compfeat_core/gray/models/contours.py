"""Contour coding (Hoyer and Hyvärinen 2002): a non-negative sparse code of the responses of complex cells."""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.figures.sheets import Pane, Plot, Series, Sheet, Tiles
from compfeat_core.gray import figures
from compfeat_core.gray.inputs.images import GrayImages
from compfeat_core.gray.measures import tuning
from compfeat_core.gray.measures.dependence import TINY
from compfeat_core.gray.models.cells import NO_DENSITY, CellFit, CellSettings, ComplexCells, ellipses
from compfeat_core.gray.presenter import GrayRequest, Overview, PatchUnitPresenter, TrialFigure
from compfeat_core.gray.solvers.lasso import BLOCK, Lasso, learn_atoms, unit_rows
from compfeat_core.gray.stage import Effect, GrayStage, run_solver
from compfeat_core.pipeline import setting
from compfeat_core.presentation import Focus
from compfeat_core.runtime.job import Job, blocks

FREQUENCY, OVERCOMPLETENESS, PENALTY = 0.21, 2, 1.0
BAR_STRENGTH = 3.0
"""What a bar gives the cells under it, where those on the images have a root mean square of 1."""
MAX_BATCHES, MAX_MEASURED_PATCHES, LONGEST = 120, 2000, 48
SMALL_PITCH, LARGE_PITCH = 9, 20
TOLERANCE = 1e-2


class ContourFocus(Focus):
    contour_length: int = setting(LONGEST, "Length", "Of the bar, in pixels.", low=1, high=LONGEST, slider=True)
    contour_gap: int = setting(
        6, "Gap", "Pixels cut out of the bar, at the unit's strongest cell.", high=16, slider=True
    )


class ContourFit(CellFit):
    scale: float
    """The root mean square of the cells' responses, by which they are divided."""

    @property
    def lasso(self) -> Lasso:
        return Lasso(self.weights, PENALTY, nonnegative=True)

    def respond(self, seen: np.ndarray) -> np.ndarray:
        return self.lasso.encode(seen / self.scale, TOLERANCE)


class ContoursStage(GrayStage[CellSettings, ContourFit]):
    name, title = "gray-contours", "Contours"
    effect = Effect("units join cells that lie in a line", "collinear_ratio", 0.8, ("length", "completion"))
    control_limits: ClassVar = {}  # neighbouring cells overlap, so there is something to learn in noise too
    measure_labels: ClassVar = {
        "collinear_ratio": "Weight on the strongest cell's collinear neighbours, over that on those side by side",
        "length": "Cells in line with the strongest that have half its weight or more, itself included",
        "completion": "What the units predict for a silent cell in a line of active ones, as a share of theirs",
        "completion_side_by_side": "Completion, when the active cells lie side by side",
        "end_stopped": "Share of units whose answer to the longest bar is under half of their best",
        "end_stopped_alone": "Share that are end-stopped, without competition from the others",
        "cost": "Mean cost of a patch",
    }

    def learn(self, images: GrayImages, settings: CellSettings, job: Job) -> ContourFit:
        cells, rng = ComplexCells(settings.cell_places, (FREQUENCY,)), np.random.default_rng(settings.seed)
        sample = cells.sample(images, settings, job)
        scale = float(np.sqrt(np.mean(np.square(sample.learning), dtype=np.float64)))
        data, steps = sample.learning / scale, min(settings.gray_steps, MAX_BATCHES)

        def as_fit(lasso: Lasso) -> ContourFit:
            basis = lasso.atoms.reshape(-1, *cells.shape)
            return ContourFit(self.model, basis=basis, frequencies=cells.frequencies, scale=scale)

        # The power leaves a few large weights: atoms that start alike would stay alike.
        start = Lasso(unit_rows(rng.random((OVERCOMPLETENESS * data.shape[1], data.shape[1])) ** 4), PENALTY, True)
        batches = learn_atoms(start, data, steps, rng, job, positive=True)
        fit = run_solver("Learning contours", batches, as_fit, job, steps)[1]
        job.report("Measuring on held-out patches")
        return fit.finish(_measures(fit, sample.held_out[:MAX_MEASURED_PATCHES] / scale, rng, job))


class ContoursPresenter(PatchUnitPresenter[ContourFit]):
    stage = ContoursStage()
    help = "A sparse code of complex cells finds cells that lie in a line, and so can complete a broken contour."
    limitation = "Its cells have one frequency, and a sharp edge has all. The next model pools across frequencies."
    method = (
        "A non-negative sparse code was learned of complex cells at {cell_places}×{cell_places} places [@hoyer2002]."
    )
    apart = NO_DENSITY
    trial = TrialFigure("Break a contour", ContourFocus, ("unit",))
    probe_size = 8000
    response_title = "Its coefficient"

    def overviews(self, fit: ContourFit) -> Iterator[Overview]:
        caption = (
            "Each ellipse is a complex cell, as bright as the unit's weight on it. Look for ellipses that lie end to "
            "end: contours, short and long. Nothing told the model which cells are neighbours."
        )
        shades = fit.relative_basis()[:, 0]
        yield Overview.of_shades("units", "Contour units", caption, lambda: ellipses(shades, SMALL_PITCH))
        cost = "Squared error and penalty, on each batch before the units learn from it."
        yield Overview.of_history(fit.history, "mean cost of a patch", cost, "batch")

    def unit_panes(self, fit: ContourFit, unit: int) -> tuple[str, tuple[Pane, ...]]:
        caption = (
            "Where the blue curve falls, the unit is end-stopped: a longer unit explains the bar better, and takes it "
            "over. Alone, with no rivals, the unit would go on answering."
        )
        tiles = Tiles("The unit", (ellipses(fit.relative_basis(unit)[0], LARGE_PITCH),), columns=1)
        lengths = np.arange(1, LONGEST + 1)
        seen = _bars(fit, unit, lengths)[1]
        together, alone = fit.lasso.encode(seen)[:, unit], _alone(fit, unit, seen)
        series = Series("among the others", lengths, together), Series("alone", lengths, alone, "dashed", None)
        return caption, (tiles, Plot("A bar through its strongest cell", "length in pixels", "coefficient", series))

    def trial_sheet(self, fit: ContourFit, request: GrayRequest) -> Sheet:
        peak, cells, tried = fit.peaks[request.unit], fit.cells, request.settings
        bar, seen = (each[0] for each in _bars(fit, request.unit, np.array([tried.contour_length]), tried.contour_gap))
        codes = fit.lasso.encode(seen[None])[0]
        predicted, line = codes @ fit.weights, cells.line(peak)
        shades = (np.array([seen, predicted]) / BAR_STRENGTH).clip(0, 1)
        maps = ellipses(shades.reshape(2, *cells.shape[1:]), LARGE_PITCH)
        places = np.arange(len(line)) - line.tolist().index(peak)
        series = (
            Series("from the image", places, seen[line], colour=None),
            Series("from above", places, predicted[line]),
        )
        limits = (places[0] - 0.5, places[-1] + 0.5, 0, 1.15 * BAR_STRENGTH)
        panes = (
            Tiles("", (figures.enlarge(bar, maps.shape[-1]), *maps), ("the bar", "its cells", "from above"), columns=3),
            Plot("The cells along the bar", "places from the gap", "response", series, extent=limits),
        )
        caption = (
            f"At the gap the image gives {seen[peak]:.1f}, and the {np.count_nonzero(codes)} active units predict "
            f"{predicted[peak]:.1f}. They bridge a short gap in a long bar, but not a wide one."
        )
        return Sheet("A contour completed from above", caption, panes, columns=1)


def _measures(fit: ContourFit, held_out: np.ndarray, rng: np.random.Generator, job: Job) -> dict[str, float]:
    """Each unit counts by its use on the held-out patches."""
    codes, cells = _codes(fit.lasso, held_out, job), fit.cells
    use = codes.sum(axis=0, dtype=np.float64)
    if not use.any():
        raise CompfeatError("No unit is active on any held-out patch: the images are too nearly blank.")
    rows = []
    for weights, peak in zip(fit.weights, fit.peaks, strict=True):
        along, across = (weights[cells.line(peak, across=each, reach=1)] for each in (False, True))
        length = np.sum(weights[cells.line(peak)] >= weights[peak] / 2)
        own = weights[peak]
        rows.append([along.sum() - own, len(along) - 1, across.sum() - own, len(across) - 1, length])
    collinear, ends, parallel, sides, length = np.average(rows, axis=0, weights=use).tolist()
    shuffled = replace(fit.lasso, atoms=rng.permuted(fit.weights, axis=1))
    return _end_stopped(fit, job) | {
        "collinear_ratio": collinear * sides / max(parallel * ends, 1e-6),
        "length": length,
        "completion": _completion(fit, across=False),
        "completion_side_by_side": _completion(fit, across=True),
        "cost_random": shuffled.cost(held_out, _codes(shuffled, held_out, job)) / len(held_out),
        "cost": fit.lasso.cost(held_out, codes) / len(held_out),
    }


def _completion(fit: ContourFit, *, across: bool) -> float:
    """The mean over every cell that is not at the border."""
    cells, numbers = fit.cells, np.arange(fit.weights.shape[1])
    gaps = numbers.reshape(cells.shape)[..., 1:-1, 1:-1].ravel()
    seen = np.array([np.isin(numbers, cells.line(int(gap), across=across)) & (numbers != gap) for gap in gaps])
    predicted = fit.lasso.encode(BAR_STRENGTH * seen.astype(np.float32)) @ fit.weights
    active = np.sum(predicted.sum(axis=1, where=seen) / seen.sum(axis=1))
    return float(predicted[np.arange(len(gaps)), gaps].sum() / (active + TINY))


def _bars(fit: ContourFit, unit: int, lengths: np.ndarray, gap: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Bars (lengths, side, side) that are centred on the unit's strongest cell, and the cells' responses to them."""
    peak = fit.peaks[unit]
    offsets = fit.cells.offsets(peak)
    bars = (tuning.bars(*offsets, lengths) - (tuning.bars(*offsets, gap) if gap else 0)).clip(0)
    whole = fit.cells.respond(tuning.bars(*offsets, LONGEST)[None])[0, peak]
    return bars, fit.cells.respond(bars) * (BAR_STRENGTH / whole)


def _alone(fit: ContourFit, unit: int, seen: np.ndarray) -> np.ndarray:
    """(n,) the unit's coefficient if it were the only one."""
    return np.maximum(seen @ fit.weights[unit] - PENALTY, 0)


def _end_stopped(fit: ContourFit, job: Job) -> dict[str, float]:
    """The share of units: among the others, and alone. Those with one strongest cell are shown the same bars."""
    _, firsts, places = np.unique(fit.peaks, return_index=True, return_inverse=True)
    seen = job.call(lambda: np.array([_bars(fit, unit, np.arange(4, LONGEST + 1, 4))[1] for unit in firsts]))
    flat = seen.reshape(-1, seen.shape[-1])
    codes = _codes(fit.lasso, flat, job).reshape(*seen.shape[:2], -1)
    curves = np.array([(codes[at, :, unit], _alone(fit, unit, seen[at])) for unit, at in enumerate(places)])
    together, alone = (curves[..., -1] < curves.max(axis=-1) / 2).mean(axis=0).tolist()
    return {"end_stopped": together, "end_stopped_alone": alone}


def _codes(lasso: Lasso, data: np.ndarray, job: Job) -> np.ndarray:
    return np.concatenate(list(job.map(lambda block: lasso.encode(data[block], TOLERANCE), blocks(len(data), BLOCK))))

"""ICA of complex cells in three frequency bands (Hyvärinen, Gutmann and Hoyer 2005)."""

from collections.abc import Iterable, Iterator
from typing import ClassVar

import numpy as np

from compfeat_core.figures.sheets import Pane, Plot, Series, Sheet, Tiles
from compfeat_core.gray import figures
from compfeat_core.gray.inputs.images import GrayImages
from compfeat_core.gray.inputs.whitening import whiten
from compfeat_core.gray.measures import tuning
from compfeat_core.gray.measures.dependence import TINY
from compfeat_core.gray.models.cells import NO_DENSITY, CellFit, CellSettings, ComplexCells, ellipses
from compfeat_core.gray.models.ica import RotationLearner
from compfeat_core.gray.presenter import GrayRequest, Overview, PatchUnitPresenter, TrialFigure
from compfeat_core.gray.solvers.contrasts import LogCosh
from compfeat_core.gray.stage import Effect, GrayStage
from compfeat_core.pipeline import setting
from compfeat_core.presentation import Focus
from compfeat_core.runtime.job import Job

FREQUENCIES, BAND_NAMES = (0.1, 0.21, 0.42), ("coarse", "middle", "fine")
ASCENT_STEPS, WIDEST = 60, 16
EDGE_FADING = 5
"""Pixels: the standard deviation of the window in which a stimulus is compared with a step edge."""
SMALL_PITCH, LARGE_PITCH = 7, 16


class BandFocus(Focus):
    edge_width: int = setting(1, "Blur", "Pixels over which the edge rises.", low=1, high=WIDEST, slider=True)


class BandFit(CellFit):
    """The basis and the filters are for responses less their `mean`, over their `spread`."""

    filters: np.ndarray
    """(units, cells)."""
    mean: np.ndarray
    """(cells,)."""
    spread: np.ndarray
    """(cells,)."""

    def respond(self, seen: np.ndarray) -> np.ndarray:
        return ((seen - self.mean) / self.spread) @ self.filters.T


class BandsStage(GrayStage[CellSettings, BandFit]):
    name, title = "gray-bands", "Frequency bands"
    effect = Effect("units pool across frequencies", "band_pooling", 0.06, ("edge_likeness",))
    control_limits: ClassVar = {"gray_patches": 20_000}
    measure_labels: ClassVar = {
        "band_pooling": "Mean share of a unit's squared weight in its other bands, at its own orientation",
        "edge_likeness": "Median cosine between a unit's best stimulus and a step edge",
        "edge_likeness_cell": "Likeness to an edge, for the unit's strongest cell alone",
        "log_cosh": "Mean log cosh (lower is sparser)",
    }

    def learn(self, images: GrayImages, settings: CellSettings, job: Job) -> BandFit:
        cells = ComplexCells(settings.cell_places, FREQUENCIES)
        sample = cells.sample(images, settings, job)
        mean, spread = job.call(lambda: (sample.learning.mean(axis=0), sample.learning.std(axis=0)))
        spread = np.maximum(spread, 1e-3 * spread.max() + TINY)
        for part in sample.learning, sample.held_out:
            part -= mean
            part /= spread
        units = len(mean) // len(FREQUENCIES)

        def as_fit(filters: np.ndarray, basis: np.ndarray) -> BandFit:
            """The strongest unit first, and each with its largest weight positive."""
            flat = basis.reshape(units, -1)
            signs = np.where(flat.max(axis=1) < -flat.min(axis=1), -1, 1).astype(np.float32)[:, None]
            order = np.argsort(-np.linalg.norm(flat, axis=1))
            basis, filters = (signs * flat)[order].reshape(basis.shape), (signs * filters.reshape(units, -1))[order]
            return BandFit(self.model, basis=basis, frequencies=FREQUENCIES, filters=filters, mean=mean, spread=spread)

        learner = RotationLearner(whiten(sample, units, job, cells.shape), as_fit, settings.seed, job)
        rotation, fit = learner.learn("ICA", learner.start, LogCosh(units), settings.gray_steps), learner.fit
        measures = learner.objectives(LogCosh(units), "log_cosh", rotation) | {
            "band_pooling": float(band_pooling(fit).mean()),
            "edge_likeness": job.call(lambda: _median_likeness(fit, best_stimuli(fit))),
            "edge_likeness_cell": job.call(lambda: _median_likeness(fit, _own_stimuli(fit))),
        }
        return fit.finish(measures)


class BandsPresenter(PatchUnitPresenter[BandFit]):
    stage = BandsStage()
    help = "ICA of complex cells pools coarse and fine cells at one place and orientation, as a sharp edge drives them."
    limitation = "Every model so far adds its causes up. But a thing hides what is behind it: that takes layers."
    method = "Independent components were learned of complex cells in three frequency bands [@hyvarinen2005]."
    apart = NO_DENSITY
    trial = TrialFigure("Blur an edge", BandFocus, ("unit",))

    def overviews(self, fit: BandFit) -> Iterator[Overview]:
        def units() -> Iterable[np.ndarray]:
            return map(figures.strip, 0.5 + 0.5 * ellipses(fit.relative_basis(), SMALL_PITCH))

        caption = (
            "Each strip is one unit's weights on the coarse, middle and fine complex cells: white is positive. Look "
            "for the same line in all three. The strongest units come first, and many of the last are noise."
        )
        yield Overview.of_shades("units", "Units over three bands", caption, units)
        best = "The patch of a fixed contrast that best drives each unit's cells. One cell alone would prefer stripes."
        yield Overview.of_shades("stimuli", "Best stimuli", best, lambda: figures.unit_shades(best_stimuli(fit)))
        yield Overview.of_history(fit.history, "mean log cosh", "Lower is sparser.")

    def unit_panes(self, fit: BandFit, unit: int) -> tuple[str, tuple[Pane, ...]]:
        best, own = (make(fit, slice(unit, unit + 1))[0] for make in (best_stimuli, _own_stimuli))
        (likeness, edge), (alone, _) = _nearest_edge(fit, unit, best), _nearest_edge(fit, unit, own)
        side = LARGE_PITCH * fit.cells.places
        shown = tuple(figures.enlarge(figures.signed_shades(each), side) for each in (best, edge, own))
        caption = (
            f"{band_pooling(fit)[unit]:.0%} of its squared weight is in its other bands, at its own orientation. Its "
            f"best stimulus has a cosine of {likeness:.2f} with a step edge, and its strongest cell's has {alone:.2f}."
        )
        weights = tuple(0.5 + 0.5 * ellipses(fit.relative_basis(unit), LARGE_PITCH))
        return caption, (
            Tiles("Its weights", weights, BAND_NAMES, columns=3),
            Tiles("What drives it best", shown, ("the unit", "a step edge", "its strongest cell"), columns=3),
        )

    def trial_sheet(self, fit: BandFit, request: GrayRequest) -> Sheet:
        cells, unit, widths, at = fit.cells, request.unit, np.arange(1, WIDEST + 1), request.settings.edge_width - 1
        edges = tuning.edges(cells.offsets(fit.peaks[unit])[1], widths)
        seen = cells.respond(edges) / fit.spread
        drives = (seen * fit.weights[unit]).reshape(WIDEST, len(BAND_NAMES), -1).sum(axis=2)
        drives /= np.abs(drives.sum(axis=1)).max() + TINY
        whole, maps = drives.sum(axis=1), ellipses((seen[at] / seen.max()).reshape(cells.shape), LARGE_PITCH)
        series = (
            Series("all bands", widths, whole),
            *(Series(name, widths, drives[:, band], "dashed", band + 1) for band, name in enumerate(BAND_NAMES)),
            Series("", widths[at, None], whole[at, None], "points"),
        )
        edge = figures.enlarge(0.5 + 0.5 * edges[at], maps.shape[-1])
        panes = (
            Tiles("", (edge, *maps), ("the edge", *BAND_NAMES), columns=4),
            Plot("What each band gives the unit", "blur in pixels", "share of the most", series),
        )
        caption = (
            "A sharp edge drives all three bands in one place. Blur it: the fine cells fall silent first, and a unit "
            "that pools them can tell it from a soft shadow."
        )
        return Sheet("An edge, sharp and blurred", caption, panes, columns=1)


def band_pooling(fit: BandFit) -> np.ndarray:
    """(units,) a unit's own band and orientation are those of its strongest cell."""
    band, orientation = np.unravel_index(fit.peaks, fit.cells.shape)[:2]
    shares, units = np.square(fit.basis).sum(axis=(3, 4)), np.arange(len(fit.basis))
    return (shares[units, :, orientation].sum(axis=1) - shares[units, band, orientation]) / shares.sum(axis=(1, 2))


def best_stimuli(fit: BandFit, units: slice = slice(None)) -> np.ndarray:
    """(units, side, side) patches of length 1 whose cells' responses lie furthest along what each unit adds to them.

    Complex cells ignore phase, so the ascent's start decides it: the strongest cell's odd filter.
    """
    weights, filters = fit.weights[units] * fit.spread, fit.cells.filters
    patches = _own_stimuli(fit, units).reshape(len(weights), -1)
    for _ in range(ASCENT_STEPS):
        simple = patches @ filters.swapaxes(1, 2)
        slope = ((simple * weights / (np.hypot(*simple) + 1e-3)) @ filters).sum(axis=0)
        patches = patches + 0.3 * slope / (np.linalg.norm(slope, axis=1, keepdims=True) + TINY)
        patches /= np.linalg.norm(patches, axis=1, keepdims=True)
    return patches.reshape(-1, fit.side, fit.side)


def _own_stimuli(fit: BandFit, units: slice = slice(None)) -> np.ndarray:
    return fit.cells.filters[1, fit.peaks[units]].reshape(-1, fit.side, fit.side)


def _nearest_edge(fit: BandFit, unit: int, stimulus: np.ndarray) -> tuple[float, np.ndarray]:
    """The cosine with the likest step edge near the unit's strongest cell, in a window around that; and the edge."""
    along, across = fit.cells.offsets(fit.peaks[unit])
    window = np.exp(-(along**2 + across**2) / (2 * EDGE_FADING**2))
    edges = np.array([tuning.edges(across - shift, 1) for shift in range(-2, 3)])
    faded = window * (edges - np.tensordot(edges, window / window.sum())[:, None, None])
    cosines = np.tensordot(faded, stimulus) / np.linalg.norm(faded, axis=(1, 2))
    best = np.abs(cosines).argmax()
    return float(abs(cosines[best])), np.sign(cosines[best]) * faded[best]


def _median_likeness(fit: BandFit, patches: np.ndarray) -> float:
    return float(np.median([_nearest_edge(fit, unit, patch)[0] for unit, patch in enumerate(patches)]))

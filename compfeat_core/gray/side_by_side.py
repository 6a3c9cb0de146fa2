"""The models that learn from the same patches, measured in the same ways on the same held-out ones."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.figures.sheets import Cells, Row, Sheet, Table
from compfeat_core.gray.inputs.images import WhiteNoise
from compfeat_core.gray.inputs.sampling import SampledWindows, sample_patches
from compfeat_core.gray.inputs.whitening import whiten
from compfeat_core.gray.measures import coding, dependence, tuning
from compfeat_core.gray.presenter import GRAY, GrayPresenter
from compfeat_core.gray.result import FilterFit, PatchFit, PooledFit
from compfeat_core.gray.settings import GrayPatchSettings, kept_dimensions
from compfeat_core.gray.solvers.orthogonal import random_rotation
from compfeat_core.gray.stage import gray_images
from compfeat_core.pipeline import Data, Run, Stage, named
from compfeat_core.pipeline.options import setting
from compfeat_core.presentation import FigureSpec, Presenter, presenters
from compfeat_core.runtime.job import Job
from compfeat_core.runtime.threads import serial_blas

COMPARABLE = ("whitening", "ica", "sparse", "isa", "tica")
CONTROLS = {
    "random": "Control: a random rotation",
    "noise": "Control: that, on white noise",
    "one_scale": "Peer: one scale for the patch",
}
TERMS, MAX_REBUILT = 10, 2000
HEADINGS = {
    "gain_bits": "Bits saved, units apart",
    "gain_bits_pooled": "Bits saved, in pools",
    "kurtosis": "Excess kurtosis",
    "energy_correlation": "Energy correlation",
    "error_left": f"Error left by {TERMS} units",
    "orientation_selectivity": "Orientation selectivity",
}
CAPTION = (
    "Bits are saved on each dimension of a held-out patch, against the Gaussian that whitening gives, by a Student-t "
    "for each unit or for each pool; more is better. The error is the share of a patch's variance that is left by the "
    "basis functions that suit it best; less is better. A dash marks what a model does not have: sparse coding has no "
    "linear responses, and a topographic map's pools overlap, so that their density cannot be normalized."
)


@dataclass(frozen=True, kw_only=True)
class SideBySideSettings(GrayPatchSettings):
    side_by_side: tuple[str, ...] = setting(
        COMPARABLE, "Side by side", "The models in the table. Any that is not fitted yet is fitted.", choices=COMPARABLE
    )


@dataclass(frozen=True, eq=False)
class SideBySide:
    rows: dict[str, dict[str, float]]
    """For each model, and then each control, those of the measures that it has."""
    patches: int
    """How many were held out."""


class SideBySideStage(Stage[SideBySideSettings, SideBySide]):
    name, title = "gray-table", "Side by side"
    settings, result = SideBySideSettings, SideBySide
    version = 2

    def inputs(self, settings: SideBySideSettings) -> tuple[Stage, ...]:
        return tuple(named(f"gray-{model}") for model in settings.side_by_side)

    def precheck(self, run: Run) -> None:
        if not run.settings.side_by_side:
            raise CompfeatError("Choose at least one model to set side by side.")

    @serial_blas()
    def make(self, run: Run, settings: SideBySideSettings, job: Job) -> SideBySide:
        side = settings.gray_patch_size
        patches = sample_patches(gray_images(run), side, settings, job)
        dimensions = kept_dimensions(side, settings.gray_dimensions)
        data, rotation = whiten(patches, dimensions, job), random_rotation(dimensions, np.random.default_rng(0))
        fits = {model: run.gray(model) for model in settings.side_by_side}
        fits["random"] = FilterFit("", filters=data.filters(rotation), basis=data.basis(rotation))
        rows: dict[str, dict[str, float]] = {}
        for name, row in zip(fits, job.map(lambda fit: _row(fit, patches, dimensions), fits.values()), strict=True):
            rows[name] = row
            job.report("Measuring on held-out patches", len(rows), len(fits))
        noise = sample_patches(WhiteNoise(gray_images(run), settings.seed), side, settings, job)
        flat = whiten(noise, dimensions, job)
        control = FilterFit("", filters=flat.filters(rotation), basis=flat.basis(rotation))
        rows["noise"] = job.call(lambda: _row(control, noise, dimensions))
        whole = job.call(lambda: coding.bits_saved(data.learning, data.held_out, np.arange(dimensions)[None]))
        return SideBySide(rows | {"one_scale": {"gain_bits_pooled": whole / dimensions}}, len(patches.held_out))


def _row(fit: PatchFit, patches: SampledWindows, dimensions: int) -> dict[str, float]:
    row = {
        "error_left": coding.error_left(patches.held_out[:MAX_REBUILT], fit.basis.reshape(len(fit.basis), -1), TERMS),
        "orientation_selectivity": float(np.median(tuning.tuning_properties(fit.basis, fit.basis).selectivity)),
    }
    if not isinstance(fit, FilterFit):
        return row
    learning, held_out = fit.coefficients(patches.learning), fit.coefficients(patches.held_out)
    # A dimension that a model leaves out stays Gaussian and saves nothing, so all are divided by the same number.
    row["gain_bits"] = coding.bits_saved(learning, held_out, np.arange(len(fit.filters))[:, None]) / dimensions
    if isinstance(fit, PooledFit) and fit.pools.size == len(fit.filters):
        row["gain_bits_pooled"] = coding.bits_saved(learning, held_out, fit.pools) / dimensions
    return row | {
        "kurtosis": float(np.median(dependence.excess_kurtosis(held_out))),
        "energy_correlation": dependence.mean_over_pairs(dependence.energy_correlations(held_out)),
    }


def _others() -> list[GrayPresenter]:
    return [each for each in presenters() if isinstance(each, GrayPresenter) and each.member not in COMPARABLE]


def _panes(result: SideBySide) -> tuple[Cells, Cells]:
    def cells(name: str, row: dict[str, float]) -> tuple[str, ...]:
        title = CONTROLS.get(name) or named(f"gray-{name}").title
        return title, *(f"{row[key]:z.{1 if key == 'kurtosis' else 3}f}" if key in row else "–" for key in HEADINGS)

    return (
        Cells("", ("Model", *HEADINGS.values()), tuple(cells(*each) for each in result.rows.items())),
        Cells("", ("Not compared", "Why"), tuple((each.title, each.apart) for each in _others())),
    )


SIDE_BY_SIDE = SideBySideStage()


class SideBySidePresenter(Presenter):
    stage = SIDE_BY_SIDE
    step = GRAY
    help = "The models that learn from the same patches, measured in the same ways on the same held-out ones."
    guidance = "Tick the models to set side by side, and press Run. Those that are fitted already are used as they are."
    method = "Gray-level models were measured on the same held-out patches."

    def summary(self, run: Run) -> Data:
        return {"table": run.gray_table.rows, "not_compared": {each.member: each.apart for each in _others()}}

    def lines(self, run: Run) -> Iterator[str]:
        measured, others = _panes(run.gray_table)
        yield f"\n{self.title}, on {run.gray_table.patches:,} held-out patches"
        widths = [max(map(len, column)) for column in zip(("", *HEADINGS), *measured.rows, strict=True)]
        for name, *cells in ("", *HEADINGS), *measured.rows:
            yield "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
        yield f"\n{textwrap.fill(CAPTION, 110)}\n\n{others.headings[0]}:"
        yield from (f"  {title}: {reason}" for title, reason in others.rows)

    def figures(self, run: Run) -> Iterator[FigureSpec]:
        result = run.gray_table
        rows: list[Row] = [
            (name, *(row.get(measure, np.nan) for measure in HEADINGS)) for name, row in result.rows.items()
        ]
        title, table = f"The models on {result.patches:,} held-out patches", Table(("model", *HEADINGS), rows)
        yield FigureSpec(
            self.name, "Gray models side by side", lambda _: Sheet(title, CAPTION, _panes(result), 1, table=table)
        )

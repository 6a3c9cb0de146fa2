"""Sparse coding (Olshausen and Field 1996): an overcomplete basis, of which each patch uses a few atoms."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.figures.sheets import Pane
from compfeat_core.gray import figures
from compfeat_core.gray.inputs.images import GrayImages
from compfeat_core.gray.inputs.whitening import WhitenedPatches, whiten
from compfeat_core.gray.presenter import Overview, PatchUnitPresenter
from compfeat_core.gray.settings import WhitenedSettings
from compfeat_core.gray.solvers.lasso import BLOCK, Lasso, learn_atoms, unit_rows
from compfeat_core.gray.stage import Effect, GrayStage, PatchFit, run_solver, with_controls
from compfeat_core.pipeline import setting
from compfeat_core.runtime.job import Job, blocks

MAX_MEASURED_PATCHES = 2048


class SparseSettings(WhitenedSettings):
    overcompleteness: int = setting(2, "Overcompleteness", "Sparse atoms for each dimension.", low=1, high=4)
    sparse_penalty: float = setting(
        0.8, "Sparseness penalty", "The cost of a coefficient's magnitude; more leaves fewer active.", low=0.05, high=5
    )
    nonnegative: bool = setting(False, "Non-negative codes", "Allow only positive sparse coefficients.", advanced=True)


class SparseFit(PatchFit):
    atoms: np.ndarray
    """(atoms, dimensions) the basis, in the whitened space."""
    whitening: np.ndarray
    """(dimensions, side, side)."""
    penalty: float
    nonnegative: np.ndarray
    """() bool."""

    def respond(self, seen: np.ndarray) -> np.ndarray:
        lasso = Lasso(self.atoms, self.penalty, bool(self.nonnegative))
        return lasso.encode(seen @ self.whitening.reshape(-1, seen.shape[1]).T, tolerance=1e-2)


class SparseCodingStage(GrayStage[SparseSettings, SparseFit]):
    name, title = "gray-sparse", "Sparse coding"
    effect = Effect("a few atoms describe a patch", "cost", -0.1, ("active", "error_ratio"), relative=True)
    measure_labels: ClassVar = {
        "cost": "Mean cost of a patch",
        "active": "Mean number of active atoms",
        "error_ratio": "Pixel error of the active atoms, refitted, over that of as many best principal components",
        "error_ratio_shrunken": "The same ratio without refitting",
        "cost_gap": "The most by which the cost is above its least, as a share",
    }

    def learn(self, images: GrayImages, settings: SparseSettings, job: Job) -> SparseFit:
        dimensions = settings.dimensions
        data = whiten(images.sample(settings.gray_patch_size, settings, job), dimensions, job)
        rng = np.random.default_rng(settings.seed)
        atoms = unit_rows(rng.standard_normal((settings.overcompleteness * dimensions, dimensions)))
        start = Lasso(atoms, settings.sparse_penalty, settings.nonnegative)

        def as_fit(lasso: Lasso) -> SparseFit:
            return SparseFit(
                self.model,
                basis=data.basis(lasso.atoms),
                atoms=lasso.atoms,
                whitening=data.whitening,
                penalty=lasso.penalty,
                nonnegative=np.array(lasso.nonnegative),
            )

        batches = learn_atoms(start, data.learning, settings.gray_steps, rng, job)
        lasso, fit = run_solver("Learning atoms", batches, as_fit, job, settings.gray_steps)
        measures = with_controls(lambda each: _measures(each, data, job), lasso, random=start)
        if not measures["active"]:
            raise CompfeatError("No atom is active on any held-out patch: lower the sparseness penalty.")
        del measures["cost_gap_random"]
        return fit.finish(measures)


class SparseCodingPresenter(PatchUnitPresenter[SparseFit]):
    stage = SparseCodingStage()
    unit_noun = "Atom"
    help = "With more atoms than dimensions, atoms compete to explain a patch, and become local and oriented."
    limitation = "Its units are not independent, as it takes them to be. A second layer can model their scales."
    method = (
        "An overcomplete sparse code was learned from whitened patches of {gray_patch_size}×{gray_patch_size} pixels "
        "[@olshausen1996]."
    )
    probe_size = 8000
    response_title = "Its coefficient"

    def overviews(self, fit: SparseFit) -> Iterator[Overview]:
        yield Overview.of_weights("basis", "Atoms", "Each patch is a sum of a few of these.", fit.basis)
        caption = "Squared error and penalty, on each batch before the atoms learn from it."
        yield Overview.of_history(fit.history, "mean cost of a patch", caption, "batch")

    def unit_panes(self, fit: SparseFit, unit: int) -> tuple[str, tuple[Pane, ...]]:
        caption = "An atom has no filter: its coefficient is 0 unless it wins a place in the patch's cheapest code."
        return caption, (figures.weight_tiles("The atom", fit.basis[unit, None]),)


def _measures(lasso: Lasso, data: WhitenedPatches, job: Job) -> dict[str, float]:
    patches = data.held_out[:MAX_MEASURED_PATCHES]
    # The principal axes are orthogonal, so scaling each by its spread turns whitened errors into pixel errors.
    spreads = np.linalg.norm(data.colouring.reshape(patches.shape[1], -1), axis=1).astype(np.float64)
    atoms = lasso.atoms * spreads

    def totals(block: slice) -> np.ndarray:
        codes, targets = lasso.encode(patches[block], tolerance=5e-5), patches[block] * spreads
        refitted = 0.0
        for target, code in zip(targets, codes, strict=True):
            span = np.linalg.qr(atoms[code != 0].T)[0]
            refitted += np.sum((target - span @ (target @ span)) ** 2)
        active = np.count_nonzero(codes, axis=1)
        beyond = np.arange(len(spreads)) >= active[:, None]
        pca = np.sum(np.sort(targets**2, axis=1)[:, ::-1] * beyond)
        cost, shrunken = lasso.cost(patches[block], codes), np.sum((targets - codes @ atoms) ** 2)
        return np.array([cost, cost * lasso.gap(patches[block], codes), active.sum(), refitted, shrunken, pca])

    job.report("Measuring on held-out patches")
    cost, gap, active, refitted, shrunken, pca = np.sum(list(job.map(totals, blocks(len(patches), BLOCK))), 0).tolist()
    pca = max(pca, 1e-9 * float(np.sum(spreads**2)))
    return {
        "cost": cost / len(patches),
        "cost_gap": gap / cost if cost else 0.0,
        "active": active / len(patches),
        "error_ratio": refitted / pca,
        "error_ratio_shrunken": shrunken / pca,
    }

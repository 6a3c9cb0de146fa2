"""Sparse coding (Olshausen and Field 1996): an overcomplete basis, of which each patch uses a few atoms."""

from typing import ClassVar

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.gray.figures import pictures
from compfeat_core.gray.inputs.sampling import sample_patches
from compfeat_core.gray.inputs.whitening import Whitened, kept_dimensions, whiten
from compfeat_core.gray.model import GrayFit, GrayImages
from compfeat_core.gray.models.patch_model import PatchModel
from compfeat_core.gray.models.rotations import PATCH_SETTINGS
from compfeat_core.gray.settings import GraySettings
from compfeat_core.gray.solvers.lasso import BLOCK, Lasso, learn_atoms, unit_rows
from compfeat_core.gray.threads import Partials, blocks, serial_blas
from compfeat_core.job import Job
from compfeat_core.sheets import Pane, Picture, Sheet

MAX_MEASURED_PATCHES = 2048
LABELS = {
    "cost": "Mean cost of a patch",
    "active": "Mean number of active atoms",
    "error_ratio": "Pixel error of the active atoms, refitted, over that of as many best principal components",
    "error_ratio_shrunken": "The same ratio without refitting",
}


class SparseCoding(PatchModel):
    """Arrays: `atoms` (atoms, dimensions) in the whitened space, and as patches in `basis` (atoms, side, side);
    `whitening` (dimensions, side, side); and the scalars `penalty` and `nonnegative`.
    """

    name = "sparse"
    title = "Sparse coding"
    blurb = "With more atoms than dimensions, atoms compete to explain a patch, and become local and oriented."
    settings = (*PATCH_SETTINGS, "overcompleteness", "sparse_penalty", "nonnegative")
    measure_labels: ClassVar = (
        LABELS
        | {f"{name}_random": f"{text} (random atoms)" for name, text in LABELS.items()}
        | {"cost_gap": "The most by which the cost is above its least, as a share"}
    )
    probe_size = 8000

    @serial_blas()
    def fit(self, images: GrayImages, settings: GraySettings, job: Job) -> GrayFit:
        dimensions = kept_dimensions(settings.gray_patch_size, settings.gray_dimensions)
        data = whiten(sample_patches(images, settings.gray_patch_size, settings, job), dimensions, job)
        rng = np.random.default_rng(settings.seed)
        atoms = unit_rows(rng.standard_normal((settings.overcompleteness * dimensions, dimensions)))
        start = lasso = Lasso(atoms, settings.sparse_penalty, settings.nonnegative)
        history: list[float] = []

        def result(lasso: Lasso, measures: dict[str, float]) -> GrayFit:
            arrays = {"atoms": lasso.atoms, "basis": data.basis(lasso.atoms), "whitening": data.whitening}
            arrays |= {"penalty": np.array(lasso.penalty), "nonnegative": np.array(lasso.nonnegative)}
            return GrayFit(self.name, arrays, measures, np.array(history), finished=bool(measures))

        partials = Partials(job)
        for lasso, cost in learn_atoms(start, data.learning, settings.gray_steps, rng, job):
            history.append(cost)
            job.report("Learning atoms", len(history), settings.gray_steps)
            partials.offer(result, lasso, {})
        learned, control = _measures(lasso, data, job), _measures(start, data, job)
        if not learned["active"]:
            raise CompfeatError("No atom is active on any held-out patch: lower the sparseness penalty.")
        measures: dict[str, float] = {}
        for name in LABELS:
            measures |= {name: learned[name], f"{name}_random": control[name]}
        return result(lasso, measures | {"cost_gap": learned["cost_gap"]})

    def units(self, fit: GrayFit) -> list[str]:
        return [f"Atom {atom + 1}" for atom in range(len(fit.arrays["atoms"]))]

    def sheets(self, fit: GrayFit) -> dict[str, Sheet]:
        tiles = pictures.unit_tiles("", fit.arrays["basis"])
        caption = "Squared error and penalty, on each batch before the atoms learn from it."
        return {
            "basis": Sheet("Atoms", "Each patch is a sum of a few of these.", (tiles,)),
            "learning": pictures.history_sheet(fit.history, "mean cost of a patch", caption, "batch"),
        }

    def unit_panes(self, fit: GrayFit, unit: int) -> tuple[str, tuple[Pane, ...]]:
        caption = "An atom has no filter: its coefficient is 0 unless it wins a place in the patch's cheapest code."
        return caption, (pictures.weight_tiles("The atom", fit.arrays["basis"][unit, None]),)

    def respond(self, fit: GrayFit, seen: np.ndarray) -> np.ndarray:
        lasso = Lasso(fit.arrays["atoms"], float(fit.arrays["penalty"]), bool(fit.arrays["nonnegative"]))
        return lasso.encode(seen @ fit.arrays["whitening"].reshape(-1, seen.shape[1]).T, tolerance=1e-2)

    def response_panes(self, fit: GrayFit, unit: int, gray: np.ndarray, job: Job) -> tuple[Picture, ...]:
        return (pictures.response_picture("Its coefficient", self.inferred_map(fit, unit, gray, job)),)


def _measures(lasso: Lasso, data: Whitened, job: Job) -> dict[str, float]:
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

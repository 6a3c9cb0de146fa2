"""The models' scores on the same held-out patches, each with a 95% interval."""

from dataclasses import dataclass, field

import numpy as np

from compfeat_core.gray.inputs.whitening import BITS, HAAR, SIDE, WHITE, sample_haar_patches
from compfeat_core.gray.models.mixture import GaussianMixtureSettings
from compfeat_core.gray.solvers.densities import Density
from compfeat_core.gray.stage import gray_images
from compfeat_core.gray.table.models import DensityFitter
from compfeat_core.images.stage import IMAGES
from compfeat_core.pipeline import Run, Stage, named, setting
from compfeat_core.runtime.job import Job, blocks, serial_blas

MODELS = ("whitening", "wavelets", "gsm", "mixture", "ica", "sparse", "variance", "isa", "tica")
GAUSSIAN = MODELS[0]
SIGMA, MAX_SCORED, SCORED_AT_ONCE = 25, 2500, 125
ENOUGH_IMAGES, TILE_SIDE = 8, 32
SAMPLES_SHOWN = 12


class ModelTableSettings(GaussianMixtureSettings):
    side_by_side: tuple[str, ...] = setting(
        MODELS, "Models", "The models to rank. The Gaussian, whitening, always is.", choices=MODELS, advanced=True
    )


@dataclass(frozen=True, eq=False)
class ModelTable:
    rows: dict[str, dict[str, float]]
    """For each model, the best first: `bits`, `psnr`, `gain_bits` and `gain_psnr`, each with `_low` and `_high`."""
    patches: int
    """How many were held out."""
    densities: dict[str, Density] = field(default_factory=dict)
    samples: dict[str, np.ndarray] = field(default_factory=dict)
    """(n, 8, 8) by rising contrast: "real" patches, and each model's."""
    clear_lead: bool = False
    """Whether the first's lead over the second is more than its own interval."""


class ModelTableStage(Stage[ModelTableSettings, ModelTable]):
    name, title = "gray-table", "The models ranked"
    needs, version = (IMAGES,), 3

    @serial_blas()
    def make(self, run: Run, settings: ModelTableSettings, job: Job) -> ModelTable:
        patches, rng = sample_haar_patches(gray_images(run), settings, job), np.random.default_rng(settings.seed)
        clean, clusters = patches.held_out[:MAX_SCORED], _clusters(patches.held_out_sites[:MAX_SCORED])
        fitter, noise = DensityFitter(patches, settings, job), rng.normal(0, SIGMA, (len(clean), SIDE**2))
        densities, scores, samples = dict[str, Density](), dict[str, np.ndarray](), {"real": _by_contrast(clean)}
        names = list(dict.fromkeys([GAUSSIAN, *settings.side_by_side]))
        for name in names:
            job.report(named(f"gray-{name}").title, len(scores), len(names))
            density = densities[name] = fitter.fit(name)
            scores[name] = _score(density, clean, noise, job)
            samples[name] = _by_contrast(density.sample(len(clean), np.random.default_rng(settings.seed)))
            first, *rest = ranked = sorted(scores, key=lambda each: scores[each][0].mean())
            lead = bool(rest) and _interval("", (scores[rest[0]] - scores[first])[0], clusters)["_low"] > 0
            rows = {each: _row(scores[each], scores[GAUSSIAN], clusters) for each in ranked}
            job.on_partial(table := ModelTable(rows, len(clean), dict(densities), dict(samples), lead))
        return table


def _score(density: Density, clean: np.ndarray, noise: np.ndarray, job: Job) -> np.ndarray:
    """(2, n) each patch's bits, and its mean squared error once denoised. The noise in its mean stays."""

    def score(part: slice) -> np.ndarray:
        errors = np.square(density.denoise(clean[part] + noise[part, 1:], SIGMA) - clean[part]).sum(axis=1)
        return np.array([BITS * density.log_density(clean[part]), (errors + noise[part, 0] ** 2) / SIDE**2])

    return np.hstack(list(job.map(score, blocks(len(clean), SCORED_AT_ONCE))))


def _row(scores: np.ndarray, gaussian: np.ndarray, clusters: np.ndarray) -> dict[str, float]:
    def decibels(errors: np.ndarray) -> np.ndarray:
        """For each patch, such that their mean is the PSNR and their spread is its spread (the delta method)."""
        return 10 / np.log(10) * (np.log(WHITE**2 / errors.mean()) + 1 - errors / errors.mean())

    values = {"bits": scores[0], "gain_bits": gaussian[0] - scores[0], "psnr": decibels(scores[1])}
    values["gain_psnr"] = values["psnr"] - decibels(gaussian[1])
    return {key: value for name, each in values.items() for key, value in _interval(name, each, clusters).items()}


def _clusters(sites: np.ndarray) -> np.ndarray:
    """(n,) patches of one image are alike, so they count as one case. Among a few images, those of one tile do."""
    places = sites[:, :1] if len(np.unique(sites[:, 0])) >= ENOUGH_IMAGES else sites // (1, TILE_SIDE, TILE_SIDE)
    found = np.unique(places, axis=0, return_inverse=True)[1].ravel()
    return found if found.any() else np.arange(len(sites)) % 2


def _interval(name: str, values: np.ndarray, clusters: np.ndarray) -> dict[str, float]:
    """The mean of `values` (n,), and the ends of its cluster-robust interval."""
    from scipy.special import stdtrit

    mean, sums = float(values.mean()), np.bincount(clusters, values - values.mean())
    half = float(stdtrit(len(sums) - 1, 0.975) * sums.std(ddof=1) * len(sums) ** 0.5 / len(values))
    return {name: mean, f"{name}_low": mean - half, f"{name}_high": mean + half}


def _by_contrast(values: np.ndarray) -> np.ndarray:
    """Patches at even steps through the stronger half: the others are all but flat."""
    places = (np.linspace(0.5, 0.98, SAMPLES_SHOWN) * len(values)).astype(int)
    return (values[np.argsort(np.square(values).sum(axis=1))[places]] @ HAAR).reshape(-1, SIDE, SIDE)

"""Each model of patches, fitted as a density over all 63 dimensions; and an image denoised by any of them."""

from functools import cached_property, partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from compfeat_core.errors import CompfeatError
from compfeat_core.gray.inputs.images import SampledWindows
from compfeat_core.gray.inputs.whitening import DIMENSIONS, HAAR, SIDE, whiten
from compfeat_core.gray.models.ica import RotationLearner
from compfeat_core.gray.models.mixture import GaussianMixtureSettings, learn_mixture
from compfeat_core.gray.models.sparse import SparseSettings
from compfeat_core.gray.solvers import student
from compfeat_core.gray.solvers.contrasts import LogCosh, PooledEnergy, SubspaceEnergy, TorusEnergy
from compfeat_core.gray.solvers.densities import BATCH, Density, LogNormalDensity, OvercompleteDensity, PooledDensity
from compfeat_core.gray.solvers.gaussian_mixture import GaussianMixture
from compfeat_core.gray.solvers.lasso import Lasso, learn_atoms, unit_rows
from compfeat_core.gray.stage import FilterFit, GrayFit, run_solver
from compfeat_core.runtime.job import Job, blocks, serial_blas

GROUP_SIZE, TORUS, CAUSES, MAX_ROTATION_STEPS, MAX_ATOM_BATCHES = 7, (7, 9), 16, 30, 100
DITHER = 12**-0.5
"""The deviation of the noise that every patch has."""
STRIDE, DENOISED_AT_ONCE = 4, 250


class DensityFitter:
    """Fits the models to the same Haar coefficients. Their filters are learned as in their own stages."""

    def __init__(self, patches: SampledWindows, settings: GaussianMixtureSettings, job: Job) -> None:
        self._values, self._settings, self._job = patches.learning, settings, job.with_partials_to()
        self._white = whiten(patches, DIMENSIONS, job, (DIMENSIONS,))
        self._steps = min(settings.gray_steps, MAX_ROTATION_STEPS)

    def fit(self, model: str) -> Density:
        """The density of the model of that name."""
        values, settings, job = self._values, self._settings, self._job
        match model:
            case "whitening":  # one Gaussian
                return GaussianMixture(np.ones(1), student.covariance(values)[None])
            case "wavelets":  # independent Haar coefficients, with heavy tails
                return self._pools(np.eye(DIMENSIONS))
            case "gsm":  # a Gaussian, times one hidden scale for the whole patch
                *_, (shape, _) = student.fit_student(values[: 10 * BATCH], self._steps)
                scales = self._pools(np.linalg.cholesky(shape.scatter).T, DIMENSIONS)
                return GaussianMixture(scales.chances[0], scales.variances[:, None, None] * shape.scatter)
            case "mixture":  # Gaussians with their own covariances
                return run_solver("EM", learn_mixture(values, settings, job), lambda _: GrayFit(""), job)[0]
            case "ica":  # independent coefficients of learned filters
                return self._pools(self._ica_basis)
            case "sparse":  # independent coefficients of twice as many atoms as dimensions
                rng, steps = np.random.default_rng(settings.seed), min(settings.gray_steps, MAX_ATOM_BATCHES)
                atoms = unit_rows(rng.standard_normal((2 * DIMENSIONS, DIMENSIONS)))
                start = Lasso(atoms, SparseSettings.sparse_penalty)
                *_, (lasso, _) = learn_atoms(start, self._white.learning, steps, rng, job)
                first = self._pools(self._white.basis(lasso.atoms))
                return OvercompleteDensity(first.basis, first.variances, first.chances, DITHER).refit(values, job)
            case "isa":  # independent groups of filters, each with one scale
                return self._pools(self._pooled_basis(SubspaceEnergy(DIMENSIONS, GROUP_SIZE)), GROUP_SIZE)
            case "tica":  # filters on a torus, with a cause of variance for each neighbourhood of 3×3
                torus = TorusEnergy(*TORUS)
                return LogNormalDensity.fit(self._pooled_basis(torus), torus.together, values, job)
            case _:  # variance: ICA's filters, with causes of variance that may reach any of them
                return LogNormalDensity.fit(self._ica_basis, np.ones((CAUSES, DIMENSIONS), bool), values, job)

    def _learner(self) -> RotationLearner:
        return RotationLearner(self._white, partial(FilterFit, ""), self._settings.seed, self._job)

    @cached_property
    def _ica_basis(self) -> np.ndarray:
        learner = self._learner()
        return learner.learn("ICA", learner.start, LogCosh(DIMENSIONS), self._steps) @ self._white.colouring

    def _pooled_basis(self, contrast: PooledEnergy) -> np.ndarray:
        return self._learner().learn_pooled(contrast, self._steps)[0] @ self._white.colouring

    def _pools(self, basis: np.ndarray, size: int = 1) -> PooledDensity:
        return self._job.call(lambda: PooledDensity.fit(basis.astype(float), size, self._values[: 3 * BATCH]))


@serial_blas()
def denoise_image(density: Density, gray: np.ndarray, sigma: float, job: Job | None = None) -> np.ndarray:
    """`gray` (height, width) less its white noise of deviation `sigma`, both in gray levels of 255.

    `density` is one of `run.gray_table.densities`, or `run.gray("mixture").density`. Overlapping patches are averaged.
    """
    if np.ndim(gray) != 2 or not np.size(gray) or not np.isfinite(gray).all() or not 0 < sigma < np.inf:
        raise CompfeatError("Denoising needs one gray image of finite numbers, and a noise level above 0.")
    job, padded = job or Job(), np.pad(np.asarray(gray, float), SIDE, "symmetric")
    windows, removed = sliding_window_view(padded, (SIDE, SIDE))[::STRIDE, ::STRIDE], np.zeros_like(padded)

    def noise_in(band: slice) -> np.ndarray:
        noisy = windows[band].reshape(-1, SIDE**2) @ HAAR.T
        return ((noisy - density.denoise(noisy, sigma)) @ HAAR).reshape(windows[band].shape)

    bands = blocks(len(windows), max(DENOISED_AT_ONCE // windows.shape[1], 1))
    for band, noise in zip(bands, job.map(noise_in, bands), strict=True):
        job.report("Removing noise", band.start, len(windows))
        for row, column in np.ndindex(SIDE, SIDE):
            under = removed[STRIDE * band.start + row :: STRIDE, column::STRIDE]
            under[: len(noise), : noise.shape[1]] += noise[..., row, column]
    return (padded - removed * (STRIDE / SIDE) ** 2)[SIDE:-SIDE, SIDE:-SIDE]

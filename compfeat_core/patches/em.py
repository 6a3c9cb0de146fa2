"""Fitting the mixture by expectation-maximization (Harrison 2005, section 3.3)."""

import time
from collections.abc import Iterator

import numpy as np

from compfeat_core.images.corpus import Corpus
from compfeat_core.patches.codes import code_histogram
from compfeat_core.patches.mixture import Likelihood, Mixture, Parameters
from compfeat_core.patches.representatives import Patches
from compfeat_core.patches.settings import MixtureSettings
from compfeat_core.patches.symmetry import average_over_poses, posed_codes
from compfeat_core.runtime.job import Job

TOLERANCE = 1e-10
MAX_ITERATIONS = 2000  # on pure noise EM crawls for ever
MAX_ONLINE_RECORDS = 400
MAX_ONLINE_LOSS = 0.01  # bits per patch
MIN_START = 1e-6  # a state that starts at 0 stays there
MARGIN = 1e-9  # keeps α and β off 0 and 1, and so every patch possible
PARTIAL_SECONDS = 0.1


def fit_mixture(corpus: Corpus, patches: Patches, settings: MixtureSettings, job: Job) -> Mixture:
    """Fit the probability of each representative, the noise α and the background to the corpus's patches."""
    format, overlapping = patches.format, settings.alignments == "all"
    counts = code_histogram(corpus, format, job, overlapping=overlapping)
    data = _Histogram(patches, counts)
    start = data.start()
    records = {0: start}
    log_likelihood = [data.log_likelihood(start)]

    def so_far(converged: bool) -> Mixture:
        history = Parameters(*map(np.array, zip(*records.values(), strict=True)))
        path = history, np.array(list(records)), np.array(log_likelihood), converged
        return Mixture(format, patches.representatives, counts, *path, patches.symmetry, overlapping, settings.slack)

    updates = _batch(data, start, job) if settings.em == "batch" else _online(corpus, patches, settings, start, job)
    shown = time.monotonic()
    for step, parameters in updates:
        records[step] = parameters
        log_likelihood.append(data.log_likelihood(parameters))
        if time.monotonic() - shown > PARTIAL_SECONDS:
            job.on_partial(so_far(converged=False))
            shown = time.monotonic()
    *_, before, last = records.values()
    if settings.em == "batch":
        converged = _distance(before, last) < TOLERANCE
        warning = f"EM has not converged after {MAX_ITERATIONS:,} iterations: these images may be mostly noise."
    else:
        converged = _near_optimum(data, last, job)
        warning = "Online EM has not converged in its two passes: add images, or use batch EM."
    if not converged:
        job.on_warning(warning)
    return so_far(converged)


class _Histogram:
    """The codes that occur, and their shares: all that EM needs to know of the images."""

    def __init__(self, patches: Patches, counts: np.ndarray) -> None:
        posed = posed_codes(patches.format, patches.symmetry)
        counts = average_over_poses(counts, posed)
        self.posed_states = np.searchsorted(patches.representatives, posed[:, patches.representatives])
        self.polarity = "polarity" in patches.symmetry
        codes = np.flatnonzero(counts)
        self.shares = counts[codes] / counts.sum()
        self.exact_shares = counts[patches.representatives] / counts.sum()
        self.likelihood = Likelihood(patches.format, patches.representatives, codes)

    def start(self) -> Parameters:
        """Each state as probable as its exact patch, and the background as all the rest."""
        p = np.maximum(np.append(self.exact_shares, 1 - self.exact_shares.sum()), MIN_START)
        levels = self.likelihood.format.gray_levels
        return Parameters(p / p.sum(), np.array(0.1), np.full(levels, 1 / levels))

    def log_likelihood(self, parameters: Parameters) -> float:
        return float(self.shares @ np.log2(self.likelihood.joint(parameters).sum(axis=1)))

    def update(self, old: Parameters) -> Parameters:
        """The update equations of section 3.3."""
        weights = self.likelihood.weights(old, self.shares)
        p = np.maximum(weights.sum(axis=0), 1e-100)  # no state may underflow to impossible
        alpha = (weights[:, :-1] * self.likelihood.changes).sum() / (p[:-1].sum() * self.likelihood.format.area)
        tones = weights[:, -1] @ self.likelihood.tones
        # The histogram is symmetric, but EM could still grow a rounding error into a lopsided model.
        p[:-1], tones = average_over_poses(p, self.posed_states), tones + tones[::-1] if self.polarity else tones
        background = np.maximum(tones / tones.sum(), MARGIN) if tones.any() else old.background
        return Parameters(p, np.clip(alpha, MARGIN, 1 - MARGIN), background / background.sum())


def _batch(data: _Histogram, parameters: Parameters, job: Job) -> Iterator[tuple[int, Parameters]]:
    for step in range(1, MAX_ITERATIONS + 1):
        job.report(f"EM iteration {step}")
        old, parameters = parameters, data.update(parameters)
        yield step, parameters
        if _distance(old, parameters) < TOLERANCE:
            return


def _online(
    corpus: Corpus, patches: Patches, settings: MixtureSettings, parameters: Parameters, job: Job
) -> Iterator[tuple[int, Parameters]]:
    images = np.flatnonzero(corpus.shapes.min(axis=1) >= patches.format.side)
    encode = patches.format.windows if settings.alignments == "all" else patches.format.grid
    total = 2 * len(images)
    interval = -(-total // MAX_ONLINE_RECORDS)
    for step, image in enumerate(np.tile(images, 2), 1):
        job.report("EM, image by image", step, total)
        codes = np.concatenate([encode(corpus.pixels(image, view)).ravel() for view in corpus.views])
        counts = np.bincount(codes, minlength=patches.format.count)
        new = _Histogram(patches, counts).update(parameters)
        # The first pass takes each update whole; the second keeps their running average.
        parameters = _blend(parameters, new, 1 / max(step - len(images), 1))
        if step % interval == 0 or step == total:
            yield step, parameters


def _near_optimum(data: _Histogram, fitted: Parameters, job: Job) -> bool:
    """Whether batch EM, going on from these parameters, converges and saves less than MAX_ONLINE_LOSS."""
    *_, before, best = fitted, *(parameters for _, parameters in _batch(data, fitted, job))
    saved = data.log_likelihood(best) - data.log_likelihood(fitted)
    return _distance(before, best) < TOLERANCE and saved < MAX_ONLINE_LOSS


def _blend(old: Parameters, new: Parameters, share: float) -> Parameters:
    p, alpha, background = ((1 - share) * first + share * second for first, second in zip(old, new, strict=True))
    p = np.maximum(p, MIN_START)  # one image without some patch must not kill that state for all the later ones
    return Parameters(p / p.sum(), alpha, background)


def _distance(old: Parameters, new: Parameters) -> float:
    return float(max(abs(first - second).max() for first, second in zip(old, new, strict=True)))

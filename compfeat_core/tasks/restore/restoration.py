"""One picture as an array, and the same picture restored."""

from dataclasses import dataclass

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.gray.solvers.gaussian_mixture import GaussianMixture
from compfeat_core.runtime.job import Job, blocks, serial_blas
from compfeat_core.tasks.restore.denoise import noise_correction
from compfeat_core.tasks.restore.filters import shipped_mixture
from compfeat_core.tasks.restore.inpaint import inpaint
from compfeat_core.tasks.restore.noise import estimate_noise, given_noise, sample_pixels

MAX_CHANNELS = 16


@dataclass(frozen=True, eq=False)
class Restoration:
    image: np.ndarray
    """With the source's shape, number type and units."""
    sigma: float
    """The noise's typical standard deviation, in the image's units. It is 0 if no noise was found."""


@serial_blas()
def restore(
    image: np.ndarray,
    job: Job,
    *,
    sigma: float | None = None,
    mask: np.ndarray | None = None,
    mixture: GaussianMixture | None = None,
    alpha: bool | None = None,
    region: tuple[slice, slice] = (slice(None), slice(None)),
) -> Restoration:
    """Remove the noise from `image`, (height, width) or (height, width, channels), which is left as it is.

    `sigma` is the noise's standard deviation in the image's units: estimated if None, and 0 only fills in.
    `mask` (height, width) is not 0 at the pixels to fill in. Values that are not finite stay, unless masked.
    `mixture` is over square patches less their mean, in gray levels of 255.
    `alpha` says that the last channel is opacity, which stays as it is. By default it is, of two or four channels.
    `region` is the rows and columns to give. The noise is measured on all.
    """
    _check(image, sigma, mask)
    planes = np.moveaxis(np.atleast_3d(image), 2, 0)
    if len(planes) > 1 and (len(planes) in (2, 4) if alpha is None else alpha):
        planes = planes[:-1]
    masked = np.zeros(planes.shape[1:], bool) if mask is None else mask != 0
    blank = ~np.isfinite(planes).all(axis=0) & ~masked
    missing = masked | blank
    if missing.all():
        raise CompfeatError("Every pixel is masked or is not a number, so there is nothing to restore from.")

    job.report("Measuring the noise")
    mixture = mixture or shipped_mixture()
    noises = estimate_noise(planes, missing) if sigma is None else [given_noise(sigma, p, missing) for p in planes]
    pixels = [sample_pixels(plane, missing) for plane in planes]
    typical = float(np.mean([noise.sigma(values).mean() for noise, values in zip(noises, pixels, strict=True)]))
    result, blank, missing = np.array(image[region], order="C"), blank[region], missing[region]
    if missing.all():  # the region is empty, or has nothing to fill in from
        return Restoration(result, typical)
    planes = np.moveaxis(np.atleast_3d(result), 2, 0)[: len(planes)]
    blank_values = planes[:, blank]
    if missing.any():
        for row, values in enumerate(inpaint(planes, missing, typical, mixture, job)):
            planes[:, row, missing[row]] = _cast(values, planes.dtype)
    if noisy := [channel for channel, noise in enumerate(noises) if noise.variance and np.ptp(pixels[channel])]:
        chosen = planes if len(noisy) == len(planes) else planes[noisy]
        corrections = noise_correction(chosen, [noises[channel] for channel in noisy], mixture, missing, job)
        for channel, correction in zip(noisy, corrections, strict=True):
            for rows in blocks(len(correction), 256):
                planes[channel, rows] = _cast(planes[channel, rows] + correction[rows].astype(float), planes.dtype)
    planes[:, blank] = blank_values
    return Restoration(result, typical)


def _check(image: np.ndarray, sigma: float | None, mask: np.ndarray | None) -> None:
    if image.ndim not in (2, 3) or not image.size or np.atleast_3d(image).shape[2] > MAX_CHANNELS:
        raise CompfeatError(
            f"An image to restore has rows, columns and up to {MAX_CHANNELS} channels, not the shape {image.shape}."
        )
    if image.dtype.kind not in "uif":
        raise CompfeatError(f"An image to restore must hold gray levels or colours, not values of type {image.dtype}.")
    if sigma is not None and not 0 <= sigma < np.inf:
        raise CompfeatError(f"The noise must be a number that is 0 or more, not {sigma}.")
    if mask is not None and mask.shape != image.shape[:2]:
        raise CompfeatError(f"The mask has the shape {mask.shape}, but the image has {image.shape[:2]}.")


def _cast(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    if dtype.kind == "f":
        return values.astype(dtype)
    return values.round().clip(np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)

import numpy as np

from compfeat_core.job import Job
from compfeat_core.updating.model import UpdatedModel


def clean(model: UpdatedModel, noisy_pixels: np.ndarray, flip_rate: float, job: Job, seed: int = 0) -> np.ndarray:
    raise NotImplementedError


def flipped(pixels: np.ndarray, flip_rate: float, seed: int) -> np.ndarray:
    raise NotImplementedError


def median_filtered(pixels: np.ndarray) -> np.ndarray:
    raise NotImplementedError

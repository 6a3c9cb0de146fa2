import numpy as np

from compfeat_core.job import Job
from compfeat_core.updating.model import UpdatedModel


def surprise(model: UpdatedModel, pixels: np.ndarray, job: Job, order: int | None = None) -> np.ndarray:
    raise NotImplementedError


def sample(model: UpdatedModel, shape: tuple[int, int], seed: int, job: Job, order: int | None = None) -> np.ndarray:
    raise NotImplementedError


def clean(model: UpdatedModel, noisy_pixels: np.ndarray, flip_rate: float, job: Job, seed: int = 0) -> np.ndarray:
    raise NotImplementedError

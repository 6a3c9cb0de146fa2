"""The functions that use compositions and their probability model on arrays. Only Python has arrays to give."""

from contextlib import suppress

import numpy as np

from compfeat_core.api.arguments import FLIP_RATE, as_job, as_order, as_run, as_seed, as_shape, of_type
from compfeat_core.compositions.detection import Detections, detections
from compfeat_core.compositions.model import denoise, inference
from compfeat_core.compositions.model.result import UpdatedModel
from compfeat_core.compositions.result import SearchResult
from compfeat_core.errors import CompfeatError
from compfeat_core.images.figures import chosen_image
from compfeat_core.pipeline import Run
from compfeat_core.presentation import FigureSettings, Request
from compfeat_core.runtime.job import Job


def detect(
    run: Run, composition: str, image: int, *, min_strength: float = 0.5, all_alignments: bool = False
) -> Detections:
    """Where a composition, named as in "4:7", fires on the image with that number; images count from 1."""
    select = (of_type(str, composition, "composition"),)
    focus = FigureSettings().changed(
        select=select, image=image, min_strength=min_strength, all_alignments=all_alignments
    )
    result = SearchResult(as_run(run))
    cells = result.hierarchy.cells(result.selected(select)[0])
    index = chosen_image(Request(result.run, focus))
    return detections(result.layer, index, cells, focus.min_strength, focus.all_alignments)


def surprise(run: Run, pixels: np.ndarray, *, order: int | None = None, job: Job | None = None) -> np.ndarray:
    """(h, w) the bits that the updated model spends on each pixel of a quantized image (h, w)."""
    model = as_run(run).model
    return inference.surprise(model, _quantized(model, pixels), as_job(job), as_order(order))


def sample(
    run: Run, shape: tuple[int, int], *, order: int | None = None, seed: int = 0, job: Job | None = None
) -> np.ndarray:
    """An image of that height and width, drawn from the updated model."""
    return inference.sample(as_run(run).model, as_shape(shape), as_seed(seed), as_job(job), as_order(order))


def clean(run: Run, pixels: np.ndarray, flip_rate: float, *, seed: int = 0, job: Job | None = None) -> np.ndarray:
    """(h, w) the updated model's guess at a binary image (h, w) of which a share `flip_rate` was flipped."""
    model = as_run(run).model
    return denoise.clean(model, _quantized(model, pixels), FLIP_RATE.checked(flip_rate), as_job(job), as_seed(seed))


def _quantized(model: UpdatedModel, pixels: np.ndarray) -> np.ndarray:
    levels = model.format.gray_levels
    with suppress(ValueError):  # rows of different lengths
        pixels = np.asarray(pixels)
        if pixels.ndim == 2 and pixels.size and np.isin(pixels, range(levels)).all():
            return pixels.astype(np.uint8)
    raise CompfeatError(f"The image must be a two-dimensional array of whole numbers from 0 to {levels - 1}.")

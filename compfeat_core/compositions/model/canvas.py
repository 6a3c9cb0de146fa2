"""Images laid out for the kernels."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from compfeat_core.compositions.engine import kernels
from compfeat_core.compositions.model.lookup_tables import REACH
from compfeat_core.patches.codes import PatchFormat
from compfeat_core.runtime.job import Job, blocks

MARGIN = -(-REACH // 3)
"""Patches around each image, so that no neighbour is off the canvas."""
SITES_PER_BATCH = 8192


@dataclass(frozen=True, eq=False)
class ImageStack:
    """Images one below the other, each starting on the patch grid. A site is a patch's row and column here."""

    format: PatchFormat
    pixels: np.ndarray
    """(rows · side, columns · side) uint8; `gray_levels` outside the images."""
    codes: np.ndarray
    """(rows, columns) uint32; `format.count` where there is no whole patch."""

    @classmethod
    def of(cls, images: Iterable[np.ndarray], format: PatchFormat) -> "ImageStack":
        """Stack quantized images, each (h, w)."""
        side, images = format.side, list(images)
        grids = -(-np.array([image.shape for image in images]) // side)
        tops = (grids[:, 0] + MARGIN).cumsum() - grids[:, 0]
        rows, columns = tops[-1] + grids[-1, 0] + MARGIN, grids[:, 1].max() + 2 * MARGIN
        pixels = np.full((rows * side, columns * side), format.gray_levels, np.uint8)
        codes = np.full((rows, columns), format.count, np.uint32)
        for top, image in zip(tops, images, strict=True):
            place = pixels[top * side :, MARGIN * side :][: image.shape[0], : image.shape[1]]
            place[:] = image
            grid = format.grid(place)
            codes[top:, MARGIN:][: grid.shape[0], : grid.shape[1]] = grid
        return cls(format, pixels, codes)

    @property
    def inside(self) -> np.ndarray:
        """(rows, columns) whether a site holds any pixel of an image."""
        return self.pixels[:: self.format.side, :: self.format.side] < self.format.gray_levels

    def batches(self) -> Iterator[np.ndarray]:
        """Every site, in raster order, as arrays (n, 2)."""
        inside = self.inside.ravel()
        return (self.sites(cut.start + np.flatnonzero(inside[cut])) for cut in blocks(len(inside), SITES_PER_BATCH))

    def sites(self, flat: np.ndarray) -> np.ndarray:
        """(n, 2) for indices (n,) into the flattened codes."""
        return np.column_stack(np.divmod(flat, self.codes.shape[1]))

    def steps(self, offsets: np.ndarray) -> np.ndarray:
        """(...) distances along the flattened pixels, for rows and columns (..., 2)."""
        return offsets[..., 0].astype(np.int64) * self.pixels.shape[1] + offsets[..., 1]

    def places(self, sites: np.ndarray) -> np.ndarray:
        """(n, area): where the pixels of sites (n, 2) are among the flattened pixels."""
        side = self.format.side
        return self.steps(sites * side)[:, None] + self.steps(np.indices((side, side)).reshape(2, -1).T)

    def values(self, sites: np.ndarray) -> np.ndarray:
        """(n, area) uint8."""
        return self.pixels.ravel()[self.places(sites)]

    def entries(self, places: np.ndarray, offsets: np.ndarray, addends: np.ndarray) -> np.ndarray:
        """(n, area, tables) uint16: the entries of some `LookupTables` that the pixels at places (n, area) pick."""
        return kernels.model.find_entries(self.pixels.ravel(), places, self.steps(offsets), addends.view(np.uint64))

    def first_image(self, array: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """The part of an array shaped like `pixels` that lies over the first image."""
        start = MARGIN * self.format.side
        return array[start : start + shape[0], start : start + shape[1]].copy()


def map_pixels(
    image: np.ndarray, format: PatchFormat, at: Callable[[ImageStack, np.ndarray], np.ndarray], task: str, job: Job
) -> np.ndarray:
    """(h, w) float32: a value for each pixel of an image, from a function that gives (n, area) for sites (n, 2)."""
    canvas = job.call(lambda: ImageStack.of([image], format))
    values, batches = np.zeros(canvas.pixels.shape, np.float32), list(canvas.batches())
    for sites, found in zip(job.track(task, batches), job.map(partial(at, canvas), batches), strict=True):
        values.ravel()[canvas.places(sites)] = found
    return canvas.first_image(values, image.shape)

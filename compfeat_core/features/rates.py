"""How often compositions occur in each image, at every alignment of the grid."""

from collections.abc import Callable, Sequence

import numpy as np

from compfeat_core.compositions.families import members
from compfeat_core.compositions.layer import PatchLayer
from compfeat_core.features.activations import activation_counter
from compfeat_core.images.views import View
from compfeat_core.job import Job

Count = Callable[[PatchLayer, int, np.ndarray], np.ndarray]
"""For one view's layer, an image, and the rows of windows (bands + 1,) at which bands start: sums (bands, members)."""
Counter = Callable[[PatchLayer, list[np.ndarray], Job], Count]
"""Prepares to count some members, each given as its cells."""


def composition_rates(layer: PatchLayer, compositions: Sequence[np.ndarray], job: Job) -> np.ndarray:
    """(images, compositions) float32: each one's mean activation over the positions where it fits in the image.

    A composition is its cells (order, 3). Its family's members count alike, and so do the image's views. Where it
    fits nowhere, its rate is 0.
    """
    return banded_rates(layer, compositions, activation_counter, [layer.corpus.views], 1, job)[:, 0, 0]


def banded_rates(
    layer: PatchLayer,
    compositions: Sequence[np.ndarray],
    counter: Counter,
    pools: Sequence[Sequence[View]],
    bands: int,
    job: Job,
) -> np.ndarray:
    """(images, pools of views, bands, compositions). An occurrence belongs to the band that holds its top row."""
    rates = np.zeros((len(layer), len(pools), bands, len(compositions)), np.float32)
    if not len(compositions):
        return rates
    families = [members(cells, layer.alphabet) for cells in compositions]
    every, firsts = [cells for family in families for cells in family], np.cumsum([0, *map(len, families)])[:-1]
    down, across = np.array([cells[:, :2].max(axis=0) for cells in every]).T * layer.alphabet.stride
    count, views = counter(layer, every, job), dict(zip(layer.corpus.views, layer.views, strict=True))

    def of_view(view: PatchLayer, image: int) -> np.ndarray:
        """(2, bands, compositions): sums, and positions."""
        rows, columns = np.maximum(view.image_shapes[image] - view.extent + 1, 0)
        edges = np.arange(bands + 1) * rows // bands
        fitting = np.maximum(np.minimum(edges[1:, None], rows - down) - edges[:-1, None], 0)
        positions = fitting * np.maximum(columns - across, 0)
        sums = count(view, image, edges) if rows and columns else positions
        return np.add.reduceat(np.array([sums, positions], float), firsts, axis=2)

    def of_image(image: int) -> None:
        for pool, pooled in enumerate(pools):
            sums, positions = np.stack([of_view(views[view], image) for view in pooled], axis=1)
            rates[image, pool] = (sums / positions.clip(1)).sum(axis=0) / (positions > 0).sum(axis=0).clip(1)

    for done, _ in enumerate(job.map(of_image, range(len(layer))), 1):
        job.report("Counting in each image", done, len(layer))
    return rates

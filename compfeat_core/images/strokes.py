"""How many times to halve a page of text."""

from compfeat_core.images.raster import Raster


def excess_of(raster: Raster, stroke_width: float, invert: bool) -> float:
    return 1.0

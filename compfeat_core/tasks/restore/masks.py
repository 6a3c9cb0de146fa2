"""Which pixels to fill in: from a mask file, a folder of masks, and brush strokes."""

import re
from pathlib import Path, PurePosixPath

import numpy as np
from PIL import Image, ImageDraw

from compfeat_core.errors import CompfeatError
from compfeat_core.images.loader.sources import find_sources
from compfeat_core.images.raster import COLOUR_CHANNELS, Shape
from compfeat_core.images.readers.dispatch import open_document
from compfeat_core.images.readers.file_kinds import suffix_of
from compfeat_core.images.settings import ImageSettings
from compfeat_core.io.tables import normalize_name
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.restore.settings import RestoreSettings

LOSSY = ("jpg", "jpeg", "webp", "heic", "avif")
STROKE = re.compile(r"(.*),(-?\d{1,6}),(-?\d{1,6}),(-?\d{1,6}),(-?\d{1,6})=([1-9]\d{0,3})", re.DOTALL)


def format_stroke(image: str, start: tuple[float, float], end: tuple[float, float], width: int) -> str:
    """A value of the setting `stroke`, from two points (x, y)."""
    return ",".join([image, *(str(int(each)) for each in (*start, *end))]) + f"={width}"


class Masks:
    """The mask of each image, by its name."""

    def __init__(self, settings: RestoreSettings, job: Job) -> None:
        self.files = find_sources([settings.mask], job) if settings.mask else []
        self._shared = bool(settings.mask) and not Path(settings.mask).is_dir()
        self._named = {key(each.name): each for key in (_stem, normalize_name) for each in self.files}
        self.strokes: dict[str, list[list[int]]] = {}
        for text in settings.stroke:
            if not (stroke := STROKE.fullmatch(text)):
                raise CompfeatError(f"The stroke {text} must be IMAGE,X0,Y0,X1,Y1=WIDTH, in whole numbers.")
            self.strokes.setdefault(stroke[1], []).append(list(map(int, stroke.groups()[1:])))

    def has_file(self, file: str) -> bool:
        """Whether the mask, or one in its folder, is for the source file of that name."""
        return self._shared or normalize_name(file) in self._named or _stem(file) in self._named

    def read(self, name: str, shape: Shape) -> np.ndarray:
        """(height, width) bool. A page is named FILE#2, and takes that page of its mask, if that has several."""
        file, page = re.split(r"#(?=\d+$)|$", name, maxsplit=1)
        mask = self._from_file(file, int(page or 1) - 1) if self.has_file(file) else np.zeros(shape, bool)
        if mask.shape != shape:
            sizes = (f"{width:,}×{height:,}" for height, width in (mask.shape, shape))
            raise CompfeatError("The mask of {} is {} pixels, but the image is {}.".format(name, *sizes))
        if name not in self.strokes:
            return mask
        draw = ImageDraw.Draw(painted := Image.fromarray(mask).copy())
        for *ends, width in self.strokes[name]:
            draw.line(ends, 1, width)
            for point in (ends[:2], ends[2:]):
                draw.circle(point, (width - 1) / 2, 1)
        return np.asarray(painted)

    def _from_file(self, file: str, page: int) -> np.ndarray:
        source = self.files[0] if self._shared else self._named.get(normalize_name(file)) or self._named[_stem(file)]
        try:
            with open_document(source.location, ImageSettings()) as document:
                if 1 < document.pages <= page:
                    raise CompfeatError(f"it has only {document.pages:,} pages")
                raster = document.decode(document.page_at(page) if document.pages > 1 else 0, colour=True)
        except CompfeatError as error:
            raise CompfeatError(f"The mask {source.name} cannot be used ({error}).") from None
        samples = raster.samples if raster.unscaled is None else raster.unscaled
        colours, alpha = np.split(samples, [COLOUR_CHANNELS[raster.model]], axis=2)
        if suffix_of(source.name) in LOSSY:  # its coding leaves a faint halo around each stroke
            colours = np.where(colours.max(axis=2, keepdims=True) > colours.max() / 4, colours, 0)
        lit = (colours != (raster.full if raster.model == "negative" else 0)).any(axis=2)
        return lit & alpha.all(axis=2)  # what is transparent was not painted


def _stem(name: str) -> str:
    return normalize_name(str(PurePosixPath(name).with_suffix("")))

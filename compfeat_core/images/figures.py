"""An image beside what the method sees of it."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from PIL import Image

from compfeat_core.errors import CompfeatError
from compfeat_core.figures.colours import apply_colours
from compfeat_core.figures.sheets import Picture, Sheet, Table
from compfeat_core.images.correction_flags import describe_corrections
from compfeat_core.images.originals import preview, read_original
from compfeat_core.images.settings import CHOOSING_SETTINGS, ImageSettings
from compfeat_core.pipeline import Run, setting
from compfeat_core.presentation import Focus, Request
from compfeat_core.runtime.job import Job

ENLARGEMENT = 36
SAMPLE_IMAGES = 2
SAMPLE_SIDE = 800
"""The longest side of an original in a report."""


class ImageFocus(Focus):
    image: int = setting(1, "Image", "The number of the image to show.", low=1, high=10_000_000, pointer=True)


def chosen_image(request: Request) -> int:
    """The index of the image that a figure is to show."""
    return request.index("image", len(request.run.corpus))


def image_sheet(run: Run, image: int) -> Sheet:
    """One image: its original, its binarized form, and a detail of that."""
    corpus = run.corpus
    shades = corpus.shades(image)
    panes = (
        Picture("Original", read_original(corpus, image, run.image_settings), size=shades.shape),
        Picture("Binarized" if corpus.gray_levels == 2 else "Three gray levels", shades),
        Picture("A detail, enlarged", busiest_square(shades)),
    )
    rows = tuple((name, *shape) for name, shape in zip(corpus.names, corpus.shapes.tolist(), strict=True))
    caption = f"The method sees it at {shades.shape[1]}×{shades.shape[0]} pixels."
    caption = f"{caption} {describe_corrections(int(corpus.corrections[image]))}".rstrip()
    return Sheet(corpus.names[image], caption, panes, columns=3, table=Table(("name", "height", "width"), rows))


def views_sheet(run: Run, image: int) -> Sheet:
    """One image at each of its scales and cuts."""
    corpus = run.corpus
    titles = {view: f"1/{1 << view.octave} size" if view.octave else "Full size" for view in sorted(corpus.views)}
    panes = tuple(
        Picture(f"{title}, cut {view.cut:+}" if view.cut else title, corpus.shades(image, view))
        for view, title in titles.items()
    )
    caption = "Compositions are counted in all these views of the image."
    return Sheet(corpus.names[image], caption, panes, columns=corpus.cuts if corpus.cuts > 1 else min(corpus.scales, 3))


def busiest_square(shades: np.ndarray) -> np.ndarray:
    """The square of `shades` (height, width) whose tones are most mixed."""
    top, left = _busiest_corner(shades)
    return shades[top : top + ENLARGEMENT, left : left + ENLARGEMENT]


def _busiest_corner(shades: np.ndarray) -> tuple[int, int]:
    """Of the square whose tones are most mixed; the centre of a page is often blank."""
    tops, lefts = (np.linspace(0, max(size - ENLARGEMENT, 0), 9, dtype=int).tolist() for size in shades.shape)
    corners = [(top, left) for top in tops for left in lefts]
    return max(corners, key=lambda at: shades[at[0] : at[0] + ENLARGEMENT, at[1] : at[1] + ENLARGEMENT].var())


@dataclass(frozen=True)
class Preview:
    original: Picture | None
    quantized: Picture
    note: str
    detail: tuple[int, int]
    """The row and column of a place that is worth magnifying."""
    trouble: str = ""
    """Why there is no original."""
    corrections: str = ""


def make_preview(run: Run, image: int, settings: ImageSettings) -> Preview:
    """One image under `settings`, which need not be those that the corpus was loaded with."""
    corpus, original, trouble = run.corpus, None, ""
    shades, levels, note = corpus.shades(image), corpus.gray_levels, ""
    corrections, loaded = int(corpus.corrections[image]), run.image_settings.as_dict()
    changed = any(value != loaded[name] for name, value in settings.as_dict().items() if name not in CHOOSING_SETTINGS)
    try:
        if changed:
            original, pixels, corrections = preview(corpus, image, settings)
            shades, levels = pixels / np.float32(settings.gray_levels - 1), settings.gray_levels
            note = " This previews the new settings; Run applies them to every image."
        else:
            original = read_original(corpus, image, settings)
    except CompfeatError as error:
        trouble, note = str(error), " The new settings cannot be previewed." if changed else ""
    (height, width), (top, left) = shades.shape, _busiest_corner(shades)
    return Preview(
        None if original is None else Picture("Original", original, size=(height, width)),
        Picture("Binarized" if levels == 2 else "Three gray levels", apply_colours(shades)),
        f"The method sees {width:,}×{height:,} pixels, {(shades == 1).mean():.0%} of them white.{note}",
        (top + min(ENLARGEMENT, height) // 2, left + min(ENLARGEMENT, width) // 2),
        trouble,
        describe_corrections(corrections),
    )


def thumbnail(run: Run, box: tuple[int, int], image: int) -> np.ndarray:
    """(h, w, 3) uint8 that fits a height and width: the original, or the binary picture if that is gone."""
    try:
        pixels = read_original(run.corpus, image, run.image_settings, 2 * max(box))
    except CompfeatError:
        pixels = apply_colours(run.corpus.shades(image))
    picture = Image.fromarray(pixels)
    picture.thumbnail(box[::-1])
    if (times := min(box[0] // picture.height, box[1] // picture.width)) > 1:
        picture = picture.resize((times * picture.width, times * picture.height), Image.Resampling.NEAREST)
    return np.asarray(picture)


def samples_sheet(run: Run, job: Job) -> Sheet:
    """The first images for a report, each with its binarized form and a detail."""
    corpus, panes, remarks = run.corpus, [], []
    for image in range(min(SAMPLE_IMAGES, len(corpus))):
        shades = corpus.shades(image)
        try:
            original = job.call(partial(read_original, corpus, image, run.image_settings, SAMPLE_SIDE))
            panes.append(Picture(corpus.names[image], original, size=shades.shape))
        except CompfeatError as error:
            panes.append(Picture(f"{corpus.names[image]}: its original cannot be shown", np.empty((0, 0))))
            remarks.append(str(error))
        panes += [Picture("As the method sees it", shades), Picture("Enlarged", busiest_square(shades))]
    return Sheet("", " ".join(remarks), tuple(panes), columns=3)

"""How files become a corpus, and the presets for each kind of image."""

from typing import Any

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.images.limits import MAX_IMAGES
from compfeat_core.pipeline import Options, setting


def can_cut(settings: Any) -> bool:
    """Whether the threshold of these settings allows several cuts."""
    return settings.threshold in ("median", "local") and settings.gray_levels == 2


def as_labels(values: Any) -> tuple[str, ...]:
    """Whole numbers lose their ".0", since Matlab stores labels as floats."""
    if isinstance(values, tuple | list) and all(type(value) is str for value in values):
        return tuple(values)
    array = np.asarray(values, object)
    if not array.ndim or array.size not in array.shape:
        raise CompfeatError("The labels must be a list, with one for each image.")
    given = ("" if value is None or value != value else value for value in array.ravel())  # None or NaN: unlabelled
    labels = (value.decode(errors="backslashreplace") if isinstance(value, bytes) else value for value in given)
    return tuple(str(int(label) if isinstance(label, float) and label.is_integer() else label) for label in labels)


class SymmetrySettings(Options):
    symmetry: tuple[str, ...] = setting(
        (),
        "Symmetry",
        "Count as one family the compositions that differ only by turning through right angles, by mirroring, "
        "or by polarity, the swap of dark and light.",
        choices=("turn", "mirror", "polarity"),
    )


class ImageSettings(SymmetrySettings):
    max_side: int = setting(
        384,
        "Longest side",
        "Larger images are reduced to this many pixels on their longest side. None is enlarged.",
        high=100_000,
        zero="no limit",
    )
    stroke_width: float = setting(
        0.0,
        "Stroke width",
        "Pages of text are halved until their strokes are at most this many pixels wide, whatever their resolution.",
        high=50,
        zero="off",
        advanced=True,
    )
    threshold: str = setting(
        "median",
        "Threshold",
        "Where gray is cut into black and white: median makes half of a photograph white, otsu finds the gap "
        "between two tones, sauvola follows the paper of a scan, and local sets each pixel against its "
        "surroundings, whatever the light.",
        choices=("median", "otsu", "sauvola", "local"),
    )
    cuts: int = setting(
        1,
        "Cuts",
        "Also cut each image above and below the median or local threshold, and count in all these cuts.",
        choices=(1, 3, 5, 7),
        when=can_cut,
    )
    scales: int = setting(
        1, "Scales", "How many octaves of each image to count in: its own size, a half, a quarter…", low=1, high=6
    )
    gray_levels: int = setting(
        2,
        "Gray levels",
        "2 for black and white; 3 cuts each image at its terciles instead of at the threshold.",
        choices=(2, 3),
        advanced=True,
    )
    invert: bool = setting(False, "Invert", "Swap dark and light before thresholding, as for chalk or a negative.")
    crop: float = setting(
        0.0,
        "Margin crop",
        "The share of the height and of the width to cut from each of the four sides.",
        high=0.45,
        advanced=True,
    )
    pdf_dpi: int = setting(
        150, "PDF resolution", "The dots per inch at which PDF pages are drawn.", low=10, high=2400, advanced=True
    )
    faintest_ink: float = setting(
        0.0,
        "Faintest ink",
        "Under the sauvola threshold, a mark is ink if it is darker than the paper by this share of the paper's "
        "brightness. Try 0.05 for pencil, or 0.4 against stains.",
        high=0.95,
        zero="automatic",
        when=lambda settings: settings.threshold == "sauvola",
        advanced=True,
    )
    as_is: bool = setting(
        False,
        "No corrections",
        "Take each image as it is: do not invert negatives, turn pages, trim borders, clear hot pixels and so on.",
    )
    exclude: tuple[str, ...] = setting(
        (),
        "Left out",
        "The names of images to leave out, or patterns such as *_mask.tif. A file's name leaves out all of its pages.",
        hand_work="left-out image",
        advanced=True,
    )
    all_files: bool = setting(
        False,
        "Films and arrays too",
        "Also read the films, archives and array files that lie among ordinary pictures.",
        advanced=True,
    )
    groups: str = setting(
        "",
        "Groups file",
        "A CSV file with the columns image and group (and perhaps unit), or an array file of labels. "
        "It overrides the subfolders.",
        file=True,
        advanced=True,
    )
    labels: tuple[str, ...] = setting(
        (), "Labels", "The group of each image, in order.", convert=as_labels, when=lambda _: False
    )
    variable: str = setting(
        "",
        "Variable",
        "The variable of an array file that holds the images, or a pattern such as x_*. By default, the largest.",
        advanced=True,
    )
    axes: str = setting(
        "",
        "Axes",
        "A letter for each axis of an array: n counts images, h is height, w width, c colour, and p or f a square "
        "flattened by rows or by columns. Such as hwn. By default they are worked out.",
        advanced=True,
    )
    sequences: bool = setting(
        False,
        "Read as frames",
        "Take animated GIFs, stacks and numbered stills as films.",
        advanced=True,
    )
    first_frame: int = setting(1, "First frame", "Where to begin in each film.", low=1, high=10**9, advanced=True)
    last_frame: int = setting(0, "Last frame", "Where to stop in each film.", high=10**9, zero="the end", advanced=True)
    frame_step: int = setting(1, "Frame step", "Take one frame in this many.", low=1, high=10**6, advanced=True)
    max_frames: int = setting(
        2000, "Most frames", "How many frames to take from each film.", high=MAX_IMAGES, zero="no limit", advanced=True
    )

    @property
    def for_text(self) -> bool:
        return self.stroke_width > 0 or self.threshold == "sauvola"

    @property
    def wipes_show_through(self) -> bool:
        """One who says how faint an ink may be has settled that."""
        scans = self.threshold == "sauvola" and self.gray_levels == 2 and self.scales == self.cuts == 1
        return scans and not self.as_is and not self.faintest_ink and "polarity" not in self.symmetry

    @classmethod
    def about_sources(cls) -> dict[str, Any]:
        """The defaults of the settings that speak of particular files, and so do not carry over to others."""
        names = ("exclude", "groups", "labels", "variable", "axes", "first_frame", "last_frame")
        return {name: cls.declared()[name].default for name in names}


ARRAY_SETTINGS = ("variable", "axes")
FRAME_SETTINGS = ("first_frame", "last_frame", "frame_step", "max_frames")
CHOOSING_SETTINGS = ("exclude", "all_files", "groups", "labels", *FRAME_SETTINGS)
"""They change no image's pixels."""

IMAGE_PRESETS: dict[str, dict[str, Any]] = {
    "natural": {},
    "handwriting": {"max_side": 0, "stroke_width": 4.5, "threshold": "sauvola"},
    "typeset": {"max_side": 0, "stroke_width": 2.0, "threshold": "sauvola"},
    "recognition": {"threshold": "local", "cuts": 5, "scales": 3, "symmetry": ("mirror",)},
    "thesis": {"max_side": 192, "threshold": "median"},
}

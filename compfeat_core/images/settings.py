"""How files become a corpus, and the presets for each kind of image."""

from dataclasses import dataclass
from typing import Any

from compfeat_core.options import Options, setting


def can_cut(settings: Any) -> bool:
    return settings.threshold in ("median", "local") and settings.gray_levels == 2


@dataclass(frozen=True, kw_only=True)
class Symmetric(Options):
    symmetry: tuple[str, ...] = setting(
        (),
        "Symmetry",
        "Count as one family the compositions that differ only by turning through right angles, by mirroring, "
        "or by polarity, the swap of dark and light.",
        choices=("turn", "mirror", "polarity"),
    )


@dataclass(frozen=True, kw_only=True)
class ImageSettings(Symmetric):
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
    exclude: tuple[str, ...] = setting(
        (), "Left out", "The names of images to leave out. A file's name leaves out all of its pages.", advanced=True
    )


IMAGE_PRESETS: dict[str, dict[str, Any]] = {
    "natural": {},
    "handwriting": {"max_side": 0, "stroke_width": 4.5, "threshold": "sauvola"},
    "typeset": {"max_side": 0, "stroke_width": 2.0, "threshold": "sauvola"},
    "thesis": {"max_side": 192, "threshold": "median"},
}

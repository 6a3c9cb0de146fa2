"""How figures are laid out and what they point at. Both are saved with an experiment."""

from dataclasses import dataclass

from compfeat_core.options import Options, setting


@dataclass(frozen=True, kw_only=True)
class Layout(Options):
    width: float = setting(170.0, "Width (mm)", "85 fills one column of a paper, and 170 two.", low=30, high=1000)
    font_size: float = setting(8.0, "Font size (pt)", "The size of the figure's text on paper.", low=4, high=36)
    dpi: int = setting(300, "Resolution (dpi)", "Pixels per inch of a PNG.", low=50, high=1200)
    columns: int = setting(0, "Columns", "Glyphs in a row of a grid.", high=100, zero="as fit")
    caption: str = setting("", "Caption", "Text under the figure, in place of its own sentence.")
    titles: bool = setting(True, "Title and caption", "Leave these out when the paper sets its own.")


@dataclass(frozen=True, kw_only=True)
class Labelling(Options):
    from_level: int = setting(1, "From level", "The lowest level in the hierarchy's figure.", low=1, high=64)
    to_level: int = setting(0, "To level", "The highest level in the hierarchy's figure.", high=64, zero="the last")
    top: int = setting(300, "Glyphs per grid", "Draw only the best so many; a CSV has all.", high=20_000, zero="all")
    top_per_level: int = setting(
        10, "Glyphs per level", "The best so many of each, in a figure of several levels.", high=20_000, zero="all"
    )
    label_rank: bool = setting(True, "Label: rank", "Each composition's rank among the suspicious of its level.")
    label_score: bool = setting(True, "Label: score", "Each composition's score, in bits.")
    label_count: bool = setting(False, "Label: count", "How often each composition is expected in the corpus.")
    hide_plain: bool = setting(False, "Hide plain", "Leave out the compositions that are one flat tone.")


@dataclass(frozen=True, kw_only=True)
class Focus(Options):
    """The one selection that every view shares. Numbers count from 1, as users see them."""

    select: tuple[str, ...] = setting(
        (), "Compositions", "Each as ORDER:RANK, such as 4:7. By default, the best that is not plain."
    )
    image: int = setting(1, "Image", "The number of the image to show.", low=1, high=10_000_000)
    min_strength: float = setting(
        0.5, "Threshold", "The least strength of a detection: the geometric mean over its cells.", low=0.01, high=1
    )
    all_alignments: bool = setting(False, "All alignments", "Detect at every pixel, not only on the patch grid.")
    overlay: str = setting(
        "outlines",
        "Overlay",
        "Detections as outlines or a heat map; one state's posterior; or the most probable state of each patch.",
        choices=("outlines", "heat", "posterior", "states"),
    )
    backdrop: str = setting("binary", "Over", "The picture under the overlay.", choices=("binary", "original"))
    state: int = setting(1, "State", "The patch state whose posterior is mapped.", low=1, high=1000)
    entry: int = setting(-1, "Entry", "The id of a vocabulary entry; −1 for the first ranked.", low=-1, high=1_000_000)
    unit: int = setting(1, "Unit", "The number of a gray-level model's unit.", low=1, high=1_000_000)
    second_unit: int = setting(2, "Second unit", "The unit that it is paired with.", low=1, high=1_000_000)
    flip_rate: float = setting(
        0.1, "Flipped share", "The share of pixels flipped before cleaning.", low=0.001, high=0.4
    )


@dataclass(frozen=True, kw_only=True)
class FigureSettings(Layout, Labelling, Focus):
    """Everything that a figure depends on besides its run."""

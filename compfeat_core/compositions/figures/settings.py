"""Which compositions a figure shows, and how they are labelled."""

from compfeat_core.images.figures import ImageFocus
from compfeat_core.pipeline import setting
from compfeat_core.presentation import GridLimit


class GlyphLabels(GridLimit):
    """Which compositions a grid has, and what is written under each."""

    from_level: int = setting(1, "From level", "The lowest level in the hierarchy's figure.", low=1, high=64)
    to_level: int = setting(0, "To level", "The highest level in the hierarchy's figure.", high=64, zero="the last")
    top_per_level: int = setting(
        10,
        "Glyphs per level",
        "The best so many of each, in a figure of several levels.",
        high=20_000,
        zero="all",
        quota=True,
    )
    label_rank: bool = setting(True, "Label: rank", "Each composition's rank among the suspicious of its level.")
    label_score: bool = setting(True, "Label: score", "Each composition's score, in bits.")
    label_count: bool = setting(False, "Label: count", "How often each composition is expected in the corpus.")
    hide_plain: bool = setting(False, "Hide plain", "Leave out the compositions that are one flat tone.")
    min_stability: float = setting(
        0.0,
        "Least stability",
        "After a sweep, leave out the compositions that a smaller share of its runs keep.",
        high=1,
        slider=True,
    )

    @property
    def orders(self) -> range:
        return range(self.from_level, (self.to_level or 1000) + 1)


class Selection(ImageFocus):
    """The selected compositions, and how their detections are drawn."""

    select: tuple[str, ...] = setting(
        (),
        "Compositions",
        "Each as LEVEL:RANK, such as 4:7. By default, a long straight edge, or else the best that is not plain.",
        pointer=True,
        when=lambda _: False,
    )
    min_strength: float = setting(
        0.5,
        "Threshold",
        "The least strength of a detection: the geometric mean over its cells.",
        low=0.01,
        high=1,
        slider=True,
    )
    all_alignments: bool = setting(False, "All alignments", "Detect at every pixel, not only on the patch grid.")
    overlay: str = setting(
        "outlines",
        "Overlay",
        "Detections as outlines or a heat map; one state's posterior; or the most probable state of each patch.",
        choices=("outlines", "heat", "posterior", "states"),
    )
    backdrop: str = setting(
        "original", "Over", "The picture under overlays and matches.", choices=("binary", "original")
    )
    state: int = setting(
        1,
        "State",
        "The patch state whose posterior is mapped.",
        low=1,
        high=1000,
        pointer=True,
        when=lambda focus: focus.overlay == "posterior",
    )

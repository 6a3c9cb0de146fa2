"""What the user may say about the parts to be learned."""

from compfeat_core.images.figures import ImageFocus
from compfeat_core.parts.result import KINDS
from compfeat_core.pipeline import Seeded, setting


class PartSettings(Seeded):
    whole_size: int = setting(
        0,
        "Size of a whole",
        "About the side of the things to be found, in pixels of the source: 12 or more. Without it, one is worked out.",
        high=100_000,
        zero="work it out",
    )


class PartFocus(ImageFocus):
    """Which parts the figures show."""

    part: int = setting(
        -1, "Part", "The id of an edge, a part or a whole; −1 for the best.", low=-1, high=10**6, pointer=True
    )
    match: int = setting(
        1, "Match", "Which of an image's wholes to take apart, from the best.", low=1, high=10**6, pointer=True
    )
    part_shape: str = setting("any", "Shape", "Show only the parts of this shape.", choices=("any", *KINDS))
    all_parts: bool = setting(False, "Show all", "Every part of each layer, and not only the best.")

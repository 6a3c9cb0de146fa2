"""How the representative patches are chosen, and how their mixture is fitted."""

from compfeat_core.images.settings import SymmetrySettings
from compfeat_core.pipeline import Options, setting

MAX_SLACK = 3


class PatchSettings(SymmetrySettings):
    patches: str = setting(
        "learn",
        "Representatives",
        "Learn the representative patches from these images, or take the ten of the thesis.",
        choices=("learn", "thesis"),
    )
    patch_size: int = setting(3, "Patch size", "The side of a patch, in pixels.", choices=(3, 4))
    patch_images: int = setting(
        0,
        "Images counted",
        "Count patches in the first so many images only; the thesis took 100.",
        high=10_000_000,
        zero="all",
        advanced=True,
    )
    min_occurrences: int = setting(
        30,
        "Least occurrences",
        "A representative must occur this often, or a small corpus lets in hundreds by chance.",
        low=1,
        high=1_000_000,
        advanced=True,
    )
    max_patches: int = setting(
        64, "Most representatives", "Keep at most this many, the most frequent.", low=1, high=128, advanced=True
    )


class MixtureSettings(Options):
    em: str = setting(
        "batch",
        "EM",
        "Batch iterates to convergence. Online is the thesis's: an update per image, then a pass that averages.",
        choices=("batch", "online"),
    )
    alignments: str = setting(
        "one",
        "Alignments",
        "Cut each image into patches from its corner, as the thesis does, or count at all alignments of that grid.",
        choices=("one", "all"),
    )
    slack: int = setting(
        0,
        "Slack",
        "Each patch of a composition may lie so many pixels out of place, down and across.",
        high=MAX_SLACK,
        zero="none",
    )

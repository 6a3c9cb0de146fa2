"""What can be chosen about the gray-level models."""

from dataclasses import dataclass

from compfeat_core.options import Seeded, setting


@dataclass(frozen=True, kw_only=True)
class GraySettings(Seeded):
    gray_images: int = setting(
        1000, "Images sampled", "A larger corpus is sampled down to this many.", low=1, high=100_000, advanced=True
    )
    gray_patches: int = setting(
        50_000, "Gray patches", "How many patches to learn from; a fifth as many are held out.", low=500, high=200_000
    )
    gray_patch_size: int = setting(16, "Gray patch side", "The side of a gray patch, in pixels.", low=4, high=24)
    gray_dimensions: int = setting(
        160,
        "Dimensions",
        "How many principal components to keep; small patches keep at most five eighths of their pixels' count.",
        low=4,
        high=360,
        advanced=True,
    )
    gray_steps: int = setting(
        300, "Most steps", "A fit stops here if it has not settled before.", low=1, high=10_000, advanced=True
    )
    wavelet_scales: int = setting(
        3, "Wavelet scales", "Octaves in the steerable pyramid; small images get fewer.", low=2, high=5, advanced=True
    )
    group_size: int = setting(4, "Group size", "Filters in each independent subspace.", low=2, high=16)
    overcompleteness: int = setting(2, "Overcompleteness", "Sparse atoms for each dimension.", low=1, high=4)
    sparse_penalty: float = setting(
        0.8, "Sparseness penalty", "The cost of a coefficient's magnitude; more leaves fewer active.", low=0.05, high=5
    )
    nonnegative: bool = setting(False, "Non-negative codes", "Allow only positive sparse coefficients.")
    variance_patch_size: int = setting(
        20, "Variance patch side", "The side of a patch for variance components.", low=6, high=24, advanced=True
    )
    variance_units: int = setting(100, "Higher units", "How many variance components to learn.", low=1, high=200)
    gray_layer: str = setting(
        "isa", "First layer", "The model whose units the search composes.", choices=("ica", "isa")
    )
    gray_order: int = setting(4, "Highest gray order", "The most units in one composition.", low=2, high=6)

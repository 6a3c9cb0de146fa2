"""The settings that several gray-level models share. Each model's own are in its module."""

from compfeat_core.pipeline import Options, Seeded, setting

MAX_SHARE = 5 / 8
"""Of a patch's dimensions. The finest hold noise and the corners of the pixel grid's spectrum."""


def kept_dimensions(side: int, wanted: int) -> int:
    """How many principal components of a patch of this side are kept, if `wanted` were asked for."""
    return min(wanted, int(MAX_SHARE * side * side))


class SampledImageSettings(Seeded):
    gray_images: int = setting(
        1000, "Images sampled", "A larger corpus is sampled down to this many.", low=1, high=100_000, advanced=True
    )


class WindowSettings(SampledImageSettings):
    gray_patches: int = setting(
        50_000, "Gray patches", "A fifth as many more are held out.", low=500, high=200_000, advanced=True
    )


class StepSettings(Options):
    gray_steps: int = setting(
        300, "Most steps", "A fit stops here if it has not settled before.", low=1, high=10_000, advanced=True
    )


class GrayPatchSettings(WindowSettings):
    gray_patch_size: int = setting(16, "Gray patch side", "The side of a gray patch, in pixels.", low=4, high=24)
    gray_dimensions: int = setting(
        160, "Dimensions", "Principal components to keep, up to 5/8 of the pixels.", low=4, high=360, advanced=True
    )

    @property
    def dimensions(self) -> int:
        """How many principal components are kept."""
        return kept_dimensions(self.gray_patch_size, self.gray_dimensions)


class WhitenedSettings(StepSettings, GrayPatchSettings):
    """For learning from whitened patches."""

"""What a user may say about the damage. Restoring needs none of it."""

import math

from compfeat_core.errors import CompfeatError
from compfeat_core.pipeline import Options, setting

ESTIMATED = "auto"


def _as_noise(value: object) -> str:
    try:
        if value is None or value in ("", ESTIMATED):
            return ESTIMATED
        if 0 <= float(str(value)) < math.inf:
            return str(value)
    except ValueError:
        pass
    raise CompfeatError(f"The noise must be {ESTIMATED}, or a number that is 0 or more, not {value}.")


class RestoreSettings(Options):
    """The noise, the pixels to fill in, and the prior."""

    noise: str = setting(
        ESTIMATED, "Noise", "Its standard deviation in the image's own units; 0 only fills in.", convert=_as_noise
    )
    mask: str = setting(
        "",
        "Mask",
        "An image, or a folder of them named as the sources are. Pixels that are not black in it are filled in.",
        file=True,
    )
    stroke: tuple[str, ...] = setting(
        (),
        "Brush stroke",
        "A line to fill in, as IMAGE,X0,Y0,X1,Y1=WIDTH in the source's pixels.",
        when=lambda _: False,
        hand_work="brush stroke",
    )
    rank_models: bool = setting(
        False, "Rank the lecture's models too", "Fit them to these images, for the figure `damage`."
    )
    using: str = setting(
        "",
        "Own mixture",
        "An experiment that `compfeat gray mixture` saved, in place of the mixture that ships.",
        file=True,
        advanced=True,
    )

    @property
    def sigma(self) -> float | None:
        """None if the noise is to be estimated."""
        return None if self.noise == ESTIMATED else float(self.noise)

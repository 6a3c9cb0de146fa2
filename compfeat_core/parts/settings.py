"""What the user may say about the parts to be learned."""

from dataclasses import dataclass

from compfeat_core.pipeline.options import Seeded, setting


@dataclass(frozen=True, kw_only=True)
class PartSettings(Seeded):
    whole_size: int = setting(
        0,
        "Size of a whole",
        "About the side of the things to be found, in pixels of the source: 12 or more. Without it, one is worked out.",
        high=100_000,
        zero="work it out",
    )

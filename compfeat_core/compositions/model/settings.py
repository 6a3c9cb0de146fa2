"""How the probability model is fitted."""

from compfeat_core.pipeline import Seeded, setting


class UpdatingSettings(Seeded):
    updating_terms: str = setting(
        "all",
        "Updated model",
        "What predicts a patch: the compositions and the pixels next to it, or the compositions alone.",
        choices=("all", "compositions"),
        advanced=True,
    )
    updating_patches: int = setting(
        400_000,
        "Patches fitted",
        "Fit the updated model to a seeded sample of at most this many patches.",
        low=1_000,
        high=1_000_000,
        advanced=True,
    )

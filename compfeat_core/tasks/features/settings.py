"""What is counted in each image to give its features."""

from compfeat_core.pipeline import Options, setting

SOURCE_STAGES = {
    "best": "images",
    "compositions": "levels",
    "arrangements": "mixture",
    "parts": "parts",
    "vocabulary": "vocabulary",
    "ica": "gray-ica",
    "isa": "gray-isa",
    "tica": "gray-tica",
}
"""The stage that each kind of feature is learned by. The best are learned from the images when they are wanted."""


def _of_patches(settings: "FeatureSettings") -> bool:
    return settings.features_from in ("compositions", "arrangements")


class FeatureSettings(Options):
    features_from: str = setting(
        "best",
        "Features from",
        "What to count in each image: whatever tells such images apart best; the kept compositions; the "
        "commonest arrangements of up to four patches; parts and wholes; a vocabulary's entries; or a gray-level "
        "model's units.",
        choices=tuple(SOURCE_STAGES),
    )
    arrangements: int = setting(
        300,
        "Of each size",
        "How many of the commonest arrangements of each size, from one patch to four, to count.",
        low=1,
        high=5000,
        when=lambda settings: settings.features_from == "arrangements",
    )
    bands: int = setting(1, "Bands", "Count apart in so many horizontal bands of each image.", low=1, high=32)
    separate_views: bool = setting(
        False,
        "Scales and cuts apart",
        "Give each scale and cut its own columns. That tells more; their mean changes less with size and light.",
        when=_of_patches,
    )

    @property
    def source(self) -> str:
        """What is counted. The best features have no settings, so whoever gives one gets arrangements."""
        return "arrangements" if self.features_from == "best" and self.altered else self.features_from

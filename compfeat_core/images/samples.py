"""The corpora that ship with the program, named `sample:natural` and so on."""

from dataclasses import dataclass
from pathlib import Path

from compfeat_core.runtime.files import SAMPLE_FOLDER
from compfeat_core.stages import PRESETS

FOLDER = SAMPLE_FOLDER


@dataclass(frozen=True)
class SampleCorpus:
    title: str
    description: str
    kind: str
    """The preset that suits it."""
    cover: Path
    """A small picture of it."""


_DESCRIPTIONS = {
    "clutter": ("Letters in clutter", "Small frames, each with one letter somewhere among scraps of others."),
    "characters": ("Greek letters", "Six letters by twenty hands. Four of each have labels, and the rest have none."),
    "natural": ("Photographs", "Landscapes, streets, textures and portraits, which yield the thesis's ten patches."),
    "handwriting": ("Handwriting", "Pages of prose in a slanted script. It is a script font, not a hand."),
    "typeset": ("Typeset pages", "Pages of prose in a serif face, 12 points at 150 dots per inch."),
    "noisy": ("A noisy photograph", "A cat, with noise of σ = 25 added to each of its colours."),
    "video": ("A film", "Fourteen seconds of a cockatoo, filmed by hand: 280 frames in one shot."),
    "sprites": ("Moving cut-outs", "A cat and a cup, cut from the photographs, cross a landscape in 60 frames."),
}
SAMPLES = {
    name: SampleCorpus(*words, name if name in PRESETS else PRESETS[0], FOLDER / "covers" / f"{name}.png")
    for name, words in _DESCRIPTIONS.items()
}

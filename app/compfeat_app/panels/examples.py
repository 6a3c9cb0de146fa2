"""The start page's ready experiments, one for each aim.

To add one, give it an entry here and a script in docs/examples.md that exports NAME.png. Then
`python docs/remake_examples.py NAME` makes that picture and the card's cover.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import compfeat_resources

COVERS = Path(compfeat_resources.__file__).parent / "examples"


@dataclass(frozen=True)
class Example:
    """Its card stands under the aim of its stage's step."""

    title: str
    description: str
    stage: str
    paths: tuple[str, ...]
    settings: dict[str, Any] = field(default_factory=dict)
    focus: dict[str, Any] = field(default_factory=dict)
    """The figure settings that it opens with."""
    cover: str = ""
    """The figure whose first picture or grid is on its card; by default, its stage's first."""
    heading: str = ""
    """What its card says, where another card has the same aim."""


EXAMPLES = {
    "wholes": Example(
        "Letters in clutter",
        "Edges join into parts, and parts into whole letters, with no labels.",
        "parts",
        ("sample:clutter",),
        {"whole_size": 32},
    ),
    "thesis": Example(
        "The thesis",
        "Harrison (2005): ten small patches grow into long edges and lines.",
        "levels",
        ("sample:natural",),
        {"patches": "thesis"},
        cover="level-6",
    ),
    "greek": Example(
        "Greek letters from four labels",
        "It learns each letter from four examples, sorts the other images, and says why.",
        "classes",
        ("sample:characters",),
        cover="label-next",
    ),
    "groups": Example(
        "Handwriting or print?",
        "Which small shapes differ between handwriting and print, beyond chance.",
        "differences",
        ("sample:handwriting", "sample:typeset"),
        {"levels": 4, "significance": 0.05},
        cover="group-matches",
        heading="Compare groups",
    ),
    "alphabet": Example(
        "The alphabet of a page",
        "Letters found in one page of print. Type a few lines, and it reads the rest.",
        "vocabulary",
        ("sample:typeset/page-1.png",),
        {"kind": "typeset"},
        cover="specimen",
    ),
    "word": Example(
        "Find a word",
        "Draw a box round one word, and get the places like it on every page.",
        "hits",
        ("sample:typeset",),
        {"example": ("page-1.png,276,223,70,29=keeper",), "max_hits": 8},
    ),
    "cat": Example(
        "A noisy photograph",
        "The noise is measured and removed, with no clean copy to compare with.",
        "noise",
        ("sample:noisy",),
    ),
    "cells": Example(
        "From photographs to edge detectors",
        "Williams (2018): filters that learn from photographs come to see edges, as the brain's do.",
        "gray-ica",
        ("sample:natural",),
        cover="ica-basis.2",
    ),
}

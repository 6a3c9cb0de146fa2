"""Ready experiments, one click each. docs/examples.md has the same as scripts."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import compfeat_resources

COVERS = Path(compfeat_resources.__file__).parent / "examples"


@dataclass(frozen=True)
class Example:
    title: str
    description: str
    stage: str
    paths: tuple[str, ...]
    settings: dict[str, Any] = field(default_factory=dict)


EXAMPLES = {
    "thesis": Example(
        "The thesis",
        "Ten patches grow into long edges and lines, level by level, with no labels.",
        "levels",
        ("sample:natural",),
        {"patches": "thesis"},
    ),
    "groups": Example(
        "Handwriting or print?",
        "Which compositions tell two kinds of picture apart, and how sure that is.",
        "differences",
        ("sample:handwriting", "sample:typeset"),
        {"levels": 4, "significance": 0.05},
    ),
    "alphabet": Example(
        "The alphabet of a page",
        "Letters found in one page of print. Name a few, and read the text.",
        "vocabulary",
        ("sample:typeset/page-1.png",),
        {"kind": "typeset"},
    ),
    "cat": Example(
        "A noisy photograph",
        "The noise is measured and removed, with no clean picture to go by.",
        "noise",
        ("sample:noisy",),
    ),
    "cells": Example(
        "From pixels to complex cells",
        "Filters form from photographs, and pool like cells of the visual cortex.",
        "gray-isa",
        ("sample:natural",),
    ),
}

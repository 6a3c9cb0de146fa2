"""Remake the pictures of examples.md, and the welcome view's covers from them: python docs/remake_examples.py"""

import re
from contextlib import chdir
from pathlib import Path

from PIL import Image

from compfeat_app.examples import COVERS

DOCS = Path(__file__).parent
COVER_SIZE = (470, 300)
COVER_CORNERS = {"thesis": (0, 60), "groups": (0, 60), "alphabet": (0, 60), "cells": (0, 60)}


def scripts():
    return re.findall(r"```python\n(.*?)```", (DOCS / "examples.md").read_text("utf-8"), re.DOTALL)


if __name__ == "__main__":
    with chdir(DOCS / "examples"):
        for script in scripts():
            exec(script, {})
        for name, (left, top) in COVER_CORNERS.items():
            with Image.open(f"{name}.png") as picture:
                picture.crop((left, top, left + COVER_SIZE[0], top + COVER_SIZE[1])).save(COVERS / f"{name}.png")

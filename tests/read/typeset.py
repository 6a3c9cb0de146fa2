"""Small pages set in a font that the recognizer does not know, with a known text."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from compfeat_core.images.samples import FOLDER

FONT = FOLDER / "fonts" / "LiberationSerif-Regular.ttf"
WORDS = [
    "the",
    "miller",
    "and",
    "his",
    "daughter",
    "walked",
    "over",
    "to",
    "market",
    "with",
    "seven",
    "brown",
    "sheep",
    "before",
    "night",
    "came",
    "down",
]
EM, PITCH, MARGIN = 30, 44, 40


def prose(seed, lines=6, words=6):
    random = np.random.default_rng(seed)
    return [" ".join(random.choice(WORDS, words)) for _ in range(lines)]


def page_of(lines, size=(760, 350)):
    page = Image.new("L", size, 235)
    set_lines(page, lines)
    return page


def set_lines(page, lines, left=MARGIN, top=MARGIN, em=EM, ink=25):
    draw, font = ImageDraw.Draw(page), ImageFont.truetype(FONT, em, layout_engine=ImageFont.Layout.BASIC)
    for number, line in enumerate(lines):
        place = left
        for sign in line:
            draw.text((place, top + number * PITCH * em / EM), sign, ink, font)
            place += font.getlength(sign) + em / 30

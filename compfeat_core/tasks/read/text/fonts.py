"""Characters drawn in Matplotlib's fonts: a first guess at how a book's letters look, above all those not yet typed."""

import string
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageFont
from scipy import ndimage

from compfeat_core.tasks.read.letters.descriptors import fourier_descriptors
from compfeat_core.tasks.read.page.pieces import pieces_of_images
from compfeat_core.tasks.read.text.candidates import edge_features

FONTS = {"STIXGeneral": 0.0, "cmr10": 0, "DejaVuSerif": 0, "DejaVuSans": 0}
FONTS |= {"STIXGeneralItalic": 0.24, "cmti10": 0.24, "DejaVuSerif-Italic": 0.16}
"""Each with its slant."""
SIZE = 16
"""The x-height, in pixels."""
INKINGS = (0.5, 0.45), (0.9, 0.33), (1.2, 0.25)
"""A blur in pixels, and the darkness at which the ink then ends."""
SIGNS = string.digits + ".,;:!?()[]-—&*«»"
ACCENTED = "àâçéèêëîïôùû"
OTHER_FORMS = {"s": "ſ", "¬": "-", "'": "’", '"': "”"}
"""What transcribers commonly type the first for."""
LIGATURES = {"fi": "ﬁ", "fl": "ﬂ", "ff": "ﬀ", "ffi": "ﬃ", "st": "ſt", "si": "ſi", "ss": "ſſ", "ct": "ct"}


def repertoire(typed: str) -> list[str]:
    """The characters to expect in a book, given some of its text: those, their other case and accents, and signs."""
    letters = {sign for sign in typed if sign.isalpha()}
    if len(letters & set(string.ascii_letters)) > len(letters) / 2:
        accented = set() if "".join(letters).isascii() else set(ACCENTED)
        letters |= set(string.ascii_letters)
        cased = {sign.upper() for sign in letters if len(sign.upper()) == 1} | accented | {*LIGATURES, "æ", "œ"}
    else:
        cased = {sign.swapcase() for sign in letters if len(sign.swapcase()) == 1}
    return sorted(letters | cased | set(SIGNS) | (set() if "'" in typed else {"’"}))


@cache
def _font(name: str) -> ImageFont.FreeTypeFont:
    path = Path(matplotlib.get_data_path(), "fonts", "ttf", f"{name}.ttf")
    height = -ImageFont.truetype(path, 200).getbbox("x", anchor="ls")[1]
    return ImageFont.truetype(path, 200 * SIZE / height)


def _draw(form: str, name: str, scale: float, drop: float) -> tuple[np.ndarray, float] | None:
    """Darkness (h, w) and the row of the line's middle; None if the font lacks the character."""
    font = _font(name)
    if name.startswith("cm") and not (form.isascii() and (form.isalnum() or form in ".,;:!?()[]-&")):
        return None
    mask, (_, top) = font.getmask2(form, "L", anchor="ls")
    if not any(bytes(mask)) or bytes(font.getmask(form[0])) == bytes(font.getmask("\U0010fffd")):
        return None
    image = Image.frombytes("L", mask.size, bytes(mask)).resize([max(1, round(side * scale)) for side in mask.size])
    return np.pad(np.asarray(image, np.float32) / 255, 3), 2.5 - top * scale - SIZE / 2 - drop * SIZE


@lru_cache(4096)
def font_samples(label: str) -> tuple[np.ndarray, np.ndarray] | None:
    """Edge features (n, d) and Fourier descriptors (n, e) of a character in many forms; None if no font has it."""
    forms = [(LIGATURES.get(label, label), 1.0, 0.0)] + [(form, 1, 0) for form in OTHER_FORMS.get(label, "")]
    if label == "1":
        forms += [("I", 0.68, 0), ("I", 0.76, 0)]
    elif label in ("0", "2") or (label.isupper() and label not in "CIOSVWXZ"):  # old-style figures, and small capitals
        forms.append((label, 0.72, 0))
    elif label in "34579":
        forms.append((label, 1, 0.45))
    images, middles, slants = [], [], []
    for number, (form, scale, drop) in enumerate(forms if len(label) == 1 or label in LIGATURES else []):
        drawn = [(name, *each) for name in FONTS if (each := _draw(form, name, scale, drop))]
        for name, image, middle in [each for each in drawn if each[0] != "DejaVuSans"] or drawn:
            for blur, edge in INKINGS[1:2] if number else INKINGS:
                inked = (0.5 + 2 * (ndimage.gaussian_filter(image, blur) - edge)).clip(0, 1)
                if inked.max() > 0.4:
                    images.append(inked * (inked > 0.13))
                    middles.append(middle)
                    slants.append(FONTS[name])
    if not images:
        return None
    pieces = replace(pieces_of_images(images, SIZE, np.array(middles)), slants=np.array(slants))
    return edge_features(pieces, pieces.singles), fourier_descriptors(pieces, pieces.singles)[0]

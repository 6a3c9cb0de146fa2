"""Test pictures, and short ways to load them."""

from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from compfeat_core.images.loader.load import load_corpus
from compfeat_core.images.originals import read_gray
from compfeat_core.images.samples import FOLDER
from compfeat_core.images.settings import IMAGE_PRESETS, ImageSettings
from compfeat_core.runtime.job import Job

PROSE = " ".join((FOLDER / "prose.txt").read_text(encoding="utf-8").split())


def settings_of(kind="natural", **changes):
    return ImageSettings(**IMAGE_PRESETS[kind] | changes)


def load(*paths, kind="natural", **changes):
    return load_corpus([str(path) for path in paths], settings_of(kind, **changes), Job(threads=1))


def picture(height=48, width=64, seed=0):
    """Smooth, lopsided uint8 grays from 0 to 255."""
    smooth = ndimage.gaussian_filter(np.random.default_rng(seed).random((height, width)), min(height, width) / 16)
    return np.rint((smooth - smooth.min()) / np.ptp(smooth) * 255).astype(np.uint8)


def by_median(gray):
    return gray > np.median(gray)


def save(pixels, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


@cache
def text_page(em, bold=0, tracking=0, columns=24, lines=10):
    """uint8, black on white. Twice the `em` gives the same page at twice the resolution."""
    over = max(1, 100 // em)
    size = em * over
    font = ImageFont.truetype(FOLDER / "fonts" / "LiberationSerif-Regular.ttf", size)
    page = Image.new("L", (columns * size, (lines + 2) * size * 5 // 4), 255)
    draw, letters = ImageDraw.Draw(page), iter(PROSE)
    for line in range(1, lines + 1):
        x = 2.0 * size
        while x < (columns - 3) * size:
            letter = next(letters)
            draw.text((round(x), line * size * 5 // 4), letter, font=font, fill=0, stroke_width=round(bold * size))
            x += font.getlength(letter) + (tracking + 2 * bold) * size
    return np.asarray(page.reduce(over))


def ink_overlap(a, b):
    """Intersection over union of the black pixels."""
    return ((a == 0) & (b == 0)).sum() / ((a == 0) | (b == 0)).sum()


def photographs(count, height=48, width=64):
    """(count, height, width, 3) uint8: different parts of the sample photographs."""
    files = ("coffee.png", "chelsea.png", "astronaut.png", "china.jpg", "beach0.jpg", "city4.jpg", "forest1.jpg")
    parts = []
    for number in range(count):
        image, inset = _photograph(files[number % len(files)]), 5 * (number // len(files))
        parts.append(image.resize((width, height), box=(inset, 2 * inset, image.width - inset, image.height)))
    return np.stack(parts)


@cache
def _photograph(file):
    with Image.open(FOLDER / "natural" / file) as image:
        return image.convert("RGB").resize((320, 240))


def all_pixels(corpus):
    return [corpus.pixels(image).tolist() for image in range(len(corpus))]


def cut(images):
    """What `all_pixels` should give for gray or colour images."""
    grays = (image @ [299, 587, 114] if image.ndim == 3 else image for image in images)
    return [by_median(gray).astype(int).tolist() for gray in grays]


def lines_up(corpus, settings):
    """Whether the gray pixels, read again and backward, are those that were cut at their medians."""
    images = reversed(range(len(corpus)))
    return all(np.array_equal(by_median(read_gray(corpus, image, settings)), corpus.pixels(image)) for image in images)


def told(corpus):
    return " ".join(corpus.notices)

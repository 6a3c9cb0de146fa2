"""Shots of one thing are one unit, and things that are only alike are not."""

import io

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageFont, ImageOps

import compfeat_core as compfeat
from compfeat_core.images import near_copies
from tests.compare.making import pictures
from tests.images.pictures import photographs
from tests.making import JOB

BOX = (10, 10, 170, 130)


def units(images, **settings):
    return compfeat.learn([np.asarray(each, np.uint8) for each in images], "images", job=JOB, **settings).corpus.units


def recompressed(image):
    image.save(file := io.BytesIO(), "JPEG", quality=30)
    return Image.open(file)


SHOTS = {
    "shifted": lambda image: image.crop((17, 5, 177, 125)),
    "smaller": lambda image: image.crop(BOX).resize((100, 75)),
    "closer": lambda image: image.crop((18, 16, 162, 124)),
    "tilted": lambda image: image.rotate(3, Image.Resampling.BICUBIC).crop(BOX),
    "mirrored": lambda image: ImageOps.mirror(image.crop((13, 8, 173, 128))),
    "turned": lambda image: image.crop((13, 8, 173, 128)).rotate(90, expand=True),
    "recompressed": lambda image: recompressed(image.crop((11, 11, 171, 131))),
    "brighter": lambda image: ImageEnhance.Brightness(image.crop((12, 12, 172, 132))).enhance(1.3),
}


@pytest.mark.parametrize("threshold", ["median", "local"])
@pytest.mark.parametrize("shot", SHOTS)
def test_another_shot_is_the_same_unit(shot, threshold):
    scenes = list(map(Image.fromarray, photographs(7, 140, 180)))
    images = [*(scene.crop(BOX) for scene in scenes), *map(SHOTS[shot], scenes)]
    assert units(images, threshold=threshold).tolist() == [*range(7)] * 2


def test_pages_of_one_layout_and_pictures_in_one_vignette_stay_apart():
    random, font, pages = np.random.default_rng(0), ImageFont.load_default(11), []
    for _ in range(8):
        lines = ("".join(random.choice(list("etaoin shrdlu"), 36)) for _ in range(14))
        ImageDraw.Draw(page := Image.new("L", (240, 260), 255)).text((20, 20), "\n".join(lines), 0, font)
        pages.append(page)
    assert units(pages, max_side=0).tolist() == list(range(8))
    inside = np.hypot(*np.ogrid[-36:36, -36:36]) < 34
    assert units([each * inside for each in pictures(3, 20, 0)], as_is=True).tolist() == list(range(20))


def test_letters_that_mirror_each_other_stay_apart():
    ImageDraw.Draw(letter := Image.new("L", (48, 48), 255)).text((12, 0), "J", 0, ImageFont.load_default(40))
    assert units([letter, ImageOps.mirror(letter), ImageOps.flip(letter), letter.rotate(180)]).tolist() == [0, 1, 2, 3]


def test_different_digits_stay_apart(shared):
    with np.load(shared / "data" / "digits.npz") as digits:
        assert units(digits[digits.files[0]][:1000]).max() == 999


def test_long_bursts_are_whole_and_the_pairs_tried_grow_as_the_corpus_does(monkeypatch):
    monkeypatch.setattr(near_copies, "LEAF", 64)
    monkeypatch.setattr(near_copies, "MANY_IMAGES", 0)
    tried, judge = [], near_copies._are_copies
    monkeypatch.setattr(near_copies, "_are_copies", lambda *pairs: tried.append(len(pairs[0])) or judge(*pairs))
    shifts = [(down, across) for down in range(5) for across in range(6)]
    images = [each[down:, across:][:64, :64] for each in pictures(2.5, 8, 0) for down, across in shifts]
    assert units(images).tolist() == np.arange(8).repeat(30).tolist()
    assert sum(tried) < 12 * len(images)

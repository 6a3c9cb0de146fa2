"""The samples, and the reference corpora."""

import csv
from collections import Counter
from string import ascii_lowercase

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from compfeat_core.images.originals import read_gray
from compfeat_core.images.samples import FOLDER, SAMPLES
from tests.images.pictures import PROSE, by_median, ink_overlap, load, settings_of


def code_counts(corpus):
    weights = 2 ** np.arange(8, -1, -1, dtype=np.uint16)
    windows = (sliding_window_view(corpus.pixels(image), (3, 3)).reshape(-1, 9) for image in range(len(corpus)))
    return sum(np.bincount(window @ weights, minlength=512) for window in windows)


def representatives(corpus):
    counts = code_counts(corpus)
    suspicious = np.flatnonzero(counts > counts.sum() / 512)
    return [code for code in suspicious if all(counts[code] > counts[code ^ 1 << bit] for bit in range(9))]


@pytest.mark.parametrize("name", ["natural", "handwriting", "typeset"])
def test_samples_load_whole_and_travel(name):
    corpus = load(f"sample:{name}", kind=SAMPLES[name].kind)
    assert corpus.skipped == ()
    assert corpus.paths == tuple(f"sample:{name}/{file}" for file in corpus.names)
    assert read_gray(corpus, 0, settings_of(name)).shape == corpus.pixels(0).shape
    assert SAMPLES[name].cover.is_file()
    assert name == "natural" or (corpus.shapes == [1650, 1275]).all()


def test_the_film_is_one_shot():
    corpus = load("sample:video", max_side=48, first_frame=241)
    assert (corpus.names[-1], corpus.paths[0]) == ("cockatoo.mp4#280", "sample:video/cockatoo.mp4")
    assert [len(shot) for shot in corpus.sequences()] == [40]
    assert SAMPLES["video"].cover.is_file()


def test_every_photograph_and_font_is_credited():
    with (FOLDER / "CREDITS.tsv").open(encoding="utf-8") as table:
        credited = {row["file"] for row in csv.DictReader(table, delimiter="\t")}
    assert credited == {"characters"} | {
        f"{kind}/{file.name}" for kind in ("natural", "fonts", "video") for file in (FOLDER / kind).iterdir()
    }


def test_the_prose_has_plenty_of_every_letter():
    counts = Counter(PROSE)
    assert min(counts[letter] for letter in ascii_lowercase) >= 50


def pixels_of(file):
    with Image.open(file) as image:
        return np.asarray(image)


def test_ordinary_files(shared):
    corpus, expected = load(shared / "data/ordinary-files"), pixels_of(shared / "expected/ordinary-files.png")
    assert sum(np.array_equal(corpus.pixels(image), expected) for image in range(len(corpus))) == len(corpus) == 20
    assert [entry.name for entry in corpus.skipped] == ["cut-short.png", "empty.jpg", "too-small.png"]


@pytest.mark.parametrize("folder", ["vanhateren", "scenes"])
def test_thumbnails_are_cut_at_their_medians(shared, folder):
    corpus = load(shared / "data" / folder)
    assert corpus.skipped == ()
    for image, path in enumerate(corpus.paths):
        gray = pixels_of(path)
        white = by_median(gray)
        assert np.array_equal(corpus.pixels(image), white if white.any() else gray == gray.max())


def test_pngsuite(shared):
    corpus = load(shared / "data/pngsuite")
    assert [entry.name[:3] for entry in corpus.skipped] == ["s01", "s01", "s02", "s02"]
    grays = {name: read_gray(corpus, image, settings_of()) for image, name in enumerate(corpus.names)}
    for name, gray in grays.items():
        if name.startswith("basi"):
            assert np.array_equal(gray, grays[name.replace("basi", "basn")])
        if name.startswith("tb"):
            assert gray[0, 0] == 1, "the corner is transparent"


@pytest.mark.parametrize(("folder", "count", "shape"), [("exif-orientation", 8, [256, 384]), ("phone", 3, [256, 384])])
def test_one_scene_in_many_files(shared, folder, count, shape):
    corpus = load(shared / "data" / folder)
    assert (corpus.shapes.tolist(), corpus.skipped) == ([shape] * count, ())
    assert all((corpus.pixels(image) == corpus.pixels(0)).mean() > 0.95 for image in range(count))


def test_van_hateren_originals_are_photographs(shared):
    corpus = load(shared / "data/vanhateren-raw", kind="thesis")
    assert corpus.shapes.tolist() == [[128, 192]] * 5
    for image in range(5):
        pixels = corpus.pixels(image)
        assert (pixels[:, 1:] == pixels[:, :-1]).mean() > 0.7, "swapped bytes would give noise"


def test_letters_come_through_unchanged(shared):
    corpus = load(shared / "data/letters", kind="typeset")
    assert sum(np.array_equal(corpus.pixels(image), pixels_of(path)) for image, path in enumerate(corpus.paths)) == 8


def test_handwriting_is_halved_and_shows_its_slant(shared):
    corpus = load(shared / "data/handwriting", kind="handwriting")
    assert np.array_equal(corpus.boxes[:, 2:], 2 * corpus.shapes)
    ink = 1.0 - corpus.pixels(0)
    rising, falling = (ink[3:, :-3] * ink[:-3, 3:]).sum(), (ink[3:, 3:] * ink[:-3, :-3]).sum()
    assert rising > 1.5 * falling


def test_a_pdf_page_is_alike_at_150_and_600_dpi(shared):
    others = tuple(f"fontconfig-user.pdf#{page}" for page in range(2, 16))
    low, high = (load(shared / "data/pdf", kind="typeset", pdf_dpi=dpi, exclude=others) for dpi in (150, 600))
    height, width = np.minimum(low.shapes[0], high.shapes[0])
    assert np.abs(low.shapes - high.shapes).max() <= 1
    assert ink_overlap(low.pixels(0)[:height, :width], high.pixels(0)[:height, :width]) > 0.98

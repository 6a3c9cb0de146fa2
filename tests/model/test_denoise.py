import numpy as np
import pytest
from scipy.ndimage import median_filter

from compfeat_core.compositions.model.denoise import clean, flip_pixels
from compfeat_core.compositions.model.presenter import cleaning_sheet
from compfeat_core.errors import CompfeatError
from compfeat_core.images.loader.load import load_corpus
from compfeat_core.images.settings import IMAGE_PRESETS, ImageSettings
from tests.model.making import JOB, blobs, fitted, hierarchy_of, mixture_of, scrambled_model


def model_of(corpus):
    mixture = mixture_of(corpus)
    pairs = [[(0, 0, state), (*cell, state)] for state in range(len(mixture.p)) for cell in [(0, 1), (1, 0)]]
    return fitted(corpus, None, mixture, hierarchy_of(mixture, {2: pairs}), updating_patches=60_000)


def test_the_sheet_shows_true_error_rates_and_cleaning_beats_the_median():
    corpus = blobs([(200, 250)], 1)
    original, *versions = cleaning_sheet(model_of(blobs([(150, 150)] * 6, 0)), corpus, 0, 0.1, 0, JOB).panes
    noisy, median, cleaned = errors = [np.mean(pane.pixels != corpus.pixels(0)) for pane in versions]
    assert np.array_equal(original.pixels, corpus.pixels(0))
    assert all(f"{error:.2%}" in pane.title for error, pane in zip(errors, versions, strict=True))
    assert noisy == pytest.approx(0.1, abs=0.005)
    assert cleaned < 0.8 * median


@pytest.mark.parametrize(("folder", "kind", "count"), [("scenes", "natural", 40), ("print", "typeset", 2)])
def test_cleaning_beats_the_median_on_an_unseen_real_image(shared, folder, kind, count):
    paths = [str(path) for path in sorted((shared / "data" / folder).glob("*.*g"))[:count]]
    corpus = load_corpus(paths, ImageSettings(**IMAGE_PRESETS[kind]), JOB)
    original = corpus.pixels(0)
    noisy = flip_pixels(original, 0.1, 0)
    cleaned = clean(model_of(corpus.subset(range(1, count))), noisy, 0.1, JOB)
    assert np.mean(cleaned != original) < 0.85 * np.mean(median_filter(noisy, 3, mode="nearest") != original)


def test_without_flips_nothing_changes():
    pixels = blobs([(10, 11)], 0).pixels(0)
    assert np.array_equal(clean(scrambled_model(), pixels, 0, JOB), pixels)


@pytest.mark.parametrize(
    ("gray_levels", "flip_rate", "message"),
    [(3, 0.1, "black-and-white"), (2, 0.5, "under 0.5"), (2, -0.1, "at least 0"), (2, float("nan"), "not nan")],
)
def test_what_cannot_be_cleaned_is_refused(gray_levels, flip_rate, message):
    with pytest.raises(CompfeatError, match=message):
        clean(scrambled_model(3, gray_levels), np.zeros((9, 9), np.uint8), flip_rate, JOB)

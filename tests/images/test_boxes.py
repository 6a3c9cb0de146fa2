import numpy as np
import pytest
from PIL import Image

import compfeat_core as compfeat
from compfeat_core.errors import CompfeatError
from compfeat_core.images.boxes import from_source, shown_crops, source_crops, to_source

MARK = (120, 200, 40, 24)


@pytest.fixture
def page(tmp_path):
    pixels = np.full((400, 320), 230, np.uint8)
    pixels[120:160, 200:224] = 20
    Image.fromarray(pixels).save(tmp_path / "page.png")
    return tmp_path / "page.png"


def loaded(page, **settings):
    return compfeat.learn(page, "images", threshold="otsu", as_is=True, **settings)


@pytest.mark.parametrize("settings", [{"max_side": 400}, {"max_side": 100}, {"max_side": 133, "crop": 0.1}])
def test_ink_is_found_where_it_lies_in_the_source(page, settings):
    corpus = loaded(page, **settings).corpus
    ink = np.argwhere(corpus.pixels(0) == 0)
    box = np.array([*ink.min(axis=0), *(np.ptp(ink, axis=0) + 1)])
    assert np.abs(to_source(corpus, 0, box) - MARK).max() <= 4 * (settings["max_side"] == 133)
    assert np.abs(from_source(corpus, np.array([0]), [MARK]) - box).max() <= 2 * (settings["max_side"] == 133)
    assert not from_source(corpus, 0, (500, 500, 9, 9))[2:].any()


def test_crops_are_the_sources_own_pixels_or_else_the_binarized_ones(page):
    run = loaded(page, max_side=100)
    given = run.corpus, 0, run.image_settings, np.array([MARK, (-2, -3, 5, 5), (-9, -9, 4, 4)])
    mark, corner, outside = source_crops(*given)
    assert mark.shape == (40, 24, 3) and (mark == 20).all() and (outside == 255).all()
    assert (corner[2:, 3:] == 230).all() and (corner[:2] == 255).all()
    page.unlink()
    with pytest.raises(CompfeatError, match="gone"):
        source_crops(*given)
    assert not shown_crops(*given)[0].any()

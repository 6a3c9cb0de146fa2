import numpy as np
import pytest

import compfeat_core as compfeat
from compfeat_core.images.binarize.thresholds import binarize_views
from compfeat_core.images.corpus import BinaryView
from compfeat_core.images.raster import Gray
from compfeat_core.images.settings import ImageSettings
from tests.invariance.making import EVERY, learned, scene


def views(image, two_valued=False, **settings):
    return binarize_views(Gray((image / 255).astype(np.float32), two_valued), ImageSettings(**settings))


def test_the_local_threshold_ignores_uneven_light_and_the_median_does_not():
    image = scene((90, 120)) * 0.7 + 70
    shaded = image * np.linspace(1, 0.35, 120)
    changed = {
        name: np.mean(views(image, threshold=name)[0] != views(shaded, threshold=name)[0])
        for name in ("median", "local")
    }
    assert changed["local"] < 0.03 < 0.15 < changed["median"]


def test_cuts_of_the_median_are_quantiles():
    ramp = np.linspace(0, 255, 1600).reshape(40, 40)
    assert [view.mean() for view in views(ramp, cuts=3)] == [0.5, 0.75, 0.25]


def test_a_flat_region_is_white_under_the_local_threshold():
    image = np.full((40, 40), 77.0)
    image[:5] = scene((5, 40))
    assert views(image, threshold="local")[0][15:].all()


@pytest.mark.parametrize(
    "settings",
    [{}, {"cuts": 3}, {"threshold": "local", "cuts": 3}, {"threshold": "otsu"}, {"threshold": "sauvola"},
     {"gray_levels": 3}, {"gray_levels": 3, "threshold": "local"}],
)  # fmt: skip
def test_under_polarity_a_negative_has_the_opposite_views(settings):
    image, top = scene((47, 61)), settings.get("gray_levels", 2) - 1
    ours, theirs = (views(each, symmetry=EVERY, scales=2, **settings) for each in (image, 255 - image))
    opposite = [0, 2, 1, 3, 5, 4] if "cuts" in settings else [0, 1]
    for view, other in zip(ours, opposite, strict=True):
        np.testing.assert_array_equal(view, top - theirs[other])


def test_a_corpus_keeps_every_view_through_subsets_and_files(scenes, tmp_path):
    run = learned(scenes, scales=3, cuts=3, levels=2)
    compfeat.save(run, tmp_path / "views.compfeat")
    part = compfeat.load(tmp_path / "views.compfeat").run.corpus.subset([4, 0])
    expected = views(scene((61, 83)), scales=3, cuts=3)
    assert [each.shape for each in expected[::3]] == [(61, 83), (30, 41), (15, 20)]
    assert part.views[:4] == [BinaryView(0, 0), BinaryView(0, -1), BinaryView(0, 1), BinaryView(1, 0)]
    for view, pixels in zip(part.views, expected, strict=True):
        np.testing.assert_array_equal(part.pixels(1, view), pixels)
    np.testing.assert_array_equal(part.pixels(1), learned(scenes, levels=2).corpus.pixels(0))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"cuts": 3, "threshold": "otsu"}, "median or local"), ({"cuts": 3, "gray_levels": 3}, "two gray levels"),
     ({"symmetry": ["spin"]}, "turn, mirror, polarity, not spin")],
)  # fmt: skip
def test_what_cannot_be_done_is_refused(scenes, settings, cause):
    with pytest.raises(compfeat.CompfeatError, match=cause):
        learned(scenes, **settings)

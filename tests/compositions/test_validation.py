from dataclasses import replace

import numpy as np
import pytest

from compfeat_core.compositions.counts import rescore
from compfeat_core.compositions.validation import FEW_UNITS, independent_spans, validate
from tests.compositions.making import JOB, blobs, coin_flips, patch_layer, same_model, searched


@pytest.mark.parametrize("white", [0.5, 0.1])
@pytest.mark.parametrize("held_out", [[(60, 90)] * 40, [(60, 90)] * 3, [(1500, 300)]], ids=["many", "few", "large"])
def test_nothing_holds_up_in_independent_pixels(white, held_out):
    layer = patch_layer(coin_flips([(60, 90)] * 40, white))
    validation = validate(searched(layer, levels=4), same_model(layer, coin_flips(held_out, white, seed=1)), JOB)
    assert any((scores > 0).any() for scores in validation.scores[1:])
    assert not any(holds_up.any() for holds_up in validation.holds_up[1:])


@pytest.mark.parametrize("held_out", [[(90, 120)] * 40, [(2000, 300)]], ids=["many", "large"])
def test_real_structure_holds_up(blob_layer, blob_hierarchy, held_out):
    layer = same_model(blob_layer, blobs(held_out, seed=1))
    validation, scored = validate(blob_hierarchy, layer, JOB), rescore(blob_hierarchy, layer, JOB)
    assert validation.holds_up[1][:12].all()
    for level, scores, holds_up in zip(scored.levels[1:], validation.scores[1:], validation.holds_up[1:], strict=True):
        assert (abs(scores - level.score) <= 1e-4 * (level.probability + abs(level.score))).all()
        assert holds_up[0] and (scores[holds_up] > 0).all()


@pytest.mark.parametrize(("shape", "units"), [((90, 90), 1), ((400, 30), 4)])
def test_frames_that_repeat_one_noise_prove_nothing(shape, units):
    layer = patch_layer(coin_flips([(90, 90)] * 20, 0.5), max_patches=16)
    film = same_model(layer, coin_flips([shape], 0.5, seed=1) * 300)
    film = replace(film, corpus=replace(film.corpus, origins=np.zeros(300, int)))
    validation = validate(searched(layer, levels=2), film, JOB)
    assert not validation.holds_up[1].any() and validation.units == units


def test_one_small_image_proves_nothing(blob_layer, blob_hierarchy):
    validation = validate(blob_hierarchy, same_model(blob_layer, blobs([(90, 90)])), JOB)
    assert not any(holds_up.any() for holds_up in validation.holds_up[1:])
    assert validation.units < FEW_UNITS


@pytest.mark.parametrize("shapes", [[(42, 64)] * 1000, [(900, 600)] * 2, [(5, 5), (0, 9), (700, 30)]])
def test_units_cover_every_row_once(shapes):
    units = independent_spans(np.array(shapes), np.arange(len(shapes)), 8)
    assert 1 < len(units) <= 100
    rows = [(image, row) for image, first, stop in np.concatenate(units).tolist() for row in range(first, stop)]
    assert rows == [(image, row) for image, (height, _) in enumerate(shapes) for row in range(height)]

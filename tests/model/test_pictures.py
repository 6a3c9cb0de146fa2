from dataclasses import replace

import numpy as np

from compfeat_core.compositions.model.inference import surprise
from compfeat_core.compositions.model.presenter import bits_sheet, samples_sheet, surprise_sheet
from tests.model.making import JOB, blobs, scrambled_model


def test_the_bits_sheet_prefers_held_out_images_and_credits_the_neighbours():
    sheet = bits_sheet(replace(scrambled_model(), held_out_bits=(0.5, 0.4, 0.3, 0.25)))
    assert "held-out" in sheet.caption and "50.0%" in sheet.caption and "neighbours" in sheet.caption
    assert [pane.series[-1].y.tolist() for pane in sheet.panes] == [[0.5, 0.4, 0.3, 0.25], [100, 75, 62.5]]


def test_the_bits_sheet_of_a_mixture_alone_has_one_point():
    (plot,) = bits_sheet(replace(scrambled_model(), levels=(), neighbours=None, training_bits=(0.5,))).panes
    assert [series.y.tolist() for series in plot.series] == [[0.5], [0.5]]


def test_samples_stand_side_by_side_from_black_to_white():
    panes = samples_sheet(scrambled_model(3, 3)).panes
    assert [pane.title for pane in panes] == ["Independent patches", "Level 2", "Level 3", "Level 4"]
    assert np.unique(panes[0].pixels).tolist() == [0, 0.5, 1]


def test_the_surprise_sheet_sets_the_top_level_beside_the_mixture():
    model, corpus = scrambled_model(), blobs([(9, 9), (20, 31)], 0)
    _, first, last = surprise_sheet(model, corpus, 1, JOB).panes
    assert np.array_equal(first.pixels, surprise(model, corpus.pixels(1), JOB, 1))
    assert np.array_equal(last.pixels, surprise(model, corpus.pixels(1), JOB))

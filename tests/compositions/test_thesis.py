"""The findings of Harrison (2005) that docs/thesis.md reports, by the measures that it uses."""

import numpy as np
import pytest

from compfeat_core.api.learn import learn
from compfeat_core.patches.codes import PatchFormat
from compfeat_core.patches.mixture import Likelihood, Parameters, entropy
from compfeat_core.patches.representatives import THESIS_PATCHES
from tests.compositions.glyph_shapes import MIN_LEAN, edge_direction, has_line, kept, lean, representatives

BOTH = {"horizontal", "vertical"}


def directions(glyphs):
    return {edge_direction(glyph) for glyph in glyphs} - {""}


def test_the_measures_know_an_edge_a_line_and_a_slant():
    edge, line = np.array([[0.0] * 6, [0] * 6, [1] * 6]), np.array([[1.0] * 6, [0] * 6, [1] * 6])
    gapped = np.where(np.arange(6) == 2, np.nan, edge)
    glyphs = (edge, edge.T, line, gapped, 0 * edge)
    assert [edge_direction(glyph) for glyph in glyphs] == ["horizontal", "vertical", "", "", ""]
    assert [has_line(glyph) for glyph in glyphs] == [False, False, True, False, False]
    slash = 1 - np.eye(4)[::-1]
    assert [lean(slash), lean(slash[:, ::-1]), lean(edge)] == pytest.approx([1, -1, 0])


def test_the_natural_sample_learns_the_ten_patches():
    codes = learn("sample:natural", "patches").patches.representatives
    assert codes.tolist() == [0, 7, 63, 73, 219, 292, 438, 448, 504, 511]


def test_the_parameters_of_the_thesis_give_its_model_entropy():
    p = np.array([0.3572, 0.0127, 0.0101, 0.0100, 0.0092, 0.0114, 0.0107, 0.0130, 0.0101, 0.3423, 0.2133])
    likelihood = Likelihood(PatchFormat(), np.array(THESIS_PATCHES), np.arange(512))
    joint = likelihood.joint(Parameters(p, np.array(0.0403), np.array([0.4954, 0.5046])))
    assert entropy(joint.sum(axis=1)) == pytest.approx(5.5033, abs=0.002)


@pytest.mark.parametrize("variant", [{"patch_size": 4}, {"gray_levels": 3}], ids=["4x4", "ternary"])
def test_other_patches_keep_edges_of_both_directions(variant):
    run = learn("sample:natural", levels=3, **variant)
    assert directions(representatives(run)) == directions(kept(run, [2])) == directions(kept(run, [3])) == BOTH


def test_doubling_finds_horizontal_and_vertical_edges_of_32_patches(shared):
    run = learn(shared / "data" / "scenes", patches="thesis", search="doubling")
    found = {(edge_direction(glyph), glyph.shape) for glyph in kept(run, [32], with_noise=True)}
    assert {("horizontal", (3, 96)), ("vertical", (96, 3))} <= found


def test_handwriting_shows_its_slant(shared):
    run = learn(shared / "data" / "handwriting", kind="handwriting", levels=6)
    leans = np.array([lean(glyph) for glyph in kept(run, [4, 5, 6])])
    assert (leans > MIN_LEAN).sum() >= max(10, 2 * (leans < -MIN_LEAN).sum())

    learned = representatives(run.changed(patches="learn").compute("patches"))
    assert max(map(lean, learned)) > 0.4 > -min(map(lean, learned))
    assert "vertical" not in directions(learned)

"""The gray-level models, one after another."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QSlider

from compfeat_app.panels.compositions.panel import CompositionsPanel
from compfeat_app.panels.gray import ModelView, TrialView
from compfeat_app.shell.workspace import FamilyPanel
from compfeat_core.gray.models import sprites
from compfeat_core.gray.presenter import NOTHING
from compfeat_core.gray.solvers import layers
from compfeat_core.presentation import presenter_of
from tests.gray.conftest import short_solvers  # noqa: F401 (a fixture)
from tests.gray.pictures import MODELS, SMALL
from tests.invariance.making import saved
from tests.making import content

SMALL_GRAY = SMALL | {"gray_patches": 1500, "gray_dimensions": 16, "gray_steps": 4, "gray_order": 2, "last_frame": 20}

pytestmark = pytest.mark.usefixtures("short_solvers")


def choose(user, title):
    models = user.find(FamilyPanel).list
    models.showPopup()
    row = models.model().index(models.findText(title, Qt.MatchFlag.MatchStartsWith), 0)
    models.view().setCurrentIndex(row)
    QTest.keyClick(models.view(), Qt.Key.Key_Return)
    user.settle()


def fitted(user, title, paths=()):
    if paths:
        user.window.runner.add_images(paths)
        user.settle()
    user.state.change_settings(**SMALL_GRAY)
    user.step("gray")
    choose(user, title)
    user.run()


@pytest.mark.parametrize("name", MODELS)
def test_each_is_fitted_and_a_unit_a_pair_and_its_trial_are_shown(loaded, name):
    model = MODELS[name]
    fitted(loaded, model.title, ["sample:sprites"] if model.sample else ())
    view = loaded.find(ModelView)
    before = view.unit.view.sheet
    overview = next(iter(view.overviews.values()))
    grid = next(pane.grid for pane in overview.panes if hasattr(pane, "grid") and pane.grid.place_of(1))
    loaded.tile(grid, 1)
    assert view.first.currentIndex() == 1
    assert view.unit.view.sheet.title != before.title
    if presenter_of(model).pairs:
        loaded.tile(grid, 0, Qt.KeyboardModifier.ControlModifier)
        assert view.pair.isVisible() and view.pair.view.sheet.panes
    if presenter_of(model).trial:
        loaded.tab(presenter_of(model).trial.title)
        trial = loaded.find(TrialView)
        before = trial.view.sheet
        QTest.keyClick(slider := trial.findChildren(QSlider)[0], Qt.Key.Key_Home)
        QTest.keyClick(slider, Qt.Key.Key_PageUp)
        loaded.settle()
        assert content(trial.view.sheet.panes[:1]) != content(before.panes[:1])
    for index in range(view.left.count()):
        loaded.tab(view.left.tabText(index))


def test_next_leads_through_them_all_and_says_what_each_leaves(loaded):
    loaded.step("gray")
    panel, titles = loaded.find(FamilyPanel), []
    while panel.next.isVisible():
        assert panel.blurb.text()
        titles.append(panel.next.text().removeprefix("Next: "))
        loaded.click(panel.next)
    assert titles[:3] == ["Wavelet statistics", "Gaussian scale mixture", "Mixture of Gaussians"]
    assert len(titles) == 16 and titles[-1] == "The models ranked"
    loaded.state.change_settings(**SMALL_GRAY, side_by_side=["gsm"])
    loaded.run()
    assert "“Gaussian scale mixture” wins" in loaded.texts()
    loaded.tab("Scores")
    assert "It models whole frames of a film." in loaded.texts()


def test_stills_are_offered_the_sample_and_its_sprites_are_dragged(loaded, monkeypatch):
    monkeypatch.setattr(sprites, "MAX_LEARNED", 12)
    monkeypatch.setattr(layers, "STARTS", 2)
    loaded.step("gray")
    choose(loaded, "Sprites")
    assert "needs a film" in loaded.texts()
    loaded.press("Try it on the sample")
    loaded.until(lambda: loaded.state.run.status("gray-sprites") == "done")
    loaded.settle()
    loaded.tab("Drag a sprite")
    picture = loaded.find(TrialView).view.pictures[0]
    before, middle = picture.picture.pixels, picture.rect().center()
    QTest.mousePress(picture, Qt.MouseButton.LeftButton, pos=middle)
    QTest.mouseMove(picture, middle + QPoint(0, -30))
    QTest.mouseRelease(picture, Qt.MouseButton.LeftButton, pos=middle + QPoint(0, -30))
    loaded.settle()
    assert loaded.state.figures.sprite_down < 0 and not np.array_equal(picture.picture.pixels, before)
    assert loaded.state.figures.sprite_down in [each.value() for each in loaded.find(TrialView).findChildren(QSlider)]


def test_units_are_composed_in_the_same_grids_and_overlays(loaded):
    fitted(loaded, "Compositions of units")
    panel = loaded.find(CompositionsPanel)
    assert panel.levels.grid.sections[1].count
    assert panel.on_image.view.picture.wash is not None
    for title in ("Parts", "Neighbours", "Hierarchy", "Table"):
        loaded.tab(title)


def test_noise_is_said_to_give_no_finding(loaded, tmp_path):
    noise = saved(tmp_path / "noise", np.random.default_rng(0).integers(0, 256, (200, 48, 48), np.uint8))
    fitted(loaded, MODELS["slow"].title, [str(noise)])
    view = loaded.find(ModelView)
    assert NOTHING in loaded.texts()
    assert all(each.sheet.caption.startswith(NOTHING) for each in (*view.overviews.values(), view.unit.view))

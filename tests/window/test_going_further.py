"""Held-out images, the updated model, letters and the gray-level models."""

import pytest
from PIL import Image
from PySide6.QtCore import Qt

from compfeat_app.panels.compositions.panel import CompositionsPanel
from compfeat_app.panels.figure_view import FigureView
from compfeat_app.panels.gray_model import ModelView
from compfeat_app.panels.vocabulary import VocabularyPanel
from compfeat_core.images.samples import FOLDER
from compfeat_core.sheets import Picture
from tests.gray.pictures import MODELS

SMALL_GRAY = {
    "gray_patches": 1500,
    "gray_patch_size": 8,
    "gray_dimensions": 16,
    "gray_steps": 8,
    "variance_patch_size": 8,
    "variance_units": 4,
    "gray_order": 2,
}


def test_held_out_scores_and_statistical_sparsening(searched):
    searched.set("holdout", "0.4")
    searched.choose(searched.window.sidebar.form.fields["sparsen"], "statistical")
    assert "similarity" in searched.window.sidebar.form.fields
    searched.run()
    section = searched.find(CompositionsPanel).levels.grid.sections[2]
    run = searched.state.run
    holds_up = run.validation.holds_up[2][run.hierarchy.level(3).kept]
    assert all("\nh " in section.label(at) for at in range(section.count))
    assert not holds_up.all()
    assert all(section.dimmed(at) for at in range(section.count) if not holds_up[at])


def test_the_updated_model_and_its_pictures(searched):
    searched.step("model")
    assert "Press Run" in searched.texts()
    searched.state.change_settings(holdout=0.4, levels=3, updating_patches=5000)
    searched.run()
    assert "On the held-out images" in searched.texts()
    for title, pictures in (("Samples from each level", 3), ("Surprise", 3), ("Cleaning a noisy image", 4)):
        searched.tab(title)
        assert [type(pane) for pane in searched.find(FigureView).view.sheet.panes] == [Picture] * pictures


def test_a_vocabulary_is_learned_and_an_entry_is_shown_on_the_page(user, tmp_path):
    with Image.open(min((FOLDER / "typeset").glob("*.png"))) as page:
        page.crop((60, 150, 760, 450)).save(tmp_path / "page.png")
    user.window.runner.add_images([str(tmp_path / "page.png")], kind="typeset")
    user.step("vocabulary")
    user.set("vocabulary_rounds", "6")
    user.run()
    panel, vocabulary = user.find(VocabularyPanel), user.state.run.vocabulary
    entry = next(group[0] for group in panel.alphabet.letters[1:] if len(group) == 1)
    user.tile(panel.listing.grid, entry)
    user.tab("Redrawn")
    assert f"Entry {entry} on the page" in user.texts()
    user.tab("Parts")
    assert panel.tree.topLevelItem(0).childCount() == len(vocabulary.entries[entry].parts)
    user.tab("Growth")
    assert user.find(FigureView).view.sheet.title == "Growth of the vocabulary"


@pytest.mark.parametrize("name", MODELS)
def test_each_gray_model_is_fitted_and_a_unit_and_a_pair_are_shown(loaded, name):
    loaded.state.change_settings(**SMALL_GRAY)
    loaded.step("gray")
    loaded.press(MODELS[name].title)
    loaded.run()
    view = loaded.find(ModelView)
    before = view.unit.view.sheet
    overview = next(iter(view.overviews.values()))
    grid = next(pane.grid for pane in overview.panes if hasattr(pane, "grid") and pane.grid.place_of(2))
    loaded.tile(grid, 2)
    assert view.first.currentIndex() == 2
    assert view.unit.view.sheet.title != before.title
    loaded.tile(grid, 0, Qt.KeyboardModifier.ControlModifier)
    assert view.pair.isVisible()
    assert view.pair.view.sheet.panes
    for index in range(view.left.count()):
        loaded.tab(view.left.tabText(index))


def test_gray_units_are_composed_in_the_same_grids_and_overlays(loaded):
    loaded.state.change_settings(**SMALL_GRAY)
    loaded.step("gray")
    loaded.press("Compositions of units")
    loaded.run()
    panel = loaded.find(CompositionsPanel)
    assert panel.levels.grid.sections[1].count
    assert panel.on_image.view.picture.wash is not None
    for title in ("Parts", "Neighbours", "Hierarchy", "Table"):
        loaded.tab(title)

"""Held-out images, the updated model, letters and the gray-level models."""

from PIL import Image

from compfeat_app.panels.compositions.panel import CompositionsPanel
from compfeat_app.panels.figure_view import FigureView
from compfeat_app.panels.read.panel import VocabularyPanel
from compfeat_core.figures.sheets import Picture
from compfeat_core.images.samples import FOLDER


def test_held_out_scores_and_statistical_sparsening(searched):
    searched.set("holdout", "0.4")
    searched.choose(searched.window.sidebar.form.fields["sparsen"], "statistical")
    assert "similarity" in searched.window.sidebar.form.fields
    searched.run()
    searched.press("Numbers")
    searched.choose(searched.find(CompositionsPanel).levels.which, "All kept")
    section = searched.find(CompositionsPanel).levels.grid.sections[2]
    run = searched.state.run
    holds_up = run.validation.holds_up[2][run.hierarchy.level(3).kept]
    assert all("\nh " in section.label(at) for at in range(section.count))
    assert not holds_up.all()
    assert all(section.dimmed(at) for at in range(section.count) if not holds_up[at])


def test_a_local_search_against_the_model_shows_what_it_explained_away(searched):
    searched.choose(searched.window.sidebar.form.fields["search"], "local")
    searched.choose(searched.window.sidebar.form.fields["chance"], "model")
    searched.set("levels", "4")
    searched.run()
    searched.tab("Explained away")
    panes = searched.find(CompositionsPanel).explained.view.sheet.panes
    assert [pane.title[:7] for pane in panes] == ["Level 3", "Level 4"] and panes[0].tiles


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
    user.tab("Alphabet")
    user.tile(panel.listing.grid, entry)
    user.tab("Redrawn")
    assert f"Entry {entry} on the page" in user.texts()
    user.tab("Parts")
    assert panel.tree.topLevelItem(0).childCount() == len(vocabulary.entries[entry].parts)
    user.tab("Growth")
    assert user.find(FigureView).view.sheet.title == "Growth of the vocabulary"

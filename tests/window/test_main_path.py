"""From launch to compositions, and what can happen on the way."""

import threading

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QMimeData, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMessageBox

from compfeat_app.panels.compositions.panel import CompositionsPanel
from compfeat_app.panels.em import EmPanel
from compfeat_app.panels.images import ImagesPanel
from compfeat_app.panels.lazy_grid import LazyThumbnails
from compfeat_app.panels.patches import PatchesPanel
from compfeat_core.compositions import stage
from compfeat_core.images.samples import FOLDER
from compfeat_core.patches.representatives import THESIS_PATCHES
from tests.making import JOB, MARKUP


@pytest.fixture
def held_at_level_3(monkeypatch):
    """The real search, held still once level 3 is out until it is cancelled."""
    search = stage.search

    def held(layer, settings, job, *rest):
        def pause(hierarchy):
            job.on_partial(hierarchy)
            while hierarchy.orders[-1] == 3:
                job.check()
                threading.Event().wait(0.01)

        return search(layer, settings, job.with_partials_to(pause), *rest)

    monkeypatch.setattr(stage, "search", held)


def run_to_level_3(user):
    user.click(user.window.sidebar.run)
    user.until(lambda: "levels" in user.state.run.results and user.state.run.hierarchy.orders[-1] == 3)


def test_two_clicks_lead_to_compositions_overlaid_on_a_sample(user):
    user.sample("Photographs")
    user.click(user.window.sidebar.run)  # while the images are still loading
    user.settle()

    assert user.statuses() == ["done"] * 4
    run, panel = user.state.run, user.find(CompositionsPanel)
    assert tuple(run.patches.representatives) == THESIS_PATCHES
    assert run.hierarchy.orders == list(range(1, 9))
    (chosen,) = panel.levels.grid.selected
    assert {0.0, 1.0} <= set(run.hierarchy.glyph(chosen).ravel().tolist())
    assert len(panel.on_image.view.picture.outlines[0].segments) > 20


def test_cancel_keeps_the_finished_levels_and_run_goes_on_from_them(loaded, held_at_level_3, monkeypatch):
    loaded.state.change_settings(levels=5)
    run_to_level_3(loaded)
    assert loaded.statuses() == ["done", "done", "done", "running"]
    loaded.press("Cancel")
    loaded.settle()
    assert loaded.statuses()[-1] == "partial"
    assert loaded.state.run.hierarchy.orders == [1, 2, 3]
    finished = loaded.state.run.hierarchy.level(3).probability

    monkeypatch.undo()
    loaded.run()
    assert loaded.state.run.hierarchy.orders == [1, 2, 3, 4, 5]
    assert loaded.state.run.hierarchy.level(3).probability is finished


@pytest.mark.parametrize("reply", ["Discard", "Cancel"])
def test_closing_during_a_run_asks_and_is_clean(loaded, held_at_level_3, reply):
    run_to_level_3(loaded)

    def reply_to_the_question():
        box = QApplication.activeModalWidget()
        loaded.click(box.button(getattr(QMessageBox.StandardButton, reply)))

    QTimer.singleShot(0, reply_to_the_question)
    loaded.window.close()
    assert loaded.window.isVisible() == (reply == "Cancel")
    assert any(thread.name == "compfeat-task" for thread in threading.enumerate()) == (reply == "Cancel")


def test_an_error_is_a_plain_message_and_the_window_lives_on(user, tmp_path, answer):
    (empty := tmp_path / f"{MARKUP}empty").mkdir()
    answer(empty)
    user.press("Open a folder of images…")
    user.settle()
    assert f"{MARKUP}empty" in user.window.banner.text.text()
    user.press("Dismiss")
    user.window.documents.bring(["sample:natural/camera.png"])
    user.settle()
    assert user.statuses()[0] == "done"


def test_a_dropped_folder_loads_and_lists_what_was_skipped(user, photos):
    (photos / "broken.png").write_bytes(b"not a picture")
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(photos))])
    modifiers = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    user.window.dropEvent(QDropEvent(QPointF(9, 9), Qt.DropAction.CopyAction, data, *modifiers))
    user.settle()
    user.tab("1 skipped")
    assert user.find(ImagesPanel).skipped.toPlainText().startswith("broken.png: ")


def test_settings_are_previewed_live_and_undo_makes_results_current_again(searched):
    searched.step("images")
    panel = searched.find(ImagesPanel)
    searched.set("max_side", "100")
    searched.settle()
    assert panel.binary.view.picture.shape == (75, 100)
    assert searched.statuses() == ["stale"] * 4
    searched.window.activateWindow()
    searched.until(searched.window.isActiveWindow)
    QTest.keyClick(searched.window.sidebar.form.fields["max_side"], Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    searched.settle()
    assert panel.binary.view.picture.shape == (150, 200)
    assert searched.statuses() == ["done"] * 4
    searched.menu("Edit", "Redo *")
    assert searched.state.run.settings.max_side == 100


def test_one_image_can_be_left_out(loaded):
    loaded.tile(loaded.find(ImagesPanel).thumbnails.grid, 1)
    loaded.press("Leave out")
    loaded.state.change_settings(levels=2)
    loaded.run()
    assert loaded.state.run.corpus.names == ("astronaut.png", "chelsea.png", "coffee.png", "rocket.png")


def test_patches_and_the_history_of_em(searched):
    searched.step("patches")
    assert [section.count for section in searched.find(PatchesPanel).grid.sections] == [
        10,
        len(searched.state.run.patches.suspicious),
    ]
    searched.step("em")
    panel, last = searched.find(EmPanel), len(searched.state.run.mixture.steps) - 1
    searched.press("Play")
    assert panel.plots[1].plot.title == "Noise α = 0.1000"
    searched.until(lambda: panel.scrubber.value() > 0)
    searched.press("Pause")
    paused = panel.scrubber.value()
    searched.click(panel.forward)
    assert len(panel.plots[0].plot.series[0].x) == paused + 2
    QTest.keyClick(panel.scrubber, Qt.Key.Key_End)
    assert f"update {last} of {last}" in searched.texts()


def test_one_more_level_does_not_start_again(searched):
    counted = searched.state.run.hierarchy.level(4).probability
    searched.press("One more level")
    searched.settle()
    assert searched.state.run.hierarchy.orders[-1] == 5
    assert searched.state.run.hierarchy.level(4).probability is counted


def test_an_empty_level_says_why(user, tmp_path, answer):
    Image.fromarray(np.eye(3, dtype=bool)).save(tmp_path / "tiny.png")
    user.window.documents.bring([str(tmp_path / "tiny.png")])
    user.state.change_settings(patches="thesis", levels=3)
    user.run()
    notes = [section.note for section in user.find(CompositionsPanel).levels.grid.sections]
    assert "more often than" in notes[1]
    assert "no two kept parts" in notes[2]
    for title in ("Hierarchy", "Table"):
        user.tab(title)


def test_a_typed_number_counts_without_enter(searched):
    field = searched.window.sidebar.form.fields["levels"]
    field.setFocus()
    field.selectAll()
    QTest.keyClicks(field, "5")
    searched.until(searched.window.sidebar.run.isEnabled)
    searched.run()
    assert searched.state.run.hierarchy.orders[-1] == 5


def test_pages_that_were_opened_as_photographs_are_offered_their_preset(loaded):
    assert not loaded.window.banner.isVisible()
    loaded.window.documents.bring([str(FOLDER / "typeset")])
    loaded.settle()
    loaded.state.change_settings(levels=2)
    loaded.run()  # does not answer the question
    loaded.press("Print")
    loaded.step("images")
    loaded.settle()
    assert loaded.state.run.settings.kind == "typeset"
    assert loaded.find(ImagesPanel).binary.view.picture.shape == (1650, 1275)
    loaded.state.open(None)
    loaded.window.documents.bring([str(FOLDER / "typeset")])
    loaded.settle()
    assert "look like pages of text" in loaded.window.banner.text.text() and loaded.window.banner.isVisible()


def test_run_on_the_images_goes_on_to_the_aim_that_was_chosen(loaded):
    QTest.keyClicks(loaded.window.sidebar.listing.aims, "Find")
    loaded.shortcut(Qt.Key.Key_1)
    assert loaded.state.step == "images"
    loaded.run()
    assert loaded.state.step == "hits" and "levels" not in loaded.state.run.results


def test_thumbnails_that_were_wanted_of_a_larger_corpus_are_passed_over(loaded):
    images, work = loaded.find(LazyThumbnails).batch([len(loaded.state.run.corpus), 0])
    assert images == [0] and len(list(work(JOB))) == 1

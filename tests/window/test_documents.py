"""Saving, opening, relinking and recovering."""

import gc
import shutil
import weakref

from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QApplication, QPushButton

import compfeat_core
from compfeat_app.dialogs import questions
from compfeat_app.panels.compositions.panel import CompositionsPanel
from compfeat_app.panels.images import ImagesPanel
from compfeat_app.session import steps


def save(user, path, answer):
    answer(path)
    user.shortcut(Qt.Key.Key_S)
    user.settle()


def test_save_clears_the_mark_and_a_recent_file_opens_whole(searched, launch, tmp_path, answer):
    searched.state.focus(width=85, caption="Mine")
    assert searched.window.isWindowModified()
    save(searched, tmp_path / "work", answer)
    assert not searched.window.isWindowModified()
    searched.state.turn_image(1)
    assert not searched.window.isWindowModified()
    searched.window.close()

    later = launch()
    later.choose_from(later.window.menus.menus["Open Recent"], str(tmp_path / "work.compfeat"))
    later.settle()
    assert compfeat_core.summary(later.state.run) == compfeat_core.summary(searched.state.run)
    assert (later.state.figures.width, later.state.figures.caption) == (85, "Mine")
    assert later.statuses() == ["done"] * 4
    assert later.find(CompositionsPanel).on_image.view.picture.outlines


def test_unsaved_work_is_discarded_only_when_the_user_says_so(searched, tmp_path, answer, monkeypatch):
    monkeypatch.setattr(questions, "save_or_discard", lambda _: "cancel")
    searched.menu("File", "New Experiment")
    assert searched.state.experiment

    monkeypatch.setattr(questions, "save_or_discard", lambda _: "save")
    answer(tmp_path / "no such folder" / "work.compfeat")
    searched.window.close()
    searched.settle()
    assert searched.window.isVisible()
    assert "Cannot write" in searched.window.banner.text.text()
    searched.press("Dismiss")

    answer(tmp_path / "work.compfeat")
    searched.window.close()
    searched.until(searched.window.isHidden)
    assert compfeat_core.load(tmp_path / "work.compfeat").run.hierarchy.orders[-1] == 4


def test_with_its_images_gone_an_experiment_still_works_and_can_be_relinked(searched, launch, photos, tmp_path, answer):
    save(searched, tmp_path / "work.compfeat", answer)
    moved = photos.rename(tmp_path / "moved")

    later = launch()
    later.press("Open an experiment…")
    later.settle()
    assert "5 of the 5 images" in later.window.banner.text.text()
    assert later.find(CompositionsPanel).on_image.view.picture.outlines
    later.press("One more level")
    later.settle()
    assert later.state.run.hierarchy.orders[-1] == 5
    later.step("images")
    original = later.find(ImagesPanel).original.view
    assert "is gone" in original.message

    answer(moved)
    later.menu("File", "Relink Moved Images…")
    later.settle()
    assert original.picture.pixels.shape == (150, 200, 3)
    assert later.statuses() == ["done"] * 4


def test_a_damaged_file_leaves_the_open_experiment_alone(searched, tmp_path, answer):
    answer(tmp_path / "bad.compfeat").write_bytes(b"PK nonsense")
    searched.shortcut(Qt.Key.Key_O)
    searched.settle()
    assert "bad.compfeat is damaged" in searched.window.banner.text.text()
    assert searched.statuses() == ["done"] * 4
    searched.press("Dismiss")


def test_finished_stages_are_recovered_after_a_crash(searched, launch, tmp_path):
    folder = tmp_path / "profile" / "recovery"
    searched.until(
        lambda: any(compfeat_core.load(file).run.status("levels") == "done" for file in folder.glob("*.compfeat"))
    )
    assert not launch().window.documents.recovery.orphans()  # its owner is alive

    # What a crash leaves: the copy, with no living owner.
    (copy,) = folder.glob("*.compfeat")
    shutil.copy(copy, folder / "crashed.compfeat")
    later = launch()
    later.settle()
    (button,) = [each for each in later.window.welcome.findChildren(QPushButton) if "Recover" in each.text()]
    later.click(button)
    later.settle()
    assert compfeat_core.summary(later.state.run) == compfeat_core.summary(searched.state.run)
    assert later.window.isWindowModified()
    assert later.window.documents.path is None


def test_reading_the_images_again_stales_only_what_changed(searched, photos):
    searched.menu("Run", "Read the Images Again")
    searched.settle()
    assert searched.statuses() == ["done"] * 4
    (photos / "camera.png").unlink()
    searched.menu("Run", "Read the Images Again")
    searched.settle()
    searched.press("Go on without them")
    searched.settle()
    assert searched.statuses() == ["done", "stale", "stale", "stale"]


def test_after_its_last_run_is_removed_a_saved_file_is_not_replaced(searched, photos, tmp_path, answer, monkeypatch):
    save(searched, tmp_path / "first.compfeat", answer)
    monkeypatch.setattr(questions, "confirm", lambda *_: True)
    searched.menu("Run", "Remove This Run")
    searched.window.documents.bring([str(photos)])
    searched.settle()
    save(searched, tmp_path / "second.compfeat", answer)
    assert compfeat_core.load(tmp_path / "first.compfeat").run.status("levels") == "done"
    assert compfeat_core.load(tmp_path / "second.compfeat").run.status("levels") == "missing"


def test_closing_waits_for_a_save(searched, tmp_path, answer):
    save(searched, tmp_path / "first.compfeat", answer)
    answer(tmp_path / "copy.compfeat")
    searched.menu("File", "Save As…")
    searched.window.close()
    searched.until(searched.window.isHidden)
    assert compfeat_core.load(tmp_path / "copy.compfeat").run.status("levels") == "done"


def test_a_selection_that_is_gone_is_not_saved(searched, tmp_path, answer):
    searched.state.focus(select=["4:2"], image=5)
    searched.state.change_settings(levels=3, exclude=["rocket.png"])
    searched.run()
    save(searched, tmp_path / "work.compfeat", answer)
    figures = compfeat_core.load(tmp_path / "work.compfeat").figures
    assert (figures.select, figures.image) == ((), 4)


def test_a_new_experiment_may_follow_any_step(loaded):
    for step in steps.STEPS:
        loaded.state.show(step)
        loaded.shortcut(Qt.Key.Key_N)
        loaded.press("Open a folder of images…")
        loaded.settle()
        assert loaded.window.workspace.title.text() == "Images" and loaded.state.has_images, step


def test_nothing_holds_on_to_a_closed_experiment(searched, monkeypatch):
    monkeypatch.setattr(questions, "save_or_discard", lambda _: "discard")
    searched.press("Help")
    searched.step("em")
    searched.press("Help")
    corpus = weakref.ref(searched.state.run.corpus)
    searched.menu("File", "New Experiment")
    searched.settle()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect()
    assert corpus() is None

"""What is typed counts, what is at risk is asked about, and an export can be stopped."""

import threading
from fractions import Fraction

import pytest
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QGuiApplication, QImageReader
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QPushButton

import compfeat_core
from compfeat_app.dialogs import export, questions
from compfeat_app.session import documents
from compfeat_core.runtime.job import checkpoint
from tests.window.test_documents import save

CONTROL = Qt.KeyboardModifier.ControlModifier


@pytest.fixture
def type_without_enter(searched):
    def typed(name, text):
        field = searched.window.sidebar.form.fields[name]
        editor = getattr(field, "box", field)
        searched.window.activateWindow()
        searched.until(searched.window.isActiveWindow)
        searched.unfold(editor)
        editor.setFocus()
        editor.selectAll()
        QTest.keyClicks(editor, text)
        return editor

    return typed


@pytest.mark.parametrize(("name", "text", "value"), [("radius", "1/6", Fraction(1, 6)), ("levels", "3", 3)])
def test_a_shortcut_takes_what_was_typed(searched, type_without_enter, name, text, value):
    QTest.keyClick(type_without_enter(name, text), Qt.Key.Key_R, CONTROL)
    searched.settle()
    assert getattr(searched.state.run.hierarchy.settings, name) == value
    assert searched.state.run.plan() == []


def test_a_click_elsewhere_and_a_new_experiment_take_it_too(searched, type_without_enter, monkeypatch):
    type_without_enter("radius", "1/5")
    searched.click(searched.window.sidebar.steps["patches"])
    assert searched.state.run.settings.radius == Fraction(1, 5)
    searched.step("compositions")
    asked = []
    monkeypatch.setattr(
        questions, "save_or_discard", lambda _: asked.append(searched.state.run.settings.penalty) or "discard"
    )
    QTest.keyClick(type_without_enter("penalty", "1/7"), Qt.Key.Key_N, CONTROL)
    searched.settle()
    assert asked == [Fraction(1, 7)] and searched.state.experiment is None


def test_redo_from_a_menu_bar_outside_the_window_gives_way_to_what_was_typed(searched, type_without_enter):
    searched.state.change_settings(levels=5)
    searched.state.undo()
    searched.settle()
    type_without_enter("levels", "3")
    redo = searched.window.menus.actions["redo"]
    assert redo.isEnabled()
    redo.trigger()
    assert searched.state.run.settings.levels == 3


def test_a_form_that_gives_way_to_another_takes_it_first(searched, type_without_enter):
    type_without_enter("levels", "3")
    searched.state.show("images")
    assert searched.state.run.settings.levels == 3 and "max_side" in searched.window.sidebar.form.fields


def test_a_bad_value_stops_the_command_and_says_why(searched, type_without_enter):
    searched.state.change_settings(levels=5)
    box = type_without_enter("radius", "1/")
    QTest.keyClick(box, Qt.Key.Key_R, CONTROL)
    searched.settle()
    assert "Radius must be a number" in searched.window.banner.text.text()
    assert (box.text(), searched.state.run.hierarchy.orders[-1]) == ("1/3", 4)
    searched.press("Dismiss")


def test_the_only_copies_of_images_are_dropped_only_when_the_user_says_so(searched, photos):
    for name in ("astronaut.png", "camera.png", "chelsea.png"):
        (photos / name).unlink()
    searched.step("images")
    searched.press("Invert")
    for begin in (searched.run, lambda: searched.menu("Run", "Read the Images Again")):
        begin()
        searched.settle()
        assert "3 of the 5 images" in searched.window.banner.text.text() and len(searched.state.run.corpus) == 5
    searched.press("Go on without them")
    searched.settle()
    assert len(searched.state.run.corpus) == 2


@pytest.mark.parametrize(("choice", "runs"), [("Keep both", {"work": 2, "work (2)": 1}), ("Replace it", {"work": 1})])
def test_a_file_that_changed_meanwhile_is_not_saved_over_unasked(loaded, tmp_path, answer, choice, runs):
    save(loaded, path := tmp_path / "work.compfeat", answer)
    compfeat_core.save([loaded.state.run] * 2, path)
    loaded.state.focus(width=85)
    save(loaded, path, answer)
    assert loaded.window.isWindowModified() and len(compfeat_core.load(path).runs) == 2
    loaded.press(choice)
    loaded.settle()
    assert {each.stem: len(compfeat_core.load(each).runs) for each in tmp_path.glob("*.compfeat")} == runs
    save(loaded, path, answer)
    assert not loaded.window.banner.notices and not loaded.window.isWindowModified()


def test_a_file_written_while_its_run_is_removed_is_not_the_next_experiments(loaded, tmp_path, answer, monkeypatch):
    removed, write, run = threading.Event(), documents.save, loaded.state.run
    monkeypatch.setattr(documents, "save", lambda *given, **named: (removed.wait(30), write(*given, **named)))
    answer(tmp_path / "work.compfeat")
    loaded.window.documents.save()
    loaded.window.commands.remove_run()
    loaded.state.add_run(run.changed(levels=7))
    removed.set()
    loaded.settle()
    save(loaded, tmp_path / "next.compfeat", answer)
    levels = {each.stem: compfeat_core.load(each).run.settings.levels for each in tmp_path.glob("*.compfeat")}
    assert levels == {"work": run.settings.levels, "next": 7}


def test_a_setting_that_does_not_go_with_the_steps_preset_is_refused_and_kept(loaded):
    loaded.state.change_settings(cuts=3)
    loaded.state.show("vocabulary")
    loaded.window.runner.run()
    assert loaded.state.run.settings.cuts == 3 and "Several cuts need" in loaded.texts()
    loaded.press("Dismiss")


def test_a_failed_save_is_not_said_to_go_on(loaded, tmp_path, answer):
    save(loaded, tmp_path / "nowhere" / "work.compfeat", answer)
    assert loaded.window.statusBar().currentMessage() == ""
    loaded.press("Dismiss")


@pytest.mark.parametrize("way", ["button", "list of jobs", "quitting"])
def test_an_export_stops_while_it_draws(loaded, tmp_path, answer, monkeypatch, way):
    def endless(*_):
        while not threading.Event().wait(0.005):
            checkpoint()

    monkeypatch.setattr(export, "write_sheet", endless)
    loaded.press("Export…")
    dialog = loaded.window.commands.dialog
    answer(tmp_path / "figure.pdf")
    loaded.press("Export…", dialog)
    loaded.press("Cancel" if way == "button" else "Close", dialog)
    if way == "list of jobs":
        loaded.click(loaded.find(QPushButton, loaded.window.sidebar.jobs))
    elif way == "quitting":
        monkeypatch.setattr(documents, "PATIENCE_MS", 0)
        monkeypatch.setattr(questions, "confirm", lambda *_: True)
        monkeypatch.setattr(questions, "save_or_discard", lambda _: "discard")
        loaded.window.close()
        loaded.until(loaded.window.isHidden)
    loaded.settle()
    assert not loaded.window.banner.notices and not (tmp_path / "figure.pdf").exists()


def test_a_figure_is_exported_as_it_was_shown_though_a_run_replaces_its_result(searched):
    searched.press("Export…")
    searched.state.update_run(0, results={"images": searched.state.run.results["images"]})
    searched.press("Copy", searched.window.commands.dialog)
    searched.settle()
    assert not QGuiApplication.clipboard().image().isNull()
    QGuiApplication.clipboard().clear()


def test_a_closed_dialog_is_freed_and_a_picture_past_qts_limit_is_copied(loaded):
    QImageReader.setAllocationLimit(1)  # megabytes
    loaded.press("Export…")
    loaded.press("Copy", dialog := loaded.window.commands.dialog)
    loaded.press("Close", dialog)
    loaded.settle()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    assert QGuiApplication.clipboard().image().width() == round(170 / 25.4 * 300)
    assert not loaded.window.findChildren(export.ExportDialog)
    QGuiApplication.clipboard().clear()


def test_the_window_says_what_a_file_holds_before_it_replaces_it(loaded, tmp_path, answer):
    (path := tmp_path / "notes.compfeat").write_bytes(notes := b"Four years of work")
    save(loaded, path, answer)
    assert path.read_bytes() == notes
    loaded.press("Replace it")
    loaded.settle()
    assert compfeat_core.load(path).run.name == loaded.state.run.name

"""From panes in the window to a lettered plate on the disk."""

import pypdfium2
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

import compfeat_core as compfeat
from compfeat_app.panels.view import View
from compfeat_app.widgets.pane import PaneButton


def offer(user, choice):
    """Presses the button of the first pane in sight, and chooses from its menu."""
    user.click(next(each for each in user.window.findChildren(PaneButton) if each.parent().isVisible()))
    user.choose_from(user.window.commands.pane_menu, choice)
    user.settle()


def previewed(user):
    dialog = user.window.commands.dialog
    user.until(lambda: "mm" in dialog.status.text())
    return dialog


def figures_of(user):
    return [panel.figure for panel in user.state.plates[0].panels]


@pytest.fixture
def collected(searched):
    for step, choice in ("patches", "Add to a New Plate"), ("em", "Add to Plate 1"), ("images", "Add to Plate 1"):
        searched.step(step)
        offer(searched, choice)
    return searched


def test_panes_of_several_steps_are_arranged_and_written_as_one_lettered_pdf(collected, answer, tmp_path):
    user, (first, second, third) = collected, figures_of(collected)
    user.press("Plates…")
    dialog = previewed(user)
    user.click(dialog.editor.later)
    assert figures_of(user) == [second, first, third]
    QTest.keyClick(dialog.editor.list, Qt.Key.Key_Down)
    user.press("Remove", dialog)
    assert figures_of(user) == [second, first]
    user.press("Two columns", dialog)
    previewed(user)
    path = answer(tmp_path / "plate.pdf")
    user.press("Export…", dialog)
    user.until(lambda: "Wrote" in dialog.status.text())
    with pypdfium2.PdfDocument(path) as document:
        [page] = document
        text = page.get_textpage().get_text_range()
        assert page.get_width() == pytest.approx(170 / 25.4 * 72, abs=0.5)
    assert "(a)" in text and "(b)" in text and "(c)" not in text


def test_a_plate_is_saved_with_the_experiment(collected, answer, tmp_path):
    path = answer(tmp_path / "paper.compfeat")
    collected.shortcut(Qt.Key.Key_S)
    collected.settle()
    assert compfeat.load(path).plates == collected.state.plates
    assert len(figures_of(collected)) == 3


def test_one_pane_is_exported_from_its_button(searched):
    searched.step("em")
    offer(searched, "Export This Pane…")
    [panel] = previewed(searched).plate.panels
    assert panel.figure == "em" and panel.placing.pane >= 1


def test_the_dialog_closes_with_its_experiment(collected):
    collected.press("Plates…")
    previewed(collected)
    collected.state.open(None)  # as when New has waited for a slow save
    assert collected.window.commands.dialog is None


def test_a_pane_with_no_figure_says_so(user, qtbot):
    qtbot.addWidget(view := View(user.state))
    button = PaneButton(view)
    view.show()
    with qtbot.waitSignal(user.state.said) as said:
        user.click(button)
    assert said.args == ["There is nothing here to export."]


def test_the_dialog_offers_to_replace_a_strangers_file(loaded, answer, tmp_path):
    (path := answer(tmp_path / "mine.pdf")).write_bytes(b"my own")
    loaded.press("Export…")
    dialog = previewed(loaded)
    loaded.press("Export…", dialog)
    loaded.settle()
    assert "not a figure" in dialog.banner.text.text() and path.read_bytes() == b"my own"
    loaded.press("Replace it", dialog)
    loaded.settle()
    assert path.read_bytes().startswith(b"%PDF") and not loaded.window.banner.notices

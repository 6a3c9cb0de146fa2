import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QInputDialog

import compfeat_core as compfeat
from compfeat_app import cli
from compfeat_app.panels.concordance import Concordance
from compfeat_app.panels.read.panel import VocabularyPanel
from compfeat_app.panels.read.text import shown_text
from compfeat_core.images.samples import FOLDER
from tests.occurrences.book import PAGES, book
from tests.read.typeset import prose

CTRL = Qt.KeyboardModifier.ControlModifier


@pytest.fixture
def panel(user, tmp_path):
    return open_alphabet(user, tmp_path / "book")


def open_alphabet(user, folder):
    user.state.add_run(book(folder))
    user.step("vocabulary")
    user.window.activateWindow()
    user.until(user.window.isActiveWindow)
    user.tab("Alphabet")
    return user.find(VocabularyPanel)


def shown(panel):
    return [shown_text(line) for line in panel.text.list.lines]


def type_names(user, names):
    for name in names:
        QTest.keyClicks(QApplication.focusWidget(), name)
        QTest.keyClick(QApplication.focusWidget(), Qt.Key.Key_Return)
    user.settle()


def test_letters_are_named_in_turn_mended_and_read(user, panel, answer, tmp_path):
    user.tile(panel.listing.grid, 1)
    type_names(user, "ozth")
    assert "Named: 4 of 4 letters" in user.texts()
    user.tile(panel.listing.grid, 4)
    user.press("Split")
    user.settle()
    type_names(user, "x")
    user.tab("Text")
    assert shown(panel) == PAGES["first/1.png"].splitlines()
    written = answer(tmp_path / "book.txt")
    panel.text.export.menu().aboutToShow.emit()
    panel.text.export.menu().actions()[0].trigger()
    user.settle()
    assert written.read_text() == "\f".join(PAGES.values())
    QTest.keyClick(panel.text.editor, Qt.Key.Key_Z, CTRL)
    user.settle()
    assert "□ot" in shown(panel)[1]
    user.menu("Edit", "Undo *")
    assert "zot" in compfeat.transcribe(user.state.run)
    assert user.window.documents.modified


def test_the_page_and_the_concordance_point_at_each_other(user, panel):
    page, concordance = panel.occurrences.page, panel.occurrences.concordance
    user.click(page, page.to_screen.map(QPointF(9, 18)).toPoint())
    user.settle()
    assert panel.chosen == (3,)
    assert [section.title for section in concordance.grid.sections] == [
        "first/1.png (first): 2",
        "second/2.png (second): 1",
    ]
    user.tile(concordance.grid, 2)
    assert user.state.image == 1 and page.mark.getRect() == (20, 12, 10, 12)
    user.press("Reject 1")
    user.settle()
    assert len(concordance.found) == 2 and panel.listing.grid.sections[-1].title == "Rejected"
    user.tile(panel.listing.grid, 2, CTRL)
    user.press("Merge")
    assert len(compfeat.occurrences(user.state.run, entry=2)["piece"]) == 6


def test_a_composition_has_a_concordance(searched, answer, tmp_path):
    searched.tab("Every match")
    concordance, written = searched.find(Concordance), answer(tmp_path / "boxes.csv")
    searched.press("Boxes…")
    searched.settle()
    assert len(written.read_text().splitlines()) - 1 == len(concordance.found) > 0
    searched.tile(concordance.grid, len(concordance.found) - 1)
    assert searched.state.image == concordance.found.images[-1] and not concordance.isVisible()


def test_named_letters_read_other_pages_through_every_door(user, answer, tmp_path, capfd):
    with Image.open(min((FOLDER / "typeset").glob("*.png"))) as page:
        for name, top in (("first", 150), ("second", 450)):
            (tmp_path / name).mkdir()
            page.crop((60, top, 760, top + 300)).save(tmp_path / name / "page.png")
    run = compfeat.learn(tmp_path / "first", "vocabulary", kind="typeset", vocabulary_rounds=3)
    commonest = int(np.bincount(compfeat.occurrences(run)["entry"]).argmax())
    user.state.add_run(run := compfeat.curate(run, names={commonest: "e"}))
    user.step("vocabulary")
    user.tab("Alphabet")
    answer(tmp_path / "second")
    user.press("Read other pages…")
    user.settle()
    text = compfeat.transcribe(user.state.run)
    assert user.state.active == 1 and "e" in text and text != compfeat.transcribe(run)
    assert compfeat.transcribe(compfeat.apply(run, tmp_path / "second")) == text
    compfeat.save(run, file := str(tmp_path / "book.compfeat"))
    assert cli.main(["apply", file, str(tmp_path / "second"), "--out", file]) == 0
    assert compfeat.transcribe(compfeat.load(file)) == text


def test_a_page_is_typed_proofread_and_redrawn(user, typeset_book, monkeypatch):
    user.state.add_run(typeset_book)
    user.step("vocabulary")
    panel = user.find(VocabularyPanel)
    editor, (first, second) = panel.text.editor, (prose(0), prose(1))
    user.type(editor, first[0])
    assert user.state.run.statements and panel.text.list.current == 1
    monkeypatch.setattr(QInputDialog, "getMultiLineText", lambda *_: ("\n".join(first[1:]), True))
    user.press("Paste text…")
    user.settle()
    user.state.turn_image(1)
    user.settle()
    assert shown(panel) == second
    user.click(panel.text.list, panel.text.list.row(2).topLeft() + QPoint(0, 9))
    QTest.keyClick(editor, Qt.Key.Key_Delete)
    QTest.keyClicks(editor, "X\r")
    user.settle()
    assert shown(panel) == [*second[:2], f"X{second[2][1:]}", *second[3:]]
    user.menu("Edit", "Undo Correction")
    user.tab("Blocks")
    view = panel.blocks.view
    for act, (across, down) in ((QTest.mousePress, (0.01, 0.01)), (QTest.mouseRelease, (0.99, 0.61))):
        point = QPointF(across * view.world.width(), down * view.world.height())
        act(view, Qt.MouseButton.LeftButton, pos=view.to_screen.map(point).toPoint())
    user.settle()
    assert compfeat.transcribe(user.state.run, image=2).splitlines() == second[:4]
    user.menu("Edit", "Undo Drawing Blocks")
    assert compfeat.transcribe(user.state.run, image=2).splitlines() == second


def test_lines_that_arrive_after_their_run_has_gone_are_shown_when_it_is_back(user, panel):
    user.tab("Text")
    results = user.state.run.results
    user.state.show_image(1)
    user.state.update_run(0, results={})
    user.settle()
    user.state.update_run(0, results=results)
    user.settle()
    assert not user.window.banner.notices
    assert [line.image for line in panel.text.list.lines] == [1] * len(shown(panel)) != []

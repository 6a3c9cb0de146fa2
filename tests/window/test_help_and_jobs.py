import threading

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QTextCursor
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QPushButton

from compfeat_app.panels.compositions.panel import CompositionsPanel
from compfeat_app.panels.view import View
from compfeat_core.patches.stage import MIXTURE
from tests.window.driver import PLAIN

LARGER = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.ShiftModifier


def click_word(user, word):
    browser = user.window.help_pane.text
    cursor = browser.document().find(word)
    cursor.movePosition(QTextCursor.MoveOperation.Left)
    cursor.movePosition(QTextCursor.MoveOperation.Right, n=2)
    user.click(browser.viewport(), browser.cursorRect(cursor).center())
    user.settle()


def test_help_follows_the_step_and_the_selection_and_its_terms_lead_to_the_glossary(searched):
    read = searched.window.help_pane.text.toPlainText
    searched.press("Help")
    searched.state.focus(select=["2:2"])
    searched.settle()
    assert read().index("What you see") < read().index("Why 2:2 is kept")
    searched.find(CompositionsPanel).inspector.facts.linkActivated.emit("term:worked-example")
    searched.settle()
    assert searched.window.help_pane.text.verticalScrollBar().value() > 0
    assert searched.window.width() == 1366
    click_word(searched, "expected count")
    assert read().startswith("Expected count\nHow many times")
    searched.press("Back")
    searched.settle()
    assert "Why 2:2 is kept" in read()
    searched.step("em")
    assert "Equation 2" in read()
    searched.menu("Help", "Keys")
    searched.settle()
    assert "Ctrl+R: Run" in read()
    searched.shortcut(Qt.Key.Key_F1, PLAIN)
    assert not searched.window.help.isVisible()


def test_larger_text_keeps_the_work_and_the_windows_size(searched):
    run, before = searched.state.run, (searched.window.sidebar.width(), QApplication.font().pointSizeF())
    for key, ratio in ((Qt.Key.Key_Up, 1.2), (Qt.Key.Key_Up, 1.4), (Qt.Key.Key_Down, 1.2), (Qt.Key.Key_Down, 1)):
        searched.shortcut(key, LARGER)
        searched.settle()
        assert abs(searched.window.sidebar.heading.font().pointSizeF() / before[1] - ratio) < 0.01
        assert searched.window.width() == 1366
        assert searched.find(CompositionsPanel).on_image.view.picture
    assert searched.state.run is run and searched.window.sidebar.width() == before[0]


def test_a_deleted_view_hears_no_more_of_its_work(loaded):
    view, released, heard = View(loaded.state), threading.Event(), []
    view.deleteLater()
    view.fetch("part", lambda _: released.wait(5), heard.append, heard.append)
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    released.set()
    loaded.settle()
    assert not heard


def test_each_job_has_its_own_cancel_and_escape_cancels_none(loaded, monkeypatch):
    def held(run, settings, job):
        while not released.wait(0.01):
            job.check()
        return make(run, settings, job)

    def cancels():
        return [each for each in loaded.window.sidebar.jobs.findChildren(QPushButton) if each.isVisible()]

    released, make = threading.Event(), MIXTURE.make
    monkeypatch.setattr(MIXTURE, "make", held)
    loaded.state.change_settings(levels=2)
    for step in ("compositions", "stability", "features"):
        loaded.state.show(step)
        loaded.click(loaded.window.sidebar.run)
    QTest.keyClick(loaded.window, Qt.Key.Key_Escape)
    assert "Compositions\nWaiting: Stability\nWaiting: Features" in loaded.texts()
    loaded.click(cancels()[1])
    assert "Compositions\nWaiting: Features" in loaded.texts()
    loaded.click(cancels()[0])
    loaded.until(lambda: len(cancels()) == 1)
    released.set()
    loaded.settle()
    assert not cancels()
    assert [loaded.state.run.status(name) for name in ("stability", "map")] == ["missing", "done"]


def test_the_marker_of_a_match_goes_with_its_composition(searched):
    panel = searched.find(CompositionsPanel)
    searched.tile(panel.inspector.matches, 0)
    assert panel.on_image.view.mark is not None
    searched.tile(panel.levels.grid, panel.levels.grid.sections[1].items[0])
    assert panel.on_image.view.mark is None


def test_a_fault_in_a_view_that_appears_is_reported(loaded, qtbot):
    class Faulty(View):
        def refresh(self):
            [].index(0)

    qtbot.addWidget(view := Faulty(loaded.state))
    with qtbot.captureExceptions() as faults:
        view.show()
    view.hide()
    assert [kind for kind, *_ in faults] == [ValueError]

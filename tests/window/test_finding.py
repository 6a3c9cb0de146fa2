from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest

import compfeat_core as compfeat
from compfeat_app.dialogs import questions
from compfeat_app.panels.find import FindPanel
from tests.find.planted import all_found, write_pages
from tests.window.driver import LEFT, PLAIN


def drag(view, left, top, width, height):
    start, end = (view.to_screen.map(QPointF(*at)).toPoint() for at in ((left, top), (left + width, top + height)))
    QTest.mousePress(view, LEFT, PLAIN, start)
    QTest.mouseMove(view, (start + end) / 2)
    QTest.mouseRelease(view, LEFT, PLAIN, end)


def hits(state):
    return list(state.run.hits.rows(state.run.corpus))


def test_a_dragged_box_finds_its_copies_and_marks_refine_the_search(user, tmp_path, monkeypatch):
    copies, state = write_pages(tmp_path / "pages"), user.state
    user.window.runner.add_images([str(tmp_path / "pages")], kind="handwriting")
    user.settle()
    user.step("hits")
    user.run()
    panel = user.find(FindPanel)
    assert "Drag a box" in user.texts() and not panel.right.isEnabled()
    drag(panel.page, *copies[0][1:])
    user.settle()
    first = hits(state)
    assert all_found(first, copies)

    rank = next(rank for rank, hit in enumerate(first) if hit.image == "1.png")
    user.tile(panel.grid, rank)
    assert state.image == 1 and panel.page.mark.getRect() == first[rank][2:6]
    user.press("Right")
    user.settle()
    assert hits(state)[1][1:] == (*first[rank][1:6], 1)

    user.tile(panel.grid, 6)
    wrong = hits(state)[6]
    user.window.activateWindow()
    user.until(user.window.isActiveWindow)
    QTest.keyClick(panel.grid, Qt.Key.Key_W)
    user.settle()
    assert "1 right, 1 wrong" in user.texts() and list(panel.grid.selected) == [6]
    assert hits(state) == compfeat.find(tmp_path / "pages", first[:1], right=[first[rank]], wrong=[wrong])

    user.shortcut(Qt.Key.Key_Z)
    user.settle()
    assert hits(state)[6] == wrong
    marked = hits(state)
    state.focus(image=1)
    user.settle()
    drag(panel.page, 30, 30, 60, 30)
    user.settle()
    assert panel.searches.currentText() == "Search 2" and hits(state)[: len(marked)] == marked
    monkeypatch.setattr(questions, "text", lambda *_: "<b>other</b>")
    user.choose_from(panel.more.menu(), "Rename*")
    user.settle()
    user.press("Add a place")
    drag(panel.page, 100, 60, 60, 30)
    user.settle()
    rows = [row for row in compfeat.summary(state.run)["hits"] if row["mark"] == "right"]
    assert [(row["name"], row["left"]) for row in rows] == [("Search 1", first[rank].left), ("<b>other</b>", 100)]
    user.choose_from(panel.more.menu(), "Remove It")
    user.settle()
    assert hits(state) == marked
    user.choose_from(panel.more.menu(), "Clear Its Marks")
    user.settle()
    assert hits(state) == first

    state.change_settings(exclude=("0.png",))  # the example's own page
    user.run()
    assert not hits(state) and panel.isVisible()

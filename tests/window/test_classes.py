from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

import compfeat_core as compfeat
from compfeat_app.panels.classify import ClassesPanel
from tests.classify.making import shape_folder


def test_labels_by_typing_by_key_and_by_dragging_are_followed_undone_and_saved(user, answer, tmp_path):
    answer(shape_folder(tmp_path / "shapes", 12, 0))
    user.press("Open a folder of images…")
    user.settle()
    user.step("classes")
    user.run()
    panel, state = user.find(ClassesPanel), user.state
    grid, names = panel.gallery.grid, state.run.corpus.names
    assert "at least two classes" in user.texts()

    def labels():
        found = state.run.classes
        return {names[image]: found.names[of] for image, of in enumerate(found.labels) if of >= 0}

    for image in ("cross-00.png", "ell-01.png", "wedge-02.png"):
        user.tile(grid, names.index(image))
        user.type(panel.name, image.partition("-")[0])
        user.settle()
    assert all(row["image"].startswith(row["class"]) for row in compfeat.summary(state.run)["classes"])
    assert panel.why.figure.view.sheet.title.startswith(f"Why {names[state.image]} is")

    user.tile(grid, names.index("ell-04.png"))
    QTest.keyClick(grid, "e")
    user.settle()
    start, target = grid.place_of(names.index("wedge-05.png")).center().toPoint(), panel.classes
    end = grid.mapFromGlobal(target.viewport().mapToGlobal(target.visualItemRect(target.item(2)).center()))
    QTest.mousePress(grid, Qt.MouseButton.LeftButton, pos=start)
    QTest.mouseRelease(grid, Qt.MouseButton.LeftButton, pos=end)
    user.settle()
    assert len(labels()) == 5 and all(image.startswith(name) for image, name in labels().items())

    for key, count in (("Undo*", 4), ("Redo*", 5)):
        user.menu("Edit", key)
        user.settle()
        assert len(labels()) == count and state.run.status("classes") == "done"
    compfeat.save(state.experiment, tmp_path / "saved.compfeat")
    assert len(compfeat.load(tmp_path / "saved.compfeat").run.statements["classes"]) == 5

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest

from compfeat_app.panels.figure_view import FigureView
from compfeat_app.panels.restore import BeforeAfterView
from tests.making import blobs, folder_of
from tests.window.driver import LEFT, PLAIN


def test_a_brush_stroke_fills_a_scratch_in_and_damage_ranks_the_methods(user, answer, tmp_path):
    scratched = (clean := 60 + blobs(0, (60, 80)) // 2).copy()
    scratched[30, 20:60] = 255
    answer(folder_of(tmp_path / "photos", [scratched]))
    user.press("Open a folder of images…")
    user.settle()
    user.step("restore")
    user.run()
    view = user.find(BeforeAfterView)
    assert np.array_equal(view.made.before[..., 0], scratched) and view.made.after[30, 40, 0] > 240
    user.press("Brush")
    start, end = (view.picture.to_screen.map(QPointF(x, 30.5)).toPoint() for x in (19, 61))
    QTest.mousePress(view.picture, LEFT, PLAIN, start)
    QTest.mouseMove(view.picture, (start + end) / 2)
    QTest.mouseRelease(view.picture, LEFT, PLAIN, end)
    user.settle()
    assert np.abs(view.made.after[30, 20:60, 0] - clean[30, 20:60].astype(int)).max() < 8
    QTest.keyClick(view.wipe, Qt.Key.Key_End)
    assert view.picture.picture.pixels[30, 40, 0] == 255
    user.shortcut(Qt.Key.Key_Z)
    user.settle()
    assert view.made.after[30, 40, 0] > 240

    user.tab("Damage my photograph")
    scores = dict(user.find(FigureView).view.sheet.table.rows)
    assert abs(scores["Nothing done"] - 20 * np.log10(255 / 25)) < 0.5
    assert scores["Compfeat, not told the noise"] > scores["Peer: Gaussian blur"] > scores["Nothing done"]

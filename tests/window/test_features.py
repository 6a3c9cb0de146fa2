import numpy as np
from PySide6.QtCore import QPointF

import compfeat_core as compfeat
from compfeat_app.panels.features import FeaturesPanel
from tests.invariance.making import saved, scene


def test_from_two_folders_to_a_map_neighbours_and_a_matrix(user, answer, tmp_path):
    lying = [scene((56, 56), seed, (1.5, 5)) for seed in range(5)]
    saved(tmp_path / "grains", [lying[0][2:, 2:]])
    saved(tmp_path / "grains" / "lying", lying)
    saved(tmp_path / "grains" / "upright", [scene((56, 56), seed, (5, 1.5)) for seed in range(10, 15)])
    saved(tmp_path / "grains" / "stray", [scene((56, 56), 9, (3, 3))])
    answer(tmp_path / "grains")
    user.press("Open a folder of images…")
    user.settle()
    user.step("features")
    user.run()
    panel = user.find(FeaturesPanel)
    assert "accuracy of 100.0%" in user.texts() and "That is better than chance" in user.texts()
    assert all(words in user.texts() for words in ("independent images: stray", "near copies", "Unlabelled"))

    plot, likeness = panel.map.view.panes[0].canvas.graph, user.state.run.map
    plot.grab()  # pyqtgraph fits its range when it is first painted
    point = plot.getPlotItem().vb.mapViewToScene(QPointF(*likeness.places[7]))
    user.click(plot.viewport(), plot.mapFromScene(point))
    user.settle()
    assert user.state.image == 7 and panel.neighbours.view.sheet.panes[1].items == tuple(likeness.neighbours[7])
    user.tile(panel.neighbours.view.panes[1].grid, int(likeness.neighbours[7, 0]))
    assert user.state.image == likeness.neighbours[7, 0]

    path = answer(tmp_path / "matrix.npz")
    user.choose_from(panel.own.menu(), "NumPy arrays (.npz)…")
    user.settle()
    with np.load(path) as written:
        np.testing.assert_array_equal(written["features"], compfeat.feature_matrix(user.state.run).features)

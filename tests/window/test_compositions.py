"""The first view of the compositions, and what it hides until asked."""

from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QAbstractButton, QAbstractSlider, QComboBox, QLineEdit, QScrollBar, QTabBar, QWidget

from compfeat_app.panels.compositions.panel import CompositionsPanel


def listed(grid):
    return {section.items[at] for section in grid.sections for at in range(section.count)}


def test_the_first_view_is_simple_and_says_what_it_hides(searched):
    panel, hierarchy = searched.find(CompositionsPanel), searched.state.run.hierarchy
    kinds = QAbstractButton | QAbstractSlider | QComboBox | QLineEdit | QTabBar
    visible = [each for each in panel.findChildren(QWidget) if each.isVisible() and not isinstance(each, QScrollBar)]
    assert sum(isinstance(each, kinds) for each in visible) <= 13
    grid, plain = panel.levels.grid, hierarchy.plain(2) & hierarchy.level(2).kept
    assert f"{plain.sum()} plain" in grid.sections[1].note and not grid.sections[1].label(0)
    assert not any(hierarchy.plain(ref.order)[ref.rank] for ref in listed(grid))

    image = panel.on_image.view
    searched.click(image, image.to_screen.map(QPointF(100, 75)).toPoint())
    searched.settle()
    before = listed(panel.inspector.spot)
    assert before <= listed(grid)
    searched.choose(panel.levels.which, "All kept")
    searched.press("Numbers")
    assert listed(grid) == set(hierarchy.kept_refs) and grid.sections[1].label(0).startswith("#1")
    assert listed(panel.inspector.spot) > before


def test_the_level_filter_does_not_outlive_its_images(searched):
    levels = searched.find(CompositionsPanel).levels
    searched.choose(levels.level, "Level 2")
    searched.window.runner.add_images(["sample:natural/camera.png"])
    searched.settle()
    searched.state.change_settings(levels=2, patches="thesis")
    searched.run()
    assert levels.level.currentText() == "All levels"

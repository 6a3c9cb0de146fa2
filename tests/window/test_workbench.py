"""Inspecting, experimenting, comparing and publishing."""

import csv
import time
from fractions import Fraction

import numpy as np
import pypdfium2
import pytest
from PIL import Image
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QGuiApplication
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel, QPushButton

import compfeat_core
from compfeat_app.panels.compositions.panel import CompositionsPanel
from compfeat_app.panels.compositions.two_runs import TwoRunsPanel
from compfeat_app.session.steps import STEPS
from compfeat_app.widgets import theme
from compfeat_app.widgets.layouts import Splitter
from compfeat_core.compositions.hierarchy import Ref
from tests.making import ODD_NAME, words_of


def slant(glyph):
    """The correlation of its ink's height with its distance from the left."""
    rows, columns = np.nonzero(glyph == 0)
    return np.corrcoef(-rows, columns)[0, 1] if len(set(rows)) > 4 and len(set(columns)) > 1 else 0


def export(user, figure, format, path, answer):
    user.press("Export…")
    dialog = user.window.commands.dialog
    user.settle()
    user.choose(dialog.figure, figure)
    user.until(lambda: " mm" in dialog.status.text())
    user.choose(dialog.format, format)
    user.press("Two columns", dialog)
    user.until(lambda: " mm" in dialog.status.text())
    answer(path)
    user.press("Export…", dialog)
    user.settle()
    user.press("Close", dialog)
    return path


def page_text(path):
    with pypdfium2.PdfDocument(path) as document:
        return " ".join(page.get_textpage().get_text_range() for page in document), document[0].get_width()


def test_a_newcomers_path_by_mouse_alone(user, tmp_path, answer):
    user.sample("Handwriting")
    user.state.change_settings(levels=4)  # only to be quick
    user.run()
    panel, hierarchy = user.find(CompositionsPanel), user.state.run.hierarchy

    strokes = [Ref(4, int(rank)) for rank in hierarchy.level(4).kept_ranks]
    stroke = next(ref for ref in strokes if slant(hierarchy.glyph(ref)) > 0.6 and hierarchy.pruned_by(ref))
    user.choose(panel.levels.which, "All kept")
    user.tile(panel.levels.grid, stroke)
    assert len(panel.on_image.view.picture.outlines[0].segments)

    user.tile(panel.inspector.matches, 1)
    view = panel.on_image.view
    mark = view.mark.toRect()
    found = user.state.run.corpus.pixels(user.state.image)[
        mark.top() : mark.bottom() + 1, mark.left() : mark.right() + 1
    ]
    assert np.nanmean(abs(found - hierarchy.glyph(stroke))) < 0.15
    assert view.rect().contains(view.to_screen.mapRect(view.mark).toRect())

    user.tab("Neighbours")
    user.tile(panel.inspector.neighbours, hierarchy.pruned_by(stroke)[0])
    assert f">4:{stroke.rank + 1}</a> ranks better and lies at distance" in panel.inspector.facts.text()

    user.step("compare")
    compare = user.find(TwoRunsPanel)
    user.choose_from(compare.choose.menu(), "The natural sample")
    user.settle()
    assert [name.text() for name in compare.names] == ["A: handwriting sample", "B: natural sample"]
    assert [level.order for level in compare.comparison.levels] == [2, 3, 4]
    assert "scales differ" in compare.warnings.text()

    text, points = page_text(export(user, "Comparison with natural sample", "PDF (vector)", tmp_path / "f.pdf", answer))
    assert points / 72 * 25.4 == pytest.approx(170, abs=0.1)
    assert "handwriting sample" in text


def test_a_copy_of_a_run_is_compared_with_it_and_plain_ones_can_be_hidden(searched):
    user, state = searched, searched.state
    user.menu("Run", "Duplicate This Run")
    user.window.runner.add_images(["sample:natural/camera.png"])
    user.settle()
    for index in (1, 0, 2, 0):
        state.activate(index)
        assert index == 2 or state.other_index == 1 - index
    user.step("compare")
    compare = user.find(TwoRunsPanel)
    before = compare.grids[0].sections[0].count
    user.tile(compare.grids[0], item := compare.grids[0].sections[1].items[4])
    assert list(compare.grids[1].selected) == [item]
    assert state.figures.select == (f"3:{state.run.hierarchy.level(3).kept_ranks[4] + 1}",)
    user.press("Hide plain", compare)
    user.settle()
    assert compare.grids[0].sections[0].count == before - compare.comparison.levels[0].plain.sum() < before


def test_a_run_with_no_result_beside_a_stale_one_says_what_to_do(searched):
    searched.menu("Run", "Duplicate This Run")
    searched.state.update_run(0, settings=searched.state.run.changed(radius="1/6").settings)
    searched.state.update_run(1, results={"images": searched.state.run.results["images"]})
    searched.step("compare")
    searched.settle()
    assert "Press Run" in searched.texts() and not searched.window.banner.notices


def test_scoring_a_comparison_can_be_cancelled_and_begun_again(searched, monkeypatch):
    def endless(first, second, job):
        while True:
            job.check()
            time.sleep(0.01)

    user = searched
    user.step("compare")
    compare = user.find(TwoRunsPanel)
    with monkeypatch.context() as slow:
        slow.setattr("compfeat_app.panels.compositions.two_runs.compare_runs", endless)
        user.menu("Run", "Duplicate This Run")
        user.until(compare.cancel.isVisible)
        user.press("Cancel", compare)
        user.settle()
    assert compare.comparison is None
    assert "cancelled" in user.texts()
    user.press("Score again")
    user.settle()
    assert compare.content.isVisible()
    assert not compare.cancel.isVisible()
    assert not compare.again.isVisible()


@pytest.mark.parametrize(("enlarged", "margin"), [(1, 0), (2, 0.1)])
def test_the_overlay_lands_on_planted_pixels(user, tmp_path, enlarged, margin):
    """On the very screen, in a lopsided image, also when it was reduced or cropped."""
    corners = [(6, 9), (6, 90), (21, 51), (36, 15)]
    picture = np.ones((48, 120), bool)
    for row, column in corners:
        picture[row + 1 : row + 3, column : column + 6] = False  # two patches of code 448
    padded = np.pad(picture, [(6, 6), (15, 15)] if margin else 0, constant_values=True)
    Image.fromarray(np.kron(padded, np.ones((enlarged, enlarged), bool))).save(tmp_path / "planted.png")
    user.window.documents.bring([str(tmp_path / "planted.png")])
    user.state.change_settings(patches="thesis", levels=2, max_side=120, crop=margin)
    user.run()
    panel, hierarchy = user.find(CompositionsPanel), user.state.run.hierarchy
    edge = [[0, 0, 7], [0, 1, 7]]
    user.choose(panel.levels.which, "All kept")
    user.tile(panel.levels.grid, Ref(2, hierarchy.level(2).cells.tolist().index(edge)))

    planted = np.zeros(picture.shape, bool)
    for row, column in corners:
        planted[row : row + 3, column : column + 6] = True
    view = panel.on_image.view
    for backdrop in ("binary", "original"):
        user.state.focus(backdrop=backdrop)
        user.settle()
        screen = view.grab().toImage()
        points = [view.to_screen.map(QPointF(x + 0.5, y + 0.5)) for y, x in np.ndindex(picture.shape)]
        colours = np.array([screen.pixelColor(int(at.x()), int(at.y())).getRgb()[:3] for at in points])
        assert np.array_equal(np.ptp(colours, axis=1).reshape(picture.shape) > 30, planted)
        assert np.array_equal(colours.min(axis=1).reshape(picture.shape) > 150, picture)

    user.click(view, view.to_screen.map(QPointF(92.5, 7.5)).toPoint())
    user.settle()
    assert panel.inspector.spot.place_of(panel.inspector.selection[0])


def test_the_selection_is_shared_by_every_view(searched):
    panel, hierarchy = searched.find(CompositionsPanel), searched.state.run.hierarchy
    first, second = (Ref(3, int(rank)) for rank in hierarchy.level(3).kept_ranks[-2:])
    searched.choose(panel.levels.which, "All kept")
    searched.tile(panel.levels.grid, first)
    QTest.keyClick(panel.levels.grid, Qt.Key.Key_Right)
    assert list(panel.levels.grid.selected) == [second]
    searched.tile(panel.levels.grid, first, Qt.KeyboardModifier.ControlModifier)
    assert len({colour for colour, _ in panel.on_image.view.picture.legend}) == 2

    searched.tab("Parts")
    tree = panel.inspector.tree
    searched.click(tree.viewport(), tree.visualItemRect(tree.topLevelItem(0).child(0)).center())
    assert list(panel.levels.grid.selected) == hierarchy.parts(first)[:1]
    searched.tile(panel.inspector.wholes, first)

    searched.tab("Table")
    current = panel.table.table.currentIndex()
    assert [current.siblingAtColumn(at).data() for at in (1, 2)] == ["3", str(first.rank + 1)]
    searched.tab("Hierarchy")
    canvas = panel.map.canvas
    searched.click(canvas, canvas.to_screen.map(canvas.plan.place(second).center()).toPoint())
    assert searched.state.figures.select == (f"3:{second.rank + 1}",)


def test_the_table_sorts_and_filters(searched):
    searched.tab("Table")
    table, level = searched.find(CompositionsPanel).table, searched.state.run.hierarchy.level(4)
    QTest.keyClicks(table.query, "level = 4, count >= 5")
    assert table.table.listing.rowCount() == (level.expected_count >= 5).sum()
    header = table.table.horizontalHeader()
    searched.click(header.viewport(), QPointF(header.sectionViewportPosition(7) + 20, 8).toPoint())
    counts = [
        float(table.table.listing.index(row, 7).data().replace(",", ""))
        for row in range(table.table.listing.rowCount())
    ]
    assert counts == sorted(counts)


def test_every_way_of_overlaying_and_arrow_keys_through_images(searched):
    on_image = searched.find(CompositionsPanel).on_image
    searched.press("Options")
    washes = set()
    for style in ("heat", "posterior", "states", "outlines"):
        searched.choose(on_image.style_controls.fields["overlay"], style)
        washes.add(on_image.view.picture.wash.tobytes())
    assert len(washes) == 4
    on_grid = (on_image.view.picture.wash[..., 3] > 0).sum()
    searched.press("All alignments")
    searched.settle()
    assert (on_image.view.picture.wash[..., 3] > 0).sum() > on_grid
    searched.state.focus(image=1)
    QTest.keyClick(on_image.view, Qt.Key.Key_Left)
    searched.settle()
    assert on_image.view.picture.title == "rocket.png"


def test_moving_the_radius_resparsens_without_a_recount(searched, photos):
    before = searched.state.run.hierarchy
    slider = searched.window.sidebar.form.fields["radius"].slider
    QTest.keyClick(slider, Qt.Key.Key_PageUp)
    searched.settle()
    after = searched.state.run.hierarchy
    assert searched.state.run.settings.radius == Fraction(3, 8)
    assert after.level(2).probability is before.level(2).probability
    assert after.level(2).kept.sum() < before.level(2).kept.sum()
    titles = [section.title for section in searched.find(CompositionsPanel).levels.grid.sections]
    assert ["stale" in title for title in titles[1:4]] == [False, True, True]

    assert searched.statuses()[-1] == "stale"
    searched.menu("Edit", "Undo *")
    searched.settle()
    assert searched.statuses()[-1] == "done"
    searched.menu("Edit", "Redo *")
    searched.settle()
    searched.run()
    fresh = compfeat_core.learn(photos, patches="thesis", levels=4, radius="3/8")
    assert compfeat_core.summary(searched.state.run) == compfeat_core.summary(fresh)

    searched.menu("Edit", "Copy as Command")
    words = words_of(QGuiApplication.clipboard().text())
    assert words[:3] == ["compfeat", "run", str(photos)]
    assert words[words.index("--radius") + 1] == "3/8"


def test_a_hierarchy_is_applied_to_other_images(searched, photos, tmp_path, answer):
    (other := tmp_path / "other").mkdir()
    (photos / "camera.png").rename(other / "camera.png")
    learned = searched.state.run.hierarchy.level(3)
    answer(other)
    searched.menu("Run", "Apply What It Learned to a Folder…")
    searched.settle()
    applied = searched.state.run.hierarchy.level(3)
    assert np.array_equal(applied.cells, learned.cells)
    assert not np.allclose(applied.probability, learned.probability)
    assert searched.find(CompositionsPanel).on_image.view.picture.title == "camera.png"


def test_a_file_name_stays_text(user, photos, tmp_path, answer):
    (photos / "camera.png").rename(photos / ODD_NAME)
    user.window.documents.bring([str(photos / ODD_NAME)])
    user.state.change_settings(levels=2, patches="thesis")
    user.run()
    showing = [each for each in user.window.findChildren(QLabel) if ODD_NAME in each.text()]
    assert showing
    assert all(each.textFormat() == Qt.TextFormat.PlainText for each in showing)

    assert ODD_NAME in page_text(export(user, "Overlay on an image", "PDF (vector)", tmp_path / "o.pdf", answer))[0]
    with export(user, "Strongest matches", "CSV (the numbers)", tmp_path / "m.csv", answer).open(
        encoding="utf-8-sig"
    ) as file:
        assert {row["image"] for row in csv.DictReader(file)} == {f"'{ODD_NAME}"}
    answer(tmp_path / "report.pdf")
    user.menu("File", "Write a PDF Report…")
    user.settle()
    assert ODD_NAME in page_text(tmp_path / "report.pdf")[0]


def test_a_figure_is_copied_at_its_resolution(searched):
    searched.shortcut(Qt.Key.Key_E)
    dialog = searched.window.commands.dialog
    searched.settle()
    searched.choose(dialog.figure, "Level 2, kept")
    searched.press("One column", dialog)
    searched.type(dialog.form.fields["dpi"], "254")
    searched.press("Copy", dialog)
    searched.settle()
    assert QGuiApplication.clipboard().image().width() == 850
    QGuiApplication.clipboard().clear()


def test_every_step_fits_a_small_screen_and_explains_its_settings(searched):
    for step in STEPS:
        searched.step(step)
        least = searched.window.minimumSizeHint()
        assert least.width() <= 1366 and least.height() <= 700, step
        fields = searched.window.sidebar.form.fields.values()
        assert all(field.toolTip() for field in fields) and sum(field.isVisible() for field in fields) <= 3
        buttons = [each for each in searched.window.findChildren(QPushButton) if each.isVisible()]
        assert all(each.width() >= each.minimumSizeHint().width() for each in buttons)


def test_the_theme_and_the_layout_are_remembered_and_the_layout_can_be_reset(launch, photos):
    def splitter(user):
        user.window.documents.bring([str(photos)])
        user.settle()
        return user.window.findChild(Splitter, "images-lists")

    first = launch()
    usual = (moved := splitter(first)).sizes()
    moved.moveSplitter(300, 1)
    first.choose_from(first.window.menus.menus["Theme"], "Dark")
    first.window.close()
    theme.apply("light")

    second = launch()
    assert QColor(second.window.grab().toImage().pixel(5, 400)).lightness() < 60
    assert (again := splitter(second)).sizes()[0] == pytest.approx(300, abs=5)
    second.menu("View", "Reset the Layout")
    assert again.sizes()[0] / sum(again.sizes()) == pytest.approx(usual[0] / sum(usual), abs=0.1)

"""From folders to findings, with no script."""

import csv

from compfeat_app.panels.compare import GroupsPanel
from compfeat_app.panels.compositions.panel import CompositionsPanel
from compfeat_app.panels.sweep import SweepHeader
from compfeat_app.widgets.plot_pane import PlotPane
from tests.compare.making import three_folders
from tests.window.test_workbench import export, page_text


def test_three_folders_give_a_figure_and_a_table(user, answer, tmp_path):
    first, *others = three_folders(tmp_path / "groups")
    answer(first)
    user.press("Open a folder of images…")
    user.settle()
    user.state.change_settings(levels=3, patches="thesis")
    user.step("groups")
    for folder in others:
        answer(folder)
        user.press("Add a folder as a group…")
        user.settle()
    assert len(user.state.runs) == 1
    assert "3 groups: upright (12), lying (12), round (12)" in user.texts()
    user.run()
    panel, found = user.find(GroupsPanel), user.state.run.differences
    assert "random halves of upright, as a control: none" in user.texts()

    user.choose(panel.which, "Commonest in lying")
    table = panel.table
    assert table.isColumnHidden(1) and "The control repeats the test" in user.texts()
    user.press("Numbers")
    user.settle()
    user.tab("On the image")
    assert panel.on_image.selection == [found.ref(table.listing.rows[0])]
    user.tab("Matches")
    user.click(table.viewport(), table.visualRect(table.model().index(1, 1)).center())
    user.settle()
    row = table.listing.rows[1]
    assert user.state.figures.select == (table.model().index(1, 1).data(),)
    assert found.differs[row] and found.between.rates[row].argmax() == 1
    assert [section.title.partition(":")[0] for section in panel.matches.sections[1:]] == ["upright", "lying", "round"]
    user.tile(panel.matches, panel.matches.sections[2].items[0])
    assert panel.on_image.isVisible()
    assert user.state.run.corpus.groups[user.state.image] == "lying"

    title = "What tells the groups apart"
    text, _ = page_text(export(user, title, "PDF (vector)", tmp_path / "figure.pdf", answer))
    assert "Commonest in upright" in text and "round (12 images)" in text
    export(user, title, "CSV (the numbers)", tmp_path / "table.csv", answer)
    with (tmp_path / "table.csv").open(encoding="utf-8-sig") as file:
        assert [float(line["p"]) for line in csv.DictReader(file)] == found.between.p.tolist()
    assert user.window.minimumSizeHint().width() <= 1366 and user.window.minimumSizeHint().height() <= 700

    user.state.change_settings(min_count=1_000_000)
    user.run()
    assert "0 of 0 compositions" in user.texts()
    assert not table.model().rowCount()


def test_a_sweep_marks_the_compositions_and_filters_them(searched):
    user = searched
    user.step("stability")
    header = user.find(SweepHeader)
    user.type(header.values, "1/3, 1/2")
    assert user.state.run.settings.vary == ("radius=1/3, 1/2",)
    user.run()
    assert user.find(PlotPane).plot.x_label == "radius"

    user.step("compositions")
    levels = user.find(CompositionsPanel).levels
    user.choose(levels.which, "All kept")
    user.press("Numbers")
    before = levels.grid.sections[3].count
    assert "in 50%" in "".join(map(levels.grid.sections[3].label, range(before)))
    user.type(levels.stable.fields["min_stability"].box, "0.9")
    user.settle()
    section = levels.grid.sections[3]
    assert 0 < section.count < before
    assert all("in 100%" in section.label(index) for index in range(section.count))

    user.step("stability")
    user.choose_from(header.remove.menu(), "radius=1/3, 1/2")
    assert user.window.sidebar.steps["stability"].status == "stale"

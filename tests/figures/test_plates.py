"""Plates, a user's own Axes, and the words that go with the figures."""

import io
import re
import threading

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

import compfeat_core as compfeat
from compfeat_app import cli
from compfeat_core.errors import Cancelled
from compfeat_core.figures.layout import Layout
from compfeat_core.figures.paper.draw import sheet_figure
from compfeat_core.figures.sheets import Plot, Series, Sheet, Tiles
from compfeat_core.pipeline import named


def words(figure):
    figure.draw_without_rendering()
    return " ".join(text.get_text() for text in figure.findobj(Text))


def pixels(path):
    with Image.open(path) as image:
        return np.asarray(image)


def test_a_plate_letters_its_panels_and_keeps_a_heading_as_typed(learned):
    figure = compfeat.figure(learned, ["level-2", (learned, "level-3", {"title": "$x$ <b>"}), "em.1"], width=170)
    assert set(re.findall(r"\(([a-z])\)", words(figure))) == {"a", "b", "c"}
    assert "$x$ <b>" in words(figure)
    assert figure.get_figwidth() * 25.4 == pytest.approx(170)
    assert figure.get_figheight() * 25.4 <= 247


def test_the_command_python_and_a_saved_plate_draw_the_same(learned, saved, tmp_path):
    panels = ["level-2", "overlay,select=2:1,image=2,span=0.5", "em.1"]
    command, python, kept = (tmp_path / f"{name}.png" for name in ("command", "python", "kept"))
    assert cli.main(["export", str(saved), *panels, "--dpi", "100", "--out", str(command)]) == 0
    compfeat.export(learned, panels, python, dpi=100)
    compfeat.save(compfeat.with_plate(learned, panels, dpi=100), tmp_path / "paper.compfeat")
    compfeat.export(compfeat.load(tmp_path / "paper.compfeat"), "plate-1", kept)
    np.testing.assert_array_equal(pixels(command), pixels(python))
    np.testing.assert_array_equal(pixels(kept), pixels(python))


def test_a_slide_is_sixteen_by_nine(learned):
    width, height = compfeat.figure(learned, ["level-2", "em.1"], slide=True).get_size_inches()
    assert width / height == pytest.approx(16 / 9, abs=0.01)


@pytest.mark.parametrize(("panel", "cause"), [("em.99", "no pane 99"), ("level-9", "level-9"), ("em,tpo=3", "tpo")])
def test_a_bad_panel_is_named(learned, panel, cause):
    with pytest.raises(compfeat.CompfeatError, match=cause):
        compfeat.figure(learned, ["level-2", panel])


def test_a_pane_is_drawn_into_the_users_axes_and_no_other(learned):
    mine, other = Figure().subplots(1, 2)
    compfeat.figure(learned, "em.1", ax=mine)
    assert mine.lines and mine.get_xlabel() and mine.get_ylabel()
    assert not other.has_data()


def test_all_writes_each_figure_no_taller_than_a_page(learned, tmp_path):
    compfeat.export(learned, "all", tmp_path / "all", format="png", dpi=72)
    written = {path.stem: pixels(path) for path in (tmp_path / "all").iterdir()}
    assert {"patches", "em", "hierarchy", "level-3"} <= set(written) <= set(compfeat.figure_names(learned))
    assert max(map(len, written.values())) <= 247 / 25.4 * 72 + 1


def test_results_are_pictures_in_a_notebook(learned):
    hierarchy = learned.hierarchy
    for shown in learned, hierarchy, hierarchy.level(2), hierarchy.composition("2:1"):
        assert pixels(io.BytesIO(shown._repr_png_())).std() > 0


def test_the_methods_name_what_was_changed_and_every_work_cited_is_listed(learned):
    run = learned.changed(radius="1/7").compute("levels")
    paragraph, bibtex = compfeat.methods(run), compfeat.references(run)
    assert "1/7" in paragraph and "1/7" not in compfeat.methods(learned)
    assert "Harrison" in paragraph and "Harrison" in bibtex
    assert all(year in bibtex for year in re.findall(r"\b(?:19|20)\d\d\b", paragraph))


@pytest.mark.parametrize(
    ("words", "idle"),
    [
        ("em --top 4 --backdrop original --width 85 --out a.png", "--top, --backdrop"),
        ("level-2 --top 4 --width 85 --out a.csv", "--top, --width"),
        ("level-2 --slide --width 85 --dpi 90 --out a.pdf", "--width, --dpi"),
        ("level-2,image=2 overlay,image=2 --top 4 --dpi 60 --out a.png", "level-2,image"),
        ("overlay --state 2 --against 1 --dpi 60 --out a.png", "--state, --against"),
        ("level-2,span=0.5,against=1 --dpi 60 --out a.png", "level-2,span, level-2,against"),
        ("methods --font-size 9", "--font-size"),
        ("list --out a.txt", "--out"),
        ("level-2 --top 4 --columns 2 --dpi 60 --out a.png", ""),
    ],
)
def test_a_flag_with_no_effect_is_named(saved, tmp_path, monkeypatch, capsys, words, idle):
    monkeypatch.chdir(tmp_path)
    assert cli.main(["export", str(saved), *words.split()]) == 0
    named = re.findall(r"(?:compfeat: |, )([\w,-]+)(?=, |: no effect)", capsys.readouterr().err)
    assert sorted(named) == sorted(filter(None, idle.split(", ")))


def test_python_hears_of_it_too(learned):
    with pytest.warns(UserWarning, match="--top: no effect"):
        compfeat.figure(learned, "em.1", top=3)


def test_python_hears_of_a_figure_that_is_passed_over_or_stale(learned, tmp_path, monkeypatch):
    with pytest.warns(UserWarning, match="stale"):
        compfeat.export(learned.changed(radius="1/7"), "level-2", tmp_path / "level-2.csv")
    monkeypatch.setattr("compfeat_core.api.exporter.formats", lambda _: ())
    with pytest.warns(UserWarning, match="Passed over"):
        compfeat.export(compfeat.learn(learned.paths, "images"), "all", tmp_path)


def test_an_export_stops_in_the_middle_of_a_long_call(learned, tmp_path, monkeypatch):
    job, released = compfeat.Job(), threading.Event()
    monkeypatch.setattr("compfeat_core.figures.files.png_bytes", lambda *_: (job.cancel(), released.wait(60)))
    with pytest.raises(Cancelled):
        compfeat.export(learned, "em", tmp_path / "em.png", job=job)
    released.set()
    assert not list(tmp_path.iterdir())


def test_a_long_panel_does_not_stand_beside_two_short_ones():
    def grid(count):
        return Sheet("", "", (Tiles("", (np.eye(6),) * count, ("label",) * count),))

    figure = sheet_figure(Sheet("", "", (), panels=tuple((grid(count), 0) for count in (120, 3, 3))))
    long, *short = (axes.get_position() for axes in figure.axes)
    assert long.width > 0.9 and all(each.y1 < long.y0 for each in short)


def test_a_crowded_plate_sets_panels_side_by_side_before_it_drops_panes():
    line = Plot("", "x", "y", (Series("", np.arange(2), np.arange(2)),))
    grids = tuple(Tiles(f"Level {level}", (np.eye(6),) * 10, ("label",) * 10) for level in range(5))
    matches = Tiles("", (np.eye(30),) * 24, ("label",) * 24)
    panels = [(Sheet("", "", grids), 1), *((Sheet("", "", (pane,)), 0) for pane in (line, matches, line))]
    assert "“Level 4”" not in words(sheet_figure(Sheet("", "", (), panels=tuple(panels)), Layout(height=190)))


def test_the_methods_say_what_a_new_run_would_not_repeat(learned):
    stopped = learned.with_result("mixture", learned.mixture, complete=False)
    assert f"stopped before the end: {named('mixture').title}." in compfeat.methods(stopped)
    assert "stopped" not in compfeat.methods(learned)


def test_the_methods_give_a_setting_for_each_step_if_they_differ_in_it():
    noise = np.random.default_rng(0).random((4, 64, 64))
    run = compfeat.learn(noise, "gray-whitening", gray_patches=900).changed(gray_patches=600).compute("gray-wavelets")
    assert "gray patches: 900 for “Whitening” and 600 for “Wavelet statistics”" in compfeat.methods(run)


def test_the_page_has_no_effect_on_the_users_axes(learned):
    with pytest.warns(UserWarning, match="^--width, --caption: no effect"):
        compfeat.figure(learned, "em.1", ax=Figure().subplots(), width=85, caption="Mine", titles=False)

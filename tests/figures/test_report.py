import gc
import re
import shutil
from dataclasses import replace

import numpy as np
import pypdfium2
import pytest
from matplotlib.text import Text
from PIL import Image
from scipy import ndimage

import compfeat_core as compfeat
from compfeat_core.api.learn import learn
from compfeat_core.errors import Cancelled, CompfeatError
from compfeat_core.figures.paper.style import house_style
from compfeat_core.figures.sheets import Sheet, Tiles
from compfeat_core.io.outputs import Guard
from compfeat_core.presentation.command_line import command_line
from compfeat_core.presentation.report import (
    Note,
    ReportPages,
    report_notes,
    report_sections,
    section_content,
    write_report,
)
from compfeat_core.runtime.job import Job
from tests.figures.specimens import glyph, page_texts, rendered, saved
from tests.making import ODD_NAME


def clouds(folder):
    folder.mkdir()
    for seed, name in enumerate([ODD_NAME, "b.png", "c.png"]):
        smooth = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(90, 120)), 4)
        Image.fromarray(np.uint8(255 * (smooth - smooth.min()) / np.ptp(smooth))).save(folder / name)
    (folder / "broken.png").write_bytes(b"no picture")
    return folder


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return learn(clouds(tmp_path_factory.mktemp("report") / "clouds"), levels=2, patches="thesis")


def contents(run):
    """By the number of the thesis's figure."""
    return dict(enumerate(map(section_content, report_sections(run, Job())), start=1))


def test_the_report_has_the_run_and_every_figure_of_the_thesis(run, tmp_path):
    progress = []
    write_report(run, tmp_path / "report.pdf", Job(on_progress=progress.append))
    pdf = (tmp_path / "report.pdf").read_bytes()
    text = " ".join(page_texts(pdf))
    assert re.findall(r"Thesis figure 3\.(\d+):", text) == [str(number) for number in range(1, 16)]
    assert "".join(command_line(run).split()) in "".join(text.split())
    for expected in (ODD_NAME, "3 images used", "broken.png: ", "--patches thesis", f"{run.mixture.alpha:.4f}"):
        assert expected in text
    assert text.count("was not reached") == 7
    assert {tuple(round(side) for side in page.get_size()) for page in pypdfium2.PdfDocument(pdf)} == {(595, 842)}
    assert b"/Type3" not in pdf and b"CreationDate" not in pdf
    assert progress[-1].done == progress[-1].total > 1


@pytest.mark.parametrize(("number", "settings"), [(5, {"patch_size": 4}), (6, {"gray_levels": 3})])
def test_the_variants_are_those_that_a_run_would_learn(run, number, settings):
    learned = learn(run.paths, "patches", max_patches=128, **settings).patches
    assert list(contents(run)[number].panes[0].items) == learned.representatives.tolist()


def test_without_its_sources_a_report_says_what_is_missing(tmp_path):
    run = learn(clouds(tmp_path / "clouds"), "patches")
    shutil.rmtree(tmp_path / "clouds")
    found = contents(run)
    assert "cannot be shown" in found[1].panes[0].title and found[1].panes[1].pixels.shape == (90, 120)
    assert isinstance(found[5], Sheet)
    assert ODD_NAME in found[6].paragraphs[0]
    assert len(found) == 6


def test_a_stale_run_reports_the_settings_that_made_its_results(run):
    first = next(report_notes(run.changed(levels=5, sparsen="printed")))
    assert first.command == command_line(run)
    assert "have changed" in first.paragraphs[0]


def test_long_notes_and_tall_grids_go_on_over_the_page():
    grid = Tiles("", (glyph(30, 3),) * 150, tuple(f"glyph{n}" for n in range(150)))
    with house_style():
        pages = ReportPages()
        pages.add(Note("Heading", tuple(f"line{n}" for n in range(70))))
        pages.add(Sheet("Tall", "", (replace(grid, dimmed=(False,) * 150),)))
        files = [saved(pages.figure(number), "pdf") for number in range(len(pages))]
    text = " ".join(page_texts(file)[0] for file in files)
    assert re.findall(r"(?:line|glyph)(\d+)", text) == [str(n) for n in (*range(70), *range(150))]
    assert all(rendered(file, 72)[-56:-42].min() == 255 for file in files)


@pytest.mark.parametrize("task", ["Laying out", "Writing"])
def test_cancelling_leaves_the_old_file(run, tmp_path, task):
    (tmp_path / "report.pdf").write_text("old")
    job = Job(on_progress=lambda progress: progress.task.startswith(task) and progress.done and job.cancel())
    with pytest.raises(Cancelled):
        write_report(run, tmp_path / "report.pdf", job, Guard(force=True))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(("name", "cause"), [("report.png", "must end in .pdf"), ("absent/report.pdf", "no folder")])
def test_a_bad_path_is_refused_before_any_work(run, tmp_path, name, cause):
    progress = []
    with pytest.raises(CompfeatError, match=cause):
        write_report(run, tmp_path / name, Job(on_progress=progress.append))
    assert not progress


def test_figures_do_not_pile_up_while_garbage_is_not_collected(run, tmp_path):
    """The window collects old garbage rarely, and the memory that it took is never given back."""
    gc.collect()
    gc.disable()
    try:
        before = sum(type(each) is Text for each in gc.get_objects())
        write_report(run, tmp_path / "report.pdf")
        for suffix in ("png", "svg"):
            compfeat.export(run, "gallery", tmp_path / f"gallery.{suffix}")
        left = sum(type(each) is Text for each in gc.get_objects()) - before
    finally:
        gc.enable()
    assert left < 20

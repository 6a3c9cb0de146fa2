import csv

import numpy as np
import pytest
from PIL import Image

import compfeat_core as compfeat
from compfeat_core.presentation import FigureSettings, Request, catalogue
from tests.making import blob_folder
from tests.occurrences.book import INKS, PAGES, TO, ZOOM, set_type


def sheet(run, name, **settings):
    return catalogue.sheet(name, Request(run, FigureSettings().changed(**settings)))


def test_every_piece_is_listed_once_in_the_pixels_of_its_source(run, tmp_path):
    compfeat.occurrences(run, out=tmp_path / "all.csv")
    with (tmp_path / "all.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert list(rows[0])[:7] == ["image", "left", "top", "width", "height", "entry", "name"]
    truth = [(name, ZOOM * left, ZOOM * top) for name, text in PAGES.items() for _, _, top, left in set_type(text)]
    assert [(row["image"], int(row["left"]), int(row["top"])) for row in rows] == truth
    assert {row["group"] for row in rows} == {"first", "second"}


def test_one_entry_is_sorted_by_fit_and_a_word_is_found_too(run):
    found = compfeat.occurrences(run, entry=2, sort="fit")
    assert found["entry"].tolist() == [2] * 4 and found["fit"].tolist() == sorted(found["fit"], reverse=True)
    word = compfeat.occurrences(run, entry=TO)
    assert [word[key].tolist() for key in ("left", "top", "width", "fit")] == [[16], [72], [44], [1]]


def test_crops_are_the_originals_and_replace_only_their_own_kind(run, tmp_path):
    for _ in range(2):
        compfeat.occurrences(run, entry=3, crops=tmp_path / "crops")
    files = sorted((tmp_path / "crops" / "3").iterdir())
    assert len(files) == 3
    for file in files:
        assert np.array_equal(np.asarray(Image.open(file))[::ZOOM, ::ZOOM, 0], np.where(INKS["h"], 30, 220))
    files[0].write_text("notes")
    with pytest.raises(compfeat.CompfeatError, match="not a crop"):
        compfeat.occurrences(run, entry=3, crops=tmp_path / "crops")
    assert files[0].read_text() == "notes"


def test_a_compositions_boxes_are_its_detections_at_the_sources_scale(tmp_path):
    run = compfeat.learn(blob_folder(tmp_path, range(3)), levels=2, max_side=30, as_is=True, patches="thesis")
    found, detected = compfeat.occurrences(run, select="1:1"), compfeat.detect(run, "1:1", 2)
    own = found["image"] == "1.png"
    assert len(detected) and set(found["entry"]) == {"1:1"}
    boxes = np.column_stack([found[key][own] for key in ("top", "left", "height", "width")])
    assert boxes.tolist() == sorted((2 * np.hstack([detected.corners, detected.sizes])).tolist())
    assert len(sheet(run, "concordance", select="1:1", top=5).panes[0].tiles) == 5


def test_the_figures_count_by_page_and_group_and_name_their_entries(run):
    assert list(sheet(run, "entry-counts", entry=1).table.rows) == [
        ("first/1.png", 6, "first", 6),
        ("second/2.png", 5, "second", 5),
    ]
    assert len(sheet(run, "entry-concordance", entry=1).panes[0].tiles) == 11
    run = compfeat.curate(run, names={1: "o", 2: "T"})
    assert sheet(run, "specimen").panes[0].labels[:2] == ("T\n4", "o\n11")
    whole = sheet(run, "vocabulary")
    assert [pane.title for pane in whole.panes] == ["Letters", "Words", "Strokes"]
    assert whole.panes[0].labels[:2] == ("#1 o\n8", "#5 o\n3")
    assert next(iter(whole.table.rows))[-1] == "##/##"
    assert sheet(run, "page", entry=TO, image=2).panes[0].legend[0][1] == "none on this page, 1 on other pages"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"entry": 99}, "no entry 99"),
        ({"entry": 1, "select": "2:1"}, "not both"),
        ({"select": "2:1"}, "has not been run"),
        ({"out": "boxes.png"}, "must end in .csv"),
    ],
)
def test_bad_requests_are_refused(run, arguments, words):
    with pytest.raises(compfeat.CompfeatError, match=words):
        compfeat.occurrences(run, **arguments)

"""Tables are read as their writers meant them."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from compfeat_core.errors import CompfeatError
from compfeat_core.io.outputs import Guard
from compfeat_core.io.tables import read_table, write_table
from compfeat_core.tasks.find.boxes import as_boxes, locate_box
from tests.images.pictures import load, picture, save


@pytest.mark.parametrize(
    ("group", "encoding"),
    [("Aβ", "utf-8"), ("µm", "utf-8"), ("лес", "cp1251"), ("forêt", "cp1252"), ("森", "utf-16"), ("é", "utf-16-le")],
)
def test_an_encoding_is_recognized(tmp_path, group, encoding):
    (path := tmp_path / "a.csv").write_text(f"image,group\na.png,{group}\nb.png,control\n", encoding)
    assert [row["group"] for row in read_table(path, ["group"])] == [group, "control"]


@pytest.mark.parametrize("word", ["año", "España", "país", "città", "déjà", "Küste"])
def test_one_western_accent_is_not_taken_for_cyrillic(tmp_path, word):
    for row in ({"image": f"{word}.png", "group": "a"}, {"image": "IMG_0001.jpg", "group": word}):
        (path := tmp_path / "a.csv").write_text("image;group\n" + "{image};{group}\n".format(**row) * 9, "cp1252")
        assert read_table(path, ["image", "group"]) == [row] * 9


def test_the_only_accent_may_come_late(tmp_path):
    (path := tmp_path / "a.csv").write_text("group\n" + f"{'a' * 99}\n" * 3000 + "Aβ\n", "utf-8")
    assert read_table(path, ["group"])[-1] == {"group": "Aβ"}


@given(st.lists(st.text("-=+@'\",;aβ\n", min_size=1).map(lambda name: name.lstrip() + ".png"), min_size=1))
def test_our_own_table_reads_back(tmp_path_factory, names):
    path = tmp_path_factory.getbasetemp() / "own.csv"
    write_table(path, "names", ["image"], [[name] for name in names], Guard())
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    assert [row["image"] for row in read_table(path, ["image"])] == names


def boxes(tmp_path, row):
    (path := tmp_path / "queries.csv").write_text(f"image;left;top;width;height\na.png;{row}\n", "utf-8")
    return [float(number) for number in as_boxes(path)[0].split(",")[1:]]


@pytest.mark.parametrize("left", ["1,010", "1.010", "1 010", "1\u202f010", "1'010", "1,010.0", "1.010,0", "1010,000"])
def test_thousands_are_not_decimals(tmp_path, left):
    assert boxes(tmp_path, f"{left};20;30;40") == [1010, 20, 30, 40]


def test_the_other_numbers_tell_what_a_mark_means(tmp_path):
    assert boxes(tmp_path, "1,010;20,5;1.234;40") == [1.01, 20.5, 1234, 40]
    assert boxes(tmp_path, "1,010;20.5;1.234;40") == [1010, 20.5, 1.234, 40]
    assert boxes(tmp_path, "1.000;270.000;30.000;40.000") == [1, 270, 30, 40]
    assert boxes(tmp_path, "1.010;2.345;30;40") == [1010, 2345, 30, 40]
    assert as_boxes([("a.png", 1.125, 2, 3, 4)]) == ("a.png,1.125,2,3,4",)
    for unclear in ("1.234;20;30;40", "1,000;2,000;3,000;4,000"):
        with pytest.raises(CompfeatError, match="could be"):
            boxes(tmp_path, unclear)


@pytest.mark.parametrize(("stored", "typed"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_names_match_however_their_accents_are_composed(tmp_path, stored, typed):
    for seed, name in enumerate(["été.png", "la\u202fforêt.png"]):
        save(picture(seed=seed), tmp_path / "images" / unicodedata.normalize(stored, name))
    summer, forest = (unicodedata.normalize(typed, name) for name in ("été.png", "la forêt.png"))
    (table := tmp_path / "groups.csv").write_text(f"image,group\n{summer},a\nimages/{forest},b\n", "utf-8")
    corpus = load(tmp_path / "images", groups=str(table))
    assert [corpus.groups[locate_box(corpus, f"{name},0,0,9,9")[0]] for name in (summer, forest)] == ["a", "b"]
    assert len(load(tmp_path / "images", exclude=(summer,))) == 1

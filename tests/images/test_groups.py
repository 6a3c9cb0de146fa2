"""Groups, what is left out, and which images cannot test each other."""

import numpy as np
import pytest

from compfeat_core.errors import CompfeatError
from compfeat_core.images.corpus import Corpus
from tests.images.pictures import by_median, load, picture, save, told


@pytest.fixture
def folder(tmp_path):
    for seed, name in enumerate(["cats/old/1.png", "cats/2.png", "dogs/2.png", "é.png"]):
        save(picture(seed=seed), tmp_path / "pets" / name)
    return tmp_path / "pets"


def test_a_group_is_a_path_or_its_first_subfolder(tmp_path, folder):
    assert load(folder).groups == ("cats", "cats", "dogs", "")
    assert (load(folder).group_names, load(folder / "dogs").groups) == (("cats", "dogs"), ("dogs",))
    save(picture(), tmp_path / "wild/cats/1.png")
    corpus = load(folder / "dogs", folder / "cats", tmp_path / "wild/cats", "sample:natural/camera.png")
    assert corpus.group_names == ("dogs", "pets/cats", "wild/cats", "sample:natural/camera.png")
    assert corpus.subset([3, 0]).groups == ("wild/cats", "dogs")


ROWS = "cats/2.png,a\ncats/old/1.png,b\ndogs/2.png,a\né.png,été\n"
TABLES = {
    "plain": ("image,group\n" + ROWS).encode(),
    "Excel": ("Pets;\n;\n Image ;GROUP\n" + ROWS.replace(",", ";") + ";\n\n").replace("\n", "\r\n").encode("utf-8-sig"),
    "Windows": ("image,group\n" + ROWS.replace("/", "\\")).encode("cp1252"),
    "Unicode text": ("image,group\n" + ROWS).replace(",", "\t").encode("utf-16"),
    "old Mac": ("image,group\n" + ROWS).replace("\n", "\r").encode(),
    "more columns": 'n,group,image\n1,a,"cats/2"\n2, b,1.png\n3,a,pets/dogs/2.png\n4,été,É.PNG\n5\n'.encode(),
}


@pytest.mark.parametrize("way", TABLES)
def test_a_table_as_spreadsheets_save_it(tmp_path, folder, way):
    (tmp_path / "groups.csv").write_bytes(TABLES[way])
    corpus = load(folder, groups=str(tmp_path / "groups.csv"))
    assert (corpus.groups, corpus.notices) == (("a", "b", "a", "été"), ())


def test_what_a_table_misses_is_told(tmp_path, folder):
    table = tmp_path / "groups.csv"
    table.write_text("image,group\n1.png,a\ngone.png,b\ndogs/2.png,c")
    corpus = load(folder, groups=str(table), exclude=("dogs/2.png",))
    assert corpus.groups == ("", "a", "")
    assert "names gone.png," in told(corpus) and "no group to cats/2.png and é.png" in told(corpus)
    for rows, cause in [("x,a", "none of the images"), ("2.png,a", "could be"), ("1.png,a\n1.png,b", "in both")]:
        table.write_text("image,group\n" + rows)
        with pytest.raises(CompfeatError, match=cause):
            load(folder, groups=str(table))
    table.write_text("file,class\n1.png,a")
    with pytest.raises(CompfeatError, match="columns image, group"):
        load(folder, groups=str(table))


def test_a_table_names_the_units_and_its_word_stands(tmp_path, folder):
    save(picture(seed=0), folder / "twin.png")
    (table := tmp_path / "groups.csv").write_text("image,Unit\ncats/2.png,Tom\ndogs/2.png,Tom", "utf-8")
    corpus = load(folder, groups=str(table))
    assert (corpus.groups, corpus.units.tolist()) == (load(folder).groups, [0, 1, 0, 2, 1])
    table.write_text("image,group,unit\n1.png,a,x\ntwin.png,,y\né.png,b,", "utf-8")
    corpus = load(folder, groups=str(table))
    assert (sorted(corpus.groups), corpus.units.tolist()) == (["", "", "", "a", "b"], [0, 1, 2, 3, 4])


def test_labels_stay_with_their_images_past_a_blank_one(tmp_path):
    np.save(tmp_path / "set.npy", [picture(), 0 * picture(), picture(seed=1), picture(seed=2)])
    np.save(tmp_path / "truth.npy", np.eye(3)[[2, 0, 1, 0]])
    file, exclude = tmp_path / "set.npy", ("set.npy#3",)
    assert load(file, groups=str(tmp_path / "truth.npy"), exclude=exclude).groups == ("2", "0")
    assert load(file, labels=tuple("abcd"), exclude=exclude).groups == ("a", "d")
    with pytest.raises(CompfeatError, match="2 labels for 4 images"):
        load(file, labels=("a", "b"))


def test_patterns_leave_out_and_idle_ones_are_named(tmp_path):
    for seed, name in enumerate(["a1.png", "a[1].png", "a_masks.png", "sub/b_masks.png", "sub/c.png"]):
        save(picture(seed=seed), tmp_path / name)
    corpus = load(tmp_path, exclude=("*_masks.png", "a[1].png", "*.tiff", "d.png"))
    assert corpus.names == ("a1.png", "sub/c.png")
    assert [notice.split()[5] for notice in corpus.notices] == ["*.tiff,", "d.png,"]


def test_copies_join_their_origins_into_one_unit():
    images = [by_median(picture(seed=seed)) for seed in (0, 1, 2, 1, 3, 4, 3)]
    corpus = Corpus.from_arrays(images)
    assert corpus.units.tolist() == [0, 1, 2, 1, 3, 4, 3]
    object.__setattr__(corpus := Corpus.from_arrays(images), "origins", np.array([0, 0, 1, 2, 2, 3, 4]))
    assert corpus.units.tolist() == [0, 0, 1, 0, 0, 2, 0]


def test_shuffled_numbers_are_listed_in_order():
    images = [by_median(picture())] * 4
    assert Corpus.from_arrays(images, groups=("10", "9", "10", "0")).group_names == ("0", "9", "10")
    assert Corpus.from_arrays(images, groups=("2", "2", "1", "1")).group_names == ("2", "1")

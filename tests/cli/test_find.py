import csv

import pytest
from PIL import Image

from compfeat_core import find
from tests.find.planted import all_found, write_pages


@pytest.fixture
def asked(tmp_path):
    """Pages, their copies of one word, and queries as a German spreadsheet saves them. The second is blank."""
    copies = write_pages(tmp_path / "pages")
    image, left, top, width, height = copies[0]
    text = f"Image;Left;Top;Width;Height\r\n{image};{left},0;{top};{width};{height}\r\npages/1.png;480;0;15;8\r\n"
    (tmp_path / "queries.csv").write_text(text, "utf-8-sig")
    return tmp_path / "pages", copies, tmp_path / "queries.csv"


def test_pages_a_saved_experiment_and_python_give_the_same_hits(compfeat, asked, tmp_path):
    pages, copies, queries = asked
    hits, saved, again = (tmp_path / name for name in ("hits.csv", "saved.compfeat", "again.csv"))
    ended = compfeat("find", pages, "--queries", queries, "--out", hits)
    assert ended.status == 0 and "Nothing is like example 2" in ended.err
    expected = find(pages, queries)
    assert all_found(expected, copies) and [hit.query for hit in expected].count(1) >= 48  # as many as words
    rows = list(csv.reader(hits.read_text("utf-8-sig").splitlines()))
    assert [row[:7] for row in rows] == [[*expected[0]._fields], *([*map(str, hit)] for hit in expected)]

    data = compfeat("find", pages, "--queries", queries, "--out", saved, "--json").data
    assert [tuple(row.values())[:7] for row in data["hits"]] == expected
    assert data["images"][0]["width"] == 500  # taken for pages, and so not reduced
    pages.rename(tmp_path / "moved")
    assert compfeat("find", saved, "--queries", queries).out.splitlines() == hits.read_text("utf-8-sig").splitlines()
    assert compfeat("export", saved, "hits", "--out", again).status == 0
    assert again.read_bytes() == hits.read_bytes()
    assert "input" in compfeat("export", saved, "hits", "--out", queries).refusal
    assert compfeat("export", saved, "hits", "--top", 6, "--dpi", 50, "--out", tmp_path / "hits.png").status == 0


def test_neither_the_queries_nor_an_image_is_replaced(compfeat, asked):
    pages, _, queries = asked
    for out in (queries, pages / "0.png"):
        before = out.read_bytes()
        assert out.name in compfeat("find", pages, "--queries", queries, "--out", out).refusal
        assert out.read_bytes() == before
    assert "--queries" in compfeat("find", pages).refusal


def test_named_searches_keep_their_own_marks_and_give_crops(compfeat, asked, tmp_path):
    pages, copies, _ = asked
    first, second, third = (",".join(map(str, copy)) for copy in copies[:3])
    words = ["find", pages, "--example", f"{first}=a, b=c", "--example", second, "--max-hits", 5]
    rows = compfeat(*words, "--right-hit", f"{third}=2", "--wrong-hit", f"{third}=a, b=c", "--json").data["hits"]
    marked = [(row["name"], row["mark"], tuple(row.values())[1:6]) for row in rows if row["mark"]]
    assert marked == [
        ("a, b=c", "example", copies[0]),
        ("2", "example", copies[1]),
        ("2", "right", copies[2]),
        ("a, b=c", "wrong", copies[2]),
    ]
    assert "must name its own" in compfeat(*words, "--right-hit", third).refusal
    assert "no example has that name" in compfeat(*words, "--right-hit", f"{third}=3").refusal
    assert compfeat(*words, "--crops", tmp_path / "crops").status == 0
    image, left, top, width, height = copies[1]
    (crop,) = (tmp_path / "crops" / "2").glob(f"*_{left}_{top}_{width}_{height}.png")
    source = Image.open(pages / image).crop((left, top, left + width, top + height))
    assert Image.open(crop).convert("L").tobytes() == source.convert("L").tobytes()
    assert len(list((tmp_path / "crops").rglob("*.png"))) == 10

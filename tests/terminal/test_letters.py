from compfeat_core import save
from tests.concordance.book import PAGES, book


def test_a_book_is_curated_listed_and_read(compfeat, tmp_path):
    save(book(tmp_path / "book"), file := tmp_path / "book.compfeat")
    assert "Entry 7 is new: 2 occurrences" in compfeat("curate", file, "--split", 4).out
    names = [word for name in ("1=o", "2=t", "3=h", "4=z", "7=x") for word in ("--name", name)]
    assert "5 of 5 letters" in compfeat("curate", file, *names).out
    assert compfeat("transcribe", file).out == "\f".join(PAGES.values())
    counts = compfeat("occurrences", file, "--entry", 7, "--out", tmp_path / "x.csv", "--json").data
    assert counts["groups"] == [{"name": "first", "count": 1}, {"name": "second", "count": 1}]
    assert (tmp_path / "x.csv").read_text().splitlines()[1].startswith("first/1.png,184,76,20,20,7,x,")
    assert "such as 12=e" in compfeat("curate", file, "--name", "e").refusal

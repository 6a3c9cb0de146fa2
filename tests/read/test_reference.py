import runpy

import pytest

import compfeat_core as compfeat
from compfeat_core.tasks.read.vocabulary import LETTER
from tests.benchmarks.reading import edits, texts_of
from tests.read.planted import assert_well_made


def test_one_page_of_touching_print_yields_the_letters_that_are_common_on_it(shared):
    vocabulary = compfeat.learn(shared / "data/letters/touching/page-1.png", "vocabulary", kind="typeset").vocabulary
    assert_well_made(vocabulary)
    scorer = runpy.run_path(str(shared / "tools/letters.py"))
    inks = [entry.ink for entry in vocabulary.entries if entry.kind == LETTER and entry.ink.shape[1] < 20]
    assert len(scorer["letters_found"](inks, scorer["FONT"], 25)) >= 20


def test_one_typed_page_reads_a_book_with_photographs(shared):
    book = shared / "data/books-mixed/m35r_1921"
    first, *others = texts_of(book)
    run = compfeat.curate(compfeat.learn(book, "vocabulary"), text=first)
    read, true = (
        "".join("".join(each).split()) for each in ([compfeat.transcribe(run, image=n) for n in (2, 3)], others)
    )
    assert edits(read, true) < 0.06 * len(true)
    with pytest.raises(compfeat.CompfeatError, match="not found"):
        compfeat.curate(run, text=first, image=2)

import runpy

import compfeat_core as compfeat
from compfeat_core.tasks.read.vocabulary import LETTER
from tests.read.planted import assert_well_made


def test_one_page_of_touching_print_yields_the_letters_that_are_common_on_it(shared):
    vocabulary = compfeat.learn(shared / "data/letters/touching/page-1.png", "vocabulary", kind="typeset").vocabulary
    assert_well_made(vocabulary)
    scorer = runpy.run_path(str(shared / "tools/letters.py"))
    inks = [entry.ink for entry in vocabulary.entries if entry.kind == LETTER and entry.ink.shape[1] < 20]
    assert len(scorer["letters_found"](inks, scorer["FONT"], 25)) >= 20

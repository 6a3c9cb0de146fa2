import runpy

from compfeat_core.images.loading import load_corpus
from compfeat_core.images.settings import IMAGE_PRESETS, ImageSettings
from compfeat_core.job import Job
from compfeat_core.vocabulary.learning import learn_vocabulary
from compfeat_core.vocabulary.settings import VocabularySettings
from tests.vocabulary.planted import assert_well_made


def test_one_page_of_touching_print_yields_the_letters_that_are_common_on_it(shared):
    job = Job(threads=1)
    page = shared / "data/letters/touching/page-1.png"
    corpus = load_corpus([str(page)], ImageSettings(**IMAGE_PRESETS["typeset"]), job)
    vocabulary = learn_vocabulary(corpus, VocabularySettings(vocabulary_rounds=16), job)
    assert_well_made(vocabulary)
    scorer = runpy.run_path(str(shared / "tools/letters.py"))
    inks = [entry.ink for entry in vocabulary.entries if entry.matched and entry.ink.shape[1] < 20]
    assert len(scorer["letters_found"](inks, scorer["FONT"], 25)) >= 20

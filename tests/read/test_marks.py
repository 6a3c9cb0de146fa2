import numpy as np

from compfeat_core.tasks.read.curation.alphabet import CuratedAlphabet
from tests.read.planted import LETTERS, marks_on, nearest


def test_a_page_reads_as_it_was_written(script_run, script_corpus, script_pages):
    vocabulary, _ = script_run
    ids = [nearest(vocabulary, letter)[0] for letter in LETTERS]
    assert set(ids) == {group[0] for group in CuratedAlphabet(vocabulary, script_corpus).letters[: len(ids)]}
    marks, truth = marks_on(vocabulary, script_corpus, 1), script_pages[1][1]
    letters = np.isin(marks.entries, ids)
    assert marks.entries[letters].tolist() == [ids[letter] for letter in truth[:, 0]]
    assert np.abs(marks.boxes[letters, :2] - truth[:, 1:]).max() <= 1
    assert np.median(marks.fits[letters]) > 0.9

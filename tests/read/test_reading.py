from itertools import pairwise, product

import numpy as np
import pytest
from PIL import Image

import compfeat_core as compfeat
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.read.curation.alphabet import CuratedAlphabet
from compfeat_core.tasks.read.letters.sample import lattice_of
from compfeat_core.tasks.read.page.ink import Scan, type_size
from compfeat_core.tasks.read.settings import VocabularySettings
from compfeat_core.tasks.read.stage import learn_vocabulary, parse_pages
from compfeat_core.tasks.read.vocabulary import LETTER, STROKE, WORD
from tests.read.planted import LETTERS, corpus_of, marks_on, nearest, written

JOB = Job(threads=1)


def text_of(vocabulary, corpus, image):
    """The planted letter whose group each mark is in, or −1."""
    ids = [nearest(vocabulary, letter)[0] for letter in LETTERS]
    letters = CuratedAlphabet(vocabulary, corpus).letters
    names = {each: ids.index(i) for group in letters for i in ids if i in group for each in group}
    marks = marks_on(vocabulary, corpus, image)
    return [names.get(entry, -1) for entry in marks.entries[marks.boxes[:, 2] > 4].tolist()]


@pytest.mark.parametrize("seed", range(3))
def test_the_cheapest_reading_agrees_with_brute_force(seed):
    lattice = lattice_of(Scan(written(seed, gap=1, noise=0, shape=(30, 80))[0], None, 10))
    costs, count = np.random.default_rng(seed).random(len(lattice.runs)) * 3, len(lattice.pieces)
    prices = dict(zip(map(tuple, lattice.runs.tolist()), costs + lattice.penalties, strict=True))
    ways = (np.flatnonzero([1, *cuts, 1]).tolist() for cuts in product((0, 1), repeat=count - 1))
    least = min(sum(prices.get(run, np.inf) for run in pairwise(way)) for way in ways)
    assert (costs + lattice.penalties)[lattice.cheapest(costs)].sum() == pytest.approx(least)


@pytest.mark.parametrize("gap", [2, 0])
def test_the_type_is_measured_whether_or_not_letters_touch(gap):
    assert 10 <= type_size(written(0, gap=gap)[0]) <= 12


def test_new_pages_are_read_at_another_size_and_askew(script_run):
    vocabulary, _ = script_run
    ink, truth = written(9, noise=0)
    turned = Image.fromarray(ink.repeat(3, axis=0).repeat(3, axis=1)).rotate(1, expand=True)
    corpus = corpus_of(np.asarray(turned))
    again = parse_pages(vocabulary, corpus, None, JOB)
    assert again.kinds == vocabulary.kinds and set(again.kinds) == {STROKE, LETTER, WORD}
    assert text_of(again, corpus, 0) == truth[:, 0].tolist()


def test_the_same_pages_are_parsed_the_same_again(script_run, script_corpus):
    vocabulary, _ = script_run
    again = parse_pages(vocabulary, script_corpus, None, JOB)
    assert np.array_equal(again.marks, vocabulary.marks) and np.array_equal(again.placements, vocabulary.placements)


def test_an_accent_goes_with_its_letter_and_makes_another():
    ink, truth = written(0, noise=0)
    accented = truth[truth[:, 0] == 0][::2]
    for _, top, left in accented:
        ink[top - 4 : top - 2, left + 3 : left + 8] = True
    corpus = corpus_of(ink)
    marks = marks_on(learn_vocabulary(corpus, VocabularySettings(), JOB), corpus, 0)
    assert len(marks.entries) == len(truth)
    (entry,) = set(marks.entries[marks.boxes[:, 2] == 14])
    assert (marks.entries == entry).sum() == len(accented)


def test_boxes_are_in_the_source_whether_or_not_it_is_still_there(tmp_path):
    ink, truth = written(0, noise=0, shape=(150, 400))
    Image.fromarray(np.where(ink, 40, 220).astype(np.uint8).repeat(2, axis=0).repeat(2, axis=1)).save(
        tmp_path / "a.png"
    )
    loaded = compfeat.learn(tmp_path / "a.png", "images", kind="typeset", max_side=400, job=JOB)
    assert loaded.corpus.shapes.tolist() == [[150, 400]]
    for _ in ("from the source", "from the binarized page"):
        marks = marks_on(loaded.compute("vocabulary", job=JOB).vocabulary, loaded.corpus, 0)
        assert np.abs(marks.boxes[:, :2] - 2 * truth[:, 1:]).max() <= 1
        (tmp_path / "a.png").unlink(missing_ok=True)

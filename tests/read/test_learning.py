import json

import numpy as np
import pytest

from compfeat_core.errors import Cancelled, CompfeatError
from compfeat_core.images.corpus import Corpus
from compfeat_core.pipeline import Run, Settings
from compfeat_core.presentation import presenter_of
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.read.settings import VocabularySettings
from compfeat_core.tasks.read.stage import learn_vocabulary
from tests.making import content
from tests.read.planted import LETTERS, WORD, assert_well_made, corpus_of, nearest, written


def learned(corpus, threads=1, **settings):
    return learn_vocabulary(corpus, VocabularySettings(**settings), Job(threads=threads))


def test_every_letter_is_found_and_counted_on_all_pages(script_run, script_pages):
    vocabulary, _ = script_run
    assert vocabulary.sample.ink < 0.8 * vocabulary.sample.corpus_ink
    written_counts = np.bincount(np.concatenate([truth[:, 0] for _, truth in script_pages]))
    for letter, count in zip(LETTERS, written_counts, strict=True):
        entry, overlap = nearest(vocabulary, letter)
        assert overlap >= 0.95
        assert vocabulary.entries[entry].matched == pytest.approx(count, rel=0.03)


def test_the_planted_word_is_made_of_its_letters(script_run):
    vocabulary, _ = script_run
    word = np.hstack([np.pad(LETTERS[letter], ((12 - len(LETTERS[letter]), 0), (0, 2))) for letter in WORD])
    entry, overlap = nearest(vocabulary, word)
    assert overlap >= 0.95
    pieces = {part.entry for part in vocabulary.entries[entry].parts}
    pieces |= {part.entry for piece in pieces for part in vocabulary.entries[piece].parts}
    assert {nearest(vocabulary, LETTERS[letter])[0] for letter in WORD} <= pieces
    assert all(entry in vocabulary.used_in(part.entry) for part in vocabulary.entries[entry].parts)


def test_a_letter_is_placed_where_it_was_written_even_inside_words(script_run, script_pages):
    vocabulary, _ = script_run
    truth = script_pages[3][1]
    expected = truth[truth[:, 0] == WORD[0], 1:]
    places = vocabulary.places(3, nearest(vocabulary, LETTERS[WORD[0]])[0])
    assert len(places) == len(expected)
    assert np.abs(places[:, None] - expected).max(axis=2).min(axis=0).max() <= 1


def test_pages_are_redrawn_without_their_noise(script_run):
    vocabulary, _ = script_run
    for page in range(4):
        clean, _ = written(page, noise=0)
        assert (vocabulary.redraw(page, clean.shape) != clean).sum() < 0.02 * clean.sum()


def test_counts_agree_with_the_parses(script_run):
    vocabulary, _ = script_run
    for number in range(0, len(vocabulary.entries), 7):
        entry = vocabulary.entries[number]
        assert entry.count == sum(len(vocabulary.places(page, number)) for page in range(4))
        assert entry.alone == sum((vocabulary.occurrences(page)[:, 0] == number).sum() for page in range(4))


def test_each_round_hands_over_the_vocabulary_so_far(script_run):
    vocabulary, partials = script_run
    assert [len(partial.rounds) for partial in partials] == list(range(1, len(vocabulary.rounds) + 1))
    assert not any(partial.parsed for partial in partials)
    assert vocabulary.rounds[-1].ink_per_occurrence > vocabulary.rounds[0].ink_per_occurrence
    assert all(len(one.entries) <= 300 for one in (*partials, vocabulary))
    assert_well_made(vocabulary)


def test_the_summary_is_json_with_ink_as_hashes(script_run, script_corpus):
    vocabulary, _ = script_run
    run = Run("", (), Settings()).with_result("images", script_corpus).with_result("vocabulary", vocabulary)
    summary = json.loads(json.dumps(presenter_of("vocabulary").summary(run)))
    assert summary["entries"][0]["pixels"] == [
        "".join(".#"[x] for x in row) for row in vocabulary.entries[0].ink.tolist()
    ]
    assert [entry["id"] for entry in summary["entries"]] == list(range(len(vocabulary.entries)))
    assert summary["sample"]["ink"] == vocabulary.sample.ink


def test_letters_that_always_touch_are_told_apart():
    vocabulary = learned(corpus_of(*(written(seed, gap=0)[0] for seed in range(3))), vocabulary_rounds=16)
    assert min(nearest(vocabulary, letter)[1] for letter in LETTERS) >= 0.85


def test_the_seed_picks_the_sample_and_threads_change_nothing(script_corpus):
    settings = {"vocabulary_rounds": 4, "sample_ink": 20_000, "max_entries": 60}
    one, two = (learned(script_corpus, threads, **settings) for threads in (1, 3))
    assert content(one) == content(two)
    assert len(one.entries) <= 60
    assert_well_made(one)
    assert not np.array_equal(learned(script_corpus, seed=1, **settings).sample.boxes, one.sample.boxes)


def test_cancelling_stops_after_the_round_in_hand(script_corpus):
    partials = []
    job = Job(threads=1, on_partial=lambda partial: (partials.append(partial), job.cancel()))
    with pytest.raises(Cancelled):
        learn_vocabulary(script_corpus, VocabularySettings(), job)
    assert len(partials) == 1


@pytest.mark.parametrize(
    ("corpus", "cause"),
    [
        (Corpus.from_arrays([np.arange(36, dtype=np.uint8).reshape(6, 6) % 3], 3), "2 gray levels"),
        (corpus_of(np.zeros((40, 40), bool)), "no black strokes"),
        (corpus_of(np.ones((40, 40), bool)), "no black strokes"),
        (corpus_of(np.indices((9, 9)).max(axis=0) == 0), "specks"),
    ],
)
def test_images_without_strokes_are_refused(corpus, cause):
    with pytest.raises(CompfeatError, match=cause):
        learned(corpus)


@pytest.mark.parametrize("shape", [(1, 40), (40, 1), (5, 5), (60, 60)])
def test_noise_of_any_shape_gives_a_well_made_vocabulary(shape):
    noise = np.random.default_rng(0).random(shape) < 0.6
    vocabulary = learned(corpus_of(noise, np.zeros(shape, bool)), vocabulary_rounds=12, max_entries=100)
    assert_well_made(vocabulary)
    assert len(vocabulary.occurrences(0))
    assert not len(vocabulary.occurrences(1))

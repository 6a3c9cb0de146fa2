import numpy as np

from compfeat_core.figures.colours import rgb
from compfeat_core.tasks.read.curation.alphabet import CuratedAlphabet
from compfeat_core.tasks.read.figures import entries_sheet, growth_sheet, page_sheet, tree_sheet
from compfeat_core.tasks.read.vocabulary import stamp
from tests.read.planted import LETTERS, WORD, nearest


def test_the_letters_lead_the_entries_and_each_tile_names_its_entry(script_run, script_corpus):
    vocabulary, _ = script_run
    tiles = entries_sheet(CuratedAlphabet(vocabulary, script_corpus), limit=12).panes[0]
    assert {nearest(vocabulary, letter)[0] for letter in LETTERS} <= set(tiles.items)
    for tile, entry in zip(tiles.tiles, tiles.items, strict=True):
        assert np.array_equal(tile[1:-1, 1:-1] == 0, vocabulary.entries[entry].ink)


def test_a_tree_shows_every_part_once(script_run, script_corpus):
    vocabulary, _ = script_run
    entry = vocabulary.ranked()[0]
    rows = tree_sheet(CuratedAlphabet(vocabulary, script_corpus), entry).panes
    assert rows[0].items == (entry,)
    assert set(rows[1].items) == {part.entry for part in vocabulary.entries[entry].parts}
    shown = [item for row in rows for item in row.items]
    assert sorted(shown) == sorted({entry} | {part.entry for item in shown for part in vocabulary.entries[item].parts})


def test_growth_has_a_point_for_each_round_so_far(script_run):
    _, partials = script_run
    for partial in partials:
        curve, *snapshots = growth_sheet(partial).panes
        assert len(curve.series[0].y) == len(partial.rounds)
        assert snapshots[-1].title.startswith(f"Round {len(partial.rounds)}:")


def test_the_page_colours_just_the_chosen_letter(script_run, script_corpus, script_pages):
    vocabulary, partials = script_run
    ink, truth = script_pages[0]
    page, _ = page_sheet(CuratedAlphabet(vocabulary, script_corpus), 0, nearest(vocabulary, LETTERS[WORD[0]])[0]).panes
    coloured = np.any([(page.pixels == rgb(colour)).all(axis=2) for colour, _ in page.legend], axis=0)
    expected = np.zeros_like(ink)
    stamp(expected, LETTERS[WORD[0]], truth[truth[:, 0] == WORD[0], 1:])
    assert (coloured != expected).sum() < 0.02 * expected.sum()
    assert len(page_sheet(CuratedAlphabet(partials[0], script_corpus), 0, 0).panes) == 1

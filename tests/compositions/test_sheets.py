"""What the figures of a hierarchy say, against the hierarchy's own numbers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays

import compfeat_core
from compfeat_core.compositions.figures.overlay import boundary
from compfeat_core.compositions.figures.table import CompositionColumns
from compfeat_core.compositions.hierarchy import Ref
from compfeat_core.compositions.result import SearchResult
from compfeat_core.figures.paper import artists
from compfeat_core.presentation import FigureSettings, Request, catalogue
from compfeat_core.presentation.methods import paragraph
from compfeat_core.text import format_short
from tests.compositions.glyph_shapes import edge_direction


@pytest.fixture(scope="module")
def run():
    return compfeat_core.learn("sample:natural", max_side=48, levels=4, patches="thesis")


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=7)))
def test_an_outline_encloses_exactly_its_mask(mask):
    crossings = np.zeros((len(mask), mask.shape[1] + 1), int)
    length = 0
    for (x, top), (other_x, bottom) in boundary(mask).tolist():
        crossings[top:bottom, x] += x == other_x
        length += other_x - x + bottom - top
    assert np.array_equal(crossings.cumsum(axis=1)[:, :-1] % 2, mask)
    assert length == sum(np.diff(np.pad(mask, 1), axis=axis).sum() for axis in (0, 1))


@pytest.mark.parametrize("name", ["level-4", "comparison"])
def test_probable_noise_stays_marked_without_any_label(run, name):
    bare = FigureSettings().changed(label_rank=False, label_score=False, top_per_level=0)
    tiles = catalogue.sheet(name, Request(run, bare, run)).panes[-1]
    level = run.hierarchy.level(4)
    rare = (level.probability * level.positions < 5)[level.kept].tolist()
    assert any(rare) and not all(rare)
    assert ["noise?" in label for label in tiles.labels] == list(tiles.dimmed) == rare


def test_the_glyphs_of_a_comparison_share_one_scale(run):
    grids = compfeat_core.figure(run, "comparison", against=run).findobj(artists.PixelBoxes)
    assert len(grids) == 6
    assert len({round(box.width / box.pixels.shape[1], 6) for grid in grids for box in grid.boxes}) == 1


def test_a_shortened_figure_says_so_and_its_table_is_whole(run):
    sheet = catalogue.sheet("hierarchy", Request(run, FigureSettings().changed(top_per_level=3)))
    assert [len(pane.tiles) for pane in sheet.panes] == [10, 3, 3, 3]
    assert "the best 3" in sheet.panes[1].title
    assert len(list(sheet.table.rows)) == sum(level.kept.sum() for level in run.hierarchy.levels)


def test_a_filter_that_is_not_understood_is_refused(run):
    listing = CompositionColumns(SearchResult(run))
    rows = listing.rows("Kept", "Order == 3 and score > 1e-3", "score", True)
    level = run.hierarchy.level(3)
    assert [listing.ref(row).rank for row in rows] == np.flatnonzero(level.kept & (level.score > 1e-3)).tolist()
    for query in ("order", "size > 3", "order = 3 or rank = 1"):
        with pytest.raises(compfeat_core.CompfeatError):
            listing.rows("Kept", query, "score", True)


@pytest.mark.parametrize(
    ("value", "text"),
    [(0, "0"), (0.000935, "9.3e-4"), (0.0045, "0.0045"), (0.415, "0.415"), (75963, "75,963"), (999_900, "1M")],
)
def test_brief_numbers(value, text):
    assert format_short(value) == text


def test_the_gallery_obeys_its_number_and_its_backdrop(run):
    def tiles(**settings):
        return catalogue.sheet("gallery", Request(run, FigureSettings().changed(top=4, **settings))).panes[0].tiles

    def colours(pictures):
        return len(np.unique(np.vstack([each.reshape(-1, 3) for each in pictures]), axis=0))

    assert len(tiles()) == 4 and colours(tiles()) > 50 and colours(tiles(backdrop="binary")) <= 5


def test_the_default_is_a_straight_edge_and_the_distinct_figure_hides_the_rest(run):
    result = SearchResult(run)
    assert edge_direction(run.hierarchy.glyph(result.default))
    statuses = [row[:2] for row in catalogue.sheet("distinct", Request(run)).table.rows]
    refs = [Ref(order, rank - 1) for order, rank in statuses]
    assert refs and not any(ref in result.variants or np.nanstd(run.hierarchy.glyph(ref)) == 0 for ref in refs)


def test_the_methods_say_that_a_search_was_cancelled(run):
    partials = []
    run.changed(levels=6).compute(job=compfeat_core.Job(on_partial=partials.append))
    assert "cancelled after level 5" in paragraph(partials[0]) and "cancelled" not in paragraph(run)

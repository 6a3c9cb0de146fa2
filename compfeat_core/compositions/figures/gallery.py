"""A composition's strongest matches, cut out of their images."""

from collections.abc import Sequence

import numpy as np

from compfeat_core.compositions.detection import BestMatch, BestMatches, find_best_matches
from compfeat_core.compositions.families import members
from compfeat_core.compositions.figures.overlay import INK_SHADE, OVERLAY_COLOURS
from compfeat_core.compositions.hierarchy import Ref
from compfeat_core.compositions.result import SearchResult
from compfeat_core.figures.colours import apply_colours, rgb
from compfeat_core.figures.sheets import Sheet, Table, Tiles
from compfeat_core.runtime.job import Job
from compfeat_core.text import format_count

MARGIN_CELLS = 3
TINT = 0.45


def footprint(result: SearchResult, ref: Ref, match: BestMatch) -> np.ndarray:
    """(height, width) bool: the pixels of its view that a match's cells cover."""
    alphabet = result.hierarchy.alphabet
    cells = members(result.hierarchy.cells(ref), alphabet)[match.member]
    corners, side = cells[:, :2].astype(int) * alphabet.stride, result.layer.extent
    mask = np.zeros(corners.max(axis=0) + side, bool)
    for row, column in corners:
        mask[row : row + side, column : column + side] = True
    return mask


def surveyed(result: SearchResult, ref: Ref, job: Job) -> BestMatches:
    return find_best_matches(result.layer, result.hierarchy.cells(ref), job)


def match_tiles(result: SearchResult, ref: Ref, matches: Sequence[BestMatch], *, named: bool = False) -> Tiles:
    """A tile's item is its index among the matches."""
    corpus, margin = result.run.corpus, MARGIN_CELLS * result.hierarchy.alphabet.stride
    tiles, labels = [], []
    for match in matches:
        mask = np.pad(footprint(result, ref, match), margin)
        top, left = ((place >> match.view.octave) - margin for place in (match.row, match.column))
        whole = result.maker.shades(result.run, match.image, match.view)
        inside = whole[max(top, 0) : top + mask.shape[0], max(left, 0) : left + mask.shape[1]]
        shades = np.full(mask.shape, np.nan, np.float32)
        shades[max(-top, 0) :, max(-left, 0) :][: inside.shape[0], : inside.shape[1]] = inside
        tile = apply_colours(np.where(mask, shades, INK_SHADE + (1 - INK_SHADE) * shades))
        tile[mask] = (1 - TINT) * tile[mask] + TINT * rgb(OVERLAY_COLOURS[0])
        tiles.append(tile)
        size = f" at 1/{1 << match.view.octave}" if match.view.octave else ""
        labels.append(f"{match.strength:.2f}" + size + (f"\n{corpus.names[match.image]}" if named else ""))
    return Tiles("", tuple(tiles), tuple(labels), tuple(range(len(tiles))))


def gallery_sheet(result: SearchResult, ref: Ref, job: Job) -> Sheet:
    found, names = surveyed(result, ref, job), result.run.corpus.names
    rows = tuple((names[match.image], match.row, match.column, match.strength) for match in found.matches)
    caption = (
        "The composition's cells are tinted; below each match are its strength and its image. "
        f"It fires in {found.images:,} of {format_count(len(names), 'image')}."
    )
    tiles = match_tiles(result, ref, found.matches, named=True)
    table = Table(("image", "row", "column", "strength"), rows)
    return Sheet(f"The strongest matches of {ref.name}", caption, (tiles,), table=table)

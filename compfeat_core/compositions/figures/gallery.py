"""A composition's detections over a corpus: the strongest, cut out of their images, and all of them as boxes."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from compfeat_core.compositions.detection import MATCHES, BestMatch, detections, find_best_matches
from compfeat_core.compositions.families import members
from compfeat_core.compositions.figures.overlay import OVERLAY_COLOURS, backdrop_pixels
from compfeat_core.compositions.hierarchy import Ref, glyph
from compfeat_core.compositions.result import SearchResult
from compfeat_core.concordance.result import Occurrences, concatenate_occurrences, make_occurrences
from compfeat_core.figures.colours import rgb
from compfeat_core.figures.sheets import UNUSED_TINT, Sheet, Table, Tiles
from compfeat_core.images.boxes import to_source
from compfeat_core.presentation import FigureSettings, Request
from compfeat_core.runtime.job import Job
from compfeat_core.text import format_count, format_names

MARGIN_CELLS, MAX_MATCHES = 3, 1000
ZOOM = 3
"""Pixels of a tile to one of the image: originals are finer than what was searched."""
USES = ("select", "min_strength", "all_alignments")
"""The figure settings that decide the occurrences."""


def footprint(result: SearchResult, ref: Ref, match: BestMatch) -> np.ndarray:
    """(height, width) bool: the pixels of its view that a match's cells cover."""
    alphabet = result.hierarchy.alphabet
    return ~np.isnan(glyph(members(result.hierarchy.cells(ref), alphabet)[match.member], alphabet))


def match_box(result: SearchResult, ref: Ref, match: BestMatch) -> tuple[int, int, int, int]:
    """The left, top, width and height of a match, in its image's pixels."""
    height, width = (side << match.view.octave for side in footprint(result, ref, match).shape)
    return match.column, match.row, width, height


def match_tiles(
    result: SearchResult, ref: Ref, matches: Sequence[BestMatch], backdrop: str, job: Job, *, named: bool = False
) -> Tiles:
    """Each match with its surroundings, and its cells outlined. A tile's item is its index among the matches."""
    corpus, margin = result.run.corpus, MARGIN_CELLS * result.hierarchy.alphabet.stride

    def tile(match: BestMatch) -> np.ndarray:
        mask, shape = np.pad(footprint(result, ref, match), margin), match.view.sides(corpus.shapes[match.image])
        page = backdrop_pixels(result, match.image, backdrop, match.view, ZOOM * int(shape.max()))
        corner = (np.array([match.row, match.column]) >> match.view.octave) - margin
        rows, columns = (
            np.floor((start + (np.arange(ZOOM * side) + 0.5) / ZOOM) * scale).astype(int)
            for start, side, scale in zip(corner, mask.shape, page.shape[:2] / shape, strict=True)
        )
        pixels = page.take(rows, axis=0, mode="clip").take(columns, axis=1, mode="clip")
        outside = ((rows < 0) | (rows >= len(page)))[:, None] | (columns < 0) | (columns >= page.shape[1])
        pixels[outside] = rgb(UNUSED_TINT)
        inside = mask.repeat(ZOOM, axis=0).repeat(ZOOM, axis=1)
        for width, colour in ((2, "#000000"), (1, OVERLAY_COLOURS[0])):
            grown = sliding_window_view(np.pad(inside, width), (2 * width + 1,) * 2).any(axis=(2, 3))
            pixels[grown & ~inside] = rgb(colour)
        return pixels

    def label(match: BestMatch) -> str:
        size = f" at 1/{1 << match.view.octave}" if match.view.octave else ""
        return f"{match.strength:.2f}" + size + (f"\n{corpus.names[match.image]}" if named else "")

    return Tiles("", tuple(job.map(tile, matches)), tuple(map(label, matches)), tuple(range(len(matches))))


def gallery_sheet(result: SearchResult, request: Request) -> Sheet:
    """The selected composition's strongest matches in the corpus; if all are asked for, up to MAX_MATCHES."""
    settings, job = request.settings, request.job
    ref, count = result.selected(settings.select)[-1], settings.altered.get("top", MATCHES) or MAX_MATCHES
    found = find_best_matches(result.layer, result.hierarchy.cells(ref), job, count)
    names = result.run.corpus.names
    rows = tuple((names[match.image], match.row, match.column, match.strength) for match in found.matches)
    caption = (
        "The composition's cells are outlined; below each match are its strength and its image. "
        f"It fires in {found.images:,} of {format_count(len(names), 'image')}."
    )
    tiles = match_tiles(result, ref, found.matches, settings.backdrop, job, named=True)
    table = Table(("image", "row", "column", "strength"), rows)
    return Sheet(f"The strongest matches of {ref.name}", caption, (tiles,), table=table)


def occurrences_of(result: SearchResult, refs: Sequence[Ref], focus: FigureSettings, job: Job) -> Occurrences:
    """The detections of some compositions, page by page and from the top. The fit is their strength."""
    corpus, layer = result.run.corpus, result.layer

    def on(image: int) -> Occurrences:
        parts = []
        for ref in refs:
            found = detections(layer, image, result.hierarchy.cells(ref), focus.min_strength, focus.all_alignments)
            boxes = to_source(corpus, image, np.hstack([found.corners, found.sizes]))
            parts.append(make_occurrences(ref.name, "", np.full(len(found), image), boxes, found.strengths))
        together = concatenate_occurrences(parts)
        return together.take(np.lexsort((together.boxes[:, 1], together.boxes[:, 0])))

    pages = job.track("Finding the occurrences", job.map(on, range(len(corpus))), len(corpus))
    return concatenate_occurrences(list(pages))


def selected_occurrences(result: SearchResult, request: Request) -> tuple[str, Occurrences]:
    """The names of the compositions that a request selects, in words, and their occurrences."""
    refs = list(dict.fromkeys(result.selected(request.settings.select)))
    return format_names([ref.name for ref in refs]), occurrences_of(result, refs, request.settings, request.job)

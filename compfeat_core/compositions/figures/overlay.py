"""Where compositions fire, drawn on an image."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from compfeat_core.compositions.detection import coverage, detections, likeliest_states, posterior_map
from compfeat_core.compositions.figures.levels import glyph_tiles
from compfeat_core.compositions.figures.settings import GlyphLabels, Selection
from compfeat_core.compositions.hierarchy import Ref
from compfeat_core.compositions.result import SearchResult
from compfeat_core.errors import CompfeatError
from compfeat_core.figures.colours import apply_colours, rgb
from compfeat_core.figures.sheets import (
    PALETTE,
    UNUSED_TINT,
    ColourScale,
    LazyRows,
    Outline,
    Picture,
    Row,
    Sheet,
    Table,
    Tiles,
    reduction_factor,
)
from compfeat_core.images.corpus import PLAIN, BinaryView
from compfeat_core.images.figures import chosen_image
from compfeat_core.images.originals import MAX_ORIGINAL_SIDE, read_original
from compfeat_core.presentation import Request
from compfeat_core.text import format_count

OVERLAY_COLOURS = tuple(PALETTE[index] for index in (1, 5, 2, 4, 3, 0, 6))
"""Outlines have a black casing, so the bright ones come first."""
FILL_OPACITY, HEAT_OPACITY = 90, 215
INK_SHADE = 0.55  # against full black, small coloured marks are lost


def backdrop_pixels(
    result: SearchResult, image: int, backdrop: str, view: BinaryView = PLAIN, max_side: int = MAX_ORIGINAL_SIDE
) -> np.ndarray:
    """(H, W, 3) uint8: the original; or what the first layer saw in a view, if that is asked or the source is gone."""
    if backdrop == "original":
        with suppress(CompfeatError):
            return read_original(result.run.corpus, image, result.run.image_settings, max_side)
    return apply_colours(INK_SHADE + (1 - INK_SHADE) * result.maker.shades(result.run, image, view))


def overlay(result: SearchResult, refs: Sequence[Ref], image: int, focus: Selection, step: int = 1) -> Picture:
    """An image under the detections of some compositions, or under its states, drawn in squares of `step` pixels."""
    corpus = result.run.corpus
    height, width = corpus.shapes[image].tolist()
    pixels = backdrop_pixels(result, image, focus.backdrop)
    backdrop = Picture(corpus.names[image], pixels, size=(height, width))
    if focus.overlay == "posterior":
        labels = result.hierarchy.alphabet.labels
        if focus.state > len(labels):
            raise CompfeatError(f"There is no state {focus.state}: there are {len(labels)}.")
        scale = ColourScale(f"posterior of {labels[focus.state - 1]}", 0, 1)
        posterior = posterior_map(result.layer, image, focus.state - 1)[::step, ::step]
        return replace(backdrop, wash=_heat(posterior, scale, True), scale=scale)
    if focus.overlay == "states":
        return replace(backdrop, wash=_likeliest(result, image), legend=((UNUSED_TINT, "background state"),))
    if len(refs) > len(OVERLAY_COLOURS):
        raise CompfeatError(f"At most {len(OVERLAY_COLOURS)} compositions can be told apart on one image.")
    strongest = np.zeros((-(-height // step), -(-width // step)), np.float32)
    wash, legend, outlines = np.zeros((*strongest.shape, 4), np.uint8), [], []
    for colour, ref in zip(OVERLAY_COLOURS, refs, strict=False):
        cells = result.hierarchy.cells(ref)
        covered, count = coverage(result.layer, image, cells, focus.min_strength, focus.all_alignments)
        strength = _pooled(covered, step)
        wins = strength > strongest
        strongest[wins], wash[wins, :3] = strength[wins], rgb(colour)
        legend.append((colour, f"{ref.name}, {format_count(count, 'detection')}"))
        if focus.overlay == "outlines":
            outlines.append(Outline(colour, step * boundary(strength > 0)))
    if focus.overlay == "outlines":
        wash[:, :, 3] = (strongest > 0) * np.uint8(FILL_OPACITY)
        return replace(backdrop, wash=wash, outlines=tuple(outlines), legend=tuple(legend))
    if len(refs) == 1:
        scale = ColourScale(f"strength of {refs[0].name}", min(focus.min_strength, 0.99), 1)
        return replace(backdrop, wash=_heat(strongest, scale, strongest > 0), scale=scale)
    wash[:, :, 3] = strongest.clip(0, 1) * HEAT_OPACITY
    return replace(backdrop, wash=wash, legend=tuple(legend))


def overlay_sheet(result: SearchResult, request: Request) -> Sheet:
    """The overlay on one image, over the glyphs that it marks."""
    focus, image = request.settings.only(Selection), chosen_image(request)
    refs = result.selected(focus.select) if focus.overlay in ("outlines", "heat") else []
    picture = overlay(result, refs, image, focus, reduction_factor(result.run.corpus.shapes[image].tolist()))
    if not refs:
        alphabet = result.hierarchy.alphabet
        states = [focus.state - 1] if focus.overlay == "posterior" else range(len(alphabet.labels))
        key = Tiles("", tuple(alphabet.pictures[states]), tuple(str(alphabet.labels[state]) for state in states))
        title = "One state's posterior" if focus.overlay == "posterior" else "The most probable state of each patch"
        return Sheet(title, "Below the image: each state's picture and number.", (picture, key), columns=1)

    def rows() -> Iterator[Row]:
        for ref in refs:
            cells = result.hierarchy.cells(ref)
            found = detections(result.layer, image, cells, focus.min_strength, focus.all_alignments)
            for (row, column), strength in zip(found.corners.tolist(), found.strengths.tolist(), strict=True):
                yield picture.title, ref.order, ref.rank + 1, row, column, strength

    everywhere = focus.all_alignments or len(result.layer.phases()) > 1
    where = "at every alignment" if everywhere else "on the patch grid"
    caption = (
        f"Detections {where} whose strength, the geometric mean over their cells, is at least {focus.min_strength:g}."
    )
    glyphs = glyph_tiles(result, "", refs, GlyphLabels(label_score=False), with_order=True)
    table = Table(("image", "order", "rank", "row", "column", "strength"), LazyRows(rows))
    return Sheet("Where the compositions fire", caption, (picture, glyphs), columns=1, table=table)


def boundary(mask: np.ndarray) -> np.ndarray:
    """(m, 2, 2) the straight runs of the border of a mask (h, w), as in `Outline.segments`."""

    def horizontal(region: np.ndarray) -> np.ndarray:
        padded = np.pad(region, 1)
        edges = padded[1:] != padded[:-1]
        rows, ends = np.nonzero(edges[:, 1:] != edges[:, :-1])
        return np.stack([ends, rows], axis=1).reshape(-1, 2, 2)

    return np.concatenate([horizontal(mask), horizontal(mask.T)[:, :, ::-1]])


def _pooled(values: np.ndarray, step: int) -> np.ndarray:
    """The largest in each square of `step` pixels."""
    for axis in (0, 1) if step > 1 else ():
        values = np.maximum.reduceat(values, np.arange(0, values.shape[axis], step), axis)
    return values


def _heat(values: np.ndarray, scale: ColourScale, shown: np.ndarray | bool) -> np.ndarray:
    opacity = np.broadcast_to(shown * np.uint8(HEAT_OPACITY), values.shape)
    return np.dstack([apply_colours(values, scale), opacity])


def _likeliest(result: SearchResult, image: int) -> np.ndarray:
    """(h, w, 4) each patch redrawn as its most probable state: that reads better than a dozen colours would."""
    pictures = result.hierarchy.alphabet.pictures
    with_background = np.concatenate([pictures, np.full_like(pictures[:1], np.nan)])
    blocks = apply_colours(with_background)[likeliest_states(result.layer, image)].swapaxes(1, 2)
    height, width = np.multiply(blocks.shape[:4:2], result.layer.extent)
    wash = np.zeros((*result.run.corpus.shapes[image], 4), np.uint8)
    wash[:height, :width, :3], wash[:height, :width, 3] = blocks.reshape(height, width, 3), 255
    return wash

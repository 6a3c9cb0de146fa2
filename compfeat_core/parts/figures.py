"""The figures of parts: the layers, EM's rounds, one part with its relatives, and a whole in an image taken apart."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, zip_longest

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.figures.colours import rgb
from compfeat_core.figures.sheets import GROUP_COLOURS, PALETTE, Outline, Picture, Plot, Series, Sheet, Table, Tiles
from compfeat_core.images.originals import read_original
from compfeat_core.parts.detection import take_apart
from compfeat_core.parts.edges import FIRES, FULL
from compfeat_core.parts.glyphs import cut_square, draw_edges, glyph, mean_picture, portrait, square_around
from compfeat_core.parts.occurrences import matches_in, originals, wholes_in
from compfeat_core.parts.response import response
from compfeat_core.parts.result import KINDS, Part, PartMatches, Parts, Wholes, first_ids
from compfeat_core.pipeline import Run
from compfeat_core.runtime.job import Job
from compfeat_core.text import format_count

SMALL, MEDIUM, ON_PAPER, LARGE = 48, 60, 160, 288
"""The sides of tiles, in their own pixels."""
BEST_PAIRS, BEST_WHOLES, IN_A_ROW, RELATIVES, MATCHES, AVERAGED = 10, 20, 8, 8, 16, 100
SHOWN_WHOLES, TRACED_WHOLES = 7, 5
ALIKE, ALIKE_IF_RARE = 0.85, 0.6
"""A whole that correlates so well with a better one is a near copy; less is needed if it has a third of the images."""
PALED = 0.72
VIVID = (PALETTE[0], PALETTE[3], PALETTE[2], "#7B3FF2", "#E6194B", PALETTE[1])
"""Colours for thin strokes, which the palette's yellow would not do for."""
MATCHES_TITLE = "Its best matches"
FADED = "Faded ones are not beyond chance."


def part_tiles(parts: Parts, title: str, shown: Sequence[Part], side: int, columns: int = 0) -> Tiles:
    """Parts over their ids, which a click selects. Those that failed the test against chance are faded."""
    ids, tested = tuple(part.id for part in shown), parts.hierarchy.chance is not None
    faded = tuple(tested and not part.beyond_chance for part in shown)
    side = max(side, ON_PAPER) if columns else side
    return Tiles(title, tuple(portrait(parts, part, side) for part in shown), tuple(map(str, ids)), ids, columns, faded)


def layers_sheet(parts: Parts, shape: str, every: bool, columns: int = BEST_PAIRS) -> Sheet:
    """From the wholes down to the edges: the best of each layer or `every` part, of one shape or of "any"."""
    panes = []
    for layer, members in groupby(parts.all, lambda part: part.layer):
        own = list(members)
        wholes = own[0].id == parts.hierarchy.first_whole
        if wholes and shape != "any":
            continue
        own = [part for part in own if layer == 1 or shape in ("any", part.kind)]
        beyond = sum(part.beyond_chance for part in own)
        title = format_count(len(own), "whole" if wholes else "edge" if layer == 1 else "part")
        title += f" of {2 ** (layer - 1)} edges" * (layer > 1 and not wholes)
        title += f", {beyond or 'none'} beyond chance" * bool(parts.hierarchy.chance and own)
        if not wholes:  # the shapes take turns, or straight lines would fill the row
            turns = zip_longest(*([part for part in own if part.kind == kind] for kind in KINDS))
            own = sorted((part for turn in turns for part in turn if part), key=lambda part: not part.beyond_chance)
        shown = own if every else own[: BEST_WHOLES if wholes else BEST_PAIRS * (1 if shape == "any" else 2)]
        panes.append(part_tiles(parts, title, shown, MEDIUM if wholes else SMALL, columns))
    caption = (
        "A whole is drawn as the mean of its matches. A part is drawn as its edges, each shaded on its darker side, "
        f"and joins two parts of the layer below. Under each is its id. {FADED}"
    )
    rows = tuple((part.id, part.layer, part.kind, part.count, part.beyond_chance) for part in parts.all)
    table = Table(("id", "layer", "kind", "count", "beyond_chance"), rows)
    return Sheet("From edges to wholes", caption, tuple(panes[::-1]), columns=1, table=table)


def rounds_sheet(parts: Parts) -> Sheet:
    """EM's curve, and the best wholes after each round."""
    if not (wholes := parts.hierarchy.wholes) or not parts.rounds:
        raise CompfeatError("No whole has been found.")
    stages = [wholes.pictures[:TRACED_WHOLES]]
    for earlier in parts.rounds[-2::-1]:  # wholes split, die and change places, so each is traced back by its looks
        stages.insert(0, earlier[_likeness(stages[0], earlier).argmax(axis=1)])
    tiles = tuple(mean_picture(each, SMALL) for row in zip(*stages, strict=True) for each in row)
    numbers = np.arange(1, len(wholes.curve) + 1)
    curve = Series("", numbers, wholes.curve), Series("", numbers, wholes.curve, "points")
    panes = (
        Tiles("Each row is a whole, and each column a round", tiles, columns=len(stages)),
        Plot("How well the wholes fit", "round", "mean fit (nats)", curve),
    )
    caption = "In each round, every image goes to the whole that fits it best, and each whole becomes their mean."
    return Sheet("Wholes sharpen round by round", caption, panes)


def part_sheet(run: Run, part: Part, job: Job, columns: int = IN_A_ROW) -> tuple[Sheet, PartMatches]:
    """A part with the mean of its matches, its children, the matches and its parents; and the matches shown."""
    parts, hierarchy = run.parts, run.parts.hierarchy
    whole = part.id >= hierarchy.first_whole
    found = matches_in(run, part.id, parts.searched, job, MATCHES if whole else AVERAGED)
    crops = match_crops(run, found, job)
    own = {"its edges": glyph(parts, part, 2 * MEDIUM, by_child=True)}
    if whole:
        own["mean of matches"] = portrait(parts, part, 2 * MEDIUM)
    elif crops:
        own["mean of matches"] = mean_picture(np.mean(crops, axis=0), 2 * MEDIUM)
    shown, strengths = found.take(slice(MATCHES)), _pairs_in_wholes(parts)
    below = {"Its children (blue and orange)": list(part.children)}
    above = {"Its parents": [each.id for each in parts.all[: hierarchy.first_whole] if part.id in each.children]}
    if whole:
        below = {"Parts that show in it": _strongest(strengths[part.id - hierarchy.first_whole])}
    elif not above["Its parents"]:
        above = {"Wholes that it shows in": [hierarchy.first_whole + at for at in _strongest(strengths[:, part.id])]}
    children, parents = (
        [part_tiles(parts, title, [parts.all[each] for each in ids[:RELATIVES]], SMALL, columns)] * bool(ids)
        for title, ids in (*below.items(), *above.items())
    )
    panes = (
        Tiles("", tuple(own.values()), tuple(own), columns=columns // 2),
        *children,
        *[Tiles(MATCHES_TITLE, tuple(crops[:MATCHES]), columns=columns)] * bool(crops),
        *parents,
    )
    title = parts.name(part.id).capitalize() + f", {part.kind}" * (not whole and part.layer > 1)
    return Sheet(title, _verdict(parts, part), panes, columns=1), shown


def match_crops(run: Run, found: PartMatches, job: Job) -> list[np.ndarray]:
    """(MEDIUM, MEDIUM, 3) for each match: a square around it, cut from its original."""
    squares = [(image, square_around(box, 1.3)) for image, box in zip(found.images, found.boxes, strict=True)]
    return list(job.map(lambda place: cut_square(run, *place, MEDIUM), squares))


def _verdict(parts: Parts, part: Part) -> str:
    if not (chance := parts.hierarchy.chance):
        return "It has not been tested against chance yet."
    return (
        f"{'Beyond' if part.beyond_chance else 'Not shown to be beyond'} chance: found "
        f"{format_count(int(chance.held_out[part.id]), 'time')} in held-out images, and "
        f"{chance.control[part.id]:,} in scrambled copies of them."
    )


def _pairs_in_wholes(parts: Parts) -> np.ndarray:
    """(wholes, edges and pairs) how strongly each pair of the top layer responds to each whole's mean edges."""
    hierarchy = parts.hierarchy
    means = hierarchy.wholes.templates.means.clip(0) if hierarchy.wholes else ()
    maps = ((FULL * mean / (mean.max() or 1)).astype(np.uint8) for mean in means)
    strengths = np.array([response(each, hierarchy.layers).max(axis=(1, 2)) for each in maps], int)
    in_top_layer = np.arange(hierarchy.first_whole) >= first_ids(hierarchy.layers)[-2]
    return strengths.reshape(-1, hierarchy.first_whole) * in_top_layer


def _strongest(strengths: np.ndarray) -> list[int]:
    return np.argsort(-strengths, kind="stable")[: np.count_nonzero(strengths >= FIRES * 0.7)].tolist()


def image_picture(run: Run, image: int, found: PartMatches) -> Picture:
    """An original with a box on each match, in a colour for each id. Its units are the source's pixels."""
    height, width = run.corpus.boxes[image, 2:].tolist()
    outlines, first = [], run.parts.hierarchy.first_whole if len(found) else 0
    for number, box in zip(found.ids.tolist(), found.boxes, strict=True):
        (top, left), (bottom, right) = np.clip([box[:2], box[:2] + box[2:]], 0, (height, width))
        corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
        sides = np.stack([corners, np.roll(corners, 1, axis=0)], axis=1)
        outlines.append(Outline(GROUP_COLOURS[(number - first) % len(GROUP_COLOURS)], sides))
    pixels = read_original(run.corpus, image, run.image_settings)
    return Picture("", pixels, size=(height, width), outlines=tuple(outlines))


def anatomy_pictures(run: Run, found: PartMatches, row: int) -> tuple[Picture, ...]:
    """One detection, taken apart: the whole that it is, its pieces where they moved to, and the edges of those."""
    parts, number = run.parts, int(found.ids[row])
    image, square = int(found.images[row]), square_around(found.boxes[row], 1.35)
    zoom = LARGE / square[2]
    anatomy = take_apart(parts.hierarchy, originals(run)[image], number, found.places[row])
    crop = cut_square(run, image, square, LARGE)
    colours = [VIVID[piece % len(VIVID)] for piece in range(len(anatomy.boxes))]
    pieces = crop + 0.35 * (255 - crop)
    for box, colour in zip((anatomy.boxes - (*square[:2], 0, 0)) * zoom, colours, strict=True):
        top, left, bottom, right = np.rint([*box[:2], *box[:2] + box[2:]]).astype(int).clip(0)
        cover = np.ones_like(within := pieces[top + 1 : bottom, left + 1 : right])
        cover[2:-2, 2:-2] = 0.22
        within += cover * (rgb(colour) - within)
    present = anatomy.strengths >= 0.25
    edges = (anatomy.edges[present] - (*square[:2], 0)) * (zoom, zoom, 1)
    paled = (crop + PALED * (255 - crop)).astype(np.uint8)
    strokes = draw_edges(paled, edges, anatomy.step * zoom, [colours[each] for each in anatomy.pieces[present]])
    whole = Picture(parts.name(number).capitalize(), portrait(parts, parts.all[number], LARGE))
    return whole, Picture("Its pieces", pieces.astype(np.uint8)), Picture("Their edges", strokes)


def anatomy_sheet(run: Run, image: int, match: int, job: Job) -> Sheet:
    """An image with its wholes, and the one of that rank, from 1, taken apart."""
    found, name = wholes_in(run, [image], job), run.corpus.names[image]
    if match > max(len(found), 1):
        raise CompfeatError(f"There is no match {match:,}: {name} has {len(found):,}.")
    panes = (
        replace(image_picture(run, image, found), title="The image"),
        *(anatomy_pictures(run, found, match - 1) if found else ()),
    )
    caption = f"It has {format_count(len(found), 'whole')}."
    caption += " Each piece of a whole may shift a little, to fit the image's edges." * bool(found)
    return Sheet(f"A whole in {name}, taken apart", caption, panes, columns=len(panes))


def wholes_sheet(run: Run) -> Sheet:
    """For each of the best wholes: an image that holds it, the whole, and its edges where they were found."""
    parts, found = run.parts, run.parts.found
    if not found or not (wholes := parts.hierarchy.wholes):
        raise CompfeatError("No whole has been found in these images.")
    chosen = _distinct_wholes(parts, wholes)
    rows = [own[len(own) // 4] for own in (np.flatnonzero(found.ids == whole) for whole in chosen)]
    columns = max(len(rows), 4)
    squares = []
    for row in rows:  # as much of the image as shows the clutter
        shape = run.corpus.boxes[found.images[row], 2:]
        longest = found.boxes[row, 2:].max()
        square = square_around(found.boxes[row], max(min(3, shape.min() / longest), 1.1))
        room = shape - square[2:]
        squares.append(np.r_[np.where(room < 0, room // 2, square[:2].clip(0, room.clip(0))), square[2:]])
    images = tuple(cut_square(run, found.images[row], square, LARGE) for row, square in zip(rows, squares, strict=True))
    edges = tuple(anatomy_pictures(run, found, row)[-1].pixels for row in rows)
    shown = [parts.all[each] for each in chosen]
    learned = part_tiles(parts, "Wholes that were learned from them", shown, LARGE, columns)
    panes = (
        Tiles(f"Some of the {format_count(len(run.corpus), 'image')}, with no labels", images, columns=columns),
        replace(learned, labels=()),
        Tiles("Each found again in the image above, as pieces made of edges", edges, columns=columns),
    )
    caption = "No labels or positions were given. Each whole is the mean of its matches; near-copies are left out."
    return Sheet("Wholes come out of the images", f"{caption} {FADED * any(learned.dimmed)}".strip(), panes, columns=1)


def _distinct_wholes(parts: Parts, wholes: Wholes) -> list[int]:
    """The ids of the best few that were found, less the near copies of better ones."""
    first, kept = parts.hierarchy.first_whole, list[int]()
    found = (np.unique(parts.found.ids) - first).tolist()
    for whole in sorted(found, key=lambda whole: not parts.wholes[whole].beyond_chance):
        limits = np.where(3 * wholes.counts[whole] < wholes.counts[kept], ALIKE_IF_RARE, ALIKE)
        if len(kept) < SHOWN_WHOLES and (_likeness(wholes.pictures[[whole]], wholes.pictures[kept]) < limits).all():
            kept.append(whole)
    return [first + whole for whole in kept]


def _likeness(some: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(n, m) the correlations between pictures (n, side, side) and (m, side, side), at their best shifts."""
    centred = [each - each.mean(axis=(1, 2), keepdims=True) for each in (some, others)]
    units = (each / np.linalg.norm(each, axis=(1, 2), keepdims=True).clip(1e-9) for each in centred)
    first, second = (np.fft.rfft2(each, (2 * some.shape[1],) * 2) for each in units)
    return np.fft.irfft2(first[:, None] * second.conj()).max(axis=(2, 3))

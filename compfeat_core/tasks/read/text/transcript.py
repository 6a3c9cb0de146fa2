"""The text of a page, glyph by glyph: as the recognizer or the letters' names read it, with the user's corrections."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import groupby

import numpy as np

from compfeat_core.tasks.read.curation.alphabet import CuratedAlphabet
from compfeat_core.tasks.read.page.blocks import (
    Block,
    BlockKind,
    bounds,
    corners,
    in_line,
)
from compfeat_core.tasks.read.script import UNNAMED, graphemes, is_right_to_left, reorder
from compfeat_core.tasks.read.statements import Passage
from compfeat_core.tasks.read.vocabulary import BOX, FIT, FULL_FIT, LINE

SPACED = 7
"""The column of `Reading.glyphs` that says whether a space comes first."""
ILLEGIBLE = 0.36
"""A line whose glyphs are on average less probable is taken for an ornament or dirt."""
MIN_SPACE = 0.2
"""In usual heights of a mark."""


@dataclass(frozen=True)
class Glyph:
    """Ink that reads as some characters, or a space between two such."""

    text: str
    box: tuple[int, int, int, int]
    """Top, left, height and width in the source."""
    chance: float = 1
    piece: int = -1
    """The mark that it lies on."""
    said: bool = False
    """Whether the user typed it."""


@dataclass(frozen=True)
class TextLine:
    image: int
    number: int
    """Its place among the page's lines."""
    block: int
    glyphs: tuple[Glyph, ...]
    """In the order of reading. A line that was emptied, or is illegible, keeps glyphs with no text."""

    @property
    def text(self) -> str:
        """What it reads."""
        return "".join(glyph.text for glyph in self.glyphs)

    def words(self) -> list[Glyph]:
        """Each word as one glyph, with the chance of its most doubtful letter."""
        groups = groupby((glyph for glyph in self.glyphs if glyph.text), lambda glyph: glyph.text == " ")
        words = [list(word) for space, word in groups if not space]
        return [Glyph("".join(x.text for x in word), box_around(word), min(x.chance for x in word)) for word in words]


def box_around(glyphs: Sequence[Glyph]) -> tuple[int, int, int, int]:
    """The top, left, height and width of what holds the glyphs."""
    return bounds(np.array([glyph.box for glyph in glyphs]))


def page_lines(alphabet: CuratedAlphabet, image: int) -> list[TextLine]:
    """The lines of a page in the order of reading."""
    rows, texts, pieces = _glyph_rows(alphabet, image)
    blocks, lines = _blocks_of(alphabet, image, rows), dict[tuple[int, int], list[Glyph]]()
    for row, text, piece, block in zip(rows.tolist(), texts, pieces.tolist(), blocks.tolist(), strict=True):
        line = lines.setdefault((block, row[LINE]), [])
        if row[SPACED]:
            line.append(Glyph(" ", (row[1], row[2], row[3], 0)))
        line.append(Glyph(text, tuple(row[BOX]), row[FIT] / FULL_FIT, piece))
    for key, line in lines.items():
        if alphabet.vocabulary.reading and not _is_legible([glyph for glyph in line if glyph.text != " "]):
            line = [replace(glyph, text="") for glyph in line]
        lines[key] = [line[index] for index in reorder([glyph.text for glyph in line])]
    for passage in alphabet.vocabulary.curation.passages:
        if passage.image == image and len(own := in_line(rows[:, BOX], rows[:, LINE], passage.box)):
            key = int(blocks[own[0]]), int(rows[own[0], LINE])
            lines[key] = _overwrite(lines[key], passage)
    return [TextLine(image, number, key[0], tuple(_tidy(lines[key]))) for number, key in enumerate(sorted(lines))]


def _is_legible(glyphs: list[Glyph]) -> bool:
    letters = sum(glyph.text.isalnum() for glyph in glyphs)
    return 4 * letters > len(glyphs) * (letters < 4) and bool(np.mean([glyph.chance for glyph in glyphs]) > ILLEGIBLE)


def differences(glyphs: Sequence[Glyph], texts: Sequence[str]) -> Sequence[tuple[str, int, int, int, int]]:
    """The steps from what the glyphs read to `texts`, as `SequenceMatcher.get_opcodes` gives them."""
    return SequenceMatcher(None, [glyph.text for glyph in glyphs], texts, autojunk=False).get_opcodes()


def breaks_between(marks: np.ndarray) -> np.ndarray:
    """(m + 1,) 1 before each of `marks` (m, 7) that begins a word, and 2 before a line and at the end."""
    if len(marks) < 2:
        return np.full(len(marks) + 1, 2)
    boxes, ends = corners(marks[:, BOX]), np.diff(marks[:, LINE]) != 0
    gaps = np.maximum(boxes[1:, 1] - boxes[:-1, 3], boxes[:-1, 1] - boxes[1:, 3]) / max(np.median(marks[:, 3]), 1)
    within, space = gaps[~ends].clip(0, 1), 2 * MIN_SPACE
    for _ in range(10):  # halfway between the usual gap within words and the narrow ones between them
        if 0 < (within > space).sum() < len(within):
            space = max((np.median(within[within <= space]) + np.quantile(within[within > space], 0.25)) / 2, MIN_SPACE)
    return np.pad(np.where(ends, 2, gaps > space), 1, constant_values=2)


def _glyph_rows(alphabet: CuratedAlphabet, image: int) -> tuple[np.ndarray, list[str], np.ndarray]:
    """A page's rows (g, 8) as in `Reading.glyphs`, their texts, and their marks (g,)."""
    if (reading := alphabet.vocabulary.reading) is None:
        pieces = alphabet.pieces_on(image)
        said = [alphabet.pieces_in(each) for each in alphabet.vocabulary.curation.passages if each.image == image]
        pieces = pieces[~alphabet.rejected[alphabet.owners[pieces]] | np.isin(pieces, np.concatenate([[], *said]))]
        marks, names = alphabet.marks[pieces].astype(np.int64), alphabet.names[alphabet.owners[pieces]]
        marks[:, FIT] = FULL_FIT * (names != "")
        return np.column_stack([marks, breaks_between(marks)[:-1] == 1]), [name or UNNAMED for name in names], pieces
    own = slice(*reading.starts[image : image + 2])
    rows, pieces, texts = reading.glyphs[own].astype(np.int64), reading.pieces[own], []
    for row, piece in zip(rows, pieces.tolist(), strict=True):
        text = reading.recognizer.labels[row[0]]
        text = "".join(graphemes(text)[::-1]) if len(text) > 1 and is_right_to_left(text) else text
        if piece >= 0 and (entry := int(alphabet.owners[piece])) in alphabet.overruled:
            text, row[FIT] = alphabet.overruled[entry], FULL_FIT
        texts.append(text)
    return rows, texts, pieces


def _blocks_of(alphabet: CuratedAlphabet, image: int, rows: np.ndarray) -> np.ndarray:
    """(g,) the place of each row's block in the order of reading."""
    if alphabet.vocabulary.blocks is not None:
        blocks, places = alphabet.vocabulary.blocks_on(image), np.argsort(_block_order(alphabet, image))
        return places[blocks[blocks[:, 1] < BlockKind.PICTURE, 6].searchsorted(rows[:, LINE], "right") - 1]
    from compfeat_core.tasks.read.page.layout import find_blocks

    found, size = np.zeros(len(rows), np.int64), np.median(rows[:, 3]) if len(rows) else 1
    for block, (_, own) in enumerate(find_blocks(corners(rows[:, BOX]) / size)):
        found[own] = block
    return found


def page_blocks(alphabet: CuratedAlphabet, image: int) -> list[Block]:
    """A page's blocks: those that are read, in their order, and then those that are left out."""
    rows = alphabet.vocabulary.blocks_on(image)[_block_order(alphabet, image)].tolist()
    return [(BlockKind(row[1]), tuple(row[2:6])) for row in rows]


def _block_order(alphabet: CuratedAlphabet, image: int) -> list[int]:
    """The indices of a page's blocks in the order of reading. Columns are read from the side that the script is."""
    blocks = alphabet.vocabulary.blocks_on(image)
    order, boxes = list(range(len(blocks))), corners(blocks[:, 2:6])
    if image not in alphabet.vocabulary.drawn and is_right_to_left("".join(alphabet.names)):
        for first in range(len(order)):
            for at in range(first, 0, -1):
                pair = order[at - 1 : at + 1]
                shared = min(boxes[pair, 2]) - max(boxes[pair, 0])
                if blocks[pair, 1].any() or shared <= min(blocks[pair, 4]) / 2:  # they are not two columns of text
                    break
                order[at - 1 : at + 1] = pair[::-1]
    return order


def _overwrite(line: list[Glyph], passage: Passage) -> list[Glyph]:
    """The line with the passage in place of the glyphs in its box. Each character takes the ink that fits it."""
    (_, left, _, width), (_, lefts, _, widths) = passage.box, np.array([glyph.box for glyph in line]).T
    inside = np.flatnonzero((abs(lefts + widths / 2 - left - width / 2) <= width / 2) & (widths > 0))
    if not len(inside):
        return line
    covered = line[inside[0] : inside[-1] + 1]
    old = [replace(glyph, text=sign) for glyph in covered for sign in graphemes(glyph.text) or [glyph.text]]
    signs, new = graphemes(passage.text), []
    for tag, start, stop, first, last in differences(old, signs):
        inked = [glyph for glyph in old[start:stop] if glyph.box[3]]
        if stop - start > last - first:  # what was taken out keeps its ink
            new += [replace(glyph, text="", said=True) for glyph in inked]
        inked = inked or [glyph for glyph in old[max(start - 1, 0) : stop + 1] if glyph.box[3]] or old
        for at, sign in enumerate(signs[first:last]):
            glyph = old[start + at] if tag == "equal" else inked[at * len(inked) // (last - first)]
            said = Glyph(sign, (*glyph.box[:3], glyph.box[3] * (sign != " ")), 1, glyph.piece, True)
            new.append(glyph if sign == UNNAMED else said)
    return line[: inside[0]] + new + line[inside[-1] + 1 :]


def _tidy(line: list[Glyph]) -> Iterator[Glyph]:
    """Without spaces at its ends or side by side."""
    last, begun = max((at for at, glyph in enumerate(line) if glyph.text.strip()), default=0), False
    for at, glyph in enumerate(line):
        if glyph.text != " " or (begun and at < last):
            yield glyph
            begun = glyph.text != " " if glyph.text else begun

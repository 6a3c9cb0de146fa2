"""What a user says about the text and the layout. Each edit gives a new alphabet, with one more statement."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.images.anchors import Anchors
from compfeat_core.images.corpus import Corpus
from compfeat_core.tasks.read.curation.alphabet import CuratedAlphabet
from compfeat_core.tasks.read.curation.shapes import crop_pieces, describe_inks
from compfeat_core.tasks.read.page.blocks import Block
from compfeat_core.tasks.read.script import UNNAMED, graphemes
from compfeat_core.tasks.read.statements import Act, Passage, Statement
from compfeat_core.tasks.read.text.transcript import Glyph, TextLine, box_around, differences, page_lines
from compfeat_core.tasks.read.vocabulary import BOX, FIT, FULL_FIT, LINE

LANDMARKS = 100
"""The most pieces of a page that a statement gives, to know it by."""
MAX_COMPARED = 3000
NEARER = 0.5
"""A glyph is like a corrected one if it is this much nearer to that than to the usual glyph of its reading."""


def state_passages(alphabet: CuratedAlphabet, passages: Sequence[Passage]) -> CuratedAlphabet:
    """Say what some ink reads: either all typed lines, or all corrections."""
    if not passages:
        return alphabet
    pages = [alphabet.pieces_on(image) for image in sorted({each.image for each in passages})]
    landmarks = np.concatenate([page[:: len(page) // LANDMARKS + 1] for page in pages])
    images = np.append([each.image for each in passages], alphabet.images[landmarks])
    places = Anchors.on(alphabet.corpus, images, np.vstack([[x.box for x in passages], alphabet.marks[landmarks, BOX]]))
    said = Statement(Act.TYPE if passages[0].typed else Act.CORRECT, places, "\n".join(each.text for each in passages))
    curation = alphabet.vocabulary.curation
    return alphabet.changed(said, curation=replace(curation, passages=(*curation.passages, *passages)))


def type_line(alphabet: CuratedAlphabet, line: TextLine, text: str) -> CuratedAlphabet:
    """Say what a whole line reads, for the recognizer to learn from."""
    if not (text := "".join(graphemes(text))) or UNNAMED in text:
        raise CompfeatError("Type the whole line, for it to be learned from.")
    return state_passages(alphabet, [Passage(line.image, box_around(line.glyphs), text, True)])


def correct_line(alphabet: CuratedAlphabet, line: TextLine, text: str) -> CuratedAlphabet:
    """Make a line read as `text`, by correcting just the words that differ. Nothing else changes."""
    words, text, passages = line.words(), "".join(graphemes(text)), []
    new = text.split()
    for tag, start, stop, first, last in differences(words, new):
        if tag != "equal" and start < stop:
            passages.append(Passage(line.image, box_around(words[start:stop]), " ".join(new[first:last]), False))
    corrected = state_passages(alphabet, passages)
    if page_lines(corrected, line.image)[line.number].text == text:
        return corrected
    # A word was put in, and has no ink of its own.
    return state_passages(alphabet, [Passage(line.image, box_around(line.glyphs), text, False)])


def similar_corrections(alphabet: CuratedAlphabet, line: TextLine, text: str) -> list[Passage]:
    """Where `text` changes a letter of the line: the same change for other glyphs that look like that one."""
    glyphs, signs, changes = [x for x in line.glyphs if x.text], graphemes(text), []
    for tag, start, stop, first, last in differences(glyphs, signs):
        if tag == "replace" and stop - start == 1 and glyphs[start].piece >= 0 and " " not in signs[first:last]:
            changes.append((glyphs[start], "".join(signs[first:last])))
    if not changes:
        return []
    lines = [each for image in range(len(alphabet.corpus)) for each in page_lines(alphabet, image)]
    others = [(each.image, x) for each in lines for x in each.glyphs if x.piece >= 0 and not x.said]
    found, changed = dict[int, Passage](), {glyph.piece for glyph, _ in changes}
    for glyph, sign in changes:
        same = [(image, x) for image, x in others if x.text == glyph.text and x.piece != glyph.piece]
        for image, other in _look_alike(alphabet, glyph, same):
            found[other.piece] = Passage(image, other.box, sign, False)
    return [passage for piece, passage in found.items() if piece not in changed]


def _look_alike(alphabet: CuratedAlphabet, glyph: Glyph, others: list[tuple[int, Glyph]]) -> list[tuple[int, Glyph]]:
    step, entry = len(others) // MAX_COMPARED + 1, alphabet.owners[glyph.piece]
    others = [each for at, each in enumerate(others) if not at % step or alphabet.owners[each[1].piece] == entry]
    if not others:
        return []
    pieces = np.array([glyph.piece, *(each.piece for _, each in others)])
    shapes = describe_inks(alphabet, crop_pieces(alphabet, pieces))
    near, usual = (((shapes[1:] - centre) ** 2).sum(axis=1) for centre in (shapes[0], np.median(shapes, axis=0)))
    alike = near < NEARER * usual
    # Where the usual glyph is itself like the corrected one, the whole entry may have been misread.
    own = alphabet.owners[pieces[1:]] == entry
    alike |= own & (glyph.text == UNNAMED or own.mean() < 0.1)
    return [each for each, kept in zip(others, alike, strict=True) if kept]


def most_instructive_line(alphabet: CuratedAlphabet) -> TextLine | None:
    """The line whose letters stand for the most unnamed or doubtful ink in the book; None if there is none."""
    doubts = 1.0 * (alphabet.names == "")[alphabet.owners]
    if reading := alphabet.vocabulary.reading:
        doubts[:] = 0
        doubts[reading.pieces[reading.pieces >= 0]] = 1 - reading.glyphs[reading.pieces >= 0, FIT] / FULL_FIT
    for passage in alphabet.vocabulary.curation.passages:
        doubts[alphabet.pieces_in(passage)] = 0
    worth = np.sqrt(np.bincount(alphabet.owners, doubts, len(alphabet))) * ~alphabet.rejected
    lines = np.cumsum((np.diff(alphabet.images, prepend=0) != 0) | (np.diff(alphabet.marks[:, LINE], prepend=0) != 0))
    firsts = np.unique(lines * len(alphabet) + alphabet.owners, return_index=True)[1]
    gains = np.bincount(lines[firsts], (doubts * worth[alphabet.owners] * alphabet.marks[:, FIT])[firsts])
    for best in np.argsort(-gains, kind="stable")[:20]:
        if gains[best]:
            pieces = set(np.flatnonzero(lines == best).tolist())
            for line in page_lines(alphabet, int(alphabet.images[min(pieces)])):
                if line.text and any(glyph.piece in pieces for glyph in line.glyphs):
                    return line
    return None


def blocks_statement(corpus: Corpus, image: int, blocks: Sequence[Block]) -> Statement:
    """That a page has these blocks, in this order. With none, they are found automatically again."""
    boxes = np.array([box for _, box in blocks] or [(0, 0, 0, 0)])
    places = Anchors.on(corpus, np.full(len(boxes), image), boxes)
    return Statement(Act.DRAW_BLOCKS, places, "\n".join(kind.name for kind, _ in blocks))

"""Sheets that show a vocabulary. The item of a tile is its entry's id."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from compfeat_core.figures.colours import as_rgb, rgb
from compfeat_core.figures.sheets import PALETTE, LazyRows, Pane, Picture, Plot, Row, Series, Sheet, Table, Tiles
from compfeat_core.images.boxes import from_source
from compfeat_core.tasks.read.curation.alphabet import CuratedAlphabet
from compfeat_core.tasks.read.vocabulary import BOX, LETTER, STROKE, WORD, Vocabulary, stamp
from compfeat_core.text import format_count

Pictures = dict[int, np.ndarray]
"""To show in place of some entries' drawings."""

SNAPSHOTS = 5
MARK_COLOUR = PALETTE[3]
PALE = 0.6
NO_NAME = "□"
MAX_VARIANTS_SHOWN = 5
COLUMNS = ("id", "count", "alone", "height", "width", "parts", "kind", "name", "variant_of", "rejected", "pixels")


def entries_sheet(alphabet: CuratedAlphabet, limit: int) -> Sheet:
    """A figure of the letters, words and strokes: up to `limit` of each."""
    letters = [entry for group in alphabet.letters for entry in group if not alphabet.rejected[entry]]
    vocabulary, panes = alphabet.vocabulary, list[Tiles]()
    for title, ids in ("Letters", letters), ("Words", alphabet.of_kind(WORD)), ("Strokes", alphabet.of_kind(STROKE)):
        if ids or not panes:
            shown = f": {limit:,} of {len(ids):,}" if len(ids) > limit else ""
            panes.append(entry_tiles(title + shown, alphabet, ids[:limit]))
    caption = (
        "The common entries come first, and a letter's variants stand together. Under each are its id, any name, and "
        f"how often it occurs {'on the pages' if vocabulary.parsed else 'in the sample so far'}. "
        f"Learned from {vocabulary.sample.describe()}."
    )
    table = Table(COLUMNS, LazyRows(lambda: _rows(alphabet)))
    return Sheet("Vocabulary", caption, tuple(panes), columns=1, table=table)


def _rows(alphabet: CuratedAlphabet) -> Iterator[Row]:
    for each, entry in zip(alphabet.summary(), alphabet.entries, strict=True):
        parts = " and ".join(str(part.entry) for part in entry.parts)
        cells: dict[str, Any] = each | {"parts": parts, "pixels": "/".join(each["pixels"]), "height": len(entry.ink)}
        cells["width"] = entry.ink.shape[1]
        yield tuple("" if cells[column] is None else cells[column] for column in COLUMNS)


def growth_sheet(vocabulary: Vocabulary) -> Sheet:
    """A figure of the rounds of learning."""
    rounds = vocabulary.rounds
    sizes = np.array([one.ink_per_occurrence for one in rounds])
    curve = Series("", np.arange(1, len(rounds) + 1), sizes)
    panes: list[Pane] = [Plot("Ink explained by one occurrence", "round", "pixels", (curve,))]
    # Most changes come early, so the snapshots are spaced by ratio.
    for number in np.unique(np.geomspace(1, len(rounds), SNAPSHOTS).round().astype(int)) if rounds else ():
        one = rounds[number - 1]
        title = f"Round {number}: {one.entries:,} entries explain {one.explained:.1%} of the ink"
        panes.append(Tiles(title, tuple(_tile(ink) for ink in one.leaders)))
    caption = "Early rounds settle the letters, and later ones join them. Shown are those that explained the most."
    return Sheet("Growth of the vocabulary", caption, tuple(panes), columns=1)


def tree_sheet(alphabet: CuratedAlphabet, entry: int) -> Sheet:
    """A figure of an entry's parts, and of theirs."""
    panes: list[Pane] = []
    row, shown = [entry], {entry}
    while row:
        panes.append(entry_tiles(f"Depth {len(panes)}" if panes else f"Entry {entry}", alphabet, row))
        parts = dict.fromkeys(part.entry for whole in row for part in alphabet.entries[whole].parts)
        row = [part for part in parts if part not in shown]
        shown.update(row)
    caption = "Each row holds the parts of the row above that were not shown before, down to the strokes."
    return Sheet(f"The parts of entry {entry}", caption, tuple(panes), columns=1)


def page_sheet(alphabet: CuratedAlphabet, image: int, entry: int) -> Sheet:
    """A figure of a page, with `entry` in colour, beside the page as its parse redraws it."""
    vocabulary, shades, name = alphabet.vocabulary, alphabet.corpus.shades(image), alphabet.corpus.names[image]
    if not vocabulary.parsed:
        return Sheet(name, "The pages are parsed when learning has finished.", (Picture("Page", shades),))
    parse = vocabulary.occurrences(image)
    redrawn = vocabulary.redraw(image, (shades.shape[0], shades.shape[1]))
    caption = (
        f"{len(parse):,} occurrences of {len(np.unique(parse[:, 0])):,} entries redraw the page, "
        f"with {np.mean(redrawn != (shades == 0)):.2%} of its pixels wrong."
    )
    page = mark_page(alphabet, image, [entry])
    copy = Picture("Redrawn from the vocabulary", (~redrawn).astype(np.float32))
    return Sheet(name, caption, (page, copy), columns=2)


def mark_page(alphabet: CuratedAlphabet, image: int, entries: Sequence[int]) -> Picture:
    """A page with the ink of `entries` in colour."""
    corpus, shades = alphabet.corpus, alphabet.corpus.shades(image)
    marked, here = np.zeros(shades.shape, bool), 0
    pieces = alphabet.pieces_on(image)
    boxes = from_source(corpus, image, alphabet.marks[pieces[np.isin(alphabet.owners[pieces], entries)], BOX])
    for top, left, height, width in boxes.tolist():
        marked[top : top + height, left : left + width] = True
    for entry in entries:
        if alphabet.kinds[entry] != LETTER:
            stamp(marked, alphabet.entries[entry].ink, corners := alphabet.vocabulary.places(image, entry))
            here += len(corners)
    pixels = as_rgb(PALE + (1 - PALE) * shades)
    pixels[marked & (shades == 0)] = rgb(MARK_COLOUR)
    here += len(boxes)
    elsewhere = int(alphabet.counts[list(entries)].sum()) - here
    words = f"{here:,} on this page" if here else "none on this page"
    words += f", {elsewhere:,} on other pages" * (elsewhere > 0 and len(corpus) > 1)
    title = f"Entry {entries[0]}" if len(entries) == 1 else format_count(len(entries), "entry", "entries")
    return Picture(f"{title} on the page", pixels, legend=((MARK_COLOUR, words),))


def entry_tiles(title: str, alphabet: CuratedAlphabet, ids: Sequence[int], pictures: Pictures | None = None) -> Tiles:
    """A tile for each of `ids`, over its id, name and count."""
    tiles = tuple(_picture(alphabet, entry, pictures or {}) for entry in ids)
    labels = tuple(f"#{entry} {alphabet.names[entry]}".rstrip() + f"\n{alphabet.counts[entry]:,}" for entry in ids)
    return Tiles(title, tiles, labels, tuple(ids))


def letter_tiles(
    title: str, alphabet: CuratedAlphabet, letters: Sequence[tuple[int, ...]], pictures: Pictures
) -> Tiles:
    """One for each letter, with its commonest variants side by side."""
    tiles, labels = [], []
    for group in letters:
        shown = [_picture(alphabet, entry, pictures) for entry in group[:MAX_VARIANTS_SHOWN]]
        height, more = max(map(len, shown)), len(group) - len(shown)
        tiles.append(np.hstack([np.pad(each, ((height - len(each), 0), (1, 1)), constant_values=1) for each in shown]))
        count = f"{alphabet.counts[list(group)].sum():,}" + f" (+{more})" * bool(more)
        name = alphabet.names[group[0]] or NO_NAME
        labels.append(f"{name} (guess)\n{count}" if alphabet.guessed[list(group)].all() else f"{name}\n{count}")
    return Tiles(title, tuple(tiles), tuple(labels), tuple(group[0] for group in letters))


def _picture(alphabet: CuratedAlphabet, entry: int, pictures: Pictures) -> np.ndarray:
    return pictures[entry] if entry in pictures else _tile(alphabet.entries[entry].ink)


def _tile(ink: np.ndarray) -> np.ndarray:
    """Black on white, with a margin so that ink does not run into the tile's frame."""
    return np.pad(~ink, 1, constant_values=True).astype(np.float32)

"""Sheets that show a vocabulary. The item of a tile is its entry's id."""

import numpy as np

from compfeat_core.colours import as_rgb, rgb
from compfeat_core.images.corpus import Corpus
from compfeat_core.sheets import PALETTE, Pane, Picture, Plot, Series, Sheet, Tiles
from compfeat_core.vocabulary.entries import Vocabulary, stamp

SNAPSHOTS = 5
ALONE_COLOUR, INSIDE_COLOUR = PALETTE[3], PALETTE[0]


def entries_sheet(vocabulary: Vocabulary, limit: int = 200) -> Sheet:
    shown = vocabulary.ranked()[:limit]
    title = f"{len(shown):,} of {len(vocabulary.entries):,} entries"
    caption = (
        "The common large entries come first. Under each is how often it occurs "
        f"{'on the pages' if vocabulary.parsed else 'in the sample so far'}, by itself or as a part. "
        f"Learned from {vocabulary.sample.described()}."
    )
    return Sheet("Vocabulary", caption, (entry_tiles(title, vocabulary, shown),))


def growth_sheet(vocabulary: Vocabulary) -> Sheet:
    rounds = vocabulary.rounds
    sizes = np.array([one.ink_per_occurrence for one in rounds])
    curve = Series("", np.arange(1, len(rounds) + 1), sizes)
    panes: list[Pane] = [Plot("Ink explained by one occurrence", "round", "pixels", (curve,))]
    # Most changes come early, so the snapshots are spaced by ratio.
    for number in np.unique(np.geomspace(1, len(rounds), SNAPSHOTS).round().astype(int)) if rounds else ():
        one = rounds[number - 1]
        title = f"Round {number}: {one.entries:,} entries explain {one.explained:.1%} of the ink"
        panes.append(Tiles(title, tuple(_tile(ink) for ink in one.leaders)))
    caption = "Each round joins pairs that meet too often for chance. Shown are the entries that explained the most."
    return Sheet("Growth of the vocabulary", caption, tuple(panes), columns=1)


def tree_sheet(vocabulary: Vocabulary, entry: int) -> Sheet:
    panes: list[Pane] = []
    row, shown = [entry], {entry}
    while row:
        panes.append(entry_tiles(f"Depth {len(panes)}" if panes else f"Entry {entry}", vocabulary, row))
        parts = dict.fromkeys(part.entry for whole in row for part in vocabulary.entries[whole].parts)
        row = [part for part in parts if part not in shown]
        shown.update(row)
    caption = "Each row holds the parts of the row above that were not shown before, down to the primitives."
    return Sheet(f"The parts of entry {entry}", caption, tuple(panes), columns=1)


def page_sheet(vocabulary: Vocabulary, corpus: Corpus, image: int, entry: int | None = None) -> Sheet:
    shades = corpus.shades(image)
    name = corpus.names[image]
    if not vocabulary.parsed:
        return Sheet(name, "The pages are parsed when learning has finished.", (Picture("Page", shades),))
    parse = vocabulary.occurrences(image)
    redrawn = vocabulary.redrawn(image, (shades.shape[0], shades.shape[1]))
    caption = (
        f"{len(parse):,} occurrences of {len(np.unique(parse[:, 0])):,} entries redraw the page, "
        f"with {np.mean(redrawn != (shades == 0)):.2%} of its pixels wrong."
    )
    page = Picture("Page", shades) if entry is None else _marked_page(vocabulary, shades, image, entry)
    copy = Picture("Redrawn from the vocabulary", (~redrawn).astype(np.float32))
    return Sheet(name, caption, (page, copy), columns=2)


def _marked_page(vocabulary: Vocabulary, shades: np.ndarray, image: int, entry: int) -> Picture:
    parse = vocabulary.occurrences(image)
    everywhere, alone = vocabulary.places(image, entry), parse[parse[:, 0] == entry, 1:]
    pixels = as_rgb(0.7 + 0.3 * shades)
    for corners, colour in ((everywhere, INSIDE_COLOUR), (alone, ALONE_COLOUR)):
        marked = np.zeros(shades.shape, bool)
        stamp(marked, vocabulary.entries[entry].ink, corners)
        pixels[marked] = rgb(colour)
    legend = (
        (ALONE_COLOUR, f"by itself ({len(alone):,})"),
        (INSIDE_COLOUR, f"inside a larger entry ({len(everywhere) - len(alone):,})"),
    )
    return Picture(f"Entry {entry} on the page", pixels, legend=legend)


def entry_tiles(title: str, vocabulary: Vocabulary, ids: list[int]) -> Tiles:
    entries = [vocabulary.entries[number] for number in ids]
    tiles = tuple(_tile(entry.ink) for entry in entries)
    return Tiles(title, tiles, labels=tuple(f"{entry.count:,}" for entry in entries), items=tuple(ids))


def _tile(ink: np.ndarray) -> np.ndarray:
    """Black on white, with a margin so that ink does not run into the tile's frame."""
    return np.pad(~ink, 1, constant_values=True).astype(np.float32)

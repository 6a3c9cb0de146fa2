"""A type specimen: the best impression of each letter, cut from the originals and set on one baseline."""

import unicodedata

import numpy as np

from compfeat_core.images.boxes import shown_crops
from compfeat_core.pipeline import Request
from compfeat_core.sheets import Sheet, Table, Tiles
from compfeat_core.vocabulary.curating.alphabet import Alphabet

NEIGHBOURS = 8
"""On each side of a piece, whose feet tell where its baseline is."""
MARGIN = 2
MAX_RISE, MAX_DROP = 4, 2
"""In usual heights of a piece. An initial that passes these is a tile of its own size."""
PAPER_QUANTILE = 0.8


def specimen_sheet(alphabet: Alphabet, request: Request) -> Sheet:
    run, counts = request.run, alphabet.counts
    letters = [list(group) for group in alphabet.letters if counts[group[0]] and not alphabet.rejected[group[0]]]
    letters = letters[: request.settings.top or None]
    letters.sort(key=lambda group: _place_in_case(alphabet.names[group[0]]))
    own = (np.flatnonzero(alphabet.owners == group[0]) for group in letters)
    best = alphabet.located(np.array([pieces[alphabet.marks[pieces, 5].argmax()] for pieces in own], np.int64))
    boxes, crops = best.boxes + np.array([-1, -1, 2, 2]) * MARGIN, dict[int, np.ndarray]()
    for image in np.unique(best.images).tolist():
        request.job.report("Cutting out the letters", len(crops), len(best))
        rows = np.flatnonzero(best.images == image)
        crops |= dict(zip(rows.tolist(), shown_crops(run.corpus, image, run.image_settings, boxes[rows]), strict=True))
    rises = np.array([_baseline(alphabet, *at) for at in zip(best.images, best.pieces, strict=True)]) - boxes[:, 0]
    drops = boxes[:, 2] - rises
    above = int(rises[rises <= MAX_RISE * best.context].max(initial=0))
    below = int(drops[drops <= MAX_DROP * best.context].max(initial=0))
    tiles = tuple(_set(crops[row], int(above - rises[row]), int(below - drops[row])) for row in range(len(best)))

    totals = [int(counts[group].sum()) for group in letters]
    labels = [f"{name or f'#{entry}'}\n{n:,}" for name, entry, n in zip(best.names, best.entries, totals, strict=True)]
    caption = "The best-fitting impression of each letter, over its name or id and how often it occurs."
    table = Table.from_columns(best.columns(run.corpus) | {"count": np.array(totals)})
    return Sheet(f"Type specimen of {run.name}", caption, (Tiles("", tiles, tuple(labels)),), table=table)


def _place_in_case(name: str) -> tuple[int, str]:
    """Capitals, small letters, figures, signs, and then those without a name."""
    kind = 0 if name.isupper() else 1 if name.isalpha() else 2 if name.isdigit() else 3 if name else 4
    return kind, unicodedata.normalize("NFKD", name)


def _baseline(alphabet: Alphabet, image: int, piece: int) -> int:
    near = alphabet.pieces_on(image)
    marks = alphabet.marks[near[np.abs(near - piece) <= NEIGHBOURS]].astype(np.int64)
    marks = marks[marks[:, 6] == alphabet.marks[piece, 6]]
    return int(np.median(marks[:, 1] + marks[:, 3]))


def _set(crop: np.ndarray, above: int, below: int) -> np.ndarray:
    """With its paper made white, so that it runs into the margins."""
    paper = np.quantile(crop, PAPER_QUANTILE, axis=(0, 1)).clip(128)
    whitened = (crop * (255 / paper)).clip(0, 255).astype(np.uint8)
    return np.pad(whitened, ((max(above, 0), max(below, 0)), (MARGIN, MARGIN), (0, 0)), constant_values=255)

"""Good impressions of the letters, cut from the originals: to know them by, and as a type specimen."""

import unicodedata
from collections.abc import Sequence

import numpy as np
from PIL import Image

from compfeat_core.concordance.result import Occurrences
from compfeat_core.figures.sheets import Sheet, Table, Tiles
from compfeat_core.images.boxes import shown_crops
from compfeat_core.pipeline import Run
from compfeat_core.presentation import Request
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.read.curation.alphabet import CuratedAlphabet
from compfeat_core.tasks.read.vocabulary import FIT, LINE

NEIGHBOURS = 8
"""On each side of a piece, whose feet tell where its baseline is."""
MARGIN = 2
MAX_RISE, MAX_DROP = 4, 2
"""In usual heights of a piece. An initial that passes these is a tile of its own size."""
PAPER_QUANTILE = 0.8
MAX_USUAL_HEIGHT = 24


def impressions(alphabet: CuratedAlphabet, run: Run, job: Job) -> dict[int, np.ndarray]:
    """(h, w) from black 0 to white 1, by entry. Each is the best on its first page, so that few pages are read."""
    every = alphabet.locate(np.arange(len(alphabet.owners)))
    ranked = np.lexsort((-every.fits, every.images))
    entries, firsts = np.unique(alphabet.owners[ranked], return_index=True)
    scale, pictures = MAX_USUAL_HEIGHT / max(every.context, MAX_USUAL_HEIGHT), {}
    for entry, crop in zip(entries.tolist(), _crops(run, every.take(ranked[firsts]), job), strict=True):
        size = max(round(crop.shape[1] * scale), 1), max(round(crop.shape[0] * scale), 1)
        gray = Image.fromarray(crop).convert("L").resize(size, Image.Resampling.LANCZOS)
        pictures[entry] = np.asarray(gray, np.float32) / 255
    return pictures


def specimen_sheet(alphabet: CuratedAlphabet, request: Request) -> Sheet:
    """A figure of the best impression of each letter, on a common baseline."""
    run, counts = request.run, alphabet.counts
    letters = alphabet.kept_letters[: request.settings.top or None]
    letters.sort(key=lambda group: _place_in_case(alphabet.names[group[0]]))
    own = (np.flatnonzero(alphabet.owners == group[0]) for group in letters)
    best = alphabet.locate(np.array([pieces[alphabet.marks[pieces, FIT].argmax()] for pieces in own], np.int64))
    boxes, crops = _with_margins(best.boxes), _crops(run, best, request.job)
    rises = np.array([_baseline(alphabet, piece) for piece in best.pieces]) - boxes[:, 0]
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


def _baseline(alphabet: CuratedAlphabet, piece: int) -> int:
    near = alphabet.pieces_on(alphabet.images[piece])
    marks = alphabet.marks[near[np.abs(near - piece) <= NEIGHBOURS]].astype(np.int64)
    marks = marks[marks[:, LINE] == alphabet.marks[piece, LINE]]
    return int(np.median(marks[:, 1] + marks[:, 3]))


def _with_margins(boxes: np.ndarray) -> np.ndarray:
    return boxes + np.array([-1, -1, 2, 2]) * MARGIN


def _crops(run: Run, found: Occurrences, job: Job) -> list[np.ndarray]:
    """With their paper made white, so that it runs into whatever they are set on."""
    boxes, crops = _with_margins(found.boxes), dict[int, np.ndarray]()
    for image in job.track("Cutting out the letters", np.unique(found.images).tolist()):
        rows = np.flatnonzero(found.images == image).tolist()
        for row, crop in zip(rows, shown_crops(run.corpus, image, run.image_settings, boxes[rows]), strict=True):
            paper = np.quantile(crop, PAPER_QUANTILE, axis=(0, 1)).clip(128)
            crops[row] = (crop * (255 / paper)).clip(0, 255).astype(np.uint8)
            crops[row][:, :MARGIN] = crops[row][:, -MARGIN:] = 255  # slivers of its neighbours
    return [crops[row] for row in range(len(found))]


def _set(crop: np.ndarray, above: int, below: int) -> np.ndarray:
    return np.pad(crop, ((max(above, 0), max(below, 0)), (MARGIN, MARGIN), (0, 0)), constant_values=255)


def line_scans(run: Run, image: int, boxes: Sequence[Sequence[int]]) -> list[np.ndarray]:
    """(h, w, 3) the right way up, for each of a page's `boxes` in the source, with a margin around it."""
    crops = shown_crops(run.corpus, image, run.image_settings, _with_margins(np.array(boxes, np.int64).reshape(-1, 4)))
    return [crop[::-1, ::-1] for crop in crops] if image in run.vocabulary.turned else crops

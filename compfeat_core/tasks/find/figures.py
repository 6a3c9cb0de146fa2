"""The hits, cropped from the originals, and their boxes on a page."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from compfeat_core.errors import CompfeatError
from compfeat_core.figures.colours import apply_colours
from compfeat_core.figures.sheets import PALETTE, LazyRows, Outline, Picture, Sheet, Table, Tiles
from compfeat_core.images.boxes import from_source
from compfeat_core.images.originals import read_original
from compfeat_core.pipeline import Run
from compfeat_core.pipeline.options import setting
from compfeat_core.presentation import Focus, Request
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.find.hits import Hit, Hits

CONTEXT = 0.2
"""How much is shown around a hit, as a share of the example's shorter side."""
CROP_AREA, MAX_CROP_SIDE = 10_000, 195
"""Pixels on the screen."""
PAPER_FINENESS = 2
KNOWN_COLOUR, HIT_COLOUR = PALETTE[2], PALETTE[3]
MAX_OUTLINED = 20
"""The boxes of only so many of the best hits are drawn on the pages."""


@dataclass(frozen=True, kw_only=True)
class QueryFocus(Focus):
    query: int = setting(1, "Example", "The number of the example whose hits to show.", low=1, high=10**6, pointer=True)


def hits_sheet(hits: Hits, request: Request) -> Sheet:
    query = request.index("query", int(hits.queries.max()) + 1, "example")
    rows = np.flatnonzero(hits.queries == query)[: request.settings.top or None]
    if not len(rows):
        raise CompfeatError(f"Example {query + 1:,} is on none of these images.")
    return Sheet(
        f"The places like example {query + 1:,}",
        "Best first, each with its rank, its likeness from 0 to 1, and its image.",
        (hit_tiles(request.run, hits, rows, request.job, PAPER_FINENESS),),
        table=hits_table(request.run, hits),
    )


def hits_table(run: Run, hits: Hits) -> Table:
    return Table(Hit._fields, LazyRows(lambda: hits.rows(run.corpus)))


def hit_tiles(run: Run, hits: Hits, rows: np.ndarray, job: Job, fineness: int = 1) -> Tiles:
    """`rows` are those of one query. All are shown in frames of the example's size, and select their row."""
    corpus, size = run.corpus, hits.boxes[rows[0], 2:]
    frame = size + 2 * CONTEXT * size.min()
    scale = fineness * min(np.sqrt(CROP_AREA / frame.prod()), MAX_CROP_SIDE / frame.max())
    height, width = np.rint(frame * scale).clip(1).astype(int).tolist()

    def crops_on(image: int) -> dict[int, np.ndarray]:
        page, shown, crops = _page(run, image), corpus.boxes[image], {}
        whole = Image.fromarray(page)
        for row in rows[hits.images[rows] == image].tolist():
            middle = hits.boxes[row, :2] + hits.boxes[row, 2:] / 2 - shown[:2]
            corners = np.rint(np.array([middle - frame / 2, middle + frame / 2]) * page.shape[:2] / shown[2:]).astype(
                int
            )
            (top, left), (bottom, right) = corners.clip(0, page.shape[:2]).tolist()
            crop = Image.new("RGB", np.diff(corners, axis=0)[0, ::-1].clip(1).tolist(), "white")
            crop.paste(whole.crop((left, top, right, bottom)), (left - corners[0, 1], top - corners[0, 0]))
            crops[row] = np.asarray(crop.resize((width, height), Image.Resampling.HAMMING))
        return crops

    def label(rank: int, row: int) -> str:
        likeness = "right" if hits.known[row] else f"{hits.scores[row]:.2f}"
        return f"{f'{rank}: {likeness}' if rank else 'the example'}\n{corpus.names[hits.images[row]]}"

    crops = {row: crop for each in job.map(crops_on, set(hits.images[rows].tolist())) for row, crop in each.items()}
    items = tuple(rows.tolist())
    return Tiles("", tuple(crops[row] for row in items), tuple(label(*each) for each in enumerate(items)), items)


def page_picture(run: Run, hits: Hits, rows: np.ndarray, image: int) -> Picture:
    """An image with the boxes of the best of one query's `rows`, in the corpus's pixels."""
    best = np.concatenate([rows[hits.known[rows]], rows[~hits.known[rows]][:MAX_OUTLINED]])
    here = best[hits.images[best] == image]

    def outline(colour: str, chosen: np.ndarray) -> Outline:
        top, left, height, width = from_source(run.corpus, image, hits.boxes[chosen]).T
        right, bottom = left + width, top + height
        sides = [left, top, right, top, left, bottom, right, bottom, left, top, left, bottom, right, top, right, bottom]
        return Outline(colour, np.column_stack(sides).reshape(-1, 2, 2))

    height, width = run.corpus.shapes[image].tolist()
    return Picture(
        "",
        _page(run, image),
        legend=((KNOWN_COLOUR, "the example, and right hits"), (HIT_COLOUR, f"the {MAX_OUTLINED} best hits")),
        size=(height, width),
        outlines=(outline(HIT_COLOUR, here[~hits.known[here]]), outline(KNOWN_COLOUR, here[hits.known[here]])),
    )


def _page(run: Run, image: int) -> np.ndarray:
    """(H, W, 3) uint8; binarized if its source is gone."""
    try:
        return read_original(run.corpus, image, run.image_settings)
    except CompfeatError:
        return apply_colours(run.corpus.shades(image))

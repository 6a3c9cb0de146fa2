"""The hits, cropped from the originals, and their boxes on a page."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from PIL import Image

from compfeat_core.concordance.result import Occurrences
from compfeat_core.errors import CompfeatError
from compfeat_core.figures.colours import apply_colours
from compfeat_core.figures.sheets import PALETTE, LazyRows, Outline, Picture, Row, Sheet, Table, Tiles
from compfeat_core.images.boxes import from_source
from compfeat_core.images.originals import read_original
from compfeat_core.pipeline import Run, setting
from compfeat_core.presentation import Focus, Request
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.find.boxes import locate_box
from compfeat_core.tasks.find.result import Hit, Hits
from compfeat_core.tasks.find.settings import searches_of
from compfeat_core.tasks.find.stage import FIND

COLUMNS = (*Hit._fields, "name", "mark")
CONTEXT = 0.2
"""How much is shown around a hit, as a share of the example's shorter side."""
CROP_AREA, MAX_CROP_SIDE = 10_000, 195
"""Pixels on the screen."""
PAPER_FINENESS = 2
KNOWN_COLOUR, HIT_COLOUR = PALETTE[2], PALETTE[3]
MAX_OUTLINED = 20
"""The boxes of only so many of the best hits are drawn on the pages."""


class QueryFocus(Focus):
    query: int = setting(1, "Search", "The number of the search whose hits to show.", low=1, high=10**6, pointer=True)


def hits_sheet(hits: Hits, request: Request) -> Sheet:
    """The crops of one search's hits. Its table has those of every search."""
    query = request.index("query", int(hits.queries.max()) + 1, "example")
    rows = np.flatnonzero(hits.queries == query)[: request.settings.top or None]
    if not len(rows):
        raise CompfeatError(f"Example {query + 1:,} is on none of these images.")
    name = searches_of(FIND.made_with(request.run))[query].name
    return Sheet(
        f"The places like “{name}”" if name != str(query + 1) else f"The places like example {query + 1:,}",
        "Best first, each with its rank, its likeness from 0 to 1, and its image.",
        (hit_tiles(request.run, hits, rows, request.job, PAPER_FINENESS),),
        table=hits_table(request.run),
    )


def hits_table(run: Run) -> Table:
    """Every search's hits, each with the search's name and its mark; and then the places that were marked wrong."""

    def rows() -> Iterator[Row]:
        searches, latest = searches_of(FIND.made_with(run)), 0
        for hit, known in zip(run.hits.rows(run.corpus), run.hits.known.tolist(), strict=True):
            yield *hit, searches[hit.query - 1].name, "example" if hit.query != latest else "right" * known
            latest = hit.query
        for query, search in enumerate(searches, 1):
            for place in search.wrong:
                with suppress(CompfeatError):  # its image has been left out
                    image, (top, left, height, width) = locate_box(run.corpus, place)
                    box = map(int, (left, top, width, height))
                    yield query, run.corpus.names[image], *box, 0.0, search.name, "wrong"

    return Table(COLUMNS, LazyRows(rows))


def hit_occurrences(run: Run) -> Occurrences:
    """The hits as boxes on the sources, under the number of their search, to be cut out."""
    hits, nothing = run.hits, np.full(len(run.hits), -1)
    return Occurrences(hits.images, hits.boxes, hits.queries + 1, nothing.astype(str), hits.scores, nothing)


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
        legend=((KNOWN_COLOUR, "the example, and right hits"), (HIT_COLOUR, f"the best hits, up to {MAX_OUTLINED}")),
        size=(height, width),
        outlines=(outline(HIT_COLOUR, here[~hits.known[here]]), outline(KNOWN_COLOUR, here[hits.known[here]])),
    )


def _page(run: Run, image: int) -> np.ndarray:
    """(H, W, 3) uint8; binarized if its source is gone."""
    try:
        return read_original(run.corpus, image, run.image_settings)
    except CompfeatError:
        return apply_colours(run.corpus.shades(image))

"""The images' part of a report."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.figures.sheets import Picture, Sheet
from compfeat_core.images.corpus import Corpus
from compfeat_core.images.figures import busiest_square
from compfeat_core.images.originals import read_original
from compfeat_core.images.settings import ImageSettings
from compfeat_core.pipeline import Run
from compfeat_core.presentation import Note
from compfeat_core.runtime.job import Job
from compfeat_core.text import format_count

MAX_NAMES = 200
SAMPLE_IMAGES = 2
SAMPLE_SIDE = 800
"""The longest side of an original, as it is embedded."""
THRESHOLDS = {
    "median": "at their median",
    "otsu": "by Otsu's method [@otsu1979]",
    "sauvola": "by an adaptive threshold [@sauvola2000]",
    "local": "against each pixel's surroundings",
}


def described(corpus: Corpus, settings: ImageSettings) -> str:
    size = f", of at most {settings.max_side:,} pixels a side" * bool(settings.max_side)
    size += f", reduced until strokes were at most {settings.stroke_width:g} pixels wide" * bool(settings.stroke_width)
    cut = f"binarized {THRESHOLDS[settings.threshold]}" if corpus.gray_levels == 2 else "cut at their terciles"
    return f"We took {format_count(len(corpus), 'image')}{size}. For all but gray-level models, images were {cut}."


def notes(corpus: Corpus, held_out: Corpus | None) -> Iterator[Note]:
    used = [", ".join(_listed(corpus.names))]
    if held_out is not None:
        used.append(f"Held out from learning: {', '.join(_listed(held_out.names))}")
    yield Note(f"{format_count(len(corpus), 'image')} used", tuple(used))
    if corpus.notices:
        yield Note("Corrected, assumed or passed over", _listed(corpus.notices))
    if corpus.skipped:
        reasons = [f"{each.name}: {each.reason}" for each in corpus.skipped]
        yield Note(f"{len(reasons):,} skipped", _listed(reasons))


def _listed(items: Sequence[str]) -> tuple[str, ...]:
    return (*items[:MAX_NAMES], *([f"and {len(items) - MAX_NAMES:,} more"] if len(items) > MAX_NAMES else []))


def samples_sheet(run: Run, job: Job) -> Sheet:
    corpus, panes, remarks = run.corpus, [], []
    for image in range(min(SAMPLE_IMAGES, len(corpus))):
        shades = corpus.shades(image)
        try:
            original = job.call(partial(read_original, corpus, image, run.image_settings, SAMPLE_SIDE))
            panes.append(Picture(corpus.names[image], original, size=shades.shape))
        except CompfeatError as error:
            panes.append(Picture(f"{corpus.names[image]}: its original cannot be shown", np.empty((0, 0))))
            remarks.append(str(error))
        panes += [Picture("As the method sees it", shades), Picture("Enlarged", busiest_square(shades))]
    return Sheet("", " ".join(remarks), tuple(panes), columns=3)

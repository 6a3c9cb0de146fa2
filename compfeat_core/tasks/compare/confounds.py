"""Scale and threshold change every rate, so groups that differ in either differ whatever they show."""

from collections.abc import Callable, Iterator

import numpy as np

from compfeat_core.images.corpus import Corpus
from compfeat_core.images.settings import ImageSettings
from compfeat_core.runtime.job import Job

MAX_SCALE_RATIO = 1.25
MAX_DARKNESS_RATIO = 1.5
"""Of the odds that a pixel is dark."""
MAX_IMAGES_MEASURED, MAX_PAGES_MEASURED = 30, 3
"""Of each group."""
MIN_SHARE = 1e-3


def find_confounds(corpus: Corpus, settings: ImageSettings, job: Job) -> Iterator[str]:
    """A sentence for each way in which the groups differ before anything is counted."""
    numbers, names = corpus.group_numbers, corpus.group_names

    def typical(measure: Callable[[int], float], most: int = MAX_IMAGES_MEASURED) -> np.ndarray:
        def median(group: int) -> float:
            images = np.flatnonzero(numbers == group)
            return float(np.median([measure(image) for image in images[:: -(-len(images) // most)].tolist()]))

        return np.array(list(job.map(median, range(len(names)))))

    def extremes(values: np.ndarray, form: str) -> str:
        return " and ".join(f"{form.format(values[at])} in {names[at]}" for at in (values.argmin(), values.argmax()))

    if settings.stroke_width:
        from compfeat_core.images.scale.text_size import text_size

        widths = typical(lambda image: text_size(corpus.pixels(image) == 0)[0], MAX_PAGES_MEASURED)
        scales = [(widths, "a typical stroke is {} wide", "{:.2g} pixels")]
    else:
        sides = corpus.shapes.max(axis=1)
        reductions = corpus.boxes[:, 2:].max(axis=1) / sides
        scales = [
            (typical(sides.item), "a typical longest side is {}", "{:,.0f} pixels"),
            (typical(reductions.item), "a typical image is reduced {}", "{:.2g}×"),
        ]
    for values, sentence, form in scales:
        if values.max() > MAX_SCALE_RATIO * values.min():
            how = sentence.format(extremes(values, form))
            yield f"The groups differ in scale, which alone makes differences: {how}."
            break
    dark = typical(lambda image: 1 - float(corpus.shades(image).mean())).clip(MIN_SHARE, 1 - MIN_SHARE)
    if (odds := dark / (1 - dark)).max() > MAX_DARKNESS_RATIO * odds.min():
        yield (
            "The threshold cuts the groups differently, which alone makes differences: "
            f"the dark share of a typical image is {extremes(dark, '{:.0%}')}."
        )

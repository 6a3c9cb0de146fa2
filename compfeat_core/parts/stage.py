"""Learning parts from a run's original images."""

from dataclasses import replace

import numpy as np

from compfeat_core.images.corpus import Corpus
from compfeat_core.images.split import independent_units
from compfeat_core.images.stage import IMAGES
from compfeat_core.parts.detection import detect_wholes
from compfeat_core.parts.edges import CELL, DIRECTIONS, FULL
from compfeat_core.parts.occurrences import originals
from compfeat_core.parts.response import MARGIN, count_parts
from compfeat_core.parts.result import NOTHING, PartHierarchy, Parts, Wholes
from compfeat_core.parts.sample import Subset
from compfeat_core.parts.settings import PartSettings
from compfeat_core.pipeline import Run, Stage, require, require_array
from compfeat_core.runtime.job import Job

MOST_SEARCHED, FEWEST_SEARCHED = 320, 8
SOURCE_PIXELS, TEMPLATE_PIXELS = 30_000_000, 1_500_000
"""The images that are searched at once have about so many pixels, as they are and at the wholes' scale."""


class PartsStage(Stage[PartSettings, Parts]):
    name, title = "parts", "Parts and wholes"
    needs = (IMAGES,)
    applies = True

    def make(self, run: Run, settings: PartSettings, job: Job) -> Parts:
        from compfeat_core.parts.learner import learn_parts  # imports SciPy

        if run.learned and self.is_applied(run):
            hierarchy = run.learned.parts.hierarchy
            counts = sum(each for each, _ in count_parts(hierarchy, originals(run), job))
            applied = replace(run.learned.parts, applied_counts=tuple(np.asarray(counts).tolist()))
            return _with_sample_searched(applied, run, job)
        rounds: list[np.ndarray] = []

        def show(hierarchy: PartHierarchy) -> None:
            if hierarchy.wholes:
                rounds.append(np.rint(hierarchy.wholes.pictures.clip(0, 1) * FULL).astype(np.uint8))
            job.on_partial(Parts(hierarchy, tuple(rounds)))

        size, units = settings.whole_size or None, _units(run.corpus, job)
        hierarchy = learn_parts(originals(run), job.with_partials_to(show), size, settings.seed, units)
        return _with_sample_searched(Parts(hierarchy, tuple(rounds)), run, job)

    def can_apply(self, run: Run) -> bool:
        return super().can_apply(run) and run.results[self.name].complete

    def check(self, run: Run) -> None:
        parts, hierarchy, below = run.parts, run.parts.hierarchy, DIRECTIONS
        require("scale", 0 < hierarchy.scale <= 1)
        require_array("edges", hierarchy.edge_counts, (DIRECTIONS,), "iu", 0)
        for layer in hierarchy.layers:
            require_array("pairs", layer.children, (-1, 2), "i", 0, below - 1)
            below = len(layer.children)
            require_array("offsets", layer.offsets, (below, 2, 2), "i", -MARGIN, MARGIN)
            require_array("counts", layer.counts, (below,), "iu", 0)
        total = hierarchy.first_whole + (_check_wholes(hierarchy.wholes) if hierarchy.wholes else 0)
        for counts in vars(hierarchy.chance).values() if hierarchy.chance else ():
            require_array("tests", counts, (total,), "iub", 0)
        for pictures in parts.rounds:
            require_array("rounds", pictures, (-1, -1, -1), "u")
        found, last = parts.found, len(run.corpus) - 1 if run.coherent(self.name) else np.inf
        require("counts", len(parts.applied_counts) in (0, total) and all(0 <= n <= last for n in parts.searched))
        require_array("matches", found.ids, (-1,), "i", hierarchy.first_whole, total - 1)
        require_array("matches", found.images, (len(found),), "i", 0, last)
        require_array("fits", found.fits, (len(found),), "f")
        require_array("boxes", found.boxes, (len(found), 4), "f")
        require_array("places", found.places, (len(found), 3), "i")


def _units(corpus: Corpus, job: Job) -> np.ndarray:
    """Near copies and the frames of a shot belong together. The pages of one file are as good a test as any others."""
    frames = np.isin(corpus.origins, corpus.origins[corpus.previous >= 0])
    origins = np.where(frames, corpus.origins, corpus.origins.max() + 1 + np.arange(len(corpus)))
    apart = len(np.unique(origins)) > len(np.unique(corpus.origins))
    return independent_units(replace(corpus, origins=origins) if apart else corpus, job)


def _with_sample_searched(parts: Parts, run: Run, job: Job) -> Parts:
    wholes, pixels = parts.hierarchy.wholes, run.corpus.boxes[:, 2:].prod(axis=1).mean()
    fitting = min(SOURCE_PIXELS, TEMPLATE_PIXELS / wholes.scale**2 if wholes else np.inf) / pixels
    count = min(int(np.clip(fitting, FEWEST_SEARCHED, MOST_SEARCHED)), len(run.corpus))
    images = np.arange(count) * len(run.corpus) // count
    found = NOTHING.join(detect_wholes(parts.hierarchy, Subset(originals(run), images), job))
    return replace(parts, searched=tuple(images.tolist()), found=found)


def _check_wholes(wholes: Wholes) -> int:
    """How many there are, if their arrays fit together."""
    templates = wholes.templates
    require_array("wholes", templates.means, (-1, -1, -1, DIRECTIONS), "f")
    count, side = templates.means.shape[:2]
    require("wholes", count > 0 and side in range(8, 65, 4) and 0 < wholes.scale < 8 and 0 < wholes.size < np.inf)
    for name, array, shape in (
        ("background", templates.background, (DIRECTIONS,)),
        ("templates", templates.means, (count, side, side, DIRECTIONS)),
        ("weights", templates.weights, (count, side, side, DIRECTIONS)),
        ("weights", templates.coarse_weights, (count, side // 2, side // 2, DIRECTIONS)),
        ("counts", wholes.counts, (count,)),
        ("fits", wholes.fits, (count,)),
        ("pictures", wholes.pictures, (count, side * CELL, side * CELL)),
        ("rounds", wholes.curve, (-1,)),
    ):
        require_array(name, array, shape, "fiu")
    return count


PARTS = PartsStage()

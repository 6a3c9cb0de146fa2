"""Learning parts from a run's original images."""

import numpy as np

from compfeat_core.images.originals import Originals
from compfeat_core.images.stage import IMAGES
from compfeat_core.parts.edges import CELL, DIRECTIONS, FULL
from compfeat_core.parts.graph import Hierarchy, Wholes
from compfeat_core.parts.response import MARGIN
from compfeat_core.parts.result import Parts
from compfeat_core.parts.settings import PartSettings
from compfeat_core.pipeline import Run, Stage, require, require_array
from compfeat_core.runtime.job import Job


def originals(run: Run) -> Originals:
    """The run's gray or colour images, at their sources' resolution."""
    return Originals(run.corpus, run.image_settings)


class PartsStage(Stage[PartSettings, Parts]):
    name, title = "parts", "Parts and wholes"
    settings, result, needs = PartSettings, Parts, (IMAGES,)
    applies = True

    def make(self, run: Run, settings: PartSettings, job: Job) -> Parts:
        from compfeat_core.parts.learner import learn_parts  # imports SciPy

        if run.learned and self.is_applied(run):
            return run.learned.parts
        rounds: list[np.ndarray] = []

        def show(hierarchy: Hierarchy) -> None:
            if hierarchy.wholes:
                rounds.append(np.rint(hierarchy.wholes.pictures.clip(0, 1) * FULL).astype(np.uint8))
            job.on_partial(Parts(hierarchy, tuple(rounds)))

        hierarchy = learn_parts(originals(run), job.with_partials_to(show), settings.whole_size or None, settings.seed)
        return Parts(hierarchy, tuple(rounds))

    def can_apply(self, run: Run) -> bool:
        return super().can_apply(run) and run.results[self.name].complete

    def check(self, run: Run) -> None:
        hierarchy, below = run.parts.hierarchy, DIRECTIONS
        require("scale", 0 < hierarchy.scale <= 1)
        require_array("edges", hierarchy.edge_counts, (DIRECTIONS,), "iu", 0)
        for layer in hierarchy.layers:
            require_array("pairs", layer.children, (-1, 2), "i", 0, below - 1)
            below = len(layer.children)
            require_array("offsets", layer.offsets, (below, 2, 2), "i", -MARGIN, MARGIN)
            require_array("counts", layer.counts, (below,), "iu", 0)
        wholes = _check_wholes(hierarchy.wholes) if hierarchy.wholes else 0
        for counts in vars(hierarchy.chance).values() if hierarchy.chance else ():
            require_array("tests", counts, (hierarchy.first_whole + wholes,), "iub", 0)
        for pictures in run.parts.rounds:
            require_array("rounds", pictures, (-1, -1, -1), "u")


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

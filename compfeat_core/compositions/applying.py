"""Scoring one run's compositions on other images."""

from dataclasses import replace
from typing import Any

from compfeat_core.compositions.stages import LEVELS
from compfeat_core.errors import CompfeatError
from compfeat_core.images.runs import Images, new_run, with_labels
from compfeat_core.images.settings import ImageSettings
from compfeat_core.patches.stages import MIXTURE
from compfeat_core.pipeline import Run
from compfeat_core.pipeline.summary import stale


def apply_run(run: Run, paths: Images, **settings: Any) -> Run:
    """A run, not yet computed, that learns nothing."""
    if not run.coherent(LEVELS.name):
        raise CompfeatError(f"{run.name} has no compositions to apply: run it first.")
    images, made = new_run(paths), run.settings_that_made(LEVELS.name)
    results = {
        name: replace(run.results[name], complete=name not in stale(run)) for name in (MIXTURE.name, LEVELS.name)
    }
    learned = Run(run.name, (), made, results)
    chosen = made.changed(**ImageSettings.about_sources() | {"holdout": 0} | with_labels(settings))
    return Run(f"{run.name} on {images.name}", images.paths, chosen, learned=learned, given=images.given)

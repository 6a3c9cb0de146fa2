"""Scoring one run's compositions on other images."""

from typing import Any

from compfeat_core.compositions.stage import LEVELS
from compfeat_core.errors import CompfeatError
from compfeat_core.images.runs import Images, applied_run
from compfeat_core.patches.stage import MIXTURE
from compfeat_core.pipeline import Run

APPLIED = (MIXTURE.name, LEVELS.name)


def apply_run(run: Run, paths: Images, **settings: Any) -> Run:
    """A run, not yet computed, that learns nothing."""
    if not run.coherent(LEVELS.name):
        raise CompfeatError(f"{run.name} has no compositions to apply: run it first.")
    return applied_run(run, APPLIED, paths, **settings)

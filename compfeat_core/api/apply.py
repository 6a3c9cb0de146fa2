"""Applying all that one run learned to other images."""

from typing import Any

from compfeat_core.compositions.applying import APPLIED, apply_run
from compfeat_core.compositions.stage import LEVELS
from compfeat_core.images.runs import Images, applied_run
from compfeat_core.pipeline import Run
from compfeat_core.pipeline.registry import defaults
from compfeat_core.tasks.read.stage import VOCABULARY


def apply_all(run: Run, paths: Images, **settings: Any) -> tuple[Run, list[str]]:
    """A run, not yet computed, and the stages to compute. An unfinished or older vocabulary is passed over."""
    if not VOCABULARY.can_apply(run) and (run.coherent(LEVELS.name) or VOCABULARY.name not in run.results):
        applied = apply_run(run, paths, **settings)
        return applied, list(defaults(applied.settings))
    if not run.coherent(LEVELS.name):
        return VOCABULARY.applied_to(run, paths, **settings), [VOCABULARY.name]
    applied = applied_run(run, (*APPLIED, VOCABULARY.name), paths, **settings)
    return applied, [*defaults(applied.settings), VOCABULARY.name]

"""Compositional feature detectors (Harrison 2005) and gray-level models of images (Williams 2018).

    import compfeat_core as compfeat

    run = compfeat.learn("sample:natural", levels=5)
    compfeat.export(run, "hierarchy", "hierarchy.pdf")

The names in `__all__` are the public API. The modules below this one are not.
"""

from compfeat_core.api import (
    apply,
    clean,
    compare,
    detect,
    export,
    figure,
    figure_names,
    learn,
    load,
    relink,
    sample,
    save,
    summary,
    surprise,
    sweep,
)
from compfeat_core.errors import Cancelled, CompfeatError
from compfeat_core.job import Job, Progress
from compfeat_core.pipeline import Run
from compfeat_core.storage.experiments import Experiment

__all__ = [
    "Cancelled",
    "CompfeatError",
    "Experiment",
    "Job",
    "Progress",
    "Run",
    "apply",
    "clean",
    "compare",
    "detect",
    "export",
    "figure",
    "figure_names",
    "learn",
    "load",
    "relink",
    "sample",
    "save",
    "summary",
    "surprise",
    "sweep",
]

"""Compositional feature detectors (Harrison 2005) and gray-level models of images (Williams 2018).

    import compfeat_core as compfeat

    run = compfeat.learn("sample:natural", levels=5)
    compfeat.export(run, "hierarchy", "hierarchy.pdf")

The names in `__all__`, `FeatureTransformer` and `ImageClassifier`, are the public API.
The modules below this one are not.
"""

from typing import Any

from compfeat_core.api.classify import classify
from compfeat_core.api.compositions import clean, detect, sample, surprise
from compfeat_core.api.explain import explain
from compfeat_core.api.export import export, figure, figure_names, methods, references, with_plate
from compfeat_core.api.features import feature_matrix
from compfeat_core.api.find import find
from compfeat_core.api.images import binarize, load, relink, save, summary
from compfeat_core.api.learn import apply, compare, learn, sweep
from compfeat_core.api.occurrences import occurrences
from compfeat_core.api.read import add_pages, curate, transcribe
from compfeat_core.api.restore import restore
from compfeat_core.errors import Cancelled, CompfeatError
from compfeat_core.pipeline import Run
from compfeat_core.runtime.job import Job, Progress
from compfeat_core.storage.experiments import Experiment

__all__ = [
    "Cancelled",
    "CompfeatError",
    "Experiment",
    "Job",
    "Progress",
    "Run",
    "add_pages",
    "apply",
    "binarize",
    "classify",
    "clean",
    "compare",
    "curate",
    "detect",
    "explain",
    "export",
    "feature_matrix",
    "figure",
    "figure_names",
    "find",
    "learn",
    "load",
    "methods",
    "occurrences",
    "references",
    "relink",
    "restore",
    "sample",
    "save",
    "summary",
    "surprise",
    "sweep",
    "transcribe",
    "with_plate",
]


def __getattr__(name: str) -> Any:
    """The estimators are imported on use, since scikit-learn is optional, and slow to import."""
    if name not in ("FeatureTransformer", "ImageClassifier"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        from compfeat_core.api import transformer
    except ModuleNotFoundError as error:
        raise ImportError(f'{name} needs scikit-learn: pip install "compfeat[sklearn]".') from error
    return getattr(transformer, name)

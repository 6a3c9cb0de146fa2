"""What computes: stages, their settings, and the runs that hold their results. Nothing here names a stage."""

from compfeat_core.pipeline.checks import require, require_array
from compfeat_core.pipeline.options import Option, Options, Seeded, setting
from compfeat_core.pipeline.registry import named
from compfeat_core.pipeline.run import ImageArray, Result, Run
from compfeat_core.pipeline.settings import FlatSettings, Settings
from compfeat_core.pipeline.stage import Data, S, Stage, goal, shown_stages, stages

__all__ = [
    "Data",
    "FlatSettings",
    "ImageArray",
    "Option",
    "Options",
    "Result",
    "Run",
    "S",
    "Seeded",
    "Settings",
    "Stage",
    "goal",
    "named",
    "require",
    "require_array",
    "setting",
    "shown_stages",
    "stages",
]

"""What computes: stages, their settings, and the runs that hold their results. Nothing here names a stage."""

from compfeat_core.pipeline.checks import require, require_array
from compfeat_core.pipeline.registry import named
from compfeat_core.pipeline.run import Result, Run
from compfeat_core.pipeline.settings import FlatSettings, Settings
from compfeat_core.pipeline.stage import Data, S, Stage, goal, shown_stages, stages

__all__ = [
    "Data",
    "FlatSettings",
    "Result",
    "Run",
    "S",
    "Settings",
    "Stage",
    "goal",
    "named",
    "require",
    "require_array",
    "shown_stages",
    "stages",
]

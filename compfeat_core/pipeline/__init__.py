"""What computes: stages, their settings, and the runs that hold their results. Nothing here names a stage."""

from compfeat_core.pipeline.options import Option, Options, Seeded, setting
from compfeat_core.pipeline.registry import named, stages
from compfeat_core.pipeline.run import ImageArray, Result, Run
from compfeat_core.pipeline.settings import FlatSettings, Settings
from compfeat_core.pipeline.stage import Data, S, Stage, final_stages, goal, require, require_array, shown_stages

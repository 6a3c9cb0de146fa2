"""Stages, their settings, and the runs that hold their results. Nothing here names a stage."""

from compfeat_core.pipeline.consistency import require, require_array
from compfeat_core.pipeline.exhibits import Kind, Note, Request, Section
from compfeat_core.pipeline.figure_settings import FigureSettings, Focus, GridLimit, Layout
from compfeat_core.pipeline.run import Result, Run
from compfeat_core.pipeline.settings import FlatSettings, Settings
from compfeat_core.pipeline.stage import (
    RUN,
    Aim,
    Command,
    Data,
    Family,
    S,
    Stage,
    Step,
    goal,
    named,
    shown_stages,
    stages,
)

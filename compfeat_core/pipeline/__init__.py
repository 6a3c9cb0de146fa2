"""Stages, their settings, and the runs that hold their results. Nothing here names a stage."""

from compfeat_core.pipeline.checks import require, require_array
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
from compfeat_core.presentation.figure_settings import FigureSettings, Focus, GridLimit, Layout
from compfeat_core.presentation.figure_specs import FigureSpec, Note, Request, Section

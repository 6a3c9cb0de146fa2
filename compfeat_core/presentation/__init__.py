"""What presents a run: its JSON, text, figures, plates, methods and report. Nothing here names a stage."""

from compfeat_core.presentation.figure_specs import (
    FigureSettings,
    FigureSpec,
    Focus,
    GridLimit,
    Note,
    ReportSection,
    Request,
)
from compfeat_core.presentation.presenter import Presenter, Step, presenter_of, presenters, shown_presenters
from compfeat_core.stages import Aim

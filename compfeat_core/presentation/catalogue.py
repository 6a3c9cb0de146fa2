"""Every figure that a run can yield, by name. The window, the command line and Python all ask here."""

from dataclasses import replace

from compfeat_core.errors import CompfeatError
from compfeat_core.figures.sheets import Sheet
from compfeat_core.pipeline import Run
from compfeat_core.presentation import FigureSpec, Request, shown_presenters


def figure_specs(run: Run, other: Run | None = None) -> dict[str, FigureSpec]:
    """By name, the figures that the run's results allow. `other` is a run to compare with."""
    return {
        spec.name: replace(spec, title=f"{spec.title} with {other.name}") if other and spec.paired else spec
        for shown in shown_presenters(run)
        for spec in shown.figures(run)
        if not spec.paired or (other and other.coherent(shown.name))
    }


def figure_spec(name: str, run: Run, other: Run | None = None) -> FigureSpec:
    """The figure of that name, or a CompfeatError that lists those that there are."""
    if name in (allowed := figure_specs(run, other)):
        return allowed[name]
    if name in figure_specs(run, run):
        raise CompfeatError(f"A {name} needs two runs that got this far: name the one to compare against.")
    raise CompfeatError(f"This run has no figure called {name}; it has {', '.join(allowed) or 'none yet'}.")


def sheet(name: str, request: Request) -> Sheet:
    """Make the figure of that name."""
    return figure_spec(name, request.run, request.other).make(request)

"""Every figure that a run can yield, by name. The window, the command line and Python all ask here."""

from dataclasses import replace

from compfeat_core.errors import CompfeatError
from compfeat_core.figures.sheets import Sheet
from compfeat_core.pipeline import Run
from compfeat_core.presentation import FigureSpec, Request, shown_presenters


def kinds(run: Run, other: Run | None = None) -> dict[str, FigureSpec]:
    """The figures that the run's results allow."""
    return {
        kind.name: replace(kind, title=f"{kind.title} with {other.name}") if other and kind.paired else kind
        for shown in shown_presenters(run)
        for kind in shown.figures(run)
        if not kind.paired or (other and other.coherent(shown.name))
    }


def kind(name: str, run: Run, other: Run | None = None) -> FigureSpec:
    if name in (allowed := kinds(run, other)):
        return allowed[name]
    if name in kinds(run, run):
        raise CompfeatError(f"A {name} needs two runs that got this far: name the one to compare against.")
    raise CompfeatError(f"This run has no figure called {name}; it has {', '.join(allowed) or 'none yet'}.")


def sheet(name: str, request: Request) -> Sheet:
    return kind(name, request.run, request.other).make(request)

"""The compositions that are selected, which every view of a hierarchy shares."""

from collections.abc import Sequence

from compfeat_app.state import State
from compfeat_core.compositions.figures.overlay import OVERLAY_COLOURS
from compfeat_core.compositions.findings import Findings
from compfeat_core.compositions.hierarchy import Ref


def findings_of(state: State, stage: str) -> Findings:
    """One object for as long as the results last, so that views can tell when there is nothing new."""
    known = state.derived.get(stage)
    if known is None or known.run.results is not state.run.results:
        known = state.derived[stage] = Findings(state.run, stage)
    return known


def selected(state: State, findings: Findings) -> list[Ref]:
    """The latest last; the best one until the user chooses."""
    refs = [ref for name in state.figures.select if (ref := findings.find(name))]
    return refs or ([findings.best] if findings.best else [])


def select(state: State, findings: Findings, ref: Ref, *, toggle: bool = False) -> None:
    refs: Sequence[Ref] = [ref]
    if toggle:
        before = selected(state, findings)
        refs = [each for each in before if each != ref] if ref in before else [*before, ref]
    if len(refs) > len(OVERLAY_COLOURS):
        state.said.emit(f"{len(OVERLAY_COLOURS)} compositions can be told apart at once; the earliest made way.")
    overlay = state.figures.overlay if state.figures.overlay in ("outlines", "heat") else "outlines"
    state.focus(select=tuple(findings.name(each) for each in refs[-len(OVERLAY_COLOURS) :]), overlay=overlay)

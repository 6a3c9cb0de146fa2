"""The steps in the sidebar: the stage that each shows, and what Run computes there."""

from functools import cache

from compfeat_app.session.state import State
from compfeat_core.pipeline import Run, Stage, goal, named, stages
from compfeat_core.presentation import Aim, presenter_of, presenters, shown_presenters

PAIRED = {each.paired_step: each.stage for each in presenters() if each.paired_step}
"""The steps that compute nothing of their own, but set two runs' results of one stage side by side."""
_EVERY = (*(each.step for each in presenters() if each.step), *PAIRED)
STEPS = {step.key: step for aim in Aim for step in _EVERY if step.aim == aim}


def is_paired(step: str) -> bool:
    """Whether the step of this key shows two runs."""
    return STEPS[step] in PAIRED


def main_stage(aim: Aim) -> Stage:
    """The stage that an aim leads to: the one that is computed by default, or else its first."""
    own = [stages_of(key)[0] for key, step in STEPS.items() if step.aim == aim]
    return goal() if goal() in own else own[0]


@cache
def stages_of(step: str) -> list[Stage]:
    """A step's stages, in the order in which the user is led through them."""
    own = [each.stage for each in presenters() if each.step == STEPS[step]] or [PAIRED[STEPS[step]]]
    opening = [named(f"{step}-{member}") for member in STEPS[step].opening]
    return list(dict.fromkeys(opening + own))


def stage_of(state: State, step: str = "") -> Stage:
    """The stage that a step shows now; by default, the step in view."""
    step = step or state.step
    first = stages_of(step)[0]
    return named(state.members.get(step, first.name)) if presenter_of(first).family else first


def help_topic(state: State) -> str:
    """The name of the help page of the step in view."""
    return state.step if is_paired(state.step) else stage_of(state).name


def targets(state: State) -> tuple[str, ...]:
    """The stages that Run brings up to date in the step in view."""
    shown, usual = stage_of(state), state.run.default_stages()
    if shown is stages()[0] and goal().name in usual:
        shown = main_stage(state.aim)
    return tuple(dict.fromkeys([*(usual if shown.default and goal().name in usual else ()), shown.name]))


def status(state: State, step: str) -> str:
    """A run's Status, or "running", or "older"; empty for a step that computes nothing of its own."""
    if not state.experiment or is_paired(step):
        return ""
    run, shown = state.run, stage_of(state, step)
    usual = run.settings.default_stages() if shown is goal() else [shown.name]
    following = usual[usual.index(shown.name) + 1 :]
    if state.running in [(state.active, name) for name in (*(each.name for each in stages_of(step)), *following)]:
        return "running"
    own = run.status(shown.name)
    if run.is_older(shown.name):
        return "older"
    if own == "partial" and shown.is_partly_stale(run.value(shown.name)):
        return "stale"
    return "partial" if own == "done" and any(run.status(name) != "done" for name in following) else own


def furthest(run: Run) -> Stage:
    """The stage to show when an experiment is opened."""
    shown = [each.stage for each in shown_presenters(run) if each.step] or stages()[:1]
    return goal() if goal() in shown else shown[-1]

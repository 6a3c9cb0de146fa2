"""The steps in the sidebar: the stage that each shows, and what Run computes there."""

from compfeat_app.session.state import State
from compfeat_core.pipeline import Run, Stage, goal, named, stages
from compfeat_core.pipeline.registry import defaults
from compfeat_core.presentation import Step, presenter_of, presenters, shown_presenters
from compfeat_core.stages import Aim

COMPARE = Step("compare", "Compare runs", "What two runs keep, side by side: what their settings change.", Aim.THESIS)
"""The one step that computes nothing of its own."""
_EVERY = (*(each.step for each in presenters() if each.step), COMPARE)
STEPS = {step.key: step for aim in Aim for step in _EVERY if step.aim == aim}


def stages_of(step: str) -> list[Stage]:
    """In the order in which the user is led through them."""
    own = [each.stage for each in presenters() if each.step == STEPS[step]] or [goal()]
    opening = [named(f"{step}-{member}") for member in STEPS[step].opening]
    return list(dict.fromkeys(opening + own))


def stage_of(state: State, step: str = "") -> Stage:
    """By default, that of the step in view."""
    step = step or state.step
    first = stages_of(step)[0]
    return named(state.members.get(step, first.name)) if presenter_of(first).family else first


def topic(state: State) -> str:
    """Of the help on the step in view."""
    return COMPARE.key if state.step == COMPARE.key else stage_of(state).name


def targets(state: State) -> tuple[str, ...]:
    """The stages that Run brings up to date in the step in view."""
    shown = stage_of(state)
    return tuple(
        dict.fromkeys(
            [
                *(state.run.default_stages() if shown.default and goal().name in state.run.default_stages() else ()),
                shown.name,
            ]
        )
    )


def status(state: State, step: str) -> str:
    """A run's Status, or "running", or "older"; empty for a step that computes nothing of its own."""
    if not state.experiment or step == COMPARE.key:
        return ""
    run, shown, usual = state.run, stage_of(state, step), defaults(state.run.settings)
    following = usual[usual.index(shown.name) + 1 :] if shown is goal() else ()
    if state.running in [(state.active, name) for name in (*(each.name for each in stages_of(step)), *following)]:
        return "running"
    own = run.status(shown.name)
    if run.is_older(shown.name):
        return "older"
    if own == "partial" and shown.is_partly_stale(run.value(shown.name)):
        return "stale"
    return "partial" if own == "done" and any(run.status(name) != "done" for name in following) else own


def furthest(run: Run) -> Stage:
    """The one to show when an experiment is opened."""
    shown = [each.stage for each in shown_presenters(run) if each.step] or stages()[:1]
    return goal() if goal() in shown else shown[-1]

"""The steps in the sidebar: what each shows, which settings it offers, and what Run computes there."""

from dataclasses import dataclass

from compfeat_app.state import State
from compfeat_core.experiment.stages import STAGES


@dataclass(frozen=True)
class Step:
    title: str
    sentence: str
    stage: str
    further: bool = False
    """Whether it goes past the thesis's own four."""


STEPS = {
    "images": Step("Images", "Each image, beside the black and white that the method sees of it.", "images"),
    "patches": Step(
        "Patches", "Which small patches occur more often than chance, and the few that represent them.", "patches"
    ),
    "em": Step("EM", "How EM explains every patch as a noisy representative, or as background.", "mixture"),
    "compositions": Step(
        "Compositions", "Parts that occur together more often than chance, grown level by level.", "levels"
    ),
    "compare": Step("Compare", "Two runs side by side, each scored on the other's images too.", "levels", True),
    "model": Step("Updated model", "The hierarchy as a probability model: code, sample and clean.", "model", True),
    "vocabulary": Step(
        "Letters", "Strokes become letters, and letters words, free of the patch grid.", "vocabulary", True
    ),
    "gray": Step("Gray models", "What still depends on what, among the independent parts of gray images.", "", True),
}


def stage_of(state: State, step: str) -> str:
    return STEPS[step].stage or f"gray-{state.gray_model}"


def targets(state: State) -> tuple[str, ...]:
    """The stages that Run brings up to date in the step in view."""
    if state.step in ("vocabulary", "gray"):
        return (stage_of(state, state.step),)
    return (*state.run.thesis_stages, *(["model"] if state.step == "model" else []))


def status(state: State, step: str) -> str:
    """A run's Status, or "running"; empty for a step that computes nothing of its own."""
    if not state.experiment or step == "compare":
        return ""
    stages = state.run.thesis_stages if step == "compositions" else (stage_of(state, step),)
    if state.running and state.running[0] == state.active:
        stage = state.running[1]
        if stage in stages or (step == "gray" and stage.startswith("gray-")):
            return "running"
    first, *rest = (state.run.status(stage) for stage in stages)
    if first == "partial" and step == "compositions" and state.run.hierarchy.current < len(state.run.hierarchy.levels):
        return "stale"
    return "partial" if first == "done" and any(each != "done" for each in rest) else first


def offered_settings(state: State) -> list[str]:
    settings, step = state.run.settings, state.step
    if step == "compare" or (state.run.learned and step in ("patches", "em", "compositions")):
        return []
    if step == "compositions":
        rule = ["similarity"] if settings.sparsen == "statistical" else ["radius", "penalty"]
        sparsening = ["sparsen", *rule] if settings.search == "levels" else []
        return ["search", "levels", *sparsening, "min_count", "holdout", "seed"]
    names = list(STAGES[stage_of(state, step)].reads(settings))
    return {"images": ["kind", *names], "model": ["holdout", *names]}.get(step, names)

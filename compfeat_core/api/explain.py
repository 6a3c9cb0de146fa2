"""The verb that gives the window's help."""

from typing import Annotated, Any

from compfeat_core.api.arguments import as_run, of_type
from compfeat_core.api.verbs import Argument, verb
from compfeat_core.help.pages import START, explanation
from compfeat_core.presentation import Aim, FigureSettings
from compfeat_core.storage.experiments import Experiment

USING = Argument("work the equations through on this experiment", "FILE.compfeat", flag="--using", opens=True)


@verb(
    "explain",
    Aim.BEGIN,
    "say what a step shows, or what a term means",
    text=lambda call: call.result,
    view=FigureSettings,
    settings=lambda: ["select"],
)
def explain(
    topic: Annotated[str, Argument("a stage, a term, or glossary", "TOPIC")] = START,
    run: Annotated[Any, USING] = None,
    **settings: Any,
) -> str:
    """The help on a stage or a term, as Markdown. With a run, equations are worked through on what `select` names."""
    focus = (run.figures if isinstance(run, Experiment) else FigureSettings()).changed(**settings)
    return explanation(of_type(str, topic, "topic"), None if run is None else as_run(run), focus)

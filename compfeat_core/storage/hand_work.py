"""What a user made by hand, and no computation could make again: statements, some settings, and plates."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from functools import reduce
from operator import or_
from pathlib import Path

from compfeat_core.errors import CompfeatError
from compfeat_core.io.outputs import Guard, Output, zip_members
from compfeat_core.pipeline import Run, Settings, named
from compfeat_core.presentation.plates import Plate
from compfeat_core.runtime.files import Location
from compfeat_core.runtime.job import Job
from compfeat_core.storage.archive import DOCUMENT, read_archive
from compfeat_core.storage.experiments import Experiment, load
from compfeat_core.text import format_count, format_names

Items = Counter[tuple[str, Hashable]]
"""Each is a noun for its kind, and whatever tells it from the others of that kind."""


def hand_work_of(run: Run) -> Items:
    """The run's statements, those of what it applies, and the values of its settings that are hand work."""
    said = [(named(stage).statement_noun, each.identity) for stage, own in run.statements.items() for each in own]
    applied = hand_work_of(replace(run.learned, settings=Settings())) if run.learned else Counter()
    return Counter(said) + Counter(run.settings.hand_work()) + applied


def hand_work_in(runs: Iterable[Run], plates: Iterable[Plate]) -> Items:
    """That of all the runs, where a copy of a run adds nothing, and the plates' panels."""
    panels = [("plate panel", (each.figure, each.settings, each.placing)) for plate in plates for each in plate.panels]
    return reduce(or_, map(hand_work_of, runs), Counter(panels))


def describe_lost_hand_work(runs: Sequence[Run], plates: Iterable[Plate], earlier: Experiment) -> str:
    """Words for the hand work of `earlier` that these neither have nor withdrew; empty if there is none."""
    withdrawn = {item for run in runs for item in run.withdrawn}
    lost = hand_work_in(earlier.runs, earlier.plates) - hand_work_in(runs, plates)
    kinds = Counter(item[0] for item in lost.elements() if item not in withdrawn)
    return format_names([format_count(count, noun) for noun, count in kinds.items()]) if kinds else ""


def load_if_hand_work(path: Path) -> Experiment | None:
    """The experiment in that file, if it may hold hand work. Raises CompfeatError if that cannot be opened."""
    names = [name for name, option in Settings.declared().items() if option.hand_work]
    with read_archive(path, Job(), arrays=False) as document:  # most hold none, and may be large
        runs = document["runs"]
        in_runs = any(
            run.get("statements", True) or run["learned"] or any(map(run["settings"].get, names)) for run in runs
        )
    return load(path, job=Job(on_warning=lambda _: None)) if in_runs or document.get("plates") else None


def check_destination(experiment: Experiment, path: Location, *, force: bool) -> None:
    """Raise Protected if saving there would replace something other than an experiment, or hand work that it lacks."""

    def at_risk(file: Path) -> str:
        try:
            earlier = load_if_hand_work(file)
        except CompfeatError:
            return "cannot be opened by this Compfeat, and may hold hand work"
        lost = describe_lost_hand_work(experiment.runs, experiment.plates, earlier) if earlier else ""
        return lost and f"holds hand work that would be lost ({lost})"

    output = Output("experiment", lambda file: DOCUMENT in zip_members(file), "is not an experiment", False, at_risk)
    Guard(experiment.runs, force=force).check(path, output)

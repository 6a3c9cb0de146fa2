"""Starting afresh on the pages of a saved experiment, without losing what was made by hand there."""

import re
from dataclasses import replace

from compfeat_core.images.anchors import find_pages, page_keys
from compfeat_core.images.stage import IMAGES
from compfeat_core.pipeline import Run, Settings
from compfeat_core.storage.experiments import Experiment
from compfeat_core.storage.hand_work import hand_work_of


def continue_experiment(experiment: Experiment, earlier: Experiment, *, with_settings: bool = True) -> Experiment:
    """`experiment`, whose run in view has its images, with the hand work of a run of `earlier` that shares a page.

    A single run takes that run's place among the others and their plates. With no such run, nothing changes.
    """
    run = experiment.run

    def kinship(index: int) -> tuple[bool, ...]:
        old = earlier.runs[index]
        shared = IMAGES.name in old.results and bool(_new_names(old, run))
        return shared and bool(old.learned) == bool(run.learned), bool(hand_work_of(old)), index == earlier.active

    if not kinship(index := max(range(len(earlier.runs)), key=kinship))[0]:
        return experiment
    run = _with_statements(run, earlier.runs[index])
    if with_settings:
        run = _with_settings(run, earlier.runs[index])
    if len(experiment.runs) == 1 and not experiment.plates:
        return replace(earlier, active=index, figures=earlier.figures.without_selection()).with_run(run)
    alike = len(experiment.runs) == len(earlier.runs) and earlier.plates[: len(experiment.plates)] == experiment.plates
    return replace(experiment, plates=earlier.plates if alike else experiment.plates).with_run(run)


def _new_names(old: Run, run: Run) -> dict[str, str]:
    """For each image of `old` that the run has too, by its old name."""
    images = find_pages(page_keys(old.corpus), run.corpus).tolist()
    return {name: run.corpus.names[image] for name, image in zip(old.corpus.names, images, strict=True) if image >= 0}


def _with_statements(run: Run, old: Run) -> Run:
    """Those of `old`, where they go on from the run's own. Its results come too, since they show them."""
    results, statements = old.results | run.results, dict(run.statements)
    for stage, said in old.statements.items():
        own = [each.identity for each in statements.get(stage, ())]
        if own == [each.identity for each in said[: len(own)]]:
            statements[stage] = said
            results |= {stage: old.results[stage]} if stage in old.results else {}
    return replace(run, results=results, statements=statements, unknown=old.unknown | run.unknown)


def _with_settings(run: Run, old: Run) -> Run:
    """The settings of `old` that are hand work, except as the run has given or withdrawn its own."""
    names = [name for name, option in Settings.declared().items() if option.hand_work]
    renamed = _new_names(old, run)

    def followed(value: str) -> str:
        image = re.sub(r"(,[-+.\d]+){4}(=.*)?$", "", value)  # a box starts with its image's name
        return renamed.get(image, image) + value.removeprefix(image)

    old = old.changed(**{name: tuple(map(followed, getattr(old.settings, name))) for name in names})
    own = [name for name in names if name in run.settings.altered or old.settings.hand_work(name) & run.withdrawn]
    settings = run.settings.with_values({name: getattr(old.settings, name) for name in names})
    kept = replace(run, settings=settings, withdrawn=run.withdrawn | old.withdrawn)
    return kept.changed(
        **{name: new for name in own if (new := getattr(run.settings, name)) != getattr(old.settings, name)}
    )

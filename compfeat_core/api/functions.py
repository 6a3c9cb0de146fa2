"""The functions of the public API. docs/python.md says what is promised."""

from collections.abc import Iterable
from contextlib import suppress
from os import PathLike
from typing import Any

import numpy as np

from compfeat_core.api.apply import apply_all
from compfeat_core.api.arguments import (
    FLIP_RATE,
    as_experiment,
    as_figure_settings,
    as_job,
    as_order,
    as_path,
    as_run,
    as_seed,
    as_shape,
    of_type,
)
from compfeat_core.compositions.detection import Detections, detections
from compfeat_core.compositions.findings import Findings
from compfeat_core.compositions.model import cleaning, inference
from compfeat_core.compositions.model.model import UpdatedModel
from compfeat_core.errors import CompfeatError
from compfeat_core.help.pages import START, explanation
from compfeat_core.images.figures import chosen_image
from compfeat_core.images.runs import Images, new_run, relinked
from compfeat_core.io.files import Location
from compfeat_core.io.outputs import EXPERIMENT, Guard
from compfeat_core.pipeline import Run, Settings
from compfeat_core.presentation import FigureSettings, Request
from compfeat_core.presentation import summary as summaries
from compfeat_core.runtime.job import Job
from compfeat_core.storage import experiments
from compfeat_core.storage.experiments import Experiment
from compfeat_core.tasks.compare.stage import DIFFERENCES
from compfeat_core.tasks.find.asking import as_their_kind, searched
from compfeat_core.tasks.find.hits import Hit
from compfeat_core.tasks.find.places import as_places
from compfeat_core.tasks.sweep.stage import STABILITY
from compfeat_core.tasks.sweep.variations import Variations, as_variations

if _clash := Settings.declared().keys() & FigureSettings.declared().keys():  # each finds its own clashes too
    raise TypeError(f"{min(_clash)} is the name of both a setting and a figure setting.")


def learn(paths: Images, *stages: str, job: Job | None = None, **settings: Any) -> Run:
    """Load images and compute `stages`: by default patches, their mixture and the compositions.

    `paths` are files, folders or samples; or an array, a Pillow image, or a list of those.
    `settings` are the command line's flags with underscores, such as `kind="typeset"` or `levels=5`.
    """
    return new_run(paths, **settings).compute(*stages, job=job)


def apply(run: Run, paths: Images, *, job: Job | None = None, **settings: Any) -> Run:
    """A run that holds the compositions of `run`, counted and scored on other images, and its vocabulary."""
    applied, stages = apply_all(as_run(run), paths, **settings)
    applied = applied.compute(*stages, job=job)
    summaries.warn_if_stale(applied, as_job(job))
    return applied


def summary(run: Run) -> dict[str, Any]:
    """Whatever the run has computed, in the shape that docs/command-line.md gives."""
    return summaries.summary(as_run(run))


def explain(topic: str = START, run: Run | Experiment | None = None, **settings: Any) -> str:
    """The help on a stage or a term, as Markdown. With a run, equations are worked through on what `select` names."""
    focus = as_figure_settings(run, settings)
    return explanation(of_type(str, topic, "topic"), None if run is None else as_run(run), focus)


def save(
    experiment: Experiment | Run | Iterable[Run], path: Location, *, job: Job | None = None, force: bool = False
) -> None:
    """Write runs atomically. Only `force` replaces a file that is not an experiment, or hand work that they lack."""
    given: tuple[Any, Any] = (path, experiment) if isinstance(experiment, str | PathLike) else (experiment, path)
    whole, target = as_experiment(given[0]), as_path(given[1])
    Guard(whole.runs, force=force, plates=whole.plates).check(target, EXPERIMENT)
    experiments.save(whole, target, job=as_job(job))


def load(path: Location, *, job: Job | None = None) -> Experiment:
    """Read an experiment. Nothing is recomputed, and its images need not be there."""
    return experiments.load(as_path(path), job=as_job(job))


def compare(paths: Images, *, using: Run | Location | None = None, job: Job | None = None, **settings: Any) -> Run:
    """A run that has tested which compositions tell the images' groups apart.

    They are learned from all the images, or taken from `using`: a run, or a saved experiment.
    """
    if using is None:
        return learn(paths, DIFFERENCES.name, job=job, **settings)
    learned = as_run(load(using, job=job) if isinstance(using, str | PathLike) else using, "using")
    return apply(learned, paths, job=job, **settings).compute(DIFFERENCES.name, job=job)


def sweep(paths: Images, vary: Variations = (), *, job: Job | None = None, **settings: Any) -> Run:
    """A run that has learned again under each combination in `vary`, such as `{"radius": ["1/3", "1/2"]}`."""
    return learn(paths, STABILITY.name, job=job, vary=as_variations(vary), **settings)


def relink(run: Run, folder: Location, *, job: Job | None = None) -> Run:
    """The run with its moved images found again, by their content, under `folder`."""
    return relinked([as_run(run)], as_path(folder, "folder"), as_job(job))[0]


def detect(
    run: Run, composition: str, image: int, *, min_strength: float = 0.5, all_alignments: bool = False
) -> Detections:
    """Where a composition, named as in "4:7", fires on the image with that number; images count from 1."""
    select = (of_type(str, composition, "composition"),)
    focus = FigureSettings().changed(
        select=select, image=image, min_strength=min_strength, all_alignments=all_alignments
    )
    findings = Findings(as_run(run))
    cells = findings.hierarchy.cells(findings.selected(select)[0])
    index = chosen_image(Request(findings.run, focus))
    return detections(findings.layer, index, cells, focus.min_strength, focus.all_alignments)


def find(
    images: Run | Experiment | Images,
    queries: Any,
    *,
    right: Any = (),
    wrong: Any = (),
    job: Job | None = None,
    **settings: Any,
) -> list[Hit]:
    """The places like each query, best first, in a run's images or in any that `learn` takes.

    `queries`, `right` and `wrong` are each a CSV file, or a list of (image, left, top, width, height) or of hits.
    """
    job = as_job(job)
    settings |= {"example": as_places(queries), "right_hit": as_places(right), "wrong_hit": as_places(wrong)}
    if isinstance(images, Run | Experiment):
        return searched(as_run(images).changed(**settings), job).hits
    return searched(as_their_kind(new_run(images, **settings), settings, job), job).hits


def surprise(run: Run, pixels: np.ndarray, *, order: int | None = None, job: Job | None = None) -> np.ndarray:
    """(h, w) the bits that the updated model spends on each pixel of a quantized image (h, w)."""
    model = as_run(run).model
    return inference.surprise(model, _quantized(model, pixels), as_job(job), as_order(order))


def sample(
    run: Run, shape: tuple[int, int], *, order: int | None = None, seed: int = 0, job: Job | None = None
) -> np.ndarray:
    """An image of that height and width, drawn from the updated model."""
    return inference.sample(as_run(run).model, as_shape(shape), as_seed(seed), as_job(job), as_order(order))


def clean(run: Run, pixels: np.ndarray, flip_rate: float, *, seed: int = 0, job: Job | None = None) -> np.ndarray:
    """(h, w) the updated model's guess at a binary image (h, w) of which a share `flip_rate` was flipped."""
    model = as_run(run).model
    return cleaning.clean(model, _quantized(model, pixels), FLIP_RATE.checked(flip_rate), as_job(job), as_seed(seed))


def _quantized(model: UpdatedModel, pixels: np.ndarray) -> np.ndarray:
    levels = model.format.gray_levels
    with suppress(ValueError):  # rows of different lengths
        pixels = np.asarray(pixels)
        if pixels.ndim == 2 and pixels.size and np.isin(pixels, range(levels)).all():
            return pixels.astype(np.uint8)
    raise CompfeatError(f"The image must be a two-dimensional array of whole numbers from 0 to {levels - 1}.")

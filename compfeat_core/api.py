"""The functions of the public API. docs/python.md says what is promised.

Matplotlib is imported on use, since every command imports this module.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from compfeat_core.compositions.applying import apply_run
from compfeat_core.compositions.detection import Detections, detections
from compfeat_core.compositions.findings import Findings
from compfeat_core.errors import CompfeatError
from compfeat_core.figures import catalogue
from compfeat_core.files import Location
from compfeat_core.images.figures import chosen_image
from compfeat_core.images.runs import new_run, relinked
from compfeat_core.job import Job
from compfeat_core.pipeline import FigureSettings, Layout, Request, Run, Settings
from compfeat_core.updating import cleaning, inference

if TYPE_CHECKING:
    from matplotlib.figure import Figure

if _clash := Settings.declared().keys() & FigureSettings.declared().keys():  # each finds its own clashes too
    raise TypeError(f"{min(_clash)} is the name of both a setting and a figure setting.")


def learn(paths: Location | Iterable[Location], *stages: str, job: Job | None = None, **settings: Any) -> Run:
    """Load images and compute `stages`: by default patches, their mixture and the compositions.

    `settings` are the command line's flags with underscores, such as `kind="typeset"` or `levels=5`.
    """
    return new_run(paths, **settings).compute(*stages, job=job)


def apply(run: Run, paths: Location | Iterable[Location], *, job: Job | None = None, **settings: Any) -> Run:
    """A run that holds the compositions of `run`, counted and scored on other images."""
    return apply_run(run, paths, **settings).compute(job=job)


def relink(run: Run, folder: Location, *, job: Job | None = None) -> Run:
    """The run with its moved images found again, by their content, under `folder`."""
    return relinked([run], folder, job or Job())[0]


def detect(
    run: Run, composition: str, image: int, *, min_strength: float = 0.5, all_alignments: bool = False
) -> Detections:
    """Where a composition, named as in "4:7", fires on the image with that number; images count from 1."""
    focus = FigureSettings().changed(
        select=(composition,), image=image, min_strength=min_strength, all_alignments=all_alignments
    )
    findings = Findings(run)
    cells = findings.hierarchy.cells(findings.selected(focus.select)[0])
    index = chosen_image(Request(run, focus))
    return detections(findings.layer, index, cells, focus.min_strength, focus.all_alignments)


def surprise(run: Run, pixels: np.ndarray, *, order: int | None = None, job: Job | None = None) -> np.ndarray:
    """(h, w) the bits that the updated model spends on each pixel of a quantized image (h, w)."""
    return inference.surprise(run.model, _quantized(run, pixels), job or Job(), order)


def sample(
    run: Run, shape: tuple[int, int], *, order: int | None = None, seed: int = 0, job: Job | None = None
) -> np.ndarray:
    """An image of that height and width, drawn from the updated model."""
    return inference.sample(run.model, shape, seed, job or Job(), order)


def clean(run: Run, pixels: np.ndarray, flip_rate: float, *, seed: int = 0, job: Job | None = None) -> np.ndarray:
    """(h, w) the updated model's guess at a binary image (h, w) of which a share `flip_rate` was flipped."""
    return cleaning.clean(run.model, _quantized(run, pixels), flip_rate, job or Job(), seed)


def figure_names(run: Run, *, against: Run | None = None) -> dict[str, str]:
    """The figures that a run can yield, with their titles."""
    return {name: kind.title for name, kind in catalogue.kinds(run, against).items()}


def figure(run: Run, name: str, *, against: Run | None = None, job: Job | None = None, **settings: Any) -> "Figure":
    """A Matplotlib figure. `settings` are the flags of `compfeat export`, such as `width=85`."""
    from compfeat_core.figures.paper.draw import sheet_figure

    chosen = FigureSettings().changed(**settings)
    return sheet_figure(catalogue.sheet(name, Request(run, chosen, against, job or Job())), chosen.only(Layout))


def export(
    run: Run, name: str, path: Location, *, against: Run | None = None, job: Job | None = None, **settings: Any
) -> None:
    """Write a figure as PNG, SVG or PDF, or its numbers as CSV. The name "report" writes the whole PDF report."""
    from compfeat_core.figures.report.document import write_report
    from compfeat_core.figures.writing import write_sheet

    chosen = FigureSettings().changed(**settings)
    if name == "report":
        write_report(run, Path(path), job or Job())
    else:
        write_sheet(catalogue.sheet(name, Request(run, chosen, against, job or Job())), path, chosen.only(Layout))


def _quantized(run: Run, pixels: np.ndarray) -> np.ndarray:
    pixels, levels = np.asarray(pixels), run.model.format.gray_levels
    if pixels.ndim != 2 or not pixels.size or not np.isin(pixels, range(levels)).all():
        raise CompfeatError(f"The image must be a two-dimensional array of whole numbers from 0 to {levels - 1}.")
    return pixels.astype(np.uint8)

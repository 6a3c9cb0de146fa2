"""The verb and the functions that make figures, plates and the report. Matplotlib is imported on use."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from compfeat_core.api.arguments import as_experiment, as_job, as_other, as_path, as_run
from compfeat_core.api.panel_names import PanelNameParser
from compfeat_core.api.verbs import Argument, Force, OptionalPath, Saved, verb
from compfeat_core.errors import CompfeatError
from compfeat_core.figures.files import SUFFIXES, formats, output_of, write_sheet
from compfeat_core.figures.layout import Layout
from compfeat_core.figures.sheets import Drawing
from compfeat_core.io.outputs import TEXT, Guard, check_suffix
from compfeat_core.pipeline import Run, Stage
from compfeat_core.presentation import Aim, FigureSettings, catalogue, presenter_of
from compfeat_core.presentation import methods as methods_text
from compfeat_core.presentation.command_line import flag
from compfeat_core.presentation.plates import Plate, plate_name
from compfeat_core.presentation.summary import warn_if_stale
from compfeat_core.runtime.job import Job, cancellable
from compfeat_core.storage.experiments import Experiment, load

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def figure_names(run: Run | Experiment, *, against: Run | None = None) -> dict[str, str]:
    """The figures that a run can yield, with their titles; and an experiment's plates."""
    names = {name: spec.title for name, spec in catalogue.figure_specs(as_run(run), as_other(against)).items()}
    for index, plate in enumerate(run.plates if isinstance(run, Experiment) else ()):
        names[plate_name(index)] = f"Plate {index + 1}: {', '.join(panel.figure for panel in plate.panels)}"
    return names


def figure(run: Any, name: Any, *, against: Run | None = None, job: Job | None = None, **settings: Any) -> "Figure":
    """A Matplotlib figure; a lettered plate, if `name` is a list. `settings` are the flags of `compfeat export`.

    With `ax`, the panes are drawn into those Axes, and their figure is returned.
    """
    from compfeat_core.figures.paper.draw import draw_into, sheet_figure

    warn, job, axes = _warner(job), as_job(job), settings.pop("ax", None)
    naming = PanelNameParser(as_experiment(run), as_other(against), job)
    with cancellable(job):
        drawing, layout = _made(plate := naming.plate(name, settings), naming.runs, settings, job)
        _warn_of_idle(settings, plate.settings_read(naming.runs, drawing, ".png"), warn, naming)
        return sheet_figure(drawing, layout) if axes is None else draw_into(axes, drawing.panes, layout)


FIGURES = Argument(
    "a name from `list`, as NAME[.PANE][,SETTING=VALUE][@RUN], where RUN is a number or another experiment; several "
    "make a lettered plate. Or one of: list, all, report, methods, references",
    "FIGURE",
    many=True,
)
OUT = Argument(
    "a .png, .svg, .pdf or .csv file; .gif or .mp4 for a figure that moves; a folder for `all`", "FILE", "--out"
)
AGAINST = Argument("to compare with: another run's number, or another experiment", "RUN")
FORMAT = Argument("of the files that `all` writes (default: pdf)", "pdf|svg|png|csv")


@verb(
    "export",
    Aim.BEGIN,
    "write a figure or a plate of a saved experiment",
    text=lambda call: call.result or "",
    view=FigureSettings,
    settings=FigureSettings.declared,
)
def export(
    run: Saved,
    name: Annotated[Any, FIGURES],
    path: Annotated[OptionalPath, OUT] = None,
    *,
    against: Annotated[Any, AGAINST] = None,
    format: Annotated[str | None, FORMAT] = None,
    force: Force = False,
    job: Job | None = None,
    **settings: Any,
) -> str | None:
    """Write a figure or a plate as PNG, SVG or PDF, or a figure's numbers as CSV.

    `name` may be "all", for a folder, or "report"; or "list", "methods" or "references", which give their text if
    there is no `path`. Only `force` replaces anything but an unedited earlier output of the same kind.
    """
    experiment, warn, job = as_experiment(run), _warner(job), as_job(job)
    flags = {"against": against, "format": format, "force": force, "out": path}
    given = [*settings, *(key for key, value in flags.items() if value)]
    name = name[0] if isinstance(name, list) and len(name) == 1 and isinstance(name[0], str) else name
    if isinstance(against, str):
        against = replace(experiment, active=int(against) - 1).run if against.isdecimal() else load(against).run
    if name == "list":
        _warn_of_idle(given, {"against"}, warn)
        other = against or (experiment.runs[experiment.active - 1] if len(experiment.runs) == 2 else None)
        titles = figure_names(experiment, against=other) | {"report": "The PDF report"}
        return "\n".join(f"{each:<21} {title}" for each, title in titles.items())
    if path is None and isinstance(name, str) and name in TEXTS:
        _warn_of_idle(given, set(), warn)
        return TEXTS[name][1](experiment.run)
    if path is None:
        raise CompfeatError(f"Say where to write, with --out: {OUT.help}.")
    target = as_path(path)
    naming = PanelNameParser(experiment, as_other(against), job)
    plate, special = naming.plate(name, settings), name if isinstance(name, str) else ""
    guard, read = Guard(naming.runs, force=force), {"out", "format", "force"}

    if special != "all" and format and target.suffix.lower() != f".{format}":
        raise CompfeatError(f"The format is {format}, so the name must end in .{format}: {target.name} does not.")
    with cancellable(job):
        if special == "all":
            if (suffix := f".{format or 'pdf'}") not in SUFFIXES:
                raise CompfeatError(
                    f"The format must be one of {', '.join(each[1:] for each in SUFFIXES)}, not {format}."
                )
            other = plate.panels[0].other
            names = figure_names(experiment, against=None if other is None else naming.runs[other])
            files = {each: target / f"{each}{suffix}" for each in names}
            read |= _export_all(files, naming, settings, guard, job)
        elif special in TEXTS:
            check_suffix(target, [TEXTS[special][0]])
            guard.write(target, TEXT, TEXTS[special][1](experiment.run).encode("utf-8", "replace") + b"\n")
        elif special == "report":
            from compfeat_core.presentation.report import write_report

            warn_if_stale(experiment.run, job)
            write_report(experiment.run, target, job, guard)
        else:
            guard.check_replaceable(target, output_of(target, plate.panels[0].figure))
            drawing, layout = _made(plate, naming.runs, settings, job)
            write_sheet(drawing, target, layout, guard, plate.panels[0].figure, job)
            read |= plate.settings_read(naming.runs, drawing, target.suffix.lower())
    _warn_of_idle(given, read, warn, naming)
    return None


def with_plate(run: Any, panels: Any, *, against: Run | None = None, **settings: Any) -> Experiment:
    """An experiment that holds one more plate, and any run that this needs."""
    naming = PanelNameParser(experiment := as_experiment(run), as_other(against), Job())
    plate = naming.plate(panels, settings)
    own = tuple(each if each.spec(naming.runs).paired else replace(each, other=None) for each in plate.panels)
    return replace(experiment, plates=(*experiment.plates, replace(plate, panels=own)), runs=tuple(naming.runs))


def methods(run: Run) -> str:
    """A paragraph on how the run's results were made, from the settings that made them."""
    return methods_text.paragraph(as_run(run))


def references(run: Run) -> str:
    """The works that `methods` cites, as BibTeX."""
    return "\n\n".join(work.bibtex for work in methods_text.cited_works(as_run(run)))


TEXTS = {"methods": (".txt", methods), "references": (".bib", references)}


def _warner(job: Job | None) -> Callable[[str], None]:
    """Without a job, nobody would hear."""
    return partial(warnings.warn, stacklevel=3) if job is None else as_job(job).on_warning


def _warn_of_idle(
    given: Iterable[str], read: set[str], warn: Callable[[str], None], naming: PanelNameParser | None = None
) -> None:
    idle = [flag(name) for name in given if name not in read]
    idle += naming.idle_settings(read) if naming else []
    if idle:
        warn(f"{', '.join(idle)}: no effect on this export.")


def _made(plate: Plate, runs: list[Run], settings: dict[str, Any], job: Job) -> tuple[Drawing, Layout]:
    for index in dict.fromkeys(panel.run for panel in plate.panels):
        names = {panel.figure for panel in plate.panels if panel.run == index}
        warn_if_stale(runs[index], job, partial(_draws, runs[index], names))
    drawing = job.call(lambda: plate.drawing(lambda panel: panel.sheet(runs, job)))
    return drawing, plate.layout(runs, settings)


def _draws(run: Run, names: set[str], stage: Stage) -> bool:
    return any(spec.name in names for spec in presenter_of(stage).figures(run))


def _export_all(
    files: dict[str, Path], naming: PanelNameParser, settings: dict[str, Any], guard: Guard, job: Job
) -> set[str]:
    """One that cannot be made is passed over, with a warning. Gives the settings that had an effect on any."""
    read: set[str] = set()
    for name, file in files.items():
        guard.check_replaceable(file, output_of(file, name))
    for name, file in job.track("Writing figures", files.items()):
        try:
            drawing, layout = _made(plate := naming.plate(name, settings), naming.runs, settings, job)
            if file.suffix not in formats(drawing):
                raise CompfeatError(f"It cannot be a {file.suffix} file.")
        except CompfeatError as error:
            job.on_warning(f"Passed over {name}. {error}")
            continue
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise CompfeatError(f"Cannot make the folder {file.parent}: {error.strerror}.") from error
        write_sheet(drawing, file, layout, guard, name, job)
        read |= plate.settings_read(naming.runs, drawing, file.suffix)
    return read

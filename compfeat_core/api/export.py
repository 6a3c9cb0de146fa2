"""The verb and the functions that make figures, plates and the report. Matplotlib is imported on use."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from compfeat_core.api.arguments import as_other, as_path, as_run
from compfeat_core.api.exporter import Exporter
from compfeat_core.api.verbs import Argument, Force, OptionalPath, Saved, verb
from compfeat_core.errors import CompfeatError
from compfeat_core.figures.files import SUFFIXES
from compfeat_core.io.outputs import TEXT, Guard, check_suffix
from compfeat_core.pipeline import Run
from compfeat_core.presentation import Aim, FigureSettings, catalogue
from compfeat_core.presentation import methods as methods_text
from compfeat_core.presentation.plates import plate_name
from compfeat_core.presentation.summary import warn_if_stale
from compfeat_core.runtime.job import Job, cancellable
from compfeat_core.storage.experiments import Experiment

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

    axes = settings.pop("ax", None)
    exporter = Exporter(run, as_other(against), settings, job)
    with cancellable(exporter.job):
        sheet, layout = exporter.draw(plate := exporter.plate(name))
        read = plate.settings_read(exporter.runs, sheet, ".png")
        exporter.warn_of_idle(read if axes is None else read - {"width", "height", "slide", "caption"})
        return sheet_figure(sheet, layout) if axes is None else draw_into(axes, sheet.panes, layout)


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
    exporter = Exporter(run, against if isinstance(against, str) else as_other(against), settings, job)
    flags = {"against": against, "format": format, "force": force, "out": path}
    name = name[0] if isinstance(name, list) and len(name) == 1 and isinstance(name[0], str) else name
    text, read = None, set[str]()
    if name == "list":
        titles = figure_names(exporter.experiment, against=exporter.other_run()) | {"report": "The PDF report"}
        text, read = "\n".join(f"{each:<21} {title}" for each, title in titles.items()), {"against"}
    elif path is not None:
        with cancellable(exporter.job):
            read = {"out", "format", "force"} | _write(exporter, name, as_path(path), format, force)
    elif isinstance(name, str) and name in TEXTS:
        text = TEXTS[name][1](exporter.experiment.run)
    else:
        raise CompfeatError(f"Say where to write, with --out: {OUT.help}.")
    exporter.warn_of_idle(read, [key for key, value in flags.items() if value])
    return text


def _write(exporter: Exporter, name: Any, path: Path, format: str | None, force: bool) -> set[str]:
    """Gives the figure settings that had an effect."""
    run, other = exporter.experiment.run, exporter.other_run()
    if name == "all":
        if (suffix := f".{format or 'pdf'}") not in SUFFIXES:
            raise CompfeatError(f"The format must be one of {', '.join(each[1:] for each in SUFFIXES)}, not {format}.")
        names = figure_names(exporter.experiment, against=other)
        return exporter.write_each({each: path / f"{each}{suffix}" for each in names}, force)
    if format and path.suffix.lower() != f".{format}":
        raise CompfeatError(f"The format is {format}, so the name must end in .{format}: {path.name} does not.")
    guard = Guard(exporter.runs, force=force)
    if name == "report":
        from compfeat_core.presentation.report import write_report

        warn_if_stale(run, exporter.job)
        write_report(run, path, exporter.job, guard)
    elif isinstance(name, str) and name in TEXTS:
        check_suffix(path, [TEXTS[name][0]])
        guard.write(path, TEXT, TEXTS[name][1](run).encode("utf-8", "replace") + b"\n")
    else:
        return exporter.write(name, path, force)
    return set()


def with_plate(run: Any, panels: Any, *, against: Run | None = None, **settings: Any) -> Experiment:
    """An experiment that holds one more plate, and any run that this needs."""
    exporter = Exporter(run, as_other(against), settings, Job())
    plate, experiment = exporter.plate(panels), exporter.experiment
    own = tuple(each if each.spec(exporter.runs).paired else replace(each, other=None) for each in plate.panels)
    return replace(experiment, plates=(*experiment.plates, replace(plate, panels=own)), runs=tuple(exporter.runs))


def methods(run: Run) -> str:
    """A paragraph on how the run's results were made, from the settings that made them."""
    return methods_text.paragraph(as_run(run))


def references(run: Run) -> str:
    """The works that `methods` cites, as BibTeX."""
    return "\n\n".join(work.bibtex for work in methods_text.cited_works(as_run(run)))


TEXTS = {"methods": (".txt", methods), "references": (".bib", references)}

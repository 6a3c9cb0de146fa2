"""What a report says: how the run was made, and then whatever its stages offer."""

from collections.abc import Iterator
from dataclasses import replace

from compfeat_core.errors import CompfeatError
from compfeat_core.figures.sheets import Sheet
from compfeat_core.pipeline import Run, shown_stages
from compfeat_core.presentation import Note, ReportSection, methods, shown_presenters
from compfeat_core.presentation.command_line import command_line, flag
from compfeat_core.runtime.job import Job


def notes(run: Run) -> Iterator[Note]:
    shown, remarks, commands = shown_stages(run), [], []
    if older := [each.title for each in shown if run.is_older(each.name)]:
        remarks.append(f"Made by an older version of the method: {', '.join(older)}.")
    elif any(run.status(each.name) == "stale" for each in shown):
        remarks.append("The settings have changed since these results were made. This report gives the earlier ones.")
    if not all(run.results[each.name].complete for each in shown):
        remarks.append("The run was stopped before it had finished.")
    needed = {name for each in shown for name in run.needs(each.name, each.made_with(run))}
    try:
        for last in (each for each in shown if each.name not in needed):
            commands.append(command_line(replace(run, settings=run.settings_that_made(last.name)), last))
    except CompfeatError as error:
        remarks.append(str(error))
    yield Note(f"Compfeat report: {run.name}", tuple(remarks), "\n".join(dict.fromkeys(commands)))
    yield Note("Methods", (methods.paragraph(run), *(work.written for work in methods.cited_works(run))))
    yield _settings(run)
    for each in shown_presenters(run):
        yield from each.notes(run)


def sections(run: Run, job: Job) -> list[ReportSection]:
    return sorted(
        (each for shown in shown_presenters(run) for each in shown.sections(run, job)), key=lambda each: each.place
    )


def content(section: ReportSection) -> Sheet | Note:
    """The figure, or the reason why this run cannot have it."""
    try:
        sheet = section.make()
    except CompfeatError as error:
        return Note(section.heading, (f"Not drawn. {error}",))
    return replace(sheet, title=section.heading, caption=f"{sheet.caption} {section.remark}".strip())


def _settings(run: Run) -> Note:
    used = {"kind": run.settings.kind} | methods.settings_used(run)
    cells = [(flag(name), methods.format_setting(name, value)) for name, value in used.items()]
    half = (len(cells) + 1) // 2
    return Note("Settings", rows=tuple(sum(cells[row::half], ()) for row in range(half)))

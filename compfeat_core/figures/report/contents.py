"""What a report says: how the run was made, and then whatever its stages offer."""

from collections.abc import Iterator
from dataclasses import replace

from compfeat_core.errors import CompfeatError
from compfeat_core.job import Job
from compfeat_core.pipeline import Note, Run, Section, Settings, Stage, shown_stages, stages
from compfeat_core.pipeline.command import command_line, flag, settings_read
from compfeat_core.sheets import Sheet
from compfeat_core.wording import counted


def notes(run: Run) -> Iterator[Note]:
    stage = [each for each in shown_stages(run) if each.step and each.command.default and not each.switch][-1]
    made = replace(run, settings=run.settings_that_made(stage.name))
    remarks = ["The method and the figures' numbers are those of Harrison (2005), chapter 3."]
    if older := [each.title for each in shown_stages(run) if run.is_older(each.name)]:
        remarks.append(f"Made by an older version of the method: {', '.join(older)}.")
    elif run.status(stage.name) == "stale":
        remarks.append("The settings have changed since these results were made. This report gives the earlier ones.")
    if not run.results[stage.name].complete:
        remarks.append("The run was stopped before it had finished.")
    try:
        command = command_line(made)
    except CompfeatError as error:
        command = ""
        remarks.append(str(error))
    yield Note(f"Compfeat report: {run.name}", tuple(remarks), command)
    yield _settings(made.settings, stage)
    for each in shown_stages(run):
        yield from each.notes(run)


def sections(run: Run, job: Job) -> list[Section]:
    return sorted((each for stage in stages() for each in stage.sections(run, job)), key=lambda each: each.place)


def content(section: Section) -> Sheet | Note:
    """The figure, or the reason why this run cannot have it."""
    try:
        sheet = section.make()
    except CompfeatError as error:
        return Note(section.heading, (f"Not drawn. {error}",))
    return replace(sheet, title=section.heading, caption=f"{sheet.caption} {section.remark}".strip())


def _settings(settings: Settings, stage: Stage) -> Note:
    cells = []
    for name in ["kind", *settings_read([stage], settings)]:
        option, value = settings.declared()[name], getattr(settings, name)
        if isinstance(value, bool):
            value = "on" if value else "off"
        elif isinstance(value, tuple):
            value = counted(len(value), "name") if value else "none"
        cells.append((flag(name), option.zero if option.zero and not value else str(value)))
    half = (len(cells) + 1) // 2
    return Note("Settings", rows=tuple(sum(cells[row::half], ()) for row in range(half)))

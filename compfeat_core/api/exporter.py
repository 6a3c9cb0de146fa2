"""One request for figures: from their names, each FIGURE[.PANE][,SETTING=VALUE]...[@RUN], to drawings and files."""

import re
import warnings
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from compfeat_core.api.arguments import as_experiment, as_job, as_run, of_type
from compfeat_core.errors import CompfeatError
from compfeat_core.figures.files import formats, output_of, write_sheet
from compfeat_core.figures.layout import Layout
from compfeat_core.figures.sheets import Sheet
from compfeat_core.io.outputs import Guard
from compfeat_core.pipeline import Data, Run, Stage
from compfeat_core.presentation import FigureSettings, presenter_of
from compfeat_core.presentation.command_line import flag
from compfeat_core.presentation.plates import Panel, PanelOptions, Plate, plate_name
from compfeat_core.presentation.summary import warn_if_stale
from compfeat_core.runtime.files import make_folder
from compfeat_core.runtime.job import Job
from compfeat_core.storage.experiments import load

FORMS = "a figure's name, (run, name) or (run, name, settings)"
SWITCHES = {"on": True, "off": False}


class Exporter:
    """`settings` hold for every panel, unless its name says otherwise. `against` is the run to compare with."""

    def __init__(self, run: Any, against: Run | str | None, settings: Data, job: Job | None) -> None:
        self.experiment, self._against, self._settings = as_experiment(run), against, settings
        self._page = self.experiment.figures.changed(**settings)
        # Without a job, nobody would hear.
        self.job = Job(on_warning=partial(warnings.warn, stacklevel=3)) if job is None else as_job(job)
        self.runs = list(self.experiment.runs)
        """The experiment's, and then any others that were named."""
        self._loaded: dict[str, Run] = {}
        self._own: list[tuple[Panel, list[str]]] = []
        """Each panel that was named, with the settings that were given for it alone."""

    def other_run(self) -> Run | None:
        """The one that the run in view is compared with."""
        other = self._other(self.experiment.active, self._against)
        return None if other is None else self.runs[other]

    def plate(self, names: Any) -> Plate:
        """The plate that a name stands for, or a list of panels."""
        saved = {plate_name(index): plate for index, plate in enumerate(self.experiment.plates)}
        if isinstance(names, str) and (plate := saved.get(names)):
            panels = tuple(replace(each, settings=each.settings.changed(**self._settings)) for each in plate.panels)
            return Plate(panels, plate.settings.changed(**self._settings))
        alone = isinstance(names, str) or (isinstance(names, tuple) and names and not isinstance(names[0], str | tuple))
        if not (alone or (isinstance(names, list | tuple) and names)):
            raise CompfeatError(f"`name` must be text, or a list of panels, each {FORMS}.")
        panels = tuple(map(self._panel, [names] if alone else names))
        return Plate(panels, panels[0].settings if len(panels) == 1 else self._page)

    def draw(self, plate: Plate) -> tuple[Sheet, Layout]:
        """What the plate shows, and its page. Warns of any stale result in it."""
        for index in dict.fromkeys(panel.run for panel in plate.panels):
            names = {panel.figure for panel in plate.panels if panel.run == index}
            warn_if_stale(self.runs[index], self.job, partial(_draws, self.runs[index], names))
        sheet = self.job.call(lambda: plate.sheet(lambda panel: panel.sheet(self.runs, self.job)))
        return sheet, plate.layout(self.runs, self._settings)

    def write(self, names: Any, path: Path, force: bool) -> set[str]:
        """Write one figure or plate. Gives the settings that had an effect."""
        plate = self.plate(names)
        name, guard = plate.panels[0].figure, Guard(self.runs, force=force)
        guard.check_replaceable(path, output_of(path, name))
        sheet, layout = self.draw(plate)
        write_sheet(sheet, path, layout, guard, name, self.job)
        return plate.settings_read(self.runs, sheet, path.suffix.lower())

    def write_each(self, files: dict[str, Path], force: bool) -> set[str]:
        """As `write`, for a file by each name. One that cannot be made is passed over, with a warning."""
        guard, read = Guard(self.runs, force=force), set[str]()
        for name, file in files.items():
            guard.check_replaceable(file, output_of(file, name))
        for name, file in self.job.track("Writing figures", files.items()):
            try:
                sheet, layout = self.draw(plate := self.plate(name))
                if file.suffix not in formats(sheet):
                    raise CompfeatError(f"It cannot be a {file.suffix} file.")
            except CompfeatError as error:
                self.job.on_warning(f"Passed over {name}. {error}")
                continue
            make_folder(file.parent)
            write_sheet(sheet, file, layout, guard, name, self.job)
            read |= plate.settings_read(self.runs, sheet, file.suffix)
        return read

    def warn_of_idle(self, read: set[str], flags: Iterable[str] = ()) -> None:
        """Name the settings, and the other `flags` that were given, that had no effect. Those in `read` had one."""
        idle = [flag(name) for name in (*self._settings, *flags) if name not in read]
        alone = len(self._own) == 1
        for panel, own in self._own:
            usable = read if alone else read & {"columns", *panel.settings_read(self.runs)}
            placing = {"pane", "title"} if alone else set(PanelOptions.declared())
            idle += [f"{panel.figure},{name}" for name in own if name not in usable | placing]
        if idle:
            self.job.on_warning(f"{', '.join(idle)}: no effect on this export.")

    def _panel(self, given: Any) -> Panel:
        parts = given if isinstance(given, tuple | list) else (self.experiment.run, given)
        if len(parts) not in (2, 3):
            raise CompfeatError(f"A panel is {FORMS}.")
        text, _, source = of_type(str, parts[1], "name").partition("@")
        name, *pairs = re.split(r",(?=[a-z_-]+=)", text)
        figure, _, pane = name.partition(".")
        own = _settings(pairs) | ({"pane": pane} if pane else {})
        own |= of_type(dict, parts[2], "settings") if parts[2:] else {}
        named = list(own)
        run, against = self._index(source or parts[0]), own.pop("against", self._against)
        placing = PanelOptions().changed(**{key: own.pop(key) for key in PanelOptions.declared() if key in own})
        saved = self.experiment.figures
        if run != self.experiment.active:
            saved = saved.without_selection()
        panel = Panel(figure, run, self._other(run, against), saved.changed(**self._settings | own), placing)
        self._own.append((panel, named))
        return panel

    def _other(self, run: int, against: Any) -> int | None:
        """Of the run to compare with. Two runs are compared with each other, unless another is named."""
        if against is not None:
            return self._index(against)
        return 1 - run if len(self.experiment.runs) == 2 and run < 2 else None

    def _index(self, given: Any) -> int:
        """Of a run, a run's number, or a saved experiment's run in view."""
        if isinstance(given, int) or (isinstance(given, str) and given.isdecimal()):
            return replace(self.experiment, active=int(given) - 1).active
        if isinstance(given, str):
            given = self._loaded[given] = self._loaded.get(given) or load(given, job=self.job).run
        if (run := as_run(given)) not in self.runs:
            self.runs.append(run)
        return self.runs.index(run)


def _draws(run: Run, names: set[str], stage: Stage) -> bool:
    return any(spec.name in names for spec in presenter_of(stage).figures(run))


def _settings(pairs: list[str]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for pair in pairs:
        key, _, text = pair.partition("=")
        name = key.replace("-", "_")
        default = getattr(FigureSettings.declared().get(name), "default", None)
        if isinstance(default, tuple):
            values[name] = (*values.get(name, ()), text)
        else:
            values[name] = SWITCHES.get(text, text) if isinstance(default, bool) else text
    return values

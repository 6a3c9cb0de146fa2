"""How a script or a command names the panels of a plate: FIGURE[.PANE][,SETTING=VALUE]...[@RUN]."""

import re
from dataclasses import replace
from typing import Any

from compfeat_core.api.arguments import as_run, of_type
from compfeat_core.errors import CompfeatError
from compfeat_core.pipeline import Run
from compfeat_core.presentation import FigureSettings
from compfeat_core.presentation.plates import Panel, PanelOptions, Plate, plate_name
from compfeat_core.runtime.job import Job
from compfeat_core.storage.experiments import Experiment, load

FORMS = "a figure's name, (run, name) or (run, name, settings)"
SWITCHES = {"on": True, "off": False}


class PanelNameParser:
    """`runs` are the experiment's, and then any others that were named."""

    def __init__(self, experiment: Experiment, against: Run | None, job: Job) -> None:
        self.runs = list(experiment.runs)
        self._experiment, self._against, self._job = experiment, against, job
        self._own: list[tuple[Panel, list[str]]] = []
        """Each panel that was named, with the settings that were given for it alone."""
        self._loaded: dict[str, Run] = {}

    def plate(self, names: Any, settings: dict[str, Any]) -> Plate:
        """`settings` hold for every panel, unless its name says otherwise."""
        saved = {plate_name(index): plate for index, plate in enumerate(self._experiment.plates)}
        if isinstance(names, str) and (plate := saved.get(names)):
            panels = tuple(replace(each, settings=each.settings.changed(**settings)) for each in plate.panels)
            return Plate(panels, plate.settings.changed(**settings))
        alone = isinstance(names, str) or (isinstance(names, tuple) and names and not isinstance(names[0], str | tuple))
        if not (alone or (isinstance(names, list | tuple) and names)):
            raise CompfeatError(f"`name` must be text, or a list of panels, each {FORMS}.")
        panels = tuple(self._panel(each, settings) for each in ([names] if alone else names))
        return Plate(panels, (panels[0].settings if len(panels) == 1 else self._experiment.figures.changed(**settings)))

    def idle_settings(self, read: set[str]) -> list[str]:
        """Those given for one panel alone that it ignores. `read` are the settings that the whole plate reads."""
        page = read if len(self._own) == 1 else {"columns"}
        return [
            f"{panel.figure},{name}"
            for panel, own in self._own
            for name in own
            if name not in read or name not in {*page, *panel.spec(self.runs).uses}
        ]

    def _panel(self, given: Any, common: dict[str, Any]) -> Panel:
        parts = given if isinstance(given, tuple | list) else (self._experiment.run, given)
        if len(parts) not in (2, 3):
            raise CompfeatError(f"A panel is {FORMS}.")
        text, _, source = of_type(str, parts[1], "name").partition("@")
        name, *pairs = re.split(r",(?=[a-z_-]+=)", text)
        figure, _, pane = name.partition(".")
        own = _settings(pairs) | ({"pane": pane} if pane else {})
        own |= of_type(dict, parts[2], "settings") if parts[2:] else {}
        run, against = self._index(source or parts[0]), own.pop("against", self._against)
        placing = PanelOptions().changed(**{key: own.pop(key) for key in PanelOptions.declared() if key in own})
        saved = self._experiment.figures
        if run != self._experiment.active:
            saved = saved.without_selection()
        if against is None and len(self._experiment.runs) == 2 and run < 2:
            against = self.runs[1 - run]
        other = None if against is None else self._index(against)
        panel = Panel(figure, run, other, saved.changed(**common | own), placing)
        self._own.append((panel, list(own)))
        return panel

    def _index(self, given: Any) -> int:
        """Of a run, a run's number, or a saved experiment's run in view."""
        if isinstance(given, int) or (isinstance(given, str) and given.isdecimal()):
            return replace(self._experiment, active=int(given) - 1).active
        if isinstance(given, str):
            given = self._loaded[given] = self._loaded.get(given) or load(given, job=self._job).run
        if (run := as_run(given)) not in self.runs:
            self.runs.append(run)
        return self.runs.index(run)


def _settings(pairs: list[str]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for pair in pairs:
        flag, _, text = pair.partition("=")
        name = flag.replace("-", "_")
        default = getattr(FigureSettings.declared().get(name), "default", None)
        if isinstance(default, tuple):
            values[name] = (*values.get(name, ()), text)
        else:
            values[name] = SWITCHES.get(text, text) if isinstance(default, bool) else text
    return values

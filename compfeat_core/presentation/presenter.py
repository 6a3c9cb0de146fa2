"""How a stage's result is shown. Its command, JSON, figures, report and step in the window follow from this."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import partial
from typing import Any

import numpy as np

from compfeat_core.pipeline import Data, Options, Run, Stage, named, registry
from compfeat_core.presentation.figure_specs import FigureSettings, FigureSpec, Note, ReportSection, Request
from compfeat_core.runtime.job import Job
from compfeat_core.stages import Aim


@dataclass(frozen=True)
class Step:
    """An entry of the window's sidebar.

    Alternative stages named KEY-MEMBER are a family: they share the step, one command and one key of the JSON.
    """

    key: str
    title: str
    sentence: str
    aim: Aim = Aim.OTHER
    opening: tuple[str, ...] = ()
    """The members of a family that the window leads through first. The rest follow as they are listed."""


class Presenter:
    """Shows one stage. Only `stage` and `help` have no default.

    Except for `form_settings`, a method is called only when the run holds a coherent result of the stage.
    """

    stage: Stage[Any, Any]
    help: str
    """One sentence on what the stage finds."""
    limitation = ""
    """In a family: one sentence on what it fails to explain, and what the next member adds."""
    figure_settings: tuple[type[Options], ...] = ()
    guidance = "Press Run to compute this step."
    """For its panel while that is empty."""
    method = ""
    """Its sentence in a paper's methods. It may hold {settings}, and cite the bibliography as [@key]."""
    command_help = ""
    """Its line in `compfeat --help`, where `help` will not do."""
    switch = ""
    """If it shares a command with stages that are made by default: the flag that makes that command compute it."""
    paired_step: Step | None = None
    """A further entry in the sidebar, which sets the results of two runs side by side. Its help is KEY.md."""

    @property
    def name(self) -> str:
        return self.stage.name

    @property
    def title(self) -> str:
        return self.stage.title

    @property
    def step(self) -> Step | None:
        """Its entry in the sidebar; None if it is shown with another stage."""
        return Step(self.name, self.title, self.help)

    @property
    def family(self) -> str:
        """The name of the family that it belongs to, the KEY of KEY-MEMBER; otherwise empty."""
        return self.step.key if self.step and self.name.startswith(f"{self.step.key}-") else ""

    @property
    def member(self) -> str:
        """Its name within its family."""
        return self.name.removeprefix(f"{self.family}-")

    @property
    def command(self) -> str:
        """The command that computes it. If no verb of that name is declared, one is made that calls `learn`."""
        return self.family or self.name

    def form_settings(self, run: Run) -> Data:
        """The settings that the sidebar shows, with their values."""
        return {} if self.stage.is_applied(run) else run.settings_of(self.name).as_dict()

    def finding(self, run: Run) -> str:
        """What was found, with its control, in a plain sentence or two. The GUI thread calls it, so it is quick.

        It opens the stage's panel and its text, and stands under the stage's name in the JSON's `findings`.
        """
        return ""

    def summary(self, run: Run) -> Data:
        """Its keys of the JSON. By default, the result's numbers and strings."""
        return self._scalars(run) if self.family else {self.name: self._scalars(run)}

    def empty_summary(self) -> Data:
        """Its keys of the JSON when it has no result."""
        return {}

    def lines(self, run: Run) -> Iterable[str]:
        """Its part of what a command prints."""
        lines = [f"{name}: {value}" for name, value in self._scalars(run).items()]
        return [f"\n{self.title}", *lines] if lines else []

    def warnings(self, run: Run) -> Iterable[str]:
        """Sentences that the user should hear whenever the result is made or printed."""
        return ()

    def figures(self, run: Run) -> Iterable[FigureSpec]:
        """The figures that it can make. None is drawn yet."""
        return ()

    def repair_focus(self, run: Run, focus: FigureSettings) -> Data:
        """Changes to the figure settings that forget whatever they point at and the result lacks."""
        return {}

    def worked_example(self, run: Run, focus: FigureSettings) -> Iterable[str]:
        """Markdown paragraphs for the end of its help: its equations, on whatever the figure settings select."""
        return ()

    def methods_text(self, run: Run) -> str:
        """Its part of the methods paragraph. The run's settings are those that made the result."""
        return self.method.format_map(run.settings.as_dict()) or f"{self.title}: {self.help}"

    def notes(self, run: Run) -> Iterable[Note]:
        """Its text in the PDF report."""
        return ()

    def sections(self, run: Run, job: Job) -> Iterable[ReportSection]:
        """Its figures in the PDF report. By default, all of them."""
        specs = (spec for spec in self.figures(run) if not spec.paired)
        return [ReportSection(spec.title, partial(spec.make, Request(run, job=job))) for spec in specs]

    def _scalars(self, run: Run) -> Data:
        result = run.value(self.name)
        values = {entry.name: getattr(result, entry.name) for entry in fields(result)}
        return {name: np.asarray(value).item() for name, value in values.items() if np.isscalar(value)}


def presenters() -> list[Presenter]:
    """One for each stage, in the stages' order."""
    return list(registry.presenters().values())


def presenter_of(stage: Stage | str) -> Presenter:
    """The presenter of a stage, which may be given by its name."""
    return registry.presenters()[(named(stage) if isinstance(stage, str) else stage).name]


def shown_presenters(run: Run) -> list[Presenter]:
    """Those of the run's coherent results."""
    return [each for each in presenters() if run.coherent(each.name)]

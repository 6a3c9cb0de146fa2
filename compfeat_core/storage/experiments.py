"""Experiments, and the .compfeat file that holds one. docs/file-format.md describes it."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from numbers import Integral
from pathlib import Path
from typing import Any

from compfeat_core.errors import CompfeatError
from compfeat_core.pipeline import Run, shown_stages
from compfeat_core.presentation import FigureSettings
from compfeat_core.presentation.plates import Plate
from compfeat_core.runtime.files import Location, Stamp, stamp_of
from compfeat_core.runtime.job import Job
from compfeat_core.storage import archive, format_1

SUFFIX = ".compfeat"
LIBRARIES = ("compfeat", "numpy", "scipy", "numba", "pillow")
KEYS = ("format", "libraries", "active", "figures", "plates", "runs")


@dataclass(frozen=True, eq=False)
class Experiment:
    """One or more runs, the index of the one in view, how figures are drawn, and its plates."""

    runs: tuple[Run, ...]
    active: int = 0
    figures: FigureSettings = field(default_factory=FigureSettings)
    unknown: dict[str, Any] = field(default_factory=dict, repr=False)
    """Parts of the document that a later release wrote, kept to be saved again."""
    plates: tuple[Plate, ...] = ()
    origin: tuple[str, Stamp] | None = field(default=None, repr=False)
    """The real path of the file that it was loaded from, and that file's stamp then."""

    def __post_init__(self) -> None:
        runs = tuple(self.runs) if isinstance(self.runs, Iterable) else (self.runs,)
        if not all(isinstance(run, Run) for run in runs) or not isinstance(self.active, Integral):
            raise CompfeatError("An experiment is made of a Run or a list of them, and the index of the one in view.")
        object.__setattr__(self, "runs", runs)
        if not 0 <= self.active < len(self.runs):
            raise CompfeatError(f"There is no run {self.active + 1}: the experiment has {len(self.runs)}.")

    @property
    def run(self) -> Run:
        return self.runs[self.active]

    def stamp_when_loaded(self, path: Location) -> Stamp:
        """Empty unless it was loaded from that file."""
        return self.origin[1] if self.origin and self.origin[0] == os.path.realpath(path) else ()

    def with_run(self, run: Run) -> "Experiment":
        """This experiment with `run` in place of the one in view."""
        return replace(self, runs=(*self.runs[: self.active], run, *self.runs[self.active + 1 :]))

    def without_run(self, index: int) -> "Experiment":
        """Its panels go with it."""
        plates = (plate.without_run(index) for plate in self.plates)
        return replace(
            self,
            runs=self.runs[:index] + self.runs[index + 1 :],
            active=max(self.active - (index <= self.active), 0),
            figures=self.figures.without_selection() if index == self.active else self.figures,
            plates=tuple(plate for plate in plates if plate.panels),
        )

    def notices(self) -> list[str]:
        """Sentences on what other releases left in it."""
        runs = [each for run in self.runs for each in (run, run.learned) if each]
        unknown = [name for run in runs for name in (*run.unknown, *run.settings.unknown)]
        unknown += [*self.figures.unknown, *self.unknown]
        older = [stage.title for run in self.runs for stage in shown_stages(run) if run.is_older(stage.name)]
        sentences = {
            "Unknown to this release of Compfeat, so not shown, but kept and saved again: {}.": unknown,
            "Made by an older version of the method, and shown as it was until it is run again: {}.": older,
        }
        return [sentence.format(", ".join(dict.fromkeys(names))) for sentence, names in sentences.items() if names]


def is_experiment(path: Location) -> bool:
    """Whether the path is named as an experiment, and is no folder."""
    return os.fspath(path).lower().endswith(SUFFIX) and not os.path.isdir(path)  # noqa: PTH112 (never raises)


def save(
    experiment: Experiment, path: Location, *, job: Job | None = None, unless_changed: Stamp | None = None
) -> None:
    """Atomically. Raises FileChanged if the file there no longer has the stamp."""
    from importlib.metadata import version

    from compfeat_core.storage.records import encode_plate, encode_run, encode_settings

    document = {
        "libraries": {name: version(name) for name in LIBRARIES},
        "active": experiment.active,
        "figures": encode_settings(experiment.figures),
        "runs": [encode_run(run) for run in experiment.runs],
        "plates": [encode_plate(plate) for plate in experiment.plates],
    }
    archive.write(Path(path), document | experiment.unknown, job or Job(), unless_changed)


def load(path: Location, *, job: Job | None = None) -> Experiment:
    """Read an experiment. Nothing is recomputed, and its images need not be there."""
    from compfeat_core.storage import format_2
    from compfeat_core.storage.records import decode_plate, decode_run, decode_settings

    path, job = Path(path), job or Job()
    origin = os.path.realpath(path), stamp_of(path)
    with archive.read_archive(path, job) as document:
        if document["format"] == 1:
            runs = [format_1.renew_identities(decode_run(format_1.upgrade_run(run, path))) for run in document["runs"]]
        elif document["format"] == 2:
            runs = [format_2.upgrade_run(run) for run in document["runs"]]
        else:
            runs = [decode_run(run) for run in document["runs"]]
        unknown = {key: value for key, value in document.items() if key not in KEYS}
        figures = decode_settings(FigureSettings, document["figures"])
        plates = tuple(decode_plate(plate, len(runs)) for plate in document.get("plates", []))
        experiment = Experiment(tuple(runs), range(len(runs)).index(document["active"]), figures, unknown, plates)
    for notice in experiment.notices():
        job.on_warning(notice)
    return replace(experiment, origin=origin)

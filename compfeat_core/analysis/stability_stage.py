"""The sweep as a stage."""

from collections.abc import Iterator

import numpy as np

from compfeat_core.analysis import stability_figures as sheets
from compfeat_core.analysis.stability import SIZES, Stability, SweepSettings, sweep
from compfeat_core.analysis.variations import combinations
from compfeat_core.compositions.figures.kinds import LABELS, RANGE
from compfeat_core.compositions.figures.settings import Labelling
from compfeat_core.compositions.figures.summary import labelled_cells
from compfeat_core.compositions.findings import Findings
from compfeat_core.compositions.stages import LEVELS
from compfeat_core.errors import CompfeatError
from compfeat_core.job import Job
from compfeat_core.pipeline import Aim, Command, Data, Kind, Request, Run, Stage, Step, require, require_array
from compfeat_core.sheets import Sheet


class Sweep(Stage[SweepSettings, Stability]):
    name, title = "stability", "Stability"
    help = "Which compositions are still kept under other settings, or with the images resampled."
    method = (
        "A composition's stability is the share of repeated searches, under other settings or on resampled images, "
        "that kept it."
    )
    guidance = (
        "Choose settings to vary, above, or just press Run to learn again from resampled images. Each composition "
        "then gets the share of those runs that keep it, which the Compositions step shows and can filter by."
    )
    settings, result, needs = SweepSettings, Stability, (LEVELS,)
    command = Command("sweep", "learn under several settings or from resampled images, and see what is stable")
    step = Step(name, title, help, Aim.COMPOSE)

    def precheck(self, run: Run) -> None:
        if run.learned:
            raise CompfeatError(f"{run.name} learns nothing of its own: sweep {run.learned.name} instead.")
        combinations(run.settings.vary, run.settings)

    def make(self, run: Run, settings: SweepSettings, job: Job) -> Stability:
        return sweep(run, settings, job)

    def check(self, run: Run) -> None:
        found = self.of(run)
        require("sweep's runs", len({tuple(trial.settings) for trial in found.trials}) == 1)
        for trial in found.trials:
            require_array("sweep's levels", trial.sizes, (-1, len(SIZES)), "iu", 0)
        for cells, shares in zip(found.strays, found.stray_shares, strict=True):
            require_array("sweep's compositions", cells, (len(shares), -1, 3), "iu", 0)
            require_array("sweep's shares", shares, (-1,), "f", 0, 1)
        if run.coherent(self.name):
            for level, shares in zip(LEVELS.of(run).levels, found.shares, strict=True):
                require_array("sweep's shares", shares, (len(level),), "f", 0, 1)

    def summary(self, run: Run) -> Data:
        found, hierarchy = self.of(run), LEVELS.of(run)
        rows = [
            (
                level.order,
                labelled_cells(level.cells[rank], hierarchy),
                float(shares[rank]),
                rank + 1,
                bool(level.kept[rank]),
            )
            for level, shares in zip(hierarchy.levels[1:], found.shares[1:], strict=True)
            for rank in np.flatnonzero(level.kept | level.listed & (shares > 0)).tolist()
        ]
        strays = [
            (len(cells), cells, share, None, False)
            for every, shares in zip(found.strays, found.stray_shares, strict=True)
            for cells, share in zip(every.tolist(), shares.tolist(), strict=True)
            if len(cells) > 1
        ]
        ordered = sorted([*rows, *strays], key=lambda row: (row[0], -row[2]))
        runs = [
            {"settings": trial.settings, "resample": trial.resample}
            | {"levels": [dict(zip(SIZES, sizes, strict=True)) for sizes in trial.sizes.tolist()]}
            for trial in found.trials
        ]
        keys = ("order", "cells", "share", "rank", "kept")
        return {self.name: {"runs": runs, "compositions": [dict(zip(keys, row, strict=True)) for row in ordered]}}

    def lines(self, run: Run) -> Iterator[str]:
        return sheets.text_lines(self.of(run), LEVELS.of(run))

    def warnings(self, run: Run) -> list[str]:
        return sheets.warnings(self.of(run))

    def figures(self, run: Run) -> Iterator[Kind]:
        def stable(request: Request) -> Sheet:
            return sheets.stability_sheet(self.of(run), Findings(run), request.settings.only(Labelling))

        yield Kind("sweep", "Level sizes over the sweep", lambda _: sheets.sweep_sheet(self.of(run)))
        yield Kind("stability", "The most stable compositions", stable, (*RANGE, "hide_plain", *LABELS))


STABILITY = Sweep()

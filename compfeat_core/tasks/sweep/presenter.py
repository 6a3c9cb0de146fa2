"""How the results of this folder are shown: their JSON, text, figures and methods."""

from collections.abc import Iterator

import numpy as np

from compfeat_core.compositions.figures.settings import GlyphLabels
from compfeat_core.compositions.figures.specs import LABELS, RANGE
from compfeat_core.compositions.result import SearchResult
from compfeat_core.figures.sheets import Sheet
from compfeat_core.pipeline import Data, Run
from compfeat_core.presentation import Aim, FigureSpec, Presenter, Request, Step
from compfeat_core.tasks.sweep import figures as sheets
from compfeat_core.tasks.sweep.result import SIZES
from compfeat_core.tasks.sweep.stage import STABILITY
from compfeat_core.text import format_count


class StabilityPresenter(Presenter):
    stage = STABILITY
    help = "Which compositions are still kept under other settings, or with the images resampled."
    method = (
        "A composition's stability is the share of repeated searches, under other settings or on resampled images, "
        "that kept it."
    )
    guidance = (
        "Choose settings to vary, above, or just press Run to learn again from resampled images. Each composition "
        "then gets the share of those runs that keep it, which the Compositions step shows and can filter by."
    )
    command = "sweep"
    step = Step(stage.name, stage.title, help, Aim.THESIS)

    def finding(self, run: Run) -> str:
        pairs = list(zip(run.hierarchy.levels, run.stability.shares, strict=True))[1:]
        shares = np.concatenate([[], *(own[level.kept] for level, own in pairs)])
        return (
            f"Of {format_count(len(shares), 'composition')}, {(shares == 1).sum():,} came back every time and "
            f"{(shares >= 0.5).sum():,} at least half the time, in {sheets.describe_sweep(run.stability)}"
        )

    def summary(self, run: Run) -> Data:
        found, hierarchy = run.stability, run.hierarchy
        rows = [
            (
                level.order,
                hierarchy.labelled(level.cells[rank]),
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
        return sheets.text_lines(run.stability, run.hierarchy)

    def warnings(self, run: Run) -> list[str]:
        return sheets.warnings(run.stability)

    def figures(self, run: Run) -> Iterator[FigureSpec]:
        def stable(request: Request) -> Sheet:
            return sheets.stability_sheet(run.stability, SearchResult(run), request.settings.only(GlyphLabels))

        yield FigureSpec("sweep", "Level sizes over the sweep", lambda _: sheets.sweep_sheet(run.stability))
        yield FigureSpec("stability", "The most stable compositions", stable, (*RANGE, "hide_plain", *LABELS))

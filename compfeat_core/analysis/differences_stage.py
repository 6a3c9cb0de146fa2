"""The comparison of groups as a stage."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from compfeat_core.analysis import difference_figures as sheets
from compfeat_core.analysis.confounds import confounds
from compfeat_core.analysis.contrasts import Sample
from compfeat_core.analysis.differences import Differences, DifferenceSettings, find_differences
from compfeat_core.compositions.figures.summary import labelled_cells
from compfeat_core.compositions.findings import Findings
from compfeat_core.compositions.recounting import recount
from compfeat_core.compositions.stages import LEVELS
from compfeat_core.errors import CompfeatError
from compfeat_core.images.corpus import UNLABELLED, Corpus
from compfeat_core.images.stages import IMAGES
from compfeat_core.job import Job
from compfeat_core.pipeline import Aim, Command, Data, Kind, Request, Run, Stage, Step, require, require_array
from compfeat_core.sheets import Sheet

TASK = "Counting in each image"
IMAGES_PER_COUNT = 1000
"""Counts are held for every suspicious composition, of which few are kept."""


def kept_refs(run: Run) -> np.ndarray:
    """(m, 2) the order and rank of each kept composition."""
    levels = LEVELS.of(run).levels[1:]
    return np.array([(level.order, rank) for level in levels for rank in level.kept_ranks], int).reshape(-1, 2)


def kept_rates(run: Run, job: Job, corpus: Corpus) -> Sample:
    """The rates (images, m) of the run's kept compositions in a corpus, and the positions (images,)."""
    whole, levels = LEVELS.layer(run).with_portion(corpus), LEVELS.of(run).levels
    kept = np.concatenate([level.kept & (level.order > 1) for level in levels])
    rates = np.zeros((len(corpus), kept.sum()), np.float32)
    for first in range(0, len(corpus), IMAGES_PER_COUNT):
        images = list(range(len(corpus))[first : first + IMAGES_PER_COUNT])
        layer, quiet = whole.subset(images), replace(job, on_progress=lambda _: None)
        spans = [np.array([[image, 0, rows]]) for image, (rows, _) in enumerate(layer.grid_shapes)]
        job.report(TASK, first, len(corpus))
        counted = recount(
            levels, layer, quiet if len(images) < len(corpus) else job, TASK, kept, spans, with_chance=False
        )
        rates[images] = counted.counts[:, kept] / np.maximum(counted.positions[:, kept], 1)
    return Sample(rates, whole.grid_shapes.prod(axis=1))


class GroupDifferences(Stage[DifferenceSettings, Differences]):
    name, title = "differences", "Compare groups"
    help = "Which compositions are commoner in one group of images than in another, beyond chance."
    method = (
        "The rates of compositions were compared between groups by a permutation test on their square roots, with a "
        "step-down correction [@westfall1993], at a family-wise level of {significance:g}."
    )
    guidance = (
        "Each folder is a group; so is each subfolder, if you opened just one. With two or more, press Run to learn "
        "compositions from all the images, and to test which of them tell the groups apart."
    )
    settings, result, needs = DifferenceSettings, Differences, (LEVELS,)
    version = 2
    figure_settings = (sheets.DifferenceRows,)
    command = Command("compare", "test which compositions tell groups of images apart", applies=True)
    step = Step("groups", title, help, Aim.COMPARE)

    def precheck(self, run: Run) -> None:
        if run.status(IMAGES.name) == "done" and len(names := IMAGES.of(run).group_names) < 2:
            where = [*(f"in {name}" for name in names), *["unlabelled"] * (UNLABELLED in IMAGES.of(run).groups)]
            raise CompfeatError(
                f"Comparing needs two or more groups, and every image is {' or '.join(where)}: give a folder for each "
                "group, one folder with a subfolder for each, or a groups file."
            )

    def make(self, run: Run, settings: DifferenceSettings, job: Job) -> Differences:
        corpus, loading = IMAGES.of(run), IMAGES.made_with(run)
        found = find_differences(corpus, kept_refs(run), partial(kept_rates, run, job), settings, loading, job)
        return replace(found, confounds=tuple(confounds(corpus, loading, job)))

    def check(self, run: Run) -> None:
        found = self.of(run)
        require_array("group sizes", found.images, (len(found.groups),), "iu", 1)
        require_array("compared compositions", found.refs, (-1, 2), "iu", 0)
        for contrast, groups in ((found.between, len(found.groups)), *[(found.control, 2)] * bool(found.control)):
            assert contrast is not None
            require_array("group sizes", contrast.units, (groups,), "iu", 1, found.images.sum())
            for rates in (contrast.rates, contrast.low, contrast.high):
                require_array("groups' rates", rates, (len(found), groups), "f", 0)
            for numbers in (contrast.effect, contrast.p):
                require_array("groups' tests", numbers, (len(found),), "f", 0, 1)
        if run.coherent(self.name):
            kept = {(level.order, rank) for level in LEVELS.of(run).levels[1:] for rank in level.kept_ranks.tolist()}
            require("compared compositions", set(map(tuple, found.refs.tolist())) == kept)
            require("groups", found.images.sum() == (IMAGES.of(run).group_numbers >= 0).sum())

    def summary(self, run: Run) -> Data:
        found, hierarchy = self.of(run), LEVELS.of(run)
        between, control = found.between, found.control
        columns = {"order": found.refs[:, 0], "rank": found.refs[:, 1] + 1, "rates": between.rates}
        columns |= {"low": between.low, "high": between.high, "effect": between.effect, "p": between.p}
        columns |= {"differs": found.differs}
        columns |= {"control_effect": control.effect, "control_p": control.p} if control else {}
        rows = [
            {"cells": labelled_cells(hierarchy.cells(found.ref(row)), hierarchy)}
            | {name: values[row].tolist() for name, values in columns.items()}
            for row in range(len(found))
        ]
        sizes = zip(found.groups, found.images.tolist(), between.units.tolist(), strict=True)
        return {
            "groups": [{"name": name, "images": images, "units": units} for name, images, units in sizes],
            "differences": rows,
            "control": control
            and {"group": found.halved, "units": control.units.tolist(), "differences": found.control_differs},
            "group_warnings": found.warnings,
        }

    def lines(self, run: Run) -> Iterator[str]:
        return sheets.text_lines(self.of(run), Findings(run))

    def warnings(self, run: Run) -> list[str]:
        return self.of(run).warnings

    def figures(self, run: Run) -> Iterator[Kind]:
        found, findings = self.of(run), Findings(run)

        def differences(request: Request) -> Sheet:
            return sheets.differences_sheet(
                found, findings, request.settings.top_differences, request.settings.hide_plain
            )

        def matches(request: Request) -> Sheet:
            names = request.settings.select or tuple(findings.name(found.ref(row)) for row in range(len(found))[:1])
            return sheets.matches_sheet(found, findings, findings.selected(names)[-1], request.job)

        yield Kind("differences", "What tells the groups apart", differences, ("top_differences", "hide_plain"))
        yield Kind("control", "The groups beside a control", lambda _: sheets.control_sheet(found))
        yield Kind("group-matches", "Strongest matches in each group", matches, ("select", "columns"))


DIFFERENCES = GroupDifferences()

"""How the results of this folder are shown: their JSON, text, figures and methods."""

from collections.abc import Iterator

from compfeat_core.compositions.result import SearchResult
from compfeat_core.figures.sheets import Sheet
from compfeat_core.pipeline import Data, Run
from compfeat_core.presentation import Aim, FigureSpec, Presenter, Request, Step
from compfeat_core.tasks.compare import figures as sheets
from compfeat_core.tasks.compare.parts import part_matches
from compfeat_core.tasks.compare.settings import DifferenceRows
from compfeat_core.tasks.compare.stage import DIFFERENCES


class DifferencesPresenter(Presenter):
    stage = DIFFERENCES
    help = "Which compositions or parts are commoner in one group of images than in another, beyond chance."
    method = (
        "The rates of {compare_by} were compared between groups by a permutation test on their square roots, with a "
        "step-down correction [@westfall1993], at a family-wise level of {significance:g}."
    )
    guidance = (
        "Each folder is a group; so is each subfolder, if you opened just one. With two or more, press Run to learn "
        "compositions from all the images, and to test which of them tell the groups apart."
    )
    figure_settings = (DifferenceRows,)
    command = "compare"
    step = Step("groups", stage.title, help, Aim.CLASSIFY)

    def finding(self, run: Run) -> str:
        return run.differences.verdict

    def summary(self, run: Run) -> Data:
        found = run.differences
        between, control = found.between, found.control
        columns = {**found.key_columns, "rates": between.rates}
        columns |= {"low": between.low, "high": between.high, **found.test_columns}
        rows = [
            ({} if found.of_parts else {"cells": run.hierarchy.labelled(run.hierarchy.cells(found.ref(row)))})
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
        return sheets.text_lines(run.differences, run)

    def warnings(self, run: Run) -> list[str]:
        return run.differences.warnings

    def figures(self, run: Run) -> Iterator[FigureSpec]:
        found = run.differences

        def differences(request: Request) -> Sheet:
            return sheets.differences_sheet(found, run, request.settings.top_differences, request.settings.hide_plain)

        def matches(request: Request) -> Sheet:
            result = SearchResult(run)
            names = request.settings.select or tuple(found.ref(row).name for row in range(len(found))[:1])
            return sheets.matches_sheet(
                found, result, result.selected(names)[-1], request.settings.backdrop, request.job
            )

        def of_a_part(request: Request) -> Sheet:
            part = run.parts.part(request.settings.part if request.settings.part >= 0 else int(found.refs[0, 1])).id
            title = f"The best matches of {run.parts.name(part)} in each group"
            return Sheet(title, "Each is cut from its original.", tuple(part_matches(run, part, request.job)))

        yield FigureSpec("differences", "What tells the groups apart", differences, ("top_differences", "hide_plain"))
        yield FigureSpec("control", "The groups beside a control", lambda _: sheets.control_sheet(found))
        make, uses = (of_a_part, ("part",)) if found.of_parts else (matches, ("select", "backdrop"))
        yield FigureSpec("group-matches", "Strongest matches in each group", make, (*uses, "columns"))

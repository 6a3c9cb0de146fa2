"""How parts are shown: their JSON, text, figures and methods."""

from collections.abc import Iterator
from itertools import groupby

from compfeat_core.concordance.figures import concordance_figures
from compfeat_core.concordance.result import Occurrences, Sorting
from compfeat_core.figures.sheets import Sheet
from compfeat_core.images.figures import chosen_image
from compfeat_core.parts import figures as sheets
from compfeat_core.parts.occurrences import part_occurrences
from compfeat_core.parts.result import KINDS, Part
from compfeat_core.parts.settings import PartFocus
from compfeat_core.parts.stage import PARTS
from compfeat_core.pipeline import Data, Run
from compfeat_core.presentation import Aim, FigureSettings, FigureSpec, Presenter, ReportSection, Request, Step
from compfeat_core.runtime.job import Job
from compfeat_core.text import format_count


class PartsPresenter(Presenter):
    stage = PARTS
    help = "Edges join into parts, and parts into wholes, with no labels."
    command_help = "learn edges, parts and whole things from unlabelled images"
    guidance = "Press Run to see edges join into parts, and whole things come out of the images."
    method = (
        "Graded edges in eight directions were joined into layers of pairs, chosen by the score of [@harrison2005] and "
        "sparsened. Wholes were learned without labels by hard EM over identity, place and size [@wu2010], against a "
        "Gaussian background [@hariharan2012]. Each part was counted on a held-out quarter of the images and on copies "
        "of them with random phases, and tested at a family-wise level of 0.05."
    )
    figure_settings = (PartFocus, Sorting)
    step = Step(stage.name, stage.title, help, Aim.DISCOVER)

    def finding(self, run: Run) -> str:
        hierarchy = run.parts.hierarchy
        if not (chance := hierarchy.chance):
            return ""
        first, wholes = hierarchy.first_whole, hierarchy.wholes
        if run.learned and (counts := run.parts.applied_counts):
            return (
                f"The wholes of {run.learned.name} are found {format_count(sum(counts[first:]), 'time')} in "
                f"{format_count(len(run.corpus), 'image')}. What is beyond chance was tested there, not here."
            )
        pairs = f"{chance.beyond[:first].sum():,} of {first:,} smaller parts"
        found = f"No whole was found, and {pairs}"
        if wholes:
            count = format_count(len(wholes.counts), "whole")
            found = f"{chance.beyond[first:].sum():,} of {count}, about {wholes.size:,.0f} pixels across, and {pairs}"
        return f"{found} are beyond chance: more common in held-out images than in scrambled copies of them."

    def summary(self, run: Run) -> Data:
        wholes = run.parts.hierarchy.wholes
        return {"parts": list(map(_as_data, run.parts.all)), "whole_size": wholes.size if wholes else None}

    def lines(self, run: Run) -> Iterator[str]:
        yield f"\n{'layer':<10}{'parts':>7}{'beyond chance':>15}" + "".join(f"{kind:>10}" for kind in KINDS)
        for layer, members in groupby(run.parts.all, lambda part: part.layer):
            parts = list(members)
            kinds = [part.kind for part in parts if part.beyond_chance]
            name = "edges" if layer == 1 else "wholes" if parts[0].id == run.parts.hierarchy.first_whole else "pairs"
            counts = "".join(f"{kinds.count(kind):>10}" for kind in KINDS) * (name != "wholes")
            yield f"{layer} {name:<8}{len(parts):>7}{len(kinds):>15}{counts}"

    def figures(self, run: Run) -> Iterator[FigureSpec]:
        parts = run.parts

        def layers(request: Request) -> Sheet:
            return sheets.layers_sheet(parts, request.settings.part_shape, request.settings.all_parts)

        def part(request: Request) -> Sheet:
            return sheets.part_sheet(run, parts.part(request.settings.part), request.job)[0]

        def anatomy(request: Request) -> Sheet:
            return sheets.anatomy_sheet(run, chosen_image(request), request.settings.match, request.job)

        def occurrences(request: Request) -> tuple[str, Occurrences]:
            chosen = parts.part(request.settings.part).id
            return parts.name(chosen), part_occurrences(run, [chosen], request.job)

        if parts.found:
            yield FigureSpec("wholes", "Wholes come out of the images", lambda _: sheets.wholes_sheet(run))
        yield FigureSpec("parts", "From edges to wholes", layers, ("part_shape", "all_parts"))
        yield FigureSpec("part", "A part, its relatives and its matches", part, ("part",))
        if parts.hierarchy.wholes:
            yield FigureSpec("whole-rounds", "Wholes, round by round", lambda _: sheets.rounds_sheet(parts))
            yield FigureSpec("whole-apart", "A whole in an image, taken apart", anatomy, ("image", "match"))
        yield from concordance_figures("part-", "a part", occurrences, ("part",))

    def sections(self, run: Run, job: Job) -> list[ReportSection]:
        """Without the last two, which search every image."""
        return list(super().sections(run, job))[:-2]

    def repair_focus(self, run: Run, focus: FigureSettings) -> Data:
        return {"part": -1} if focus.part >= len(run.parts.hierarchy) else {}


def _as_data(part: Part) -> Data:
    children = zip(part.children.tolist(), part.offsets.round(2).tolist(), strict=True)
    return {
        "id": part.id,
        "layer": part.layer,
        "count": part.count,
        "kind": part.kind,
        "beyond_chance": part.beyond_chance,
        "children": [{"id": child, "row": row, "column": column} for child, (row, column) in children],
        "edges": part.edges.round(2).tolist(),
    }

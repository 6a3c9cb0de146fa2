"""How parts are shown: their JSON, text, figures and methods."""

from collections.abc import Iterator
from itertools import groupby

from compfeat_core.parts.graph import KINDS, Part
from compfeat_core.parts.stage import PARTS
from compfeat_core.pipeline import Data, Run
from compfeat_core.presentation import Presenter, Step
from compfeat_core.stages import Aim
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
    step = Step(stage.name, stage.title, help, Aim.DISCOVER)

    def finding(self, run: Run) -> str:
        hierarchy = run.parts.hierarchy
        if not (chance := hierarchy.chance):
            return ""
        first, wholes = hierarchy.first_whole, hierarchy.wholes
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

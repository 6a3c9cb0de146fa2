"""What the model of the levels below explained away at each level."""

from compfeat_core.compositions.figures.summary import labelled_cells
from compfeat_core.compositions.hierarchy import Hierarchy, glyph
from compfeat_core.figures.sheets import Row, Sheet, Table, Tiles
from compfeat_core.text import format_short

CAPTION = (
    "These occur clearly more often than their parts would by chance, but not than the model of the levels below "
    "predicts. Labels: times the parts' chance, then times the model's. Those that scored best come first."
)
COLUMNS = ("order", "probability", "parts_chance", "model_chance", "cells")


def explained_sheet(hierarchy: Hierarchy, top: int) -> Sheet:
    panes, rows = [], list[Row]()
    for level in hierarchy.levels:
        if explained := level.explained:
            cells, numbers = explained.cells[: top or None], explained.numbers[: top or None].tolist()
            title = (
                f"Level {level.order}: {explained.count:,} of {explained.count + level.families:,} explained away, "
                f"and {explained.score_share:.0%} of the score"
            )
            labels = tuple(f"{format_short(p / parts)}×\n{format_short(p / model)}×" for p, parts, model in numbers)
            panes.append(Tiles(title, tuple(glyph(each, hierarchy.alphabet) for each in cells), labels))
            rows += [
                (level.order, *three, str(labelled_cells(each, hierarchy)))
                for each, three in zip(explained.cells, explained.numbers.tolist(), strict=True)
            ]
    return Sheet("Explained away", CAPTION, tuple(panes), table=Table(COLUMNS, rows))

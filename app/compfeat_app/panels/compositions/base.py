"""What the views of a hierarchy share."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from compfeat_app.panels.view import View
from compfeat_app.widgets.tile_layout import Section
from compfeat_core.compositions.hierarchy import Ref
from compfeat_core.experiment.figure_settings import Labelling
from compfeat_core.experiment.findings import Findings
from compfeat_core.figures.descriptions import facts
from compfeat_core.figures.level_sheets import label, level_title, tiles
from compfeat_core.figures.overlay import OVERLAY_COLOURS

GLYPH_SIDE = 54
ALL_LABELS, NAME_ONLY = Labelling(label_count=True), Labelling(label_score=False)
REFS_SHOWN = 200


class HierarchyView(View):
    @property
    def findings(self) -> Findings:
        findings = self.state.findings(self.stage)
        assert findings is not None
        return findings

    @property
    def selection(self) -> list[Ref]:
        return self.state.selection(self.findings)

    @property
    def highlights(self) -> dict[Hashable, str]:
        """Each selected composition's colour, as on the image."""
        return dict(zip(self.selection, OVERLAY_COLOURS, strict=False))

    def pick(self, ref: Ref, adding: bool = False) -> None:
        if self.ready and self.findings.find(Findings.name(ref)):
            self.state.select(self.findings, ref, toggle=adding)


def level_section(findings: Findings, order: int, ranks: np.ndarray) -> Section:
    hierarchy, level = findings.hierarchy, findings.hierarchy.level(order)
    side = hierarchy.alphabet.pictures.shape[1]
    height, width = ((level.cells[ranks, :, :2].max(axis=(0, 1), initial=0).astype(int) + 1) * side).tolist()

    def ref(index: int) -> Ref:
        return Ref(order, int(ranks[index]))

    def text(index: int) -> str:
        lines = label(findings, ref(index), ALL_LABELS).split("\n")
        return "\n".join([lines[0] + ("" if level.kept[ranks[index]] else " ✕"), *lines[1:]])

    def index(item: Hashable) -> int | None:
        if isinstance(item, Ref) and item.order == order and item.rank in ranks:
            return int(ranks.searchsorted(item.rank))
        return None

    note = "" if len(ranks) else hierarchy.why_empty(order) if not level.kept.any() else "All of them are plain."
    marked = findings.validation is not None or bool(level.probable_noise[ranks].any())
    return Section(
        title=level_title(findings, order),
        note="Its parts have changed: Run counts it again." if findings.is_stale(order) else note,
        count=len(ranks),
        shape=(height, width),
        side=GLYPH_SIDE if order > 2 else GLYPH_SIDE * (order + 1) // 4,
        picture=lambda at: hierarchy.glyph(ref(at)),
        label=text,
        label_lines=3 + marked + (findings.validation is not None and order > 1),
        label_width=9 if findings.validation else 8 if order == 1 else 7,
        tooltip=lambda at: "\n".join(f"{name}: {value}" for name, value in facts(findings, ref(at))),
        dimmed=lambda at: findings.is_doubtful(ref(at)),
        item=ref,
        index=index,
    )


def refs_section(
    findings: Findings, title: str, refs: Sequence[Ref], note: str = "", details: Sequence[str] = ()
) -> Section:
    """`details` has one more line for each label."""
    title += f" (the first {REFS_SHOWN} of {len(refs):,})" if len(refs) > REFS_SHOWN else ""
    shown = refs[:REFS_SHOWN]
    made = tiles(findings, title, shown, NAME_ONLY, with_order=True)
    if details:
        made = replace(made, labels=tuple(map("\n".join, zip(made.labels, details, strict=False))))
    return Section.of(made, side=40, items=shown, note=note)

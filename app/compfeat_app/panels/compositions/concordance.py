"""The selection's occurrences on every image."""

from compfeat_app.panels.compositions.base import HierarchyView
from compfeat_app.panels.concordance import Concordance
from compfeat_core.compositions.occurrences import USES, occurrences_of


class SelectionConcordance(Concordance, HierarchyView):
    def refresh(self) -> None:
        findings, refs, focus = self.findings, self.selection, self.state.figures
        if not refs:
            self.show_message("No composition is kept. Select a state of level 1 to see where it occurs.")
            return
        cells = tuple(findings.hierarchy.cells(ref).tobytes() for ref in refs)
        inputs = findings.run.results[self.stage].inputs, refs, *(getattr(focus, name) for name in USES)
        self.search(lambda job: occurrences_of(findings, refs, focus, job), cells, *inputs)

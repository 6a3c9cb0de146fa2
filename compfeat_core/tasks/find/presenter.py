"""How the results of this folder are shown: their JSON, text, figures and methods."""

from collections.abc import Iterator

import numpy as np

from compfeat_core.pipeline import Data, Run
from compfeat_core.presentation import FigureSettings, FigureSpec, Presenter, Step
from compfeat_core.stages import Aim
from compfeat_core.tasks.find.figures import QueryFocus, hits_sheet
from compfeat_core.tasks.find.stage import FINDING
from compfeat_core.text import format_count


class FindPresenter(Presenter):
    stage = FINDING
    help = "Drag a box round a word or a shape, and see the places like it."
    method = "Places that look like an example were found by deformable matching of graded edges, at nine sizes."
    guidance = "Press Run to index the images. Then drag a box round a word or a shape, to see the places like it."
    figure_settings = (QueryFocus,)
    command = "find"
    step = Step(stage.name, stage.title, help, Aim.FIND)

    def summary(self, run: Run) -> Data:
        return {self.name: [hit._asdict() for hit in run.hits.rows(run.corpus)]}

    def lines(self, run: Run) -> list[str]:
        return [
            f"Found {format_count(len(run.hits), 'place')} "
            f"like {format_count(len(self.stage.made_with(run).example), 'example')}"
        ]

    def warnings(self, run: Run) -> list[str]:
        hits = run.hits
        alone = np.setdiff1d(hits.queries, hits.queries[~hits.known]).tolist()
        sought = alone if self.stage.made_with(run).max_hits > 1 else []
        return [f"Nothing is like example {query + 1:,}: its box may be blank." for query in sought]

    def figures(self, run: Run) -> Iterator[FigureSpec]:
        if len(hits := run.hits):
            yield FigureSpec(
                "hits", "The places like an example", lambda r: hits_sheet(hits, r), ("query", "columns", "top")
            )

    def repair_focus(self, run: Run, focus: FigureSettings) -> Data:
        return {"query": min(focus.query, len(self.stage.made_with(run).example) or 1)}

"""How the hits are shown: their JSON, text and figure."""

from collections.abc import Iterator

import numpy as np

from compfeat_core.pipeline import Data, Run
from compfeat_core.presentation import Aim, FigureSettings, FigureSpec, Presenter, Step
from compfeat_core.tasks.find.figures import QueryFocus, hits_sheet, hits_table
from compfeat_core.tasks.find.stage import FIND
from compfeat_core.text import format_count


class FindPresenter(Presenter):
    stage = FIND
    help = "Drag a box round a word or a shape, and see the places like it."
    method = "Places that look like an example were found by deformable matching of graded edges, at nine sizes."
    guidance = "Press Run to index the images. Then drag a box round a word or a shape, to see the places like it."
    figure_settings = (QueryFocus,)
    command = "find"
    step = Step(stage.name, stage.title, help, Aim.FIND)

    def summary(self, run: Run) -> Data:
        table = hits_table(run)
        return {self.name: [dict(zip(table.columns, row, strict=True)) for row in table.rows]}

    def finding(self, run: Run) -> str:
        hits, searches = run.hits, len(self.stage.made_with(run).example)
        if not len(scores := hits.scores[~hits.known]):
            return "Nothing has been found yet." if searches else "Drag a box round something, to search for it."
        return (
            f"Found {format_count(len(scores), 'place')} like {format_count(searches, 'example')}. The best has a "
            f"likeness of {scores.max():.2f}, where a copy has 1 and the middle of the list {np.median(scores):.2f}."
        )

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

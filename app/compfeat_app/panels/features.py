"""The images as a map of their features, beside the chosen one's nearest neighbours."""

from functools import partial
from pathlib import Path

from compfeat_app.dialogs import questions
from compfeat_app.panels.figure_view import FigureView
from compfeat_app.panels.view import View
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import Entry, MenuButton, label
from compfeat_app.widgets.layouts import Splitter, column, row
from compfeat_core.api.features import feature_matrix
from compfeat_core.tasks.features.files import FORMATS


class FeaturesPanel(View):
    """The map and the neighbours, with buttons that write the matrix."""

    figure_name = "map"

    def __init__(self, state: State, stage: str) -> None:
        super().__init__(state, stage)
        self.map, self.neighbours = (FigureView(state, stage, name) for name in ("map", "neighbours"))
        for figure in (self.map, self.neighbours):
            figure.view.picked.connect(state.show_image)
        own, others = partial(self._formats, others=False), partial(self._formats, others=True)
        self.own = MenuButton("Export the matrix", own, "A row for each image, with named columns.")
        self.others = MenuButton("Export for other images", others, "The same columns, for another folder.")
        bar = row(self.own, self.others, label("Click a point to see its neighbours.", muted=True), None, margin=4)
        left = column(bar, self.map, spacing=0, stretch=self.map)
        self.setLayout(column(Splitter("features", {left: 3, self.neighbours: 2})))

    def refresh(self) -> None:
        self.map.view.select([self.state.image])

    def _formats(self, others: bool) -> list[Entry]:
        return [(f"{name} ({suffix})…", partial(self._export, suffix, others)) for suffix, name in FORMATS.items()]

    def _export(self, suffix: str, others: bool) -> None:
        state, run = self.state, self.state.run
        folder = questions.folder(self, "Choose the images to describe") if others else None
        if folder == "":
            return
        suggestion = questions.file_name(Path(folder).name if folder else run.name, f" features{suffix}")
        if path := questions.target(self, "Export the matrix", suggestion, FORMATS[suffix]):
            settings = run.results[self.stage].settings.as_dict()
            state.write_by(path, feature_matrix, state.experiment, folder, out=path, **settings)

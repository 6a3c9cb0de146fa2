"""The images as a map of their features, beside the chosen one's nearest neighbours."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QMenu, QPushButton

from compfeat_app.dialogs import questions
from compfeat_app.panels.figure_view import FigureView
from compfeat_app.panels.view import View
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import Splitter, as_widget, column, label, row, tip
from compfeat_core.api.features import feature_matrix
from compfeat_core.io.outputs import Guard
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.features.files import FORMATS


class FeaturesPanel(View):
    """The map and the neighbours, with buttons that write the matrix."""

    def __init__(self, state: State, stage: str) -> None:
        super().__init__(state, stage)
        self.map, self.neighbours = (FigureView(state, stage, name) for name in ("map", "neighbours"))
        for figure in (self.map, self.neighbours):
            figure.view.picked.connect(lambda image, _: state.focus(image=image + 1))
        self.own = self._exporter("Export the matrix", "A row for each image, with named columns.", others=False)
        self.others = self._exporter("Export for other images", "The same columns, for another folder.", others=True)
        bar = row(self.own, self.others, label("Click a point to see its neighbours.", muted=True), None, margin=4)
        left = as_widget(column(bar, self.map, spacing=0, stretch=self.map))
        self.setLayout(column(Splitter("features", {left: 3, self.neighbours: 2})))

    @property
    def figure_name(self) -> str:
        return "map"

    def refresh(self) -> None:
        self.map.view.select([self.state.image])

    def _exporter(self, text: str, tooltip: str, *, others: bool) -> QPushButton:
        button = QPushButton(text)
        button.setToolTip(tip(tooltip))
        button.setMenu(menu := QMenu(button))
        for suffix, name in FORMATS.items():
            menu.addAction(f"{name} ({suffix})…", partial(self._export, suffix, others))
        return button

    def _export(self, suffix: str, others: bool) -> None:
        state, run = self.state, self.state.run
        folder = questions.folder(self, "Choose the images to describe") if others else None
        if folder == "":
            return
        name = questions.file_name(Path(folder).name if folder else run.name)
        path = questions.target(
            self, "Export the matrix", Path(f"{name} features{suffix}"), f"{FORMATS[suffix]} (*{suffix})"
        )
        if path is None:
            return

        experiment, settings = state.experiment or run, run.results[self.stage].settings.as_dict()

        def work(guard: Guard, job: Job) -> None:
            feature_matrix(experiment, folder, out=path, job=job, force=guard.force, **settings)

        state.write(path, work)

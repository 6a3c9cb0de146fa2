"""The corpus as thumbnails. Only those in view are ever made."""

from functools import partial

import numpy as np
from PySide6.QtCore import QTimer

from compfeat_app.jobs import Task
from compfeat_app.panels.view import View
from compfeat_app.state import State
from compfeat_app.widgets.basics import column, scrolled
from compfeat_app.widgets.tile_grid import TileGrid
from compfeat_app.widgets.tile_layout import Section
from compfeat_core.images.figures import thumbnail
from compfeat_core.job import Job

HEIGHT, WIDTH = 64, 84
KEPT, BATCH = 1500, 8


class Thumbnails(View):
    def __init__(self, state: State) -> None:
        super().__init__(state, "images")
        self.grid = TileGrid()
        self.grid.picked.connect(lambda image, _: state.focus(image=image + 1))
        self._made: dict[int, np.ndarray] = {}
        self._wanted: dict[int, None] = {}
        self._soon = QTimer(self, singleShot=True, interval=0)
        self._soon.timeout.connect(self._make_some)
        self.setLayout(column(scrolled(self.grid)))

    def refresh(self) -> None:
        corpus, left_out = self.state.run.corpus, set(self.state.run.settings.exclude)
        if self.is_new("pictures", corpus):
            self.state.jobs.drop(id(self))
            self._made, self._wanted = {}, {}
        if self.is_new("grid", corpus, left_out):
            section = Section(
                count=len(corpus),
                shape=(HEIGHT, WIDTH),
                side=WIDTH,
                picture=self._picture,
                label=lambda image: corpus.names[image].replace("\n", " "),
                label_lines=1,
                tooltip=lambda image: corpus.names[image],
                dimmed=lambda image: corpus.names[image] in left_out,
                item=lambda image: image,
                index=lambda item: item if isinstance(item, int) and item < len(corpus) else None,
            )
            self.grid.show_sections([section])
        self.grid.select([self.state.image])

    def _picture(self, image: int) -> np.ndarray | None:
        if image not in self._made:
            self._wanted[image] = None
            self._soon.start()
        return self._made.get(image)

    def _make_some(self) -> None:
        # Whatever is still in view asks again when the grid repaints, so what scrolled past is forgotten.
        images, self._wanted = list(self._wanted)[:BATCH], {}
        if not images or not self.ready or self.state.jobs.busy(id(self)):
            return
        ratio = self.devicePixelRatioF()
        make = partial(thumbnail, self.state.run, (round(HEIGHT * ratio), round(WIDTH * ratio)))

        def work(job: Job) -> dict[int, np.ndarray]:
            return dict(zip(images, job.map(make, images), strict=True))

        self.state.jobs.start(id(self), Task(work=work, done=self._arrived))

    def _arrived(self, made: dict[int, np.ndarray]) -> None:
        self._made = made if len(self._made) > KEPT else self._made | made
        self.grid.update()

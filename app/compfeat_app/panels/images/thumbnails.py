"""The corpus as thumbnails. Only those in view are ever made."""

from bisect import bisect_left
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QTimer

from compfeat_app.panels.images.tools import GroupFilter
from compfeat_app.panels.view import View
from compfeat_app.session.jobs import Task
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import column, scroll_area
from compfeat_app.widgets.tile_grid import TileGrid
from compfeat_app.widgets.tile_layout import Section
from compfeat_core.images.corpus import Corpus
from compfeat_core.images.corrections.flags import describe_corrections
from compfeat_core.images.figures import thumbnail
from compfeat_core.runtime.job import Job

HEIGHT, WIDTH = 64, 84
KEPT, BATCH = 1500, 8
MAX_SECTIONS = 100
CORRECTED = "* "


class LazyThumbnails(View):
    """A grid whose sections ask for `picture`s, which fit in a height and width."""

    def __init__(self, state: State, stage: str, box: tuple[int, int]) -> None:
        super().__init__(state, stage)
        self.grid, self._box = TileGrid(), box
        self._made: dict[int, np.ndarray] = {}
        self._wanted: dict[int, None] = {}
        self._soon = QTimer(self, singleShot=True, interval=0)
        self._soon.timeout.connect(self._make_some)
        self.setLayout(column(scroll_area(self.grid)))

    def refresh(self) -> None:
        if self.is_new("pictures", self.state.run.corpus):
            self.state.jobs.drop(id(self))
            self._made, self._wanted = {}, {}

    def picture(self, image: int) -> np.ndarray | None:
        """None until it has been made."""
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
        make = partial(thumbnail, self.state.run, (round(self._box[0] * ratio), round(self._box[1] * ratio)))

        def work(job: Job) -> dict[int, np.ndarray]:
            return dict(zip(images, job.map(make, images), strict=True))

        self.state.jobs.start(id(self), Task(work=work, done=self._arrived))

    def _arrived(self, made: dict[int, np.ndarray]) -> None:
        self._made = made if len(self._made) > KEPT else self._made | made
        self.grid.update()


class Thumbnails(LazyThumbnails):
    def __init__(self, state: State, groups: GroupFilter) -> None:
        super().__init__(state, "images", (HEIGHT, WIDTH))
        self._groups = groups
        groups.chosen.connect(self._follow)
        self.grid.picked.connect(lambda image, _: state.focus(image=image + 1))

    def refresh(self) -> None:
        corpus, left_out = self.state.run.corpus, set(self.state.run.settings.exclude)
        super().refresh()
        images = self._groups.images()
        if self.is_new("grid", corpus, left_out, self._groups.box.currentIndex()):
            titled = 1 < len(corpus.group_names) <= min(MAX_SECTIONS, len(corpus) // 2)
            groups = {"": images.tolist()}
            if titled:
                numbers, names = corpus.group_numbers[images], [*enumerate(corpus.group_names), (-1, "Unlabelled")]
                groups = {name: images[numbers == number].tolist() for number, name in names}
            self.grid.show_sections([self._section(corpus, *group, left_out) for group in groups.items() if group[1]])
        self.grid.select([self.state.image])

    def _section(self, corpus: Corpus, title: str, images: list[int], left_out: set[str]) -> Section:
        def name(index: int) -> str:
            return CORRECTED * bool(corpus.corrections[images[index]]) + corpus.names[images[index]].replace("\n", " ")

        def tooltip(index: int) -> str:
            image = images[index]
            group = f"Group: {corpus.groups[image] or 'none'}" * (len(corpus.group_names) > 1)
            return "\n".join(
                filter(None, (corpus.names[image], group, describe_corrections(int(corpus.corrections[image]))))
            )

        def index_of(image: Any) -> int | None:
            index = bisect_left(images, image)
            return index if images[index : index + 1] == [image] else None

        return Section(
            title=title,
            count=len(images),
            shape=(HEIGHT, WIDTH),
            side=WIDTH,
            picture=lambda index: self.picture(images[index]),
            label=name,
            label_lines=1,
            tooltip=tooltip,
            dimmed=lambda index: corpus.names[images[index]] in left_out,
            item=images.__getitem__,
            index=index_of,
        )

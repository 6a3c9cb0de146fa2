"""Grids whose pictures are made off the GUI thread, and only for the tiles in view."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from compfeat_app.panels.view import View
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import Slot, timer
from compfeat_app.widgets.layouts import column, scroll_area
from compfeat_app.widgets.tile_grid import TileGrid
from compfeat_app.widgets.tile_layout import Section
from compfeat_core.images.figures import thumbnail
from compfeat_core.runtime.job import Job

KEPT, THUMBNAILS_PER_BATCH = 2000, 8
Batch = tuple[list[int], Callable[[Job], Iterable[np.ndarray]]]
"""Some keys, and the work that makes their pictures."""


class LazyGrid(View):
    """Its sections ask for each `picture` by a key."""

    def __init__(self, state: State, stage: str, picked: Slot) -> None:
        super().__init__(state, stage)
        self.grid, self._soon = TileGrid(picked), timer(self, 0, self._make_some)
        self._made: dict[int, np.ndarray] = {}
        self._wanted: dict[int, None] = {}

    def batch(self, wanted: list[int]) -> Batch:
        """Which of the wanted pictures to make next, and how."""
        raise NotImplementedError

    def show_message(self, message: str) -> None:
        """Say why there are no pictures."""
        self.state.fail(message)

    def picture(self, key: int) -> np.ndarray | None:
        """None until it has been made."""
        if key not in self._made:
            self._wanted[key] = None
            self._soon.start()
        return self._made.get(key)

    def forget_pictures(self) -> None:
        self.stop("pictures")
        self._made, self._wanted = {}, {}

    def _make_some(self) -> None:
        # Whatever is still in view asks again when the grid repaints, so what scrolled past is forgotten.
        wanted, self._wanted = list(self._wanted), {}
        if wanted and self.ready and not self.is_fetching("pictures"):
            keys, work = self.batch(wanted)
            self.fetch("pictures", lambda job: dict(zip(keys, work(job), strict=True)), self._keep, self.show_message)

    def _keep(self, made: dict[int, np.ndarray]) -> None:
        self._made = made if len(self._made) > KEPT else self._made | made
        self.grid.update()


class LazyThumbnails(LazyGrid):
    """Its pictures are the corpus's images, each within the height and width of `box`."""

    box: tuple[int, int]

    def __init__(self, state: State, stage: str, picked: Slot) -> None:
        super().__init__(state, stage, picked)
        self.setLayout(column(scroll_area(self.grid)))

    def refresh(self) -> None:
        if self.is_new("pictures", self.state.run.corpus):
            self.forget_pictures()

    def batch(self, wanted: list[int]) -> Batch:
        count, ratio = len(self.state.run.corpus), self.devicePixelRatioF()
        # The tiles may have asked just before a smaller corpus took the place of theirs.
        images = [image for image in wanted if image < count][:THUMBNAILS_PER_BATCH]
        make = partial(thumbnail, self.state.run, (round(self.box[0] * ratio), round(self.box[1] * ratio)))
        return images, lambda job: job.map(make, images)

    def section(self, title: str, images: list[int], **labels: Any) -> Section:
        """`labels` are more of a section's fields."""

        def picture(index: int) -> np.ndarray | None:
            return self.picture(images[index])

        return Section(title=title, items=images, shape=self.box, side=max(self.box), picture=picture, **labels)

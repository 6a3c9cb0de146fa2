"""Every image under its class, below those that are most worth labelling."""

from functools import partial

import numpy as np

from compfeat_app.panels.images.thumbnails import LazyThumbnails
from compfeat_app.session.state import State
from compfeat_app.widgets.tile_layout import Section
from compfeat_core.tasks.classify.figures import class_heading, guess_text, members

SIDE = 52


class Gallery(LazyThumbnails):
    """`chosen` are the images that a label goes to. The last is the one in focus."""

    def __init__(self, state: State, stage: str) -> None:
        super().__init__(state, stage, (SIDE, SIDE))
        self.chosen: list[int] = []
        self._suggested: list[int] = []
        self.grid.picked.connect(self.choose)

    @property
    def figure_name(self) -> str:
        return "classes" if self.state.run.classes.names else "label-next"

    def choose(self, image: int, adding: bool = False) -> None:
        """A plain click on one of several keeps them all, so that they can be dragged together."""
        kept = self.chosen if adding or image in self.chosen else []
        self.chosen = [each for each in kept if each != image] + [image]
        self.state.focus(image=image + 1)

    def move_on(self) -> None:
        """After the chosen images were labelled: to the next suggestion, if they were suggestions."""
        rest = [image for image in self._suggested if image not in self.chosen]
        self.chosen, following = [], rest[: len(rest) < len(self._suggested)]
        self._suggested = rest
        self.choose(following[0] if following else self.state.image)

    def refresh(self) -> None:
        super().refresh()
        found, image = self.state.run.classes, self.state.image
        if self.is_new("grid", found):
            # The image in focus stays where it is, or a key meant for it would label another.
            kept = [image] if image in self._suggested and found.labels[image] < 0 else []
            self._suggested = list(dict.fromkeys(kept + found.suggested.tolist()))
            groups = [("Worth labelling next", self._suggested)]
            groups += [(class_heading(found, of), members(found, of).tolist()) for of in range(len(found.names))]
            groups += [("Unlabelled", np.flatnonzero((found.labels < 0) & (found.guesses < 0)).tolist())]
            self.grid.show_sections([self._section(*group) for group in groups if group[1]])
        self.chosen = self.chosen if self.chosen[-1:] == [image] else [image]
        self.grid.select(self.chosen, reveal=self.grid.hasFocus())

    def _section(self, title: str, images: list[int]) -> Section:
        text, names = partial(guess_text, self.state.run.classes), self.state.run.corpus.names
        return Section(
            title=title,
            count=len(images),
            shape=(SIDE, SIDE),
            side=SIDE,
            picture=lambda index: self.picture(images[index]),
            label=lambda index: text(images[index]),
            label_lines=2,
            label_width=8,
            tooltip=lambda index: names[images[index]],
            item=images.__getitem__,
            index=dict[object, int](zip(images, range(len(images)), strict=True)).get,
        )

"""Going through the images: by group, and as a film."""

from collections import Counter

import numpy as np
from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QHideEvent

from compfeat_app.panels.view import View
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import ComboBox, button, row
from compfeat_core.text import format_count

FRAME_MS = 40


class GroupFilter(View):
    chosen = Signal()

    def __init__(self, state: State) -> None:
        super().__init__(state, "images")
        self.box = ComboBox("Show the images of one group only. Runs still use them all.", shrinks=True)
        self.box.setMinimumContentsLength(18)
        self.box.activated.connect(self._choose)
        self.setLayout(row(self.box))

    def images(self) -> np.ndarray:
        """The indices of those to show."""
        self.refresh()
        corpus, index = self.state.run.corpus, self.box.currentIndex()
        if self.is_new("images", corpus, index):
            self._images = np.arange(len(corpus))
            if index:
                wanted = corpus.group_names[index - 1]
                self._images = np.flatnonzero([group == wanted for group in corpus.groups])
        return self._images

    def turn(self, by: int) -> None:
        images = self.images()
        self.state.focus(image=int(images[(np.searchsorted(images, self.state.image) + by) % len(images)]) + 1)

    def refresh(self) -> None:
        corpus = self.state.run.corpus
        if self.is_new("groups", corpus):
            sizes = Counter(corpus.groups)
            texts = [
                f"All {format_count(len(corpus.group_names), 'group')}",
                *(f"{name} ({sizes[name]:,})" for name in corpus.group_names),
            ]
            self.box.offer(texts, texts.index(shown) if (shown := self.box.currentText()) in texts else 0)
            self.box.setVisible(len(sizes) > 1)
        index = self.box.currentIndex()
        if index and corpus.groups[self.state.image] != corpus.group_names[index - 1]:  # chosen elsewhere
            self.box.setCurrentIndex(int(corpus.group_numbers[self.state.image]) + 1)

    def _choose(self, index: int) -> None:
        corpus = self.state.run.corpus
        if index and corpus.groups[self.state.image] != corpus.group_names[index - 1]:
            self.state.focus(image=corpus.groups.index(corpus.group_names[index - 1]) + 1)
        self.chosen.emit()


class FilmPlayer(View):
    """Plays the frames of every shot in turn. It waits for each to be shown, so none is dropped."""

    def __init__(self, state: State) -> None:
        super().__init__(state, "images")
        self.button = button("Play", self._toggle, "Play the frames as a film.")
        self.waiting = False
        self._frames = np.zeros(0, np.int64)
        self._timer = QTimer(self, interval=FRAME_MS)
        self._timer.timeout.connect(self._advance)
        self.setLayout(row(self.button))

    def refresh(self) -> None:
        corpus = self.state.run.corpus
        if self.is_new("frames", corpus):
            self._frames = np.sort(np.concatenate([np.zeros(0, np.int64), *corpus.sequences()]))
            self.button.setVisible(len(self._frames) > 0)
            self._play(False)

    def hideEvent(self, _: QHideEvent) -> None:
        self._play(False)

    def _toggle(self) -> None:
        self._play(not self._timer.isActive())

    def _play(self, playing: bool) -> None:
        self._timer.start() if playing else self._timer.stop()
        self.button.setText("Pause" if playing else "Play")

    def _advance(self) -> None:
        if self.ready and not self.waiting:
            following = np.searchsorted(self._frames, self.state.image, "right") % len(self._frames)
            self.state.focus(image=int(self._frames[following]) + 1)

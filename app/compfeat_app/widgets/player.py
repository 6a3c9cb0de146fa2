"""Play, pause and a slider over an animation's frames."""

from collections.abc import Callable

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QPushButton, QSlider, QWidget

from compfeat_app.widgets.basics import label, timer, tip
from compfeat_app.widgets.layouts import row
from compfeat_core.figures.sheets import Animation


class PlayButton(QPushButton):
    """While it plays, its `clock` calls `advance`. Out of sight it pauses, or only rests if it `resumes`."""

    def __init__(
        self, tooltip: str, advance: Callable[[], object], interval_ms: int = 0, resumes: bool = False
    ) -> None:
        super().__init__(autoDefault=False)
        self.clock, self._resumes = timer(self, interval_ms, advance, repeats=True), resumes
        self.setToolTip(tip(tooltip))
        self.clicked.connect(lambda: self.play(not self.playing))
        self.play(resumes)

    def play(self, playing: bool) -> None:
        self.playing = playing
        self.setText("Pause" if playing else "Play")
        self.clock.start() if playing and self.isVisible() else self.clock.stop()

    def showEvent(self, _: QShowEvent) -> None:
        self.play(self.playing)

    def hideEvent(self, _: QHideEvent) -> None:
        self.play(self.playing and self._resumes)
        self.clock.stop()


class Player(QWidget):
    """It plays an animation from the start, and tells `turned` of each frame."""

    def __init__(self, turned: Callable[[int], object]) -> None:
        super().__init__()
        self.button = PlayButton("Export it as a GIF or an MP4 to keep it.", self._advance, resumes=True)
        self.slider, self.number = QSlider(Qt.Orientation.Horizontal), label(muted=True)
        self.slider.setAccessibleName("Frame")
        self.slider.actionTriggered.connect(lambda: self.button.play(False))
        self.slider.valueChanged.connect(self._count)
        self.slider.valueChanged.connect(turned)
        self.setLayout(row(self.button, self.slider, self.number, margin=4, stretch=self.slider))
        self.hide()

    def offer(self, animation: Animation | None) -> None:
        """The frame stays, so that a sheet can change while it plays."""
        if animation:
            with QSignalBlocker(self.slider):
                self.slider.setMaximum(animation.frames - 1)
            if self.button.clock.interval() != 1000 // animation.rate:  # setting it would start the wait again
                self.button.clock.setInterval(1000 // animation.rate)
            widest = f"{animation.frames} of {animation.frames} "
            self.number.setMinimumWidth(self.fontMetrics().horizontalAdvance(widest))
            self._count()
        self.setVisible(animation is not None)

    def _advance(self) -> None:
        self.slider.setValue((self.slider.value() + 1) % (self.slider.maximum() + 1))

    def _count(self) -> None:
        self.number.setText(f"{self.slider.value() + 1} of {self.slider.maximum() + 1}")

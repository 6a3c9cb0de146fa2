"""Play, pause and a slider over an animation's frames."""

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QSlider, QWidget

from compfeat_app.widgets.basics import button, label, row
from compfeat_core.figures.sheets import Animation


class Player(QWidget):
    """It plays from the start, and rests while it is out of sight."""

    turned = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.playing = True
        self.button = button("Pause", lambda: self._play(not self.playing), "Export it as a GIF or an MP4 to keep it.")
        self.slider, self.number = QSlider(Qt.Orientation.Horizontal), label(muted=True)
        self.slider.setAccessibleName("Frame")
        self.slider.actionTriggered.connect(lambda: self._play(False))
        self.slider.valueChanged.connect(self._turn)
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._advance)
        self.setLayout(row(self.button, self.slider, self.number, margin=4, stretch=self.slider))
        self.hide()

    def offer(self, animation: Animation | None) -> None:
        """The frame stays, so that a sheet can change while it plays."""
        if animation:
            self.slider.blockSignals(True)
            self.slider.setMaximum(animation.frames - 1)
            self.slider.blockSignals(False)
            if self._timer.interval() != 1000 // animation.rate:  # setting it would start the wait again
                self._timer.setInterval(1000 // animation.rate)
            widest = f"{animation.frames} of {animation.frames} "
            self.number.setMinimumWidth(self.fontMetrics().horizontalAdvance(widest))
            self._count()
        self.setVisible(animation is not None)

    def showEvent(self, _: QShowEvent) -> None:
        self._play(self.playing)

    def hideEvent(self, _: QHideEvent) -> None:
        self._timer.stop()

    def _play(self, playing: bool) -> None:
        self.playing = playing
        self.button.setText("Pause" if playing else "Play")
        self._timer.start() if playing else self._timer.stop()

    def _advance(self) -> None:
        self.slider.setValue((self.slider.value() + 1) % (self.slider.maximum() + 1))

    def _turn(self, frame: int) -> None:
        self._count()
        self.turned.emit(frame)

    def _count(self) -> None:
        self.number.setText(f"{self.slider.value() + 1} of {self.slider.maximum() + 1}")

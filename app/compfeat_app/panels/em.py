"""Step 3: EM. It takes milliseconds, so its history is played back."""

import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, QSignalBlocker, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent, QPen, QTransform
from PySide6.QtWidgets import QSlider, QWidget

from compfeat_app.panels.view import View
from compfeat_app.session.state import State
from compfeat_app.widgets import theme
from compfeat_app.widgets.basics import label, scale_font, tool
from compfeat_app.widgets.layouts import Splitter, column, height_for_width, row, scroll_area
from compfeat_app.widgets.pane import PaneButton
from compfeat_app.widgets.picture_view import PicturePane
from compfeat_app.widgets.pixels import crisp, draw_glyph, image_of
from compfeat_app.widgets.player import PlayButton
from compfeat_app.widgets.plot_pane import PlotPane
from compfeat_core.figures.sheets import PALETTE
from compfeat_core.patches.mixture import Mixture
from compfeat_core.patches.presenter import em_plots, entropies, sample_picture, state_names, state_pictures

CELL_WIDTH, CELL_HEIGHT, GLYPH, TEXT_WIDTH, MARGIN = 215, 46, 28, 76, 8
FIRST_FRAME_MS, MIN_FRAME_MS, RECORDS_PER_SPEEDUP = 260, 45, 25


class StateCurves(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._mixture: Mixture | None = None
        self._states: list[tuple[str, QImage]] = []
        self._record = 0
        self.setSizePolicy(height_for_width())

    def show_record(self, mixture: Mixture, record: int) -> None:
        if mixture is not self._mixture:
            self._states = list(zip(state_names(mixture), map(image_of, state_pictures(mixture)), strict=True))
            self.updateGeometry()
        self._mixture, self._record = mixture, record
        self.update()

    def heightForWidth(self, width: int) -> int:
        return -(-len(self._states) // _columns(width)) * CELL_HEIGHT + MARGIN

    def paintEvent(self, event: QPaintEvent) -> None:
        columns = _columns(self.width())
        width = (self.width() - MARGIN) / columns
        with QPainter(self) as painter:
            for state in range(len(self._states)):
                row, column = divmod(state, columns)
                left, top = MARGIN + column * width, MARGIN + row * CELL_HEIGHT
                cell = QRectF(left, top, width - 2 * MARGIN, CELL_HEIGHT - MARGIN)
                if self._mixture and cell.intersects(QRectF(event.rect())):
                    self._paint_state(painter, self._mixture, state, cell)

    def _paint_state(self, painter: QPainter, mixture: Mixture, state: int, cell: QRectF) -> None:
        (name, image), history = self._states[state], mixture.history.p[:, state]
        scale = crisp(GLYPH / image.width(), self.devicePixelRatioF())
        draw_glyph(painter, image, QPointF(cell.left() + GLYPH / 2, cell.center().y()), scale)
        text = cell.adjusted(GLYPH + MARGIN, 3, 0, -3)
        painter.setFont(scale_font(self.font(), bold=True))
        painter.setPen(theme.colour("text"))
        painter.drawText(text, Qt.AlignmentFlag.AlignTop, f"{history[self._record]:.4f}")
        painter.setFont(scale_font(self.font(), 0.85))
        painter.setPen(theme.colour("muted"))
        painter.drawText(text, Qt.AlignmentFlag.AlignBottom, name)
        box, shown = cell.adjusted(GLYPH + TEXT_WIDTH, 2, 0, -2), slice(self._record + 1)
        painter.fillRect(box, theme.colour("window"))
        across, up = box.width() / max(mixture.steps[-1], 1), (box.height() - 4) / history.max()
        placed = QTransform(across, 0, 0, -up, box.left(), box.bottom())
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor(PALETTE[0]).lighter(120), 1.5))
        painter.drawPath(placed.map(pg.arrayToQPath(mixture.steps[shown].astype(float), history[shown])))


def _columns(width: int) -> int:
    return max((width - MARGIN) // CELL_WIDTH, 1)


class EmPanel(View):
    def __init__(self, state: State, stage: str) -> None:
        super().__init__(state, stage)
        self._mixture: Mixture | None = None
        self._seed = 0
        self.scrubber = QSlider(Qt.Orientation.Horizontal)
        self.scrubber.setToolTip("Move through EM's history.")
        self.scrubber.valueChanged.connect(self._draw)
        self.scrubber.actionTriggered.connect(self._pause)
        self.replay = PlayButton("Replay the fit. The computation itself was not slowed.", self._advance)
        self.replay.clicked.connect(self._rewind)
        self.back = tool(Qt.ArrowType.LeftArrow, "One update back", lambda: self._step(-1))
        self.forward = tool(Qt.ArrowType.RightArrow, "One update forward", lambda: self._step(1))
        self.position, self.entropies = label(), label(wrap=True)
        self.position.setMinimumWidth(self.fontMetrics().horizontalAdvance("update 0,000 of 0,000, divergence 0.0000"))
        self.plots, self.states, self.sample = [PlotPane() for _ in range(3)], StateCurves(), PicturePane()
        for number, pane in (*enumerate(self.plots, 1), (5, self.sample)):
            PaneButton(pane, "em", number)
        PaneButton(states := scroll_area(self.states), "em", 4)
        heading = label("Each state's probability, and its path (from 0 to its peak)", bold=True, wrap=True)
        curves = row(*self.plots, spacing=8)
        below = Splitter("em-states", {column(heading, states, spacing=3): 2, self.sample: 1})
        both = Splitter("em", {curves: 1, below: 1}, vertical=True)
        transport = row(self.replay, self.back, self.forward, self.scrubber, self.position)
        self.setLayout(column(transport, both, self.entropies, stretch=both))

    def refresh(self) -> None:
        run, mixture = self.state.run, self.state.run.mixture
        if not self.is_new("mixture", mixture):
            return
        self._mixture, self._seed = mixture, run.settings.seed
        self.entropies.setText(entropies(mixture))
        self._pause()
        with QSignalBlocker(self.scrubber):
            self.scrubber.setRange(0, len(mixture.steps) - 1)
            self.scrubber.setValue(self.scrubber.maximum())
        self._draw()
        if self.state.running and run.results["mixture"].complete:  # it was fitted just now, too fast to see
            self.replay.click()

    def _draw(self) -> None:
        mixture, record = self._mixture, self.scrubber.value()
        if mixture is None:
            return
        for pane, plot in zip(self.plots, em_plots(mixture, record), strict=True):
            pane.show_pane(plot)
        self.states.show_record(mixture, record)
        self.sample.show_pane(sample_picture(mixture, self._seed, record))
        self.position.setText(
            f"update {mixture.steps[record]:,} of {mixture.steps[-1]:,}, divergence {mixture.divergence_at(record):.4f}"
        )

    def _rewind(self) -> None:
        self.replay.clock.setInterval(FIRST_FRAME_MS)
        if self.replay.playing and self.scrubber.value() == self.scrubber.maximum():
            self.scrubber.setValue(0)

    def _advance(self) -> None:
        """Slowly at first, where the parameters move most."""
        record = self.scrubber.value()
        self.scrubber.setValue(record + 1 + record // RECORDS_PER_SPEEDUP)
        if self.scrubber.value() == self.scrubber.maximum():
            self._pause()
        else:
            self.replay.clock.setInterval(max(FIRST_FRAME_MS - 20 * record, MIN_FRAME_MS))

    def _pause(self) -> None:
        self.replay.play(False)

    def _step(self, by: int) -> None:
        self._pause()
        self.scrubber.setValue(self.scrubber.value() + by)

"""Step 3: EM. It takes milliseconds, so its history is played back."""

from PySide6.QtCore import QSignalBlocker, Qt, QTimer
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QSlider

from compfeat_app.panels.controls import tool
from compfeat_app.panels.patches.state_curves import StateCurves
from compfeat_app.panels.view import View
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import Splitter, as_widget, button, column, label, row, scroll_area
from compfeat_app.widgets.pane_button import PaneButton
from compfeat_app.widgets.picture_view import PicturePane
from compfeat_app.widgets.plot_pane import PlotPane
from compfeat_core.patches.figures import em_plots, entropies, sample_picture
from compfeat_core.patches.mixture import Mixture

FIRST_FRAME_MS, MIN_FRAME_MS, RECORDS_PER_SPEEDUP = 260, 45, 25


class EmPanel(View):
    def __init__(self, state: State, stage: str) -> None:
        super().__init__(state, stage)
        self._mixture: Mixture | None = None
        self._seed = 0
        self._clock = QTimer(self, singleShot=True)
        self._clock.timeout.connect(self._advance)
        self.scrubber = QSlider(Qt.Orientation.Horizontal)
        self.scrubber.setToolTip("Move through EM's history.")
        self.scrubber.valueChanged.connect(self._draw)
        self.scrubber.actionTriggered.connect(self._pause)
        self.play = button("Play", self._toggle, "Replay the fit. The computation itself was not slowed.")
        self.back = tool(Qt.ArrowType.LeftArrow, "One update back", lambda: self._step(-1))
        self.forward = tool(Qt.ArrowType.RightArrow, "One update forward", lambda: self._step(1))
        self.position, self.entropies = label(), label(wrap=True)
        self.position.setMinimumWidth(self.fontMetrics().horizontalAdvance("update 0,000 of 0,000, divergence 0.0000"))
        self.plots, self.states, self.sample = [PlotPane() for _ in range(3)], StateCurves(), PicturePane()
        for number, pane in (*enumerate(self.plots, 1), (5, self.sample)):
            PaneButton(pane, "em", number)
        PaneButton(states := scroll_area(self.states), "em", 4)
        heading = label("Each state's probability, and its path (from 0 to its peak)", bold=True, wrap=True)
        curves = as_widget(row(*self.plots, spacing=8))
        below = Splitter("em-states", {as_widget(column(heading, states, spacing=3)): 2, self.sample: 1})
        both = Splitter("em", {curves: 1, below: 1}, vertical=True)
        transport = row(self.play, self.back, self.forward, self.scrubber, self.position)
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
            self._toggle()

    def hideEvent(self, _: QHideEvent) -> None:
        self._pause()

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

    def _toggle(self) -> None:
        if self._clock.isActive():
            self._pause()
            return
        if self.scrubber.value() == self.scrubber.maximum():
            self.scrubber.setValue(0)
        self.play.setText("Pause")
        self._clock.start(FIRST_FRAME_MS)

    def _advance(self) -> None:
        """Slowly at first, where the parameters move most."""
        record = self.scrubber.value()
        self.scrubber.setValue(record + 1 + record // RECORDS_PER_SPEEDUP)
        if self.scrubber.value() == self.scrubber.maximum():
            self._pause()
        else:
            self._clock.start(max(FIRST_FRAME_MS - 20 * record, MIN_FRAME_MS))

    def _pause(self) -> None:
        self._clock.stop()
        self.play.setText("Play")

    def _step(self, by: int) -> None:
        self._pause()
        self.scrubber.setValue(self.scrubber.value() + by)

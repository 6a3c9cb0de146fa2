"""The step in view, under its title and its sentence."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QStackedWidget, QWidget

from compfeat_app import steps
from compfeat_app.panels.compare import ComparePanel
from compfeat_app.panels.compositions.panel import CompositionsPanel
from compfeat_app.panels.em import EmPanel
from compfeat_app.panels.gray import GrayPanel
from compfeat_app.panels.images import ImagesPanel
from compfeat_app.panels.model import ModelPanel
from compfeat_app.panels.patches import PatchesPanel
from compfeat_app.panels.view import Guided, View
from compfeat_app.panels.vocabulary import VocabularyPanel
from compfeat_app.runner import Runner
from compfeat_app.state import State
from compfeat_app.widgets.basics import ElidedLabel, button, column, label, row

GUIDED: dict[str, tuple[Callable[[State], QWidget], str]] = {
    "images": (
        ImagesPanel,
        "No images are loaded. Press Run to read them with these settings, or add others from the Runs menu.",
    ),
    "patches": (PatchesPanel, "Press Run to count every small patch of the images."),
    "em": (EmPanel, "Press Run to fit the mixture. You can then replay the fit, update by update."),
    "compositions": (CompositionsPanel, "Press Run to grow compositions. Each level appears here as it is finished."),
    "model": (
        ModelPanel,
        "Press Run to turn the hierarchy into a probability model. With a held-out share, "
        "such as 0.2, it is tested on images that it never saw.",
    ),
    "vocabulary": (
        VocabularyPanel,
        "Press Run to learn a vocabulary from the ink of these images. "
        "It is meant for pages of text, such as the typeset sample.",
    ),
}
STALE = "Some of these results are from earlier settings. Press Run to update them."


class Workspace(View):
    def __init__(self, state: State, runner: Runner) -> None:
        super().__init__(state)
        self._makers: dict[str, Callable[[], QWidget]] = {
            step: partial(Guided, state, steps.STEPS[step].stage, partial(panel, state), guidance)
            for step, (panel, guidance) in GUIDED.items()
        } | {"compare": partial(ComparePanel, state, runner), "gray": partial(GrayPanel, state)}
        self._pages: dict[str, QWidget] = {}
        self._stack = QStackedWidget()
        self.title, self.sentence = label(size=1.35, bold=True), ElidedLabel()
        self.export = button("Export…", lambda: state.requested.emit("export"), "Export a figure (Ctrl+E).")
        header = row(self.title, self.sentence, self.export, spacing=12)
        header.setStretchFactor(self.sentence, 1)
        self.setLayout(layout := column(header, self._stack, stretch=self._stack))
        layout.setContentsMargins(2, 8, 8, 2)

    def refresh(self) -> None:
        key = self.state.step
        step, stage = steps.STEPS[key], steps.stage_of(self.state, key)
        stale = key != "images" and steps.status(self.state, key) == "stale" and self.state.run.coherent(stage)
        if key == "compare":
            stale = any(run and run.status("levels") == "stale" for run in (self.state.run, self.state.other))
        self.title.setText(step.title)
        self.sentence.setText(f"⚠ {STALE}" if stale else step.sentence)
        self.export.setEnabled(self.state.run.coherent("images"))
        self._stack.setCurrentWidget(self._page(key))

    def build_ahead(self) -> None:
        """Make the busiest page now, rather than while the first search needs every core."""
        if isinstance(page := self._page("compositions"), Guided):
            page.build()

    def _page(self, step: str) -> QWidget:
        if step not in self._pages:  # made on first use, so that the window opens at once
            self._pages[step] = self._makers[step]()
            self._stack.addWidget(self._pages[step])
        return self._pages[step]

"""Labelling images and watching their classes follow, beside the reasons for the chosen one's."""

from collections.abc import Iterable

import numpy as np
from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QLineEdit, QListWidget, QStackedLayout, QTabWidget

from compfeat_app.panels.classify.gallery import Gallery
from compfeat_app.panels.figure_view import FigureView
from compfeat_app.panels.view import View
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import Splitter, as_widget, column, label, row, tip
from compfeat_core.errors import CompfeatError
from compfeat_core.presentation import presenter_of
from compfeat_core.tasks.classify.evidence import hierarchy_with_wholes, winning_wholes
from compfeat_core.tasks.classify.presenter import choice_text
from compfeat_core.tasks.classify.stage import CLASSES

HINT = "Choose images and type their class, or press its first letter, or drag them onto it. Delete takes a label off."
UNTESTED = "This needs two labels in each of two classes."
NO_WHOLES = "No wholes are learned yet. Run the step “Parts and wholes”, under “Discover parts”, and name them here."


class OptionalFigure(View):
    """A figure while the stage offers it, and otherwise a sentence on what it needs."""

    def __init__(self, state: State, stage: str, name: str, lack: str) -> None:
        super().__init__(state, stage)
        self._name, self._stack = name, QStackedLayout(self)
        self.figure: FigureView | None = None
        self.picked = lambda image, _: state.focus(image=image + 1)
        self._stack.addWidget(message := label(lack, muted=True, wrap=True))
        message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        message.setContentsMargins(24, 0, 24, 0)

    def refresh(self) -> None:
        offered = any(spec.name == self._name for spec in presenter_of(self.stage).figures(self.state.run))
        if offered and not self.figure:
            self._stack.addWidget(figure := FigureView(self.state, self.stage, self._name))
            figure.view.picked.connect(self.picked)
            self.figure = figure
        self._stack.setCurrentIndex(int(offered))


class ClassesPanel(View):
    """The gallery, the wholes and the test in tabs, between the list of classes and the reasons."""

    def __init__(self, state: State, stage: str) -> None:
        super().__init__(state, stage)
        self.gallery, self.name, self.classes, self.tabs = (
            Gallery(state, stage),
            QLineEdit(),
            QListWidget(),
            QTabWidget(),
        )
        self.wholes = OptionalFigure(state, stage, "wholes-to-name", NO_WHOLES)
        self.why = OptionalFigure(state, stage, "why", "With two classes, this shows why an image has its own.")
        self.status, self._whole = label(muted=True, wrap=True), -1
        self.wholes.picked = self._choose_whole
        self.tabs.addTab(self.gallery, "Images")
        self.tabs.addTab(self.wholes, "Wholes")
        self.tabs.addTab(OptionalFigure(state, stage, "confusion", UNTESTED), "Confusions")
        self.tabs.addTab(OptionalFigure(state, stage, "mistakes", UNTESTED), "Mistakes")
        self.tabs.currentChanged.connect(self._follow)
        self.name.setAccessibleName("Class")
        self.name.returnPressed.connect(lambda: self._label(self.name.text()) if self.name.text().strip() else None)
        self.classes.setToolTip(tip("Drop images on a class, or double-click it, to give them that label."))
        self.classes.itemActivated.connect(lambda item: self._label(item.text()))
        self.gallery.grid.installEventFilter(self)
        names = as_widget(column(self.name, self.classes))
        names.setFixedWidth(120)
        left = column(row(names, self.tabs, stretch=self.tabs), self.status, margin=4)
        left.setStretch(0, 1)
        self.setLayout(column(Splitter("classes", {as_widget(left): 3, self.why: 2})))

    @property
    def _naming(self) -> bool:
        return self.tabs.currentWidget() is self.wholes

    def refresh(self) -> None:
        run = self.state.run
        if self.is_new("names", run.classes.names):
            self.classes.clear()
            self.classes.addItems(run.classes.names)
        editable = not CLASSES.is_applied(run) and not (
            self.state.running and self.state.running[0] == self.state.active
        )
        self.name.setEnabled(editable)
        self.name.setPlaceholderText("Name the whole" if self._naming else "Type a class")
        waiting = "Fitting the new labels…" if run.status(self.stage) == "partial" else choice_text(run.classes)
        hint = "Choose a whole, and type its class." if self._naming else HINT
        self.status.setText(f"{hint}\n{waiting}" if editable else waiting)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """The gallery's keys, and its drags onto the list of classes."""
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress:
            return self._take_key(event)
        if isinstance(event, QMouseEvent) and event.type() in (QEvent.Type.MouseMove, QEvent.Type.MouseButtonRelease):
            place = self.classes.viewport().mapFromGlobal(event.globalPosition().toPoint())
            item = self.classes.itemAt(place) if self.classes.viewport().rect().contains(place) else None
            self.classes.setCurrentRow(self.classes.row(item) if item else -1)
            dragging = event.type() == QEvent.Type.MouseMove and bool(event.buttons())
            self.gallery.grid.setCursor(Qt.CursorShape.ClosedHandCursor if dragging else Qt.CursorShape.ArrowCursor)
            if item and event.type() == QEvent.Type.MouseButtonRelease:
                self._label(item.text())
        return False

    def _take_key(self, event: QKeyEvent) -> bool:
        typed, names = event.text().strip(), self.state.run.classes.names
        matching = [name for name in names if name == typed] or [name for name in names if name.startswith(typed)]
        if event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self._label("")
        elif typed and len(matching) == 1:
            self._label(matching[0])
        elif (typed and typed.isprintable()) or event.key() == Qt.Key.Key_Return:
            self.name.setText(typed)
            self.name.setFocus()
        else:
            return False
        return True

    def _choose_whole(self, whole: int, _: bool) -> None:
        self._whole = whole
        if self.wholes.figure:
            self.wholes.figure.view.select([whole])
        self.name.setFocus()

    def _label(self, name: str) -> None:
        run, whole = self.state.run, self._whole
        self.name.clear()
        if not self._naming:
            if self._edit(self.gallery.chosen if self.gallery.isVisible() else [self.state.image], name):
                self.gallery.move_on()
                self.gallery.grid.setFocus()
        elif whole < 0 or not (hierarchy := hierarchy_with_wholes(run)):
            self.state.fail("Choose a whole first, and then type its class.")
        else:
            self.fetch(
                f"whole {whole}",
                lambda job: np.flatnonzero(winning_wholes(run, hierarchy, job) == whole),
                lambda won: self._edit(won, name, by_whole=True) if self.state.run.corpus is run.corpus else None,
                self.state.fail,
            )

    def _edit(self, images: Iterable[int], name: str, *, by_whole: bool = False) -> bool:
        try:
            if self.state.running and self.state.running[0] == self.state.active:
                raise CompfeatError("Labels can be given once this run has finished.")
            self.state.edit_run("Labelling", CLASSES.with_label(self.state.run, images, name, by_whole=by_whole))
        except CompfeatError as error:
            self.state.fail(str(error))
            return False
        return True

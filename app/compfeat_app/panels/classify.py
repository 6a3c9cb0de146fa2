"""Labelling images and watching their classes follow, beside the reasons for the chosen one's."""

from collections.abc import Iterable
from functools import partial

import numpy as np
from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QLineEdit, QListWidget, QStackedLayout

from compfeat_app.panels.figure_view import FigureView
from compfeat_app.panels.lazy_grid import LazyThumbnails
from compfeat_app.panels.view import View
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import Slot, note, placeholder, tip
from compfeat_app.widgets.layouts import Splitter, Tabs, as_widget, column, row
from compfeat_app.widgets.tile_layout import Section
from compfeat_core.errors import CompfeatError
from compfeat_core.presentation import presenter_of
from compfeat_core.tasks.classify.evidence import hierarchy_with_wholes, winning_wholes
from compfeat_core.tasks.classify.figures import class_heading, guess_text, members
from compfeat_core.tasks.classify.presenter import choice_text
from compfeat_core.tasks.classify.stage import CLASSES

HINT = "Choose images and type their class, or press its first letter, or drag them onto it. Delete takes a label off."
UNTESTED = "This needs two labels in each of two classes."
NO_WHOLES = "No wholes are learned yet. Run the step “Parts and wholes”, under “Discover parts”, and name them here."


class Gallery(LazyThumbnails):
    """`chosen` are the images that a label goes to. The last is the one in focus."""

    box = (52, 52)

    def __init__(self, state: State, stage: str) -> None:
        super().__init__(state, stage, self.choose)
        self.chosen: list[int] = []
        self._suggested: list[int] = []

    @property
    def figure_name(self) -> str:
        return "classes" if self.state.run.classes.names else "label-next"

    def choose(self, image: int, adding: bool = False) -> None:
        """A plain click on one of several keeps them all, so that they can be dragged together."""
        kept = self.chosen if adding or image in self.chosen else []
        self.chosen = [each for each in kept if each != image] + [image]
        self.state.show_image(image)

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
        words = {"label": lambda index: text(images[index]), "tooltip": lambda index: names[images[index]]}
        return self.section(title, images, label_lines=2, label_width=8, **words)


class OptionalFigure(View):
    """A figure while the stage offers it, and otherwise a sentence on what it needs."""

    def __init__(self, state: State, stage: str, name: str, lack: str, picked: Slot | None = None) -> None:
        """By default, a click on a tile turns to its image."""
        super().__init__(state, stage)
        self._name, self._picked, self._stack = name, picked or state.show_image, QStackedLayout(self)
        self.figure: FigureView | None = None
        self._stack.addWidget(message := placeholder(lack))
        message.setContentsMargins(24, 0, 24, 0)

    def refresh(self) -> None:
        offered = any(spec.name == self._name for spec in presenter_of(self.stage).figures(self.state.run))
        if offered and not self.figure:
            self._stack.addWidget(figure := FigureView(self.state, self.stage, self._name))
            figure.view.picked.connect(self._picked)
            self.figure = figure
        self._stack.setCurrentIndex(int(offered))


class ClassesPanel(View):
    """The gallery, the wholes and the test in tabs, between the list of classes and the reasons."""

    def __init__(self, state: State, stage: str) -> None:
        super().__init__(state, stage)
        self.gallery, self.name, self.classes = Gallery(state, stage), QLineEdit(), QListWidget()
        self.wholes = OptionalFigure(state, stage, "wholes-to-name", NO_WHOLES, self._choose_whole)
        self.why = OptionalFigure(state, stage, "why", "With two classes, this shows why an image has its own.")
        self.status, self._whole = note(), -1
        confusions, mistakes = (OptionalFigure(state, stage, name, UNTESTED) for name in ("confusion", "mistakes"))
        pages = {"Images": self.gallery, "Wholes": self.wholes, "Confusions": confusions, "Mistakes": mistakes}
        self.tabs = Tabs(pages)
        self.tabs.currentChanged.connect(self._follow)
        self.name.setAccessibleName("Class")
        self.name.returnPressed.connect(lambda: self._label(self.name.text()) if self.name.text().strip() else None)
        self.classes.setToolTip(tip("Drop images on a class, or double-click it, to give them that label."))
        self.classes.itemActivated.connect(lambda item: self._label(item.text()))
        self.gallery.grid.installEventFilter(self)
        names = as_widget(column(self.name, self.classes))
        names.setFixedWidth(120)
        left = column(above := row(names, self.tabs, stretch=self.tabs), self.status, margin=4, stretch=above)
        self.setLayout(column(Splitter("classes", {left: 3, self.why: 2})))

    @property
    def _naming(self) -> bool:
        return self.tabs.currentWidget() is self.wholes

    def refresh(self) -> None:
        run = self.state.run
        if self.is_new("names", run.classes.names):
            self.classes.clear()
            self.classes.addItems(run.classes.names)
        editable = not CLASSES.is_applied(run) and not self.state.computing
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
            )

    def _edit(self, images: Iterable[int], name: str, *, by_whole: bool = False) -> bool:
        with self.state.showing_errors():
            if self.state.computing:
                raise CompfeatError("Labels can be given once this run has finished.")
            self.state.edit_run("Labelling", CLASSES.with_label(self.state.run, images, name, by_whole=by_whole))
            return True
        return False

"""Step 1: the images, and what binarizing makes of them."""

from bisect import bisect_left
from collections import Counter
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QPointF, QTimer, Signal
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QPlainTextEdit, QTabWidget

from compfeat_app.panels.controls import ImageStepper, zoom_tools
from compfeat_app.panels.view import View
from compfeat_app.session.jobs import Task
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import ComboBox, Splitter, as_widget, button, column, label, row, scroll_area
from compfeat_app.widgets.pane import PaneButton
from compfeat_app.widgets.picture_view import PicturePane
from compfeat_app.widgets.tile_grid import Section, TileGrid
from compfeat_core.images.corpus import Corpus
from compfeat_core.images.corrections.flags import describe_corrections
from compfeat_core.images.figures import Preview, make_preview, thumbnail
from compfeat_core.images.settings import ImageSettings
from compfeat_core.presentation.command_line import with_labels_for_flags
from compfeat_core.runtime.job import Job
from compfeat_core.text import format_count

FRAME_MS = 40
HEIGHT, WIDTH = 64, 84
KEPT, BATCH = 1500, 8
MAX_SECTIONS = 100
CORRECTED = "* "
MAGNIFICATION = 10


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


class LazyThumbnails(View):
    """A grid whose sections ask for `picture`s, which fit in a height and width."""

    def __init__(self, state: State, stage: str, box: tuple[int, int]) -> None:
        super().__init__(state, stage)
        self.grid, self._box = TileGrid(), box
        self._made: dict[int, np.ndarray] = {}
        self._wanted: dict[int, None] = {}
        self._soon = QTimer(self, singleShot=True, interval=0)
        self._soon.timeout.connect(self._make_some)
        self.setLayout(column(scroll_area(self.grid)))

    def refresh(self) -> None:
        if self.is_new("pictures", self.state.run.corpus):
            self.state.jobs.drop(id(self))
            self._made, self._wanted = {}, {}

    def picture(self, image: int) -> np.ndarray | None:
        """None until it has been made."""
        if image not in self._made:
            self._wanted[image] = None
            self._soon.start()
        return self._made.get(image)

    def _make_some(self) -> None:
        # Whatever is still in view asks again when the grid repaints, so what scrolled past is forgotten.
        images, self._wanted = list(self._wanted)[:BATCH], {}
        if not images or not self.ready or self.state.jobs.busy(id(self)):
            return
        ratio = self.devicePixelRatioF()
        make = partial(thumbnail, self.state.run, (round(self._box[0] * ratio), round(self._box[1] * ratio)))

        def work(job: Job) -> dict[int, np.ndarray]:
            return dict(zip(images, job.map(make, images), strict=True))

        self.state.jobs.start(id(self), Task(work=work, done=self._arrived))

    def _arrived(self, made: dict[int, np.ndarray]) -> None:
        self._made = made if len(self._made) > KEPT else self._made | made
        self.grid.update()


class Thumbnails(LazyThumbnails):
    def __init__(self, state: State, groups: GroupFilter) -> None:
        super().__init__(state, "images", (HEIGHT, WIDTH))
        self._groups = groups
        groups.chosen.connect(self._follow)
        self.grid.picked.connect(lambda image, _: state.focus(image=image + 1))

    def refresh(self) -> None:
        corpus, left_out = self.state.run.corpus, set(self.state.run.settings.exclude)
        super().refresh()
        images = self._groups.images()
        if self.is_new("grid", corpus, left_out, self._groups.box.currentIndex()):
            titled = 1 < len(corpus.group_names) <= min(MAX_SECTIONS, len(corpus) // 2)
            groups = {"": images.tolist()}
            if titled:
                numbers, names = corpus.group_numbers[images], [*enumerate(corpus.group_names), (-1, "Unlabelled")]
                groups = {name: images[numbers == number].tolist() for number, name in names}
            self.grid.show_sections([self._section(corpus, *group, left_out) for group in groups.items() if group[1]])
        self.grid.select([self.state.image])

    def _section(self, corpus: Corpus, title: str, images: list[int], left_out: set[str]) -> Section:
        def name(index: int) -> str:
            return CORRECTED * bool(corpus.corrections[images[index]]) + corpus.names[images[index]].replace("\n", " ")

        def tooltip(index: int) -> str:
            image = images[index]
            group = f"Group: {corpus.groups[image] or 'none'}" * (len(corpus.group_names) > 1)
            return "\n".join(
                filter(None, (corpus.names[image], group, describe_corrections(int(corpus.corrections[image]))))
            )

        def index_of(image: Any) -> int | None:
            index = bisect_left(images, image)
            return index if images[index : index + 1] == [image] else None

        return Section(
            title=title,
            count=len(images),
            shape=(HEIGHT, WIDTH),
            side=WIDTH,
            picture=lambda index: self.picture(images[index]),
            label=name,
            label_lines=1,
            tooltip=tooltip,
            dimmed=lambda index: corpus.names[images[index]] in left_out,
            item=images.__getitem__,
            index=index_of,
        )


class ImagesPanel(View):
    def __init__(self, state: State, stage: str) -> None:
        super().__init__(state, stage)
        self.original, self.binary = PicturePane("Original"), PicturePane("Binarized")
        self.magnifier = PicturePane("Magnifier, with the patch grid")
        for number, pane in enumerate((self.original, self.binary), 1):
            PaneButton(pane, "image", number)
        self.magnifier.view.setEnabled(False)
        self.groups, self.player = GroupFilter(state), FilmPlayer(state)
        views = (self.original.view, self.binary.view)
        for view in views:
            view.link(views)
            view.hovered.connect(self._magnify)
            view.turned.connect(self.groups.turn)
        self.leave_out = button(
            "Leave out", self._toggle_left_out, "Leave this image out of the next run, or put it back."
        )
        self.note = label(muted=True, wrap=True)
        self.corrected = label(bold=True, wrap=True)
        self.thumbnails, self.lists = Thumbnails(state, self.groups), QTabWidget()
        self.skipped, self.notices = QPlainTextEdit(readOnly=True), QPlainTextEdit(readOnly=True)
        for tab in (self.thumbnails, self.skipped, self.notices):
            self.lists.addTab(tab, "")
        stepper = ImageStepper(state, self.groups.turn)
        tools = row(stepper, self.groups, self.player, self.leave_out, *zoom_tools(self.binary.view))
        tools.setStretchFactor(stepper, 1)
        pair = row(self.original, self.binary, spacing=8)
        for pane in (self.original, self.binary):
            pair.setStretchFactor(pane, 1)
        above = column(tools, pair, self.corrected, self.note)
        above.setStretchFactor(pair, 1)
        below = Splitter("images-lists", {self.lists: 3, self.magnifier: 1})
        self.setLayout(column(Splitter("images", {as_widget(above): 2, below: 1}, vertical=True)))

    def refresh(self) -> None:
        run, image = self.state.run, self.state.image
        corpus, settings = run.corpus, run.settings.only(ImageSettings)
        if self.is_new("lists", corpus):
            self.lists.setTabText(0, format_count(len(corpus), "image"))
            self.lists.setTabText(1, f"{len(corpus.skipped):,} skipped")
            self.lists.setTabVisible(1, bool(corpus.skipped))
            self.skipped.setPlainText("\n".join(f"{each.name}: {each.reason}" for each in corpus.skipped))
            self.lists.setTabText(2, format_count(len(corpus.notices), "notice"))
            self.lists.setTabVisible(2, bool(corpus.notices))
            self.notices.setPlainText("\n\n".join(map(with_labels_for_flags, corpus.notices)))
        self.leave_out.setText("Put back" if corpus.names[image] in settings.exclude else "Leave out")
        for pane in (self.binary, self.magnifier):
            pane.view.grid = run.settings.patch_size
            pane.view.update()
        if self.is_new("preview", corpus, image, settings):
            self.player.waiting = True
            self.fetch(
                "preview", lambda _: make_preview(run, image, settings), self._show, self.binary.view.show_message
            )

    def _show(self, preview: Preview) -> None:
        self.player.waiting = False
        self.corrected.setText(preview.corrections)
        self.corrected.setVisible(bool(preview.corrections))
        if preview.original:
            self.original.show_pane(preview.original)
        else:
            self.original.view.show_message(preview.trouble)
        self.binary.show_pane(preview.quantized)
        self.note.setText(preview.note)
        other = self.is_new("magnified", self.state.figures.image, preview.quantized.shape)
        self.magnifier.view.show_picture(preview.quantized)
        if other:
            self._magnify(QPointF(*preview.detail[::-1]))

    def _magnify(self, point: QPointF) -> None:
        self.magnifier.view.look_at(point, MAGNIFICATION)

    def _toggle_left_out(self) -> None:
        names, name = self.state.run.settings.exclude, self.state.run.corpus.names[self.state.image]
        self.state.change_settings(
            exclude=[each for each in names if each != name] if name in names else [*names, name]
        )

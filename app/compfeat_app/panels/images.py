"""Step 1: the images, and what binarizing makes of them."""

import numpy as np
from PySide6.QtCore import QPointF, Signal
from PySide6.QtWidgets import QPlainTextEdit

from compfeat_app.panels.controls import ImageStepper, zoom_tools
from compfeat_app.panels.lazy_grid import LazyThumbnails
from compfeat_app.panels.view import View
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import ComboBox, button, label, note, show_text
from compfeat_app.widgets.layouts import Splitter, Tabs, column, row
from compfeat_app.widgets.pane import PaneButton
from compfeat_app.widgets.picture_view import PicturePane
from compfeat_app.widgets.player import PlayButton
from compfeat_app.widgets.tile_layout import Section
from compfeat_core.images.corpus import Corpus
from compfeat_core.images.correction_flags import describe_corrections
from compfeat_core.images.figures import Preview, make_preview
from compfeat_core.images.settings import ImageSettings
from compfeat_core.presentation.command_line import with_labels_for_flags
from compfeat_core.text import format_count

FRAME_MS = 40
MAX_SECTIONS = 100
CORRECTED = "* "
MAGNIFICATION = 10


class GroupFilter(View):
    chosen = Signal()

    def __init__(self, state: State) -> None:
        super().__init__(state, "images")
        self.box = ComboBox("Show the images of one group only. Runs still use them all.", self._choose, shrinks_to=18)
        self.setLayout(row(self.box))

    def images(self) -> np.ndarray:
        """The indices of those to show."""
        self.refresh()
        corpus, index = self.state.run.corpus, self.box.currentIndex()
        if self.is_new("images", corpus, index):
            self._images = np.flatnonzero(corpus.group_numbers == index - 1) if index else np.arange(len(corpus))
        return self._images

    def turn(self, by: int) -> None:
        images = self.images()
        self.state.show_image(images[(np.searchsorted(images, self.state.image) + by) % len(images)])

    def refresh(self) -> None:
        corpus = self.state.run.corpus
        if self.is_new("groups", corpus):
            unlabelled, *sizes = np.bincount(corpus.group_numbers + 1).tolist()
            texts = [f"All {format_count(len(corpus.group_names), 'group')}"]
            texts += [f"{name} ({size:,})" for name, size in zip(corpus.group_names, sizes, strict=True)]
            self.box.offer(texts, texts.index(shown) if (shown := self.box.currentText()) in texts else 0)
            self.box.setVisible(len(sizes) + bool(unlabelled) > 1)
        index = self.box.currentIndex()
        if index and corpus.groups[self.state.image] != corpus.group_names[index - 1]:  # chosen elsewhere
            self.box.setCurrentIndex(int(corpus.group_numbers[self.state.image]) + 1)

    def _choose(self, index: int) -> None:
        corpus = self.state.run.corpus
        if index and corpus.groups[self.state.image] != corpus.group_names[index - 1]:
            self.state.show_image(corpus.groups.index(corpus.group_names[index - 1]))
        self.chosen.emit()


class FilmPlayer(View):
    """Plays the frames of every shot in turn. It waits for each to be shown, so none is dropped."""

    def __init__(self, state: State) -> None:
        super().__init__(state, "images")
        self.button = PlayButton("Play the frames as a film.", self._advance, FRAME_MS)
        self.waiting = False
        self._frames = np.zeros(0, np.int64)
        self.setLayout(row(self.button))

    def refresh(self) -> None:
        corpus = self.state.run.corpus
        if self.is_new("frames", corpus):
            self._frames = np.sort(np.concatenate([np.zeros(0, np.int64), *corpus.sequences()]))
            self.button.setVisible(len(self._frames) > 0)
            self.button.play(False)

    def _advance(self) -> None:
        if self.ready and not self.waiting:
            following = np.searchsorted(self._frames, self.state.image, "right") % len(self._frames)
            self.state.show_image(self._frames[following])


class Thumbnails(LazyThumbnails):
    box = (64, 84)

    def __init__(self, state: State, groups: GroupFilter) -> None:
        super().__init__(state, "images", state.show_image)
        self._groups = groups
        groups.chosen.connect(self._follow)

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
            lines = corpus.names[image], group, describe_corrections(int(corpus.corrections[image]))
            return "\n".join(filter(None, lines))

        def is_left_out(index: int) -> bool:
            return corpus.names[images[index]] in left_out

        return self.section(title, images, label=name, label_lines=1, tooltip=tooltip, dimmed=is_left_out)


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
            view.linked = views
            view.hovered.connect(self._magnify)
            view.turned.connect(self.groups.turn)
        self.leave_out = button("Leave out", self._leave_out, "Leave this image out of the next run, or put it back.")
        self.note, self.corrected = note(), label(bold=True, wrap=True)
        self.thumbnails = Thumbnails(state, self.groups)
        self.skipped, self.notices = QPlainTextEdit(readOnly=True), QPlainTextEdit(readOnly=True)
        self.lists = Tabs({"Images": self.thumbnails, "Skipped": self.skipped, "Notices": self.notices})
        stepper = ImageStepper(state, self.groups.turn)
        tools = row(stepper, self.groups, self.player, self.leave_out, *zoom_tools(self.binary.view), stretch=stepper)
        pair = row(self.original, self.binary, spacing=8, stretch=[self.original, self.binary])
        above = column(tools, pair, self.corrected, self.note, stretch=pair)
        below = Splitter("images-lists", {self.lists: 3, self.magnifier: 1})
        self.setLayout(column(Splitter("images", {above: 2, below: 1}, vertical=True)))

    def refresh(self) -> None:
        run, image = self.state.run, self.state.image
        corpus, settings = run.corpus, run.settings.only(ImageSettings)
        if self.is_new("lists", corpus):
            self.lists.setTabText(0, format_count(len(corpus), "image"))
            self.lists.setTabText(1, f"{len(corpus.skipped):,} skipped")
            self.lists.offer(self.skipped, corpus.skipped)
            self.skipped.setPlainText("\n".join(f"{each.name}: {each.reason}" for each in corpus.skipped))
            self.lists.setTabText(2, format_count(len(corpus.notices), "notice"))
            self.lists.offer(self.notices, corpus.notices)
            self.notices.setPlainText("\n\n".join(map(with_labels_for_flags, corpus.notices)))
        self.leave_out.setText("Put back" if corpus.names[image] in settings.exclude else "Leave out")
        for pane in (self.binary, self.magnifier):
            pane.view.grid = run.settings.patch_size
            pane.view.update()
        if self.is_new("page", corpus, image, settings):
            self.player.waiting = True
            self.fetch("page", lambda _: make_preview(run, image, settings), self._show, self.binary.view.show_message)

    def _show(self, preview: Preview) -> None:
        self.player.waiting = False
        show_text(self.corrected, preview.corrections)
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

    def _leave_out(self) -> None:
        names, name = self.state.run.settings.exclude, self.state.run.corpus.names[self.state.image]
        rest = [each for each in names if each != name]
        self.state.change_settings(exclude=rest if name in names else [*rest, name])

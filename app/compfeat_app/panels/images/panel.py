"""Step 1: the images, and what binarizing makes of them."""

from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QPlainTextEdit, QTabWidget

from compfeat_app.panels.controls import ImageStepper, zoom_tools
from compfeat_app.panels.images.thumbnails import Thumbnails
from compfeat_app.panels.images.tools import FilmPlayer, GroupFilter
from compfeat_app.panels.view import View
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import Splitter, as_widget, button, column, label, row
from compfeat_app.widgets.pane_button import PaneButton
from compfeat_app.widgets.picture_view import PicturePane
from compfeat_core.images.figures import Preview, make_preview
from compfeat_core.images.settings import ImageSettings
from compfeat_core.presentation.command_line import with_labels_for_flags
from compfeat_core.text import format_count

MAGNIFICATION = 10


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

"""The selected entries' variants, their concordance, and their places on the page."""

from PySide6.QtCore import QPointF, QRectF

from compfeat_app.panels.concordance import Concordance
from compfeat_app.panels.controls import ImageStepper, zoom_tools
from compfeat_app.panels.read.base import LettersView, Shared
from compfeat_app.panels.read.entry_list import section_of
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import Splitter, as_widget, column, row, scroll_area
from compfeat_app.widgets.legend import Key
from compfeat_app.widgets.picture_view import PictureView
from compfeat_app.widgets.tile_grid import TileGrid
from compfeat_core.figures.sheets import Picture
from compfeat_core.tasks.read.figures import entry_tiles, mark_page

LEARNING = "This appears when learning has finished."
VARIANTS_HEIGHT_IN_LINES = 7


class EntryOccurrences(LettersView):
    def __init__(self, state: State, stage: str, shared: Shared) -> None:
        super().__init__(state, stage, shared)
        self.variants, self.concordance = TileGrid(), Concordance(state, stage)
        self.page, self.key = PictureView("Drawing…"), Key()
        self._place: tuple[int, QRectF] | None = None
        self._go_there = False
        self.variants.picked.connect(lambda entry, adding: self.choose([entry], adding=adding))
        self.concordance.chosen.connect(self._go_to)
        self.page.turned.connect(state.turn_image)
        self.page.clicked.connect(self._clicked)
        self._strip = scroll_area(self.variants)
        self._strip.setFixedHeight(VARIANTS_HEIGHT_IN_LINES * self.fontMetrics().height())
        stepper = ImageStepper(state)
        tools = row(stepper, *zoom_tools(self.page), margin=2, spacing=4, stretch=stepper)
        page = as_widget(column(tools, self.page, self.key, spacing=2, stretch=self.page))
        below = Splitter("vocabulary-occurrences", {self.concordance: 1, page: 1}, vertical=True)
        self.setLayout(column(self._strip, below, spacing=2, stretch=below))

    def refresh(self) -> None:
        alphabet, chosen, corpus, image = self.alphabet, self.chosen, self.state.run.corpus, self.state.image
        variants = list(dict.fromkeys(each for entry in chosen for each in alphabet.variants_of(entry)))
        if self.is_new("variants", alphabet, variants, self.shared.pictures_made):
            self.variants.show_sections([section_of(entry_tiles("", alphabet, variants, self.shared.pictures))])
        self.variants.select(chosen, reveal=False)
        if not (alphabet.vocabulary.parsed and chosen):
            self.forget("page")
            self.key.show_key()
            for view in (self.concordance, self.page):
                view.show_message("No letter was found." if alphabet.vocabulary.parsed else LEARNING)
            return
        self.concordance.search(lambda job: alphabet.occurrences(corpus, job, chosen), chosen, alphabet)
        if self.is_new("page", alphabet, chosen, image):
            self.fetch("page", lambda _: mark_page(alphabet, corpus, image, chosen), self._show, self.state.fail)
        if self.is_new("place", corpus, chosen):
            self._place = None

    def _show(self, picture: Picture) -> None:
        self.page.show_picture(picture)
        self.page.fit_width_if_tall()
        self.key.show_key(picture.legend, None)
        self._mark()

    def _go_to(self, image: int, place: QRectF) -> None:
        self._place, self._go_there = (image, place), True
        if image == self.state.image and self.page.picture:
            self._mark()
        self.state.focus(image=image + 1)

    def _mark(self) -> None:
        self.page.mark = self._place[1] if self._place and self.ready and self._place[0] == self.state.image else None
        if self.page.mark is not None and self._go_there:
            self.page.look_at(self.page.mark.center(), max(self.page.scale, 1))
        self._go_there = False
        self.page.update()

    def _clicked(self, point: QPointF, adding: bool) -> None:
        alphabet, image = self.alphabet, self.state.image
        piece = alphabet.piece_at(self.state.run.corpus, image, int(point.y()), int(point.x()))
        if piece is None:
            self.state.said.emit("No letter was found there.")
        else:
            self.choose(alphabet.variants_of(int(alphabet.owners[piece])), adding=adding)

"""A page's blocks in their order, to be seen and redrawn."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen

from compfeat_app.panels.controls import PageView
from compfeat_app.panels.read.base import LettersView, Shared
from compfeat_app.session.state import State
from compfeat_app.widgets.basics import ComboBox, button, note
from compfeat_app.widgets.layouts import column, row
from compfeat_app.widgets.picture_view import rectangle
from compfeat_core.figures.sheets import PALETTE, Picture
from compfeat_core.images.boxes import from_source, to_source
from compfeat_core.tasks.read.page.blocks import Block, BlockKind
from compfeat_core.tasks.read.stage import VOCABULARY
from compfeat_core.tasks.read.text.transcript import page_blocks

HINT = "Numbered blocks are read, in that order. Drag to draw a block in place of those that it covers."
KINDS = list(BlockKind)[: BlockKind.PICTURE + 1]


class BlockView(PageView):
    blocks: Sequence[tuple[BlockKind, QRectF]] = ()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with QPainter(self) as painter:
            for number, (kind, box) in enumerate(self.blocks if self.picture else [], 1):
                colour, shown = QColor(PALETTE[0 if kind < BlockKind.PICTURE else 3]), self.to_screen.mapRect(box)
                painter.setPen(QPen(colour, 2 if kind in KINDS else 1))
                painter.drawRect(shown)
                if kind in KINDS:
                    title = f" {number} {kind.name.lower()} " if kind < BlockKind.PICTURE else " picture "
                    tag = QRectF(QPointF(), self.fontMetrics().size(0, title))
                    tag.moveBottomLeft(shown.topLeft())
                    painter.fillRect(tag, colour)
                    painter.setPen(Qt.GlobalColor.white)
                    painter.drawText(tag, title)


class PageBlocks(LettersView):
    def __init__(self, state: State, stage: str, shared: Shared) -> None:
        super().__init__(state, stage, shared)
        self.view = BlockView(state, boxed=self._draw)
        self.block = ComboBox("The block to change.", self._select)
        names = (kind.name.title() for kind in KINDS)
        self.kind = ComboBox("A picture is not read.", lambda kind: self._change(0, KINDS[kind]), names)
        self.blocks: list[Block] = []
        earlier = button("Earlier", lambda: self._change(-1), "Read this block before the one that now precedes it.")
        later = button("Later", lambda: self._change(1), "Read this block after the one that now follows it.")
        self._edits = self.block, self.kind, earlier, later
        automatic = button("Automatic", lambda: self._state([]), "Forget the blocks that were drawn on this page.")
        tools = row(self.view.stepper, *self._edits, automatic, stretch=self.view.stepper)
        self.setLayout(column(tools, self.view, note(HINT), margin=4, stretch=self.view))

    def refresh(self) -> None:
        alphabet, corpus, image = self.alphabet, self.state.run.corpus, self.state.image
        self.setEnabled(self.editable)
        if self.is_new("page", corpus, image):
            self.view.show_picture(Picture("", corpus.shades(image)))
        if self.is_new("blocks", alphabet, image):
            found = page_blocks(alphabet, image)
            self.view.blocks = [(kind, rectangle(from_source(corpus, image, np.array(box)))) for kind, box in found]
            self.blocks = [block for block in found if block[0] in KINDS]
            titles = [f"Block {number + 1}" for number in range(len(self.blocks))]
            self.block.offer(titles, min(max(self.block.currentIndex(), 0), len(titles) - 1))
            self._select()

    def _select(self) -> None:
        for each in self._edits:
            each.setEnabled(bool(self.blocks))
        self.view.mark = None
        if self.blocks:
            kind, self.view.mark = [each for each in self.view.blocks if each[0] in KINDS][self.block.currentIndex()]
            self.kind.setCurrentIndex(kind)
        self.view.update()

    def _draw(self, box: np.ndarray) -> None:
        shown, area = [place for kind, place in self.view.blocks if kind in KINDS], box[2:].prod()
        covered = [rectangle(box).contains(each.center()) and area > each.width() * each.height() / 4 for each in shown]
        place = covered.index(True) if any(covered) else len(covered)
        drawn = to_source(self.state.run.corpus, self.state.image, box)
        blocks = [block for block, gone in zip(self.blocks, covered, strict=True) if not gone]
        self._state([*blocks[:place], (BlockKind.TEXT, tuple(drawn.tolist())), *blocks[place:]])

    def _change(self, step: int, kind: BlockKind | None = None) -> None:
        blocks, at = list(self.blocks), self.block.currentIndex()
        old, box = blocks.pop(at)
        blocks.insert(at := min(max(at + step, 0), len(blocks)), (old if kind is None else kind, box))
        self.block.setCurrentIndex(at)
        self._state(blocks)

    def _state(self, blocks: list[Block]) -> None:
        image = self.state.image
        self.edit_slowly(
            "Drawing Blocks", lambda run, alphabet, job: VOCABULARY.draw_blocks(run, alphabet, image, blocks, job)
        )

"""Typing and proofreading: a page's lines, each as its scan above its text, and the text's exports."""

from collections.abc import Callable
from functools import partial
from itertools import accumulate
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QImage, QMouseEvent, QPainter, QPaintEvent, QResizeEvent, QTextCharFormat, QTextLayout
from PySide6.QtWidgets import QInputDialog, QWidget

import compfeat_core as compfeat
from compfeat_app.dialogs import questions
from compfeat_app.panels.controls import ImageStepper
from compfeat_app.panels.read.base import LettersView, Shared
from compfeat_app.session.state import State
from compfeat_app.widgets import theme
from compfeat_app.widgets.basics import MenuButton, button, note, scale_font
from compfeat_app.widgets.layouts import as_widget, column, row, scroll_area
from compfeat_app.widgets.pixels import image_of
from compfeat_app.widgets.tile_grid import TileGrid
from compfeat_app.widgets.tile_layout import Section
from compfeat_app.widgets.typed_text import TypedLine
from compfeat_core.errors import CompfeatError
from compfeat_core.figures.sheets import Tiles
from compfeat_core.pipeline import Run
from compfeat_core.tasks.read.curation.alphabet import DOUBTFUL, CuratedAlphabet
from compfeat_core.tasks.read.figures import NO_NAME
from compfeat_core.tasks.read.script import UNNAMED
from compfeat_core.tasks.read.specimen import MARGIN, line_scans
from compfeat_core.tasks.read.stage import VOCABULARY
from compfeat_core.tasks.read.statements import Passage
from compfeat_core.tasks.read.text import proofreading
from compfeat_core.tasks.read.text.transcript import TextLine, box_around, page_lines

INSET, GAP = 8, 6
SCAN_HEIGHT_IN_LINES = 2.2
Key = Qt.Key
STEPS = Key.Key_Return, Key.Key_Enter, Key.Key_Tab, Key.Key_Up, Key.Key_Down
FIRST_HINT = "Type a line as it is printed, and press Enter: the other lines are then guessed. Or paste a page."
HINT = "Tab goes to the next doubtful letter. Enter keeps a correction; Ctrl+Enter also learns from the whole line."
PASTING = "Lines or pages of this book, as they are printed:"
EXPORTS = {"Plain text…": (".txt", "Text"), "ALTO…": (".xml", "ALTO"), "Searchable PDF…": (".pdf", "PDF")}
PAGES_SHOWN = 10


class LineScan(NamedTuple):
    image: QImage
    left: int
    """The source's column at its left edge."""
    way: int
    """1, or −1 if the page was turned over."""


def shown_text(line: TextLine) -> str:
    """A line's text, with a box for each unnamed letter; empty if it has no other."""
    return line.text.replace(UNNAMED, NO_NAME) if line.text.strip(f"{UNNAMED} ") else ""


def doubtful_spans(line: TextLine) -> list[tuple[int, int]]:
    """The start and length of each doubtful glyph in the text, in UTF-16 units as Qt counts."""
    lengths = [len(glyph.text.encode("utf-16-le")) // 2 for glyph in line.glyphs]
    spans = zip(accumulate([0, *lengths]), lengths, line.glyphs, strict=False)
    doubtful = [(start, length) for start, length, glyph in spans if length and glyph.chance < DOUBTFUL]
    return doubtful if shown_text(line) else []


class LineList(QWidget):
    """Each line as its scan above its text. One editor moves to the line that is being corrected."""

    clicked = Signal(int, int)
    """A line, and a place in its text."""

    def __init__(self, commit: Callable[[], bool]) -> None:
        """`commit` takes what is typed into the editor."""
        super().__init__()
        self.setFont(scale_font(self.font(), 1.25))
        self.editor = TypedLine("The line's text", STEPS, commit)
        self.editor.setParent(self)
        self.editor.hide()
        self.lines: list[TextLine] = []
        self.scans: list[LineScan] = []
        self.current, self.message = 0, ""

    def show_lines(self, lines: list[TextLine], scans: list[LineScan], message: str = "") -> None:
        """Show `lines` under their `scans`, or else a message."""
        self.lines, self.scans, self.message = lines, scans, message
        self.move_to(self.current)

    def move_to(self, number: int) -> None:
        """Put the editor on a line."""
        self.current = max(min(number, len(self.lines) - 1), 0)
        self.setMinimumHeight(self.row(len(self.lines)).top())
        self.editor.setGeometry(self._text_box(self.current).adjusted(-3, 0, 3, 0))
        self.editor.setVisible(bool(self.lines))
        self.update()

    def row(self, number: int) -> QRect:
        """Where a line's scan and text are."""
        height = round(SCAN_HEIGHT_IN_LINES * self.fontMetrics().height()) + self.editor.sizeHint().height() + GAP
        return QRect(INSET, number * height, self.width() - 2 * INSET, height)

    def resizeEvent(self, _: QResizeEvent) -> None:
        self.move_to(self.current)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (number := int(event.position().y()) // self.row(0).height()) < len(self.lines):
            layout = self._layout(number)  # its line must not outlive it
            self.clicked.emit(number, layout.lineAt(0).xToCursor(event.position().x() - INSET))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(event.rect(), theme.colour("base"))
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.setPen(theme.colour("muted"))
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, "" if self.lines else self.message)
            for number, (line, scan) in enumerate(zip(self.lines, self.scans, strict=True)):
                if event.rect().intersects(self.row(number)):
                    self._paint_scan(painter, number, line, scan)
                    painter.setPen(theme.colour("text"))
                    box = self._text_box(number)
                    top = box.top() + (box.height() - self.fontMetrics().height()) / 2
                    self._layout(number).draw(painter, QPointF(box.left(), top))

    def _paint_scan(self, painter: QPainter, number: int, line: TextLine, scan: LineScan) -> None:
        row, foot, image = self.row(number), self._text_box(number).top() - 1, scan.image
        usual = sorted(each.image.width() for each in self.scans)[len(self.scans) // 2]  # short lines keep its scale
        scale = min((foot - row.top() - GAP) / image.height(), row.width() / max(image.width(), usual))
        target = QRectF(row.left(), foot - image.height() * scale, image.width() * scale, image.height() * scale)
        size = (target.size() * self.devicePixelRatioF()).toSize()
        painter.drawImage(target, image.scaled(size, mode=Qt.TransformationMode.SmoothTransformation))
        for glyph in line.glyphs if shown_text(line) else ():
            if glyph.text and glyph.chance < DOUBTFUL:
                left, width = (glyph.box[1] - scan.left) * scan.way * scale, glyph.box[3] * scan.way * scale
                painter.fillRect(QRectF(row.left() + left, foot - 3, width, 3).normalized(), theme.colour("caution"))

    def _text_box(self, number: int) -> QRect:
        row = self.row(number)
        return row.adjusted(0, row.height() - self.editor.sizeHint().height(), 0, 0)

    def _layout(self, number: int) -> QTextLayout:
        layout, style, marks = QTextLayout(shown_text(self.lines[number]), self.font()), QTextCharFormat(), []
        style.setBackground(theme.colour("caution fill"))
        style.setForeground(theme.colour("caution"))
        style.setFontUnderline(True)
        for start, length in doubtful_spans(self.lines[number]):
            marks.append(mark := QTextLayout.FormatRange())
            mark.start, mark.length, mark.format = start, length, style
        layout.setFormats(marks)
        layout.beginLayout()
        layout.createLine()
        layout.endLayout()
        return layout


class PageText(LettersView):
    def __init__(self, state: State, stage: str, shared: Shared) -> None:
        super().__init__(state, stage, shared)
        self.list, self.hint, self.alike = LineList(self._correct), note(), TileGrid()
        self.editor, self.typing, self._area = self.list.editor, self.list.editor.typing, scroll_area(self.list)
        self.editor.pressed.connect(self._pressed)
        self.list.clicked.connect(self._go_to)
        self._similar: list[Passage] = []
        self._awaited: TextLine | None = None
        self._from_scratch, self._pasted = False, ""
        self.paste = button("Paste text…", self._paste, "Learn from lines or pages that were typed elsewhere.")
        self.best = button("Best line to type", self._offer_line, "Go to the line that would teach most.")
        add = button("Add pages…", lambda: state.requested.emit("add_pages"), "Add scans to this book, and read them.")
        exports = [(title, partial(self._save, *format)) for title, format in EXPORTS.items()]
        self.export = MenuButton("Save the text", lambda: exports)
        self.also = button("", self._correct_alike, "Make the same correction to the letters shown here.")
        strip = scroll_area(self.alike)
        strip.setFixedHeight(4 * self.fontMetrics().height())
        self.offer = as_widget(row(self.also, strip, stretch=strip))
        self.offer.hide()
        tools = row(stepper := ImageStepper(state), self.paste, self.best, add, self.export, stretch=stepper)
        self.setLayout(column(tools, self._area, self.offer, self.hint, margin=4, stretch=self._area))

    def refresh(self) -> None:
        run, alphabet, image = self.state.run, self.alphabet, self.state.image
        for each in (self.paste, self.best, self.export, self.list):
            each.setEnabled(self.editable)
        self.hint.setText(HINT if alphabet.vocabulary.reading else FIRST_HINT)
        if self.is_new("offer", run.corpus, alphabet.statements):
            self.stop("similar")
            self.offer.hide()
        if not alphabet.vocabulary.parsed:
            self.forget("lines")
            self.list.show_lines([], [], "The lines appear when learning has finished.")
        elif self.is_new("lines", alphabet, image):
            self.fetch("lines", lambda _: _lines_and_scans(run, alphabet, image), self._show)

    def _show(self, found: tuple[list[TextLine], list[LineScan]]) -> None:
        before = self.list.lines[self.list.current : self.list.current + 1]
        turned = self.is_new("page", self.state.run.corpus, self.state.image)
        if turned:
            self.typing.finish()
        self.list.show_lines(*found, "No text was found on this page. The tab Blocks shows what was.")
        typed = " ".join(self.editor.text().split())
        if turned or self._awaited or not before:
            self._go_to(self._awaited.number if self._awaited else 0, focus=bool(self._awaited))
            self._awaited = None
        elif self.list.lines and not self.typing.pending and shown_text(self._line) != typed:
            self._go_to(self.list.current, self.editor.cursorPosition(), focus=False)

    @property
    def _line(self) -> TextLine:
        return self.list.lines[self.list.current]

    @property
    def _text(self) -> str:
        return self.editor.text().replace(NO_NAME, UNNAMED)

    def _go_to(self, number: int, place: int = 0, length: int = 0, *, focus: bool = True) -> None:
        self.typing.finish()
        self.list.move_to(number)
        if self.list.lines:
            self.editor.setText(text := shown_text(self._line))
            self._from_scratch = not text
            reading = self.alphabet.vocabulary.reading
            self.editor.setPlaceholderText("Not read. Type it if it is text." if reading else "Type this line")
            self.editor.setCursorPosition(place)
            self.editor.cursorForward(True, length)
            box = self.list.row(self.list.current)
            self._area.ensureVisible(0, box.center().y(), 0, 2 * box.height())
            if focus:
                self.editor.setFocus()

    def _pressed(self, key: int, control: bool) -> None:
        here, place = self.list.current, self.editor.cursorPosition()
        if key in (Key.Key_Return, Key.Key_Enter) and (control or (self._from_scratch and self.editor.text())):
            self._teach()
        elif key == Key.Key_Tab:
            self.typing.finish()
            spans = ((line.number, *span) for line in self.list.lines for span in doubtful_spans(line))
            if later := next((span for span in spans if span[:2] >= (here, place)), None):
                self._go_to(*later)
            else:
                self.state.said.emit("No later letter on this page is doubtful.")
        else:
            self._go_to(here - 1 if key == Key.Key_Up else here + 1, place * (key in (Key.Key_Up, Key.Key_Down)))

    def _correct(self) -> bool:
        if not (self.editable and self.list.lines):
            return True
        run, before, line, text = self.state.run, self.alphabet, self._line, self._text
        if shown_text(line) != self.editor.text():
            self._take("Correction", proofreading.correct_line(before, line, text))
            if not self._from_scratch:
                self.fetch("similar", lambda _: _similar(run, before, line, text), self._offer)
        return True

    def _teach(self) -> None:
        text, self.typing.pending = self._text, False
        try:
            self._take("Typing a Line", proofreading.type_line(self.alphabet, self._line, text))
        except CompfeatError as error:
            self.typing.begin()
            self.state.fail(str(error))
        else:
            self._go_to(self.list.current + 1)

    def _take(self, title: str, alphabet: CuratedAlphabet) -> None:
        self.list.lines[self.list.current] = page_lines(alphabet, self._line.image)[self.list.current]
        self.edit(title, alphabet)

    def _offer(self, found: tuple[list[Passage], Tiles]) -> None:
        self._similar, count = found[0], len(found[0])
        self.also.setText(f"&Also these {count:,} like it" if count > 1 else "&Also this one like it")
        self.alike.show_sections([Section.flowing(found[1], 2 * self.fontMetrics().height())])
        self.offer.setVisible(bool(count))

    def _correct_alike(self) -> None:
        self.edit("Corrections", proofreading.state_passages(self.alphabet, self._similar))
        self.editor.setFocus()

    def _paste(self) -> None:
        text, accepted = QInputDialog.getMultiLineText(self, "Learn from typed text", PASTING, self._pasted)
        if accepted:
            self._pasted = text  # it may have been typed there, and may not be found
            pages = range(len(self.state.run.corpus))
            self.edit_slowly("Typing Lines", lambda _, alphabet, job: VOCABULARY.type_text(alphabet, text, pages, job))

    def _offer_line(self) -> None:
        def go(line: TextLine | None) -> None:
            if line is None:
                self.state.said.emit("No line has anything left to teach.")
            elif line.image == self.state.image:
                self._go_to(line.number)
            else:
                self._awaited = line
                self.state.show_image(line.image)

        alphabet = self.alphabet
        self.fetch("best", lambda _: proofreading.most_instructive_line(alphabet), go)

    def _save(self, suffix: str, kind: str) -> None:
        if path := questions.target(self, "Write the text", questions.file_name(self.state.run.name, suffix), kind):
            self.state.write_by(path, compfeat.transcribe, self.state.bare, out=path)


def _lines_and_scans(run: Run, alphabet: CuratedAlphabet, image: int) -> tuple[list[TextLine], list[LineScan]]:
    lines, turned = page_lines(alphabet, image), image in alphabet.vocabulary.turned
    boxes = [box_around(line.glyphs) for line in lines]
    edges = [left + width + MARGIN if turned else left - MARGIN for _, left, _, width in boxes]
    scans = zip(line_scans(run, image, boxes), edges, strict=True)
    return lines, [LineScan(image_of(scan), edge, -1 if turned else 1) for scan, edge in scans]


def _similar(run: Run, alphabet: CuratedAlphabet, line: TextLine, text: str) -> tuple[list[Passage], Tiles]:
    found, crops = proofreading.similar_corrections(alphabet, line, text), []
    for image in sorted({each.image for each in found})[:PAGES_SHOWN]:
        crops += line_scans(run, image, [each.box for each in found if each.image == image])
    return found, Tiles("", tuple(crops))

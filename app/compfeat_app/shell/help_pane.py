"""Help beside the work. It follows the step in view and the selection, until the user turns to another page."""

from functools import partial

from PySide6.QtCore import QEvent, QSize, Qt, QUrl
from PySide6.QtGui import QCursor, QTextCursor
from PySide6.QtWidgets import QTextBrowser, QToolTip

from compfeat_app.panels.view import View
from compfeat_app.session import steps
from compfeat_app.session.state import State
from compfeat_app.widgets import theme
from compfeat_app.widgets.basics import ComboBox, button, theme_changed, tip
from compfeat_app.widgets.layouts import column, row
from compfeat_core.help import pages
from compfeat_core.runtime.job import Job

KEYS = "keys"
WIDTH_IN_LINES, MIN_WIDTH_IN_LINES = 24, 14


class HelpPane(View):
    """A list of the pages, over the one in view."""

    ready = True

    def __init__(self, state: State, keys: str) -> None:
        """`keys` is the page that lists them."""
        super().__init__(state)
        self._keys, self._turned_to, self._page, self._to_end = keys, "", "", False
        every = pages.pages() | {KEYS: keys}
        self._topics, titles = list(every), map(pages.title_of, every.values())
        self.contents = ComboBox("All the pages.", lambda at: self.turn_to(self._topics[at]), titles, shrinks_to=8)
        self.back = button("Back", partial(self.turn_to, ""), "To the page of the step in view.")
        self.text = QTextBrowser(openLinks=False)
        self.text.document().setDocumentMargin(10)
        self.text.document().setIndentWidth(self.fontMetrics().height())
        self.text.anchorClicked.connect(lambda link: self.turn_to(link.path()))
        self.text.highlighted.connect(self._define)
        self.setLayout(column(row(self.contents, self.back, stretch=self.contents), self.text, margin=4))
        self.setMinimumWidth(MIN_WIDTH_IN_LINES * self.fontMetrics().height())

    def sizeHint(self) -> QSize:
        return QSize(WIDTH_IN_LINES, 2 * WIDTH_IN_LINES) * self.fontMetrics().height()

    def turn_to(self, topic: str) -> None:
        """A page or a term; if empty, the page of the step in view; if WORKED_EXAMPLE, the end of that."""
        self._to_end = topic == pages.WORKED_EXAMPLE
        self._turned_to = "" if self._to_end else topic
        self._follow()
        self._scroll_if_asked()

    def refresh(self) -> None:
        state = self.state
        run = state.run if state.experiment else None
        own = steps.help_topic(state) if run else pages.START
        if self.is_new("step", own) and self._page:
            self._turned_to = ""
        topic, focus = self._turned_to or own, state.figures
        self.back.setVisible(topic != own)
        self.contents.setCurrentIndex(self._topics.index(topic if topic in self._topics else pages.GLOSSARY))

        def page(_: Job) -> str:
            return self._keys if topic == KEYS else pages.with_terms_linked(pages.explanation(topic, run, focus))

        if self.is_new("page", topic, run and run.results, focus):
            self.fetch("page", page, self._show, self._show)

    def changeEvent(self, event: QEvent) -> None:
        if theme_changed(event) and self._page:
            self._set_text()

    def _show(self, page: str) -> None:
        before, self._page = self._page, page
        if page != before:
            bar = self.text.verticalScrollBar()
            place = bar.value() if pages.title_of(page) == pages.title_of(before) else 0
            self._set_text()
            bar.setValue(place)
        self._scroll_if_asked()

    def _scroll_if_asked(self) -> None:
        if self._to_end and not self.is_fetching("page"):
            self._to_end = False
            self.text.moveCursor(QTextCursor.MoveOperation.End)

    def _set_text(self) -> None:
        self.text.setMarkdown(self._page)
        cursor, unit = QTextCursor(self.text.document()), self.fontMetrics().height()
        for _ in range(self.text.document().blockCount()):
            layout = cursor.blockFormat()
            if layout.hasProperty(layout.Property.BlockQuoteLevel):  # an equation
                layout.setBackground(theme.colour("chosen"))
                layout.setLeftMargin(0)
                layout.setRightMargin(0)
                layout.setAlignment(Qt.AlignmentFlag.AlignHCenter)
            if layout.headingLevel() > 1:
                layout.setTopMargin(unit * 0.8)
            cursor.setBlockFormat(layout)
            cursor.movePosition(QTextCursor.MoveOperation.NextBlock)

    def _define(self, link: QUrl) -> None:
        QToolTip.showText(QCursor.pos(), tip(pages.glossary().get(link.path().lower(), "")), self.text)

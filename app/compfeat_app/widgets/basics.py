"""Labels, buttons and menus. Labels made here show text as typed, never as HTML."""

import html
from collections.abc import Callable, Iterable

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtGui import QFont, QMouseEvent, QPainter, QPaintEvent, QPalette, QWheelEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QLabel,
    QMenu,
    QPushButton,
    QSizePolicy,
    QStyle,
    QStyleOptionComboBox,
    QToolButton,
)

from compfeat_app.widgets import theme
from compfeat_app.widgets.pixels import fill_rounded

Slot = Callable[..., object]
"""Qt gives it as many of a signal's arguments as it takes."""
Entry = tuple[str, Callable[[], object]] | None
"""A menu's text, shown as typed, and its action. None is a separator."""


def scale_font(font: QFont, ratio: float = 1, *, bold: bool = False) -> QFont:
    font = QFont(font)
    font.setPointSizeF(font.pointSizeF() * ratio)
    font.setBold(bold)
    return font


def label(text: str = "", *, size: float = 1, bold: bool = False, muted: bool = False, wrap: bool = False) -> QLabel:
    widget = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    widget.setFont(scale_font(widget.font(), size, bold=bold))
    if muted:
        widget.setForegroundRole(QPalette.ColorRole.PlaceholderText)
    if wrap:
        widget.setMinimumWidth(40)  # a long file name must not widen the window
    return widget


def note(text: str = "", size: float = 1) -> QLabel:
    """Muted words that wrap."""
    return label(text, size=size, muted=True, wrap=True)


def placeholder(text: str = "", size: float = 1) -> QLabel:
    """A note in the middle of a pane that has nothing to show."""
    widget = note(text, size)
    widget.setAlignment(Qt.AlignmentFlag.AlignCenter)
    return widget


def html_label() -> QLabel:
    """The one kind that shows HTML. Escape the user's text for it."""
    return QLabel(textFormat=Qt.TextFormat.RichText, wordWrap=True, alignment=Qt.AlignmentFlag.AlignTop)


def show_text(widget: QLabel | QPushButton, text: str) -> None:
    """Without any text, the widget is hidden."""
    widget.setText(text)
    widget.setVisible(bool(text))


def tip(text: str) -> str:
    """A tooltip that wraps, and shows `text` as typed."""
    return f"<p>{html.escape(text).replace(chr(10), '<br>')}</p>" if text else ""


def literal(text: str) -> str:
    """For a button or a menu, which would take an ampersand for a shortcut."""
    return text.replace("&", "&&")


def adds_to_selection(event: QMouseEvent) -> bool:
    return bool(event.modifiers() & (Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.ShiftModifier))


def button(text: str, clicked: Callable[[], object], tooltip: str = "") -> QPushButton:
    widget = QPushButton(literal(text), autoDefault=False)
    widget.setToolTip(tip(tooltip))
    widget.clicked.connect(lambda: clicked())
    return widget


def check_box(text: str, clicked: Callable[[bool], object], tooltip: str) -> QCheckBox:
    widget = QCheckBox(text)
    widget.setToolTip(tip(tooltip))
    widget.clicked.connect(lambda: clicked(widget.isChecked()))
    return widget


def tool(face: str | Qt.ArrowType, tooltip: str, clicked: Callable[[], object]) -> QToolButton:
    widget = QToolButton()
    widget.setToolTip(tip(tooltip))
    widget.setAccessibleName(tooltip)
    widget.setMinimumSize(24, 24)
    widget.setText(face) if isinstance(face, str) else widget.setArrowType(face)
    widget.clicked.connect(lambda: clicked())
    return widget


def fill_menu(menu: QMenu, entries: Iterable[Entry]) -> None:
    menu.clear()
    for entry in entries:
        menu.addAction(literal(entry[0]), entry[1]) if entry else menu.addSeparator()


def timer(owner: QObject, milliseconds: int, action: Callable[[], object], *, repeats: bool = False) -> QTimer:
    """It waits to be started."""
    made = QTimer(owner, singleShot=not repeats, interval=milliseconds)
    made.timeout.connect(action)
    return made


class MenuButton(QPushButton):
    """It asks for its menu's entries each time that it is opened."""

    def __init__(self, text: str, entries: Callable[[], Iterable[Entry]], tooltip: str = "") -> None:
        super().__init__(text, autoDefault=False)
        self.setToolTip(tip(tooltip))
        self.setMenu(menu := QMenu(self))
        menu.aboutToShow.connect(lambda: fill_menu(menu, entries()))


class ElidedLabel(QLabel):
    """One line that gives way when there is no room; its tooltip has the whole."""

    def __init__(self, *, bold: bool = False) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.setFont(scale_font(self.font(), bold=bold))
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def setText(self, text: str) -> None:
        super().setText(text)
        self.setToolTip(tip(text))

    def paintEvent(self, _: QPaintEvent) -> None:
        shown = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideMiddle, self.width())
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment(), shown)


class ComboBox(QComboBox):
    """A list of choices. `chosen` hears of each index that the user picks."""

    def __init__(self, tooltip: str, chosen: Slot, texts: Iterable[str] = (), *, shrinks_to: int = 0) -> None:
        """With little room it `shrinks_to` so many letters, if that is given."""
        fit = QComboBox.SizeAdjustPolicy
        policy = fit.AdjustToMinimumContentsLengthWithIcon if shrinks_to else fit.AdjustToContents
        super().__init__(sizeAdjustPolicy=policy, minimumContentsLength=shrinks_to)
        self.setToolTip(tip(tooltip))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.addItems(list(texts))
        self.activated.connect(chosen)

    def offer(self, texts: list[str], current: int) -> None:
        if texts != [self.itemText(index) for index in range(self.count())]:
            self.clear()
            self.addItems(texts)
        self.setCurrentIndex(current)

    def paintEvent(self, _: QPaintEvent) -> None:
        """As Qt's own, but a long choice ends in an ellipsis rather than in half a letter."""
        self.initStyleOption(option := QStyleOptionComboBox())
        box = QStyle.ComplexControl.CC_ComboBox
        room = self.style().subControlRect(box, option, QStyle.SubControl.SC_ComboBoxEditField, self).width()
        option.currentText = self.fontMetrics().elidedText(self.currentText(), Qt.TextElideMode.ElideRight, room)
        with QPainter(self) as painter:
            self.style().drawComplexControl(box, option, painter, self)
            self.style().drawControl(QStyle.ControlElement.CE_ComboBoxLabel, option, painter, self)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # scrolling past a field must not change it


class PrimaryButton(QPushButton):
    """The one thing to do next. With nothing to do, it is only its words."""

    def __init__(self, text: str, clicked: Callable[[], object]) -> None:
        super().__init__(text, autoDefault=False)
        self.setMinimumHeight(32)
        self.setFont(scale_font(self.font(), 1.08, bold=True))
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.clicked.connect(lambda: clicked())

    def paintEvent(self, _: QPaintEvent) -> None:
        rest = theme.colour("accent" if self.isEnabled() else "window")
        lit = self.isEnabled() and (self.underMouse() or self.hasFocus())
        fill = rest.darker(120) if self.isDown() else rest.lighter(112) if lit else rest
        with QPainter(self) as painter:
            fill_rounded(painter, self.rect(), fill)
            painter.setPen(theme.colour("on accent" if self.isEnabled() else "muted"))
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, self.text())


def theme_changed(event: QEvent) -> bool:
    return event.type() in (QEvent.Type.PaletteChange, QEvent.Type.ApplicationPaletteChange)

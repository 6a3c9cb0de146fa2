"""Labels, buttons and boxes. Labels made here show text as typed, never as HTML."""

import html
from collections.abc import Callable
from typing import ClassVar

from PySide6.QtCore import QByteArray, QEvent, Qt
from PySide6.QtGui import QFont, QMouseEvent, QPainter, QPaintEvent, QPalette, QWheelEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QCheckBox,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QSplitter,
    QStyle,
    QStyleOptionComboBox,
    QVBoxLayout,
    QWidget,
)

from compfeat_app.widgets import theme
from compfeat_app.widgets.pixels import fill_rounded

Part = QWidget | QLayout | None
"""None is stretchable space."""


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


def tip(text: str) -> str:
    """A tooltip that wraps, and shows `text` as typed."""
    return f"<p>{html.escape(text).replace(chr(10), '<br>')}</p>" if text else ""


def literal(text: str) -> str:
    """For a button or a menu, which would take an ampersand for a shortcut."""
    return text.replace("&", "&&")


def adds_to_selection(event: QMouseEvent) -> bool:
    return bool(event.modifiers() & (Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.ShiftModifier))


def height_for_width(horizontal: QSizePolicy.Policy = QSizePolicy.Policy.Expanding) -> QSizePolicy:
    """The size policy of a widget whose height follows from its width."""
    policy = QSizePolicy(horizontal, QSizePolicy.Policy.Preferred)
    policy.setHeightForWidth(True)
    return policy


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


def row(*parts: Part, margin: int = 0, spacing: int = 6, stretch: Part | list[Part] = None) -> QBoxLayout:
    """`stretch` is the part that takes the spare room, or those that share it."""
    return _filled(QHBoxLayout(), parts, margin, spacing, stretch if isinstance(stretch, list) else [stretch])


def column(*parts: Part, margin: int = 0, spacing: int = 6, stretch: Part = None) -> QBoxLayout:
    return _filled(QVBoxLayout(), parts, margin, spacing, [stretch])


def as_widget(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def halves(left: QWidget, right: QWidget) -> QWidget:
    return as_widget(row(left, right, spacing=1, stretch=[left, right]))


def scroll_area(content: QWidget, *, paper: bool = True) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(content)
    if paper:
        area.setBackgroundRole(QPalette.ColorRole.Base)
        content.setBackgroundRole(QPalette.ColorRole.Base)
        # A bar that came and went would reflow the content, which could send it away again.
        area.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
    return area


class Splitter(QSplitter):
    """Its name is the key under which the window remembers it."""

    remembered: ClassVar[dict[str, QByteArray]] = {}

    def __init__(self, name: str, shares: dict[QWidget, int], *, vertical: bool = False) -> None:
        super().__init__(Qt.Orientation.Vertical if vertical else Qt.Orientation.Horizontal)
        self.setObjectName(name)
        self.setChildrenCollapsible(False)
        self.setHandleWidth(7)
        self._shares = list(shares.values())
        for widget in shares:
            self.addWidget(widget)
        self.reset()
        self.splitterMoved.connect(self._note_moved)
        if name in self.remembered:
            self.restoreState(self.remembered[name])

    def _note_moved(self) -> None:
        self.moved = True

    def reset(self) -> None:
        self.moved = False
        self.setSizes([10_000 * share for share in self._shares])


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
    """A list of choices. One that `shrinks` gives way when there is little room."""

    def __init__(self, tooltip: str = "", *, shrinks: bool = False) -> None:
        super().__init__()
        self.setToolTip(tip(tooltip))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        if shrinks:
            self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            self.setMinimumContentsLength(8)
        else:
            self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)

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

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.setFont(scale_font(self.font(), 1.08, bold=True))
        self.setMinimumHeight(32)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)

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


def _filled(layout: QBoxLayout, parts: tuple[Part, ...], margin: int, spacing: int, grown: list[Part]) -> QBoxLayout:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    for part in parts:
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part, stretch=part in grown)
        else:
            layout.addWidget(part, stretch=part in grown)
    return layout

"""Putting widgets in rows, columns, tabs, splitters and scroll areas."""

from collections.abc import Mapping
from typing import ClassVar

from PySide6.QtCore import QByteArray, QSettings, Qt
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QHBoxLayout,
    QLayout,
    QScrollArea,
    QSizePolicy,
    QSplitter,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

Part = QWidget | QLayout | None
"""None is stretchable space."""
Grown = Part | list[Part]
"""The part that takes the spare room, or those that share it."""


def row(*parts: Part, margin: int = 0, spacing: int = 6, stretch: Grown = None) -> QBoxLayout:
    return _fill(QHBoxLayout(), parts, margin, spacing, stretch)


def column(*parts: Part, margin: int = 0, spacing: int = 6, stretch: Grown = None) -> QBoxLayout:
    return _fill(QVBoxLayout(), parts, margin, spacing, stretch)


def as_widget(part: QWidget | QLayout) -> QWidget:
    if isinstance(part, QWidget):
        return part
    widget = QWidget()
    widget.setLayout(part)
    return widget


def halves(left: QWidget, right: QWidget) -> QWidget:
    return as_widget(row(left, right, spacing=1, stretch=[left, right]))


def scroll_area(part: QWidget | QLayout, *, paper: bool = True) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(content := as_widget(part))
    if paper:
        area.setBackgroundRole(QPalette.ColorRole.Base)
        content.setBackgroundRole(QPalette.ColorRole.Base)
        # A bar that came and went would reflow the content, which could send it away again.
        area.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
    return area


class Tabs(QTabWidget):
    """Pages by their titles."""

    def __init__(self, pages: Mapping[str, QWidget]) -> None:
        super().__init__()
        for title, page in pages.items():
            self.addTab(page, title)

    def offer(self, page: QWidget, offered: object) -> None:
        """Show or hide a page's tab."""
        self.setTabVisible(self.indexOf(page), bool(offered))


class Splitter(QSplitter):
    """Where the user leaves it is remembered, under its name."""

    profile: ClassVar[QSettings]

    def __init__(self, name: str, shares: dict[QWidget | QLayout, int], *, vertical: bool = False) -> None:
        orientation = Qt.Orientation.Vertical if vertical else Qt.Orientation.Horizontal
        super().__init__(orientation, childrenCollapsible=False, handleWidth=7)
        self.setObjectName(name)
        self._shares, self._key = list(shares.values()), f"layout/{name}"
        for part in shares:
            self.addWidget(as_widget(part))
        self.reset()
        self.splitterMoved.connect(self._remember)
        if isinstance(remembered := self.profile.value(self._key), QByteArray):
            self.restoreState(remembered)

    def reset(self) -> None:
        self.setSizes([10_000 * share for share in self._shares])

    def _remember(self) -> None:
        self.profile.setValue(self._key, self.saveState())


def height_for_width(horizontal: QSizePolicy.Policy = QSizePolicy.Policy.Expanding) -> QSizePolicy:
    """The size policy of a widget whose height follows from its width."""
    policy = QSizePolicy(horizontal, QSizePolicy.Policy.Preferred)
    policy.setHeightForWidth(True)
    return policy


def _fill(layout: QBoxLayout, parts: tuple[Part, ...], margin: int, spacing: int, stretch: Grown) -> QBoxLayout:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    grown = stretch if isinstance(stretch, list) else [stretch]
    for part in parts:
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part, stretch=part in grown)
        else:
            layout.addWidget(part, stretch=part in grown)
    return layout

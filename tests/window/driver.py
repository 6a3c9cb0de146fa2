"""Using the window as a person does: by clicks and keys on what is in sight."""

import re
from fnmatch import fnmatchcase

from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QEnterEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QLabel,
    QLineEdit,
    QScrollArea,
    QSlider,
    QTabBar,
    QWidget,
)

from compfeat_app.session.steps import STEPS
from compfeat_app.widgets.pane import PaneButton
from compfeat_app.widgets.plot_pane import PlotPane

LEFT, PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
PATIENCE_MS = 180_000  # the first run may have to compile


def _words(button):
    return button.text().replace("&", "").replace("\n", " ")


class Driver:
    def __init__(self, window, qtbot):
        self.window, self.state, self.qtbot = window, window.state, qtbot

    def until(self, condition):
        def faults():
            return [notice.text for notice in self.window.banner.notices if "has a fault" in notice.text]

        self.qtbot.waitUntil(lambda: bool(condition() or faults()), timeout=PATIENCE_MS)
        assert not faults() or condition(), faults()

    def settle(self):
        """Wait until nothing is running, and nothing more starts."""
        for _ in range(2):
            self.until(lambda: self.state.jobs.idle)
            QTest.qWait(15)
        self.until(lambda: self.state.jobs.idle and not PlotPane._waiting)

    def find(self, kind, within=None):
        (found,) = [each for each in (within or self.window).findChildren(kind) if each.isVisible()]
        return found

    def click(self, widget, point=None, modifier=PLAIN):
        self.unfold(widget)
        assert widget.isVisible()
        assert widget.isEnabled()
        QTest.mouseClick(widget, LEFT, modifier, point or widget.rect().center())

    def unfold(self, widget):
        if isinstance(widget, PaneButton):
            QApplication.sendEvent(widget.parent(), QEnterEvent(QPointF(), QPointF(), QPointF()))
        form = self.window.sidebar.form
        if form.isAncestorOf(widget) and not widget.isVisible() and not form.advanced.isChecked():
            self.click(form.advanced)

    def sample(self, title):
        self.menu("Add a Sample", title)

    def press(self, text, within=None):
        buttons = (within or self.window).findChildren(QAbstractButton)
        named = [each for each in buttons if _words(each) == text]
        if not any(each.isVisible() for each in named):
            for each in named:
                self.unfold(each)
        (button,) = [each for each in named if each.isVisible()]
        self.click(button, QPoint(8, button.height() // 2))

    def tab(self, title):
        for bar in self.window.findChildren(QTabBar):
            for index in range(bar.count() if bar.isVisible() else 0):
                if bar.tabText(index) == title:
                    self.click(bar, bar.tabRect(index).center())
                    return self.settle()
        raise AssertionError(f"no tab called {title} is in sight")

    def step(self, name):
        listing = self.window.sidebar.listing
        if not listing.steps[name].isVisible():
            listing.aims.activated.emit(listing.aims.findText(STEPS[name].aim))
        if listing.steps[name].isVisible():
            self.click(listing.steps[name])
        else:
            self.menu("View", STEPS[name].title)
        self.settle()

    def run(self):
        self.click(self.window.sidebar.run)
        self.settle()

    def choose(self, box, text):
        self.click(box)
        view, index = box.view(), box.model().index(box.findText(text), 0)
        assert index.isValid(), f"{text} is not offered"
        view.scrollTo(index)
        QTest.qWait(QApplication.doubleClickInterval() + 20)  # until then, a list takes a click for the opening one
        QTest.mouseMove(view.viewport(), view.visualRect(index).center())
        QTest.mouseClick(view.viewport(), LEFT, PLAIN, view.visualRect(index).center())
        assert box.currentText() == text
        self.settle()

    def choose_from(self, menu, text):
        menu.popup(self.window.mapToGlobal(QPoint(50, 50)))
        (action,) = [each for each in menu.actions() if fnmatchcase(each.text().replace("&", ""), text)]
        assert action.isEnabled()
        QTest.mouseClick(menu, LEFT, PLAIN, menu.actionGeometry(action).center())

    def menu(self, title, text):
        self.choose_from(self.window.menus.menus[title], text)

    def tile(self, grid, item, modifier=PLAIN):
        centre = grid.place_of(item).center().toPoint()
        area = grid.parentWidget().parentWidget()
        if isinstance(area, QScrollArea):
            area.ensureVisible(centre.x(), centre.y())
        self.click(grid, centre, modifier)
        self.settle()

    def type(self, field, text):
        self.unfold(field)
        field.setFocus()
        field.selectAll()
        QTest.keyClicks(field, text)
        QTest.keyClick(field, Qt.Key.Key_Return)

    def set(self, name, text):
        form = self.window.sidebar.form
        self.type(form.fields[name], text)

    def shortcut(self, key, modifier=Qt.KeyboardModifier.ControlModifier):
        self.window.activateWindow()
        self.until(self.window.isActiveWindow)
        QTest.keyClick(self.window, key, modifier)

    def texts(self):
        return "\n".join(each.text() for each in self.window.findChildren(QLabel) if each.isVisible())

    def controls(self):
        """The words on all that can be pressed or edited, tabs and links too, but for menus and scroll bars."""
        found = []
        for widget in self.window.centralWidget().findChildren(QWidget):
            if not widget.isVisible() or isinstance(widget.parent(), QTabBar | QComboBox | QAbstractSpinBox):
                continue
            if isinstance(widget, QTabBar):
                found += [widget.tabText(index) for index in range(widget.count()) if widget.isTabVisible(index)]
            elif isinstance(widget, QComboBox):
                found.append(widget.currentText())
            elif isinstance(widget, QLabel):
                found += re.findall(r"<a .*?>(.*?)</a>", widget.text())
            elif widget is self.window.sidebar.run and not widget.isEnabled():
                continue  # it is then only a word
            elif isinstance(widget, QAbstractButton | QAbstractSpinBox | QLineEdit | QSlider):
                found.append(getattr(widget, "text", str)() or widget.accessibleName())
        return found

    def statuses(self):
        return [self.window.sidebar.steps[name].status for name in ("images", "patches", "em", "compositions")]

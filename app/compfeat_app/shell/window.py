"""The main window. It only lays the panels out and wires the parts together."""

from PySide6.QtCore import QByteArray, QMargins, QSize, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QGuiApplication
from PySide6.QtWidgets import QDockWidget, QMainWindow, QProgressBar, QScrollArea, QStackedWidget, QWidget

from compfeat_app.panels.catalogue import WATCHERS
from compfeat_app.panels.notices import Banner
from compfeat_app.session.documents import Documents
from compfeat_app.session.preferences import Profile
from compfeat_app.session.runner import Runner
from compfeat_app.session.state import State
from compfeat_app.shell.commands import Commands
from compfeat_app.shell.help_pane import HelpPane
from compfeat_app.shell.menus import Menus
from compfeat_app.shell.sidebar import Sidebar
from compfeat_app.shell.welcome import Welcome
from compfeat_app.shell.workspace import Workspace
from compfeat_app.widgets import theme
from compfeat_app.widgets.basics import label
from compfeat_app.widgets.layouts import Splitter, as_widget, column, row
from compfeat_app.widgets.typed_text import finish_typing
from compfeat_core.runtime.job import Progress

PREFERRED_SIZE = QSize(1560, 940)
FRAME = QMargins(10, 50, 10, 10)
"""Room for the title bar and borders, whose size is not known until the window is shown."""
PROGRESS_STEPS, MESSAGE_MS = 1000, 12_000


class Window(QMainWindow):
    """The start page until an experiment is open, and then the sidebar and the step in view."""

    def __init__(self, profile: Profile) -> None:
        theme.apply(profile.preferences.theme)  # a window that is not yet shown would miss a later change
        super().__init__()
        self.profile, self.state = profile, (state := State(self))
        self._leaving = False
        state.changed.connect(self._refresh)  # first, so that hidden panels are not refreshed for nothing
        self.runner = Runner(state)
        self.documents = Documents(self, state, self.runner, profile)
        self.commands = Commands(self, state, self.runner, profile)
        self.commands.prefer()
        self.watchers = [watcher(state) for watcher in WATCHERS]
        self.menus, Splitter.profile = Menus(self), profile
        self.banner, self.help = Banner(state), QDockWidget("Help")
        self.help.setObjectName("help")
        self.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, self.help)
        self.help.hide()
        self._make_panels()
        self.task, self.bar = label(), QProgressBar(textVisible=False)
        self.bar.setFixedSize(200, 12)
        self.statusBar().setContentsMargins(4, 0, 8, 0)
        for widget in (self.task, self.bar):
            self.statusBar().addPermanentWidget(widget)

        state.said.connect(lambda text: self.statusBar().showMessage(text, MESSAGE_MS))
        state.requested.connect(lambda name: self.menus.actions[name].trigger())
        state.help_asked.connect(self._show_help)
        self.commands.text_resized.connect(self._remake_panels)
        state.run_asked.connect(self.runner.add_and_run)
        self.runner.started.connect(self.banner.clear)
        self.runner.progressed.connect(self._show_progress)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._follow_system_theme)
        self.setAcceptDrops(True)
        if not (isinstance(geometry := profile.value("layout/window"), QByteArray) and self.restoreGeometry(geometry)):
            self._reset_size()
        self._show_progress(Progress(""), "")
        self._refresh()

    def reset_layout(self) -> None:
        self.profile.remove("layout")
        for splitter in self.findChildren(Splitter):
            splitter.reset()
        self.showNormal()
        self._reset_size()

    def toggle_help(self) -> None:
        self.help.hide() if self.help.isVisible() else self._show_help("")

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.documents.bring([url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()])

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._leaving:
            self.documents.after_confirming(self._leave)
        if not self._leaving:  # the user said no, or it is being saved first
            event.ignore()
            return
        self.state.jobs.shut_down()
        self.documents.recovery.discard()
        self.profile.setValue("layout/window", self.saveGeometry())
        self.profile.sync()

    def _make_panels(self) -> None:
        state = self.state
        self.welcome = Welcome(state, self.runner, self.documents, self.profile, self.menus.menus["Add a Sample"])
        self.sidebar = Sidebar(state, self.runner)
        self.workspace = Workspace(state, self.runner)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.welcome)
        self._pages.addWidget(as_widget(row(self.sidebar, self.workspace, spacing=4)))
        pages: QWidget = self._pages
        if self.profile.preferences.text_size > 100:  # they may no longer fit the screen
            pages = QScrollArea(widgetResizable=True)
            pages.setWidget(self._pages)
        self.setCentralWidget(as_widget(column(self.banner, pages, spacing=0, stretch=pages)))
        self.help_pane = HelpPane(state, self.menus.keys_page())
        self.help.setWidget(self.help_pane)

    def _remake_panels(self) -> None:
        """They only show the state, so nothing is lost."""
        finish_typing(self)
        for old in (self._pages, self.help_pane):
            old.hide()
            old.deleteLater()
        self._make_panels()
        self._refresh()

    def _show_help(self, topic: str) -> None:
        self.help.show()
        self.help_pane.turn_to(topic)

    def _leave(self) -> None:
        self._leaving = True
        self.close()  # does nothing if we are inside closeEvent

    def _refresh(self) -> None:
        opened, path = self.state.experiment is not None, self.documents.path
        self._pages.setCurrentIndex(opened)
        name = (path.name if path else "Untitled").replace("[*]", "[*][*]")
        self.setWindowTitle(f"{name}[*] — Compfeat" if opened else "Compfeat[*]")
        self.setWindowModified(opened and self.documents.modified)
        self.menus.refresh()

    def _show_progress(self, report: Progress, time_left: str) -> None:
        self.task.setText(f"{report.task}, {time_left}" if time_left else report.task)
        self.bar.setVisible(bool(report.task))
        self.bar.setMaximum(PROGRESS_STEPS if report.total else 0)
        self.bar.setValue(round(PROGRESS_STEPS * report.done / (report.total or 1)))

    def _follow_system_theme(self) -> None:
        self.commands.prefer()

    def _reset_size(self) -> None:
        room = self.screen().availableSize()
        self.resize(size := PREFERRED_SIZE.boundedTo(room.shrunkBy(FRAME)))
        if size != PREFERRED_SIZE:
            self.setWindowState(Qt.WindowState.WindowMaximized)

"""Opening the window."""

import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from compfeat_app.cli.progress import ending_signals
from compfeat_app.shell import system_libraries
from compfeat_core.errors import CompfeatError

if TYPE_CHECKING:
    from compfeat_app.shell.window import Window

SWITCH_SECONDS = 0.001 if sys.platform == "win32" else 0.0002
"""Painting lets go of the interpreter hundreds of times, and waits this long to get it back.

Windows waits in whole milliseconds, so under one its threads would spin.
"""
WARM_UP_MS = 150


def open_window(paths: Sequence[str]) -> int:
    _check_system()
    from PySide6.QtCore import QStandardPaths, QTimer
    from PySide6.QtWidgets import QApplication

    from compfeat_app.session.memory import share_one_heap

    share_one_heap()
    application = QApplication(["compfeat"])
    application.setApplicationName("Compfeat")
    folder = os.environ.get("COMPFEAT_HOME") or QStandardPaths.writableLocation(
        QStandardPaths.StandardLocation.AppLocalDataLocation
    )
    window = start(Path(folder))
    for number in ending_signals():
        signal.signal(number, lambda *_: application.exit(130))  # like a crash, it leaves the work recoverable
    QTimer.singleShot(0, lambda: window.documents.bring(paths))
    if paths:
        QTimer.singleShot(0, window.documents.offer_recovery)
    status = application.exec()
    window.state.jobs.shut_down()
    return status


def start(profile_folder: Path) -> "Window":
    """Show the window, and set the interpreter up for it. There must be a QApplication."""
    from PySide6.QtCore import QTimer
    from PySide6.QtGui import QGuiApplication, QIcon

    import compfeat_resources
    from compfeat_app.session.jobs import plain_message
    from compfeat_app.session.memory import GarbageCollector
    from compfeat_app.session.preferences import Profile
    from compfeat_app.shell.window import Window

    sys.setswitchinterval(SWITCH_SECONDS)
    QGuiApplication.setWindowIcon(QIcon(str(Path(compfeat_resources.__file__).parent / "icons" / "compfeat.svg")))
    window = Window(Profile(profile_folder))
    GarbageCollector(window.state.jobs)

    def show_error(_: object, error: BaseException, __: object) -> None:
        window.state.fail(plain_message(error))
        sys.last_traceback = error.__traceback__ = None  # its frames would keep an experiment alive

    sys.excepthook = show_error
    window.workspace.build_ahead()
    window.show()
    QTimer.singleShot(WARM_UP_MS, window.runner.warm_up)
    return window


def _check_system() -> None:
    platforms = system_libraries.qt_platforms()
    if sys.platform.startswith("linux") and not platforms:
        raise CompfeatError(
            "There is no display to open the window on; `compfeat --help` lists what works without one."
        )
    if missing := system_libraries.missing(platforms):
        raise CompfeatError(system_libraries.advice(missing))

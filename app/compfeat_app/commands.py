"""What the menus do, beyond files and running."""

from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QDialog, QMessageBox, QWidget

from compfeat_app import steps, theme
from compfeat_app.dialogs import questions
from compfeat_app.dialogs.export import DRAWING, ExportDialog
from compfeat_app.dialogs.preferences import PreferencesDialog
from compfeat_app.panels.view import View
from compfeat_app.preferences import Preferences, Profile
from compfeat_app.runner import Runner
from compfeat_app.state import State
from compfeat_core import api
from compfeat_core.errors import CompfeatError
from compfeat_core.job import Job
from compfeat_core.pipeline.command import command_line

ABOUT = (
    "<h3>Compfeat {version}</h3><p>A laboratory for the structure of images.</p>"
    "<p>It implements the compositional feature detectors of Harrison (2005), <i>Discovering Compositional "
    "Structure</i>, chapter 3, and the gray-level models of Williams (2018), <i>Beyond ICA</i>.</p>"
    "<p>The samples' credits are in CREDITS.tsv, beside the samples.</p>"
)


class Commands(QObject):
    text_resized = Signal()

    def __init__(self, window: QWidget, state: State, runner: Runner, profile: Profile) -> None:
        super().__init__(state)
        self._window, self._state, self._runner, self._profile = window, state, runner, profile
        self.dialog: QDialog | None = None

    def open_folder(self) -> None:
        if folder := questions.folder(self._window, "Open a folder of images"):
            self._runner.add_images([folder])

    def open_files(self) -> None:
        if files := questions.files(self._window, "Open images"):
            self._runner.add_images(files)

    def duplicate_run(self) -> None:
        self._state.add_run(replace(self._state.run))

    def rename_run(self) -> None:
        if name := questions.text(self._window, "Rename the run", "Name", self._state.run.name):
            self._state.update_run(self._state.active, name=name)

    def remove_run(self) -> None:
        run = self._state.run
        if len(run.results) < 2 or questions.confirm(self._window, f"Remove {run.name} and its results?"):
            self._runner.abandon()
            self._state.remove_run(self._state.active)

    def copy_command(self) -> None:
        try:
            line = command_line(self._state.run, steps.stage_of(self._state))
        except CompfeatError as error:
            self._state.fail(str(error))
        else:
            QGuiApplication.clipboard().setText(line)
            self._state.said.emit(f"Copied: {line}")

    def export(self) -> None:
        state, stage = self._state, steps.stage_of(self._state)
        state.tidy_focus(stage)
        in_view = [view.figure_name for view in self._window.findChildren(View) if view.isVisible() and view.ready]
        own = [kind.name for kind in stage.figures(state.run)] if state.run.coherent(stage.name) else []
        self._open(ExportDialog(self._window, state, next(filter(None, [*in_view, *own]), "")))

    def write_report(self) -> None:
        state, run = self._state, self._state.run
        path = questions.target(
            self._window, "Write the report", Path(questions.file_name(run.name) + " report.pdf"), "PDF (*.pdf)"
        )
        if path is None:
            return

        def work(job: Job) -> None:
            with DRAWING:
                api.export(run, "report", path, job=job, force=True)  # the file dialog has asked

        state.write(path, work)

    def preferences(self) -> None:
        self._open(PreferencesDialog(self._window, self._profile, self.prefer))

    def prefer(self, **changes: Any) -> None:
        """Save the changes, if any, and put all the preferences into effect."""
        self._profile.prefer(**changes)
        preferences, jobs = self._profile.preferences, self._state.jobs
        jobs.threads, jobs.scheduler = preferences.threads, preferences.scheduler.strip()
        if not changes or "theme" in changes:
            theme.apply(preferences.theme)
        if theme.size_text(preferences.text_size):
            self.text_resized.emit()

    def resize_text(self, steps: int) -> None:
        option = Preferences.declared()["text_size"]
        self.prefer(text_size=min(max(self._profile.preferences.text_size + 20 * steps, option.low), option.high))

    def about(self) -> None:
        self._open(
            QMessageBox(
                QMessageBox.Icon.NoIcon,
                "About Compfeat",
                ABOUT.format(version=version("compfeat")),
                parent=self._window,
            )
        )

    def _open(self, dialog: QDialog) -> None:
        """A dialog is freed when it closes. Work that it began must not count on it afterwards."""

        def free() -> None:
            self.dialog = None if self.dialog is dialog else self.dialog
            dialog.deleteLater()

        self.dialog = dialog
        dialog.finished.connect(free)
        dialog.open()

"""What the menus do, beyond files and running."""

from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QPoint, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QDialog, QMenu, QMessageBox, QWidget

import compfeat_core as compfeat
from compfeat_app.dialogs import questions
from compfeat_app.dialogs.export import ExportDialog
from compfeat_app.dialogs.methods import MethodsDialog
from compfeat_app.dialogs.plate_editor import panel_in_view, plate_entries
from compfeat_app.dialogs.preferences import PreferencesDialog
from compfeat_app.panels.view import View
from compfeat_app.session import steps
from compfeat_app.session.jobs import Task
from compfeat_app.session.preferences import Preferences, Profile
from compfeat_app.session.runner import Runner
from compfeat_app.session.state import State
from compfeat_app.shell.desktop import add_to_menu
from compfeat_app.widgets import theme
from compfeat_app.widgets.basics import fill_menu
from compfeat_core.api.read import with_pages
from compfeat_core.figures.files import PICTURES
from compfeat_core.images.runs import applied_run
from compfeat_core.pipeline import stages
from compfeat_core.presentation import presenter_of
from compfeat_core.presentation.catalogue import figure_spec
from compfeat_core.presentation.command_line import command_line
from compfeat_core.presentation.plates import plate_name
from compfeat_core.storage.hand_work import hand_work_of
from compfeat_core.text import format_count

ABOUT = (
    "<h3>Compfeat {version}</h3><p>A laboratory for the structure of images.</p>"
    "<p>It implements the compositional feature detectors of Harrison (2005), <i>Discovering Compositional "
    "Structure</i>, chapter 3, and the gray-level models of Williams (2018), <i>Beyond ICA</i>.</p>"
    "<p>The samples' credits are in CREDITS.tsv, beside the samples.</p>"
)


class Commands(QObject):
    """Each public method is an entry of a menu."""

    text_resized = Signal()

    def __init__(self, window: QWidget, state: State, runner: Runner, profile: Profile) -> None:
        super().__init__(state)
        self._window, self._state, self._runner, self._profile = window, state, runner, profile
        self.dialog: QDialog | None = None
        self.pane_menu = QMenu(window)
        state.pane_chosen.connect(self._offer_pane)
        state.closing.connect(self.pane_menu.close)

    def open_folder(self) -> None:
        if folder := questions.folder(self._window, "Open a folder of images"):
            self._runner.add_images([folder])

    def open_files(self) -> None:
        if files := questions.files(self._window, "Open images"):
            self._runner.add_images(files)

    def apply(self) -> None:
        if folder := questions.folder(self._window, "Apply what was learned to a folder of images"):
            self._runner.add_applied(applied_run(self._state.run, [folder]))

    def add_pages(self) -> None:
        if paths := questions.files(self._window, "Add pages to this run"):
            with self._state.showing_errors():
                run = with_pages(self._state.run, paths)
                self._state.update_run(self._state.active, paths=run.paths, results=run.results)
                self._runner.run()

    def binarize(self) -> None:
        run = replace(self._state.run, settings=self._state.run.settings_that_made(stages()[0].name))
        if folder := questions.folder(self._window, "Write the binarized images into a folder"):
            self._state.write_by(folder, compfeat.binarize, run, out=folder)

    def duplicate_run(self) -> None:
        self._state.add_run(replace(self._state.run))

    def rename_run(self) -> None:
        if name := questions.text(self._window, "Rename the run", "Name", self._state.run.name):
            self._state.update_run(self._state.active, name=name)

    def remove_run(self) -> None:
        run = self._state.run
        by_hand = ", with what you made by hand" * bool(hand_work_of(run))
        question = f"Remove {run.name} and its results{by_hand}?"
        if (len(run.results) < 2 and not by_hand) or questions.confirm(self._window, question):
            self._runner.abandon()
            self._state.remove_run(self._state.active)

    def copy_command(self) -> None:
        with self._state.showing_errors():
            line = command_line(self._state.run, steps.stage_of(self._state))
            QGuiApplication.clipboard().setText(line)
            self._state.said.emit(f"Copied: {line}")

    def export(self) -> None:
        state, stage = self._state, steps.stage_of(self._state)
        state.tidy_focus(stage)
        in_view = [view.figure_name for view in self._window.findChildren(View) if view.isVisible() and view.ready]
        own = [spec.name for spec in presenter_of(stage).figures(state.run)] if state.run.coherent(stage.name) else []
        self._export(next(filter(None, [*in_view, *own]), ""))

    def plates(self) -> None:
        self._export(plate_name(len(self._state.plates) - 1))

    def methods(self) -> None:
        self._open(MethodsDialog(self._window, self._state.run))

    def write_report(self) -> None:
        suggestion = questions.file_name(self._state.run.name, " report.pdf")
        if path := questions.target(self._window, "Write the report", suggestion, "PDF"):
            self._state.write_by(path, compfeat.export, self._state.experiment, "report", path)

    def export_all(self) -> None:
        """In the format that was last chosen for a picture."""
        state, last = self._state, self._profile.export_format
        experiment, other, format = state.experiment, state.other, (last if last in PICTURES else ".pdf")[1:]
        if not (experiment and (name := questions.folder(self._window, f"Export every figure as {format.upper()}"))):
            return
        folder, names = Path(name), compfeat.figure_names(experiment, against=other)
        there = sum((folder / f"{each}.{format}").exists() for each in names)
        if not there or questions.confirm(self._window, f"Replace {format_count(there, 'file')} in {folder.name}?"):
            state.write_by(folder, compfeat.export, experiment, "all", folder, against=other, format=format)

    def preferences(self) -> None:
        self._open(PreferencesDialog(self._window, self._profile, self.prefer))

    def prefer(self, **changes: Any) -> None:
        """Save the changes, if any, and put all the preferences into effect."""
        self._profile.prefer(**changes)
        preferences = self._profile.preferences
        self._state.jobs.resources = {"threads": preferences.threads, "scheduler": preferences.scheduler.strip()}
        if not changes or "theme" in changes:
            theme.apply(preferences.theme)
        if theme.size_text(preferences.text_size):
            self.text_resized.emit()

    def resize_text(self, steps: int) -> None:
        option = Preferences.declared()["text_size"]
        self.prefer(text_size=min(max(self._profile.preferences.text_size + 20 * steps, option.low), option.high))

    def add_to_menu(self) -> None:
        self._state.jobs.start("desktop", Task(work=lambda _: add_to_menu(), done=self._state.said.emit))

    def about(self) -> None:
        text = ABOUT.format(version=version("compfeat"))
        self._open(QMessageBox(QMessageBox.Icon.NoIcon, "About Compfeat", text, parent=self._window))

    def _export(self, figure: str, pane: int = 0) -> None:
        self._open(ExportDialog(self._window, self._state, self._profile, figure, pane))

    def _offer_pane(self, figure: str, pane: int, place: QPoint) -> None:
        state = self._state
        state.tidy_focus(steps.stage_of(state))
        with state.showing_errors():
            spec = figure_spec(figure, state.run, state.other)
            plates = plate_entries(state, panel_in_view(state, spec, pane), state.said.emit)
            fill_menu(self.pane_menu, [("Export This Pane…", partial(self._export, figure, pane)), *plates])
            self.pane_menu.popup(place)

    def _open(self, dialog: QDialog) -> None:
        """A dialog is freed when it closes. Work that it began must not count on it afterwards."""

        def free() -> None:
            self.dialog = None if self.dialog is dialog else self.dialog
            dialog.deleteLater()

        self.dialog = dialog
        dialog.finished.connect(free)
        dialog.open()

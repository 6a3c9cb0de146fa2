"""The menus, as data."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu

from compfeat_app.panels.catalogue import PANEL_KEYS, RUN_COMMANDS, SAMPLE_TITLES
from compfeat_app.session.history import Edit
from compfeat_app.session.steps import STEPS
from compfeat_app.shell.help_pane import KEYS
from compfeat_app.widgets.basics import fill_menu, literal
from compfeat_app.widgets.typed_text import finish_typing
from compfeat_core.help.pages import GLOSSARY, START
from compfeat_core.pipeline import goal, stages

if TYPE_CHECKING:
    from compfeat_app.shell.window import Window

Key = QKeySequence.StandardKey
OTHER_KEYS = {
    "Ctrl+1, Ctrl+2, …": "The steps in the sidebar",
    "Arrows": "The next glyph in a grid, or the next image on a picture",
    "Ctrl-click": "Select several",
    "Wheel, + and −": "Zoom",
    "Double click, or 0": "Show the whole picture",
    **PANEL_KEYS,
}


@dataclass(frozen=True)
class Command:
    """An entry of a menu. It is enabled while `when` is true."""

    name: str
    text: str
    do: Callable[[], object]
    keys: str | Key = ""
    when: Callable[[], object] = lambda: True
    subject: Callable[[], str] | None = None
    """What it would act on now, to follow its text."""


Entries = list["Command | tuple[str, Entries] | None"]
"""None is a separator."""


def declare_menus(window: "Window") -> dict[str, Entries]:
    """The entries under each title of the menu bar."""
    state, runner, documents, commands = window.state, window.runner, window.documents, window.commands

    def opened() -> bool:
        return state.experiment is not None

    def loaded() -> bool:
        return state.has_images

    def idle_and(condition: Callable[[], bool]) -> Callable[[], bool]:
        return lambda: condition() and not runner.busy

    def can_apply() -> bool:
        return opened() and any(stage.can_apply(state.run) for stage in stages())

    def can_go_on() -> bool:
        return opened() and not runner.busy and not state.run.learned and state.run.coherent(goal().name)

    def stepping(name: str, text: str, do: Callable[[], None], key: Key, edits: Callable[[], list[Edit]]) -> Command:
        return Command(
            name, text, do, key, lambda: state.can_restore(edits()), lambda: edits()[-1].title if edits() else ""
        )

    samples: Entries = [
        Command(path, title, partial(runner.add_images, [path])) for path, title in SAMPLE_TITLES.items()
    ]
    adding: Entries = [
        Command("open_folder", "Add a &Folder of Images…", commands.open_folder, "Ctrl+Shift+O"),
        Command("open_files", "Add &Image Files…", commands.open_files),
        ("Add a Sa&mple", samples),
    ]
    themes: Entries = [
        Command(f"theme_{choice}", text, partial(commands.prefer, theme=choice))
        for choice, text in (("system", "Follow the &System"), ("light", "&Light"), ("dark", "&Dark"))
    ]
    return {
        "&File": [
            Command("new", "&New Experiment", documents.new, Key.New, opened),
            Command("open", "&Open Experiment…", documents.choose, Key.Open),
            ("Open &Recent", []),
            None,
            *adding,
            Command("relink", "Re&link Moved Images…", documents.relink, when=idle_and(loaded)),
            None,
            Command("save", "&Save", documents.save, Key.Save, opened),
            Command("save_as", "Save &As…", documents.save_as, "Ctrl+Shift+S", opened),
            None,
            Command("export", "&Export a Figure…", commands.export, "Ctrl+E", loaded),
            Command("plates", "Pla&tes…", commands.plates, when=lambda: loaded() and state.plates),
            Command("export_all", "Export Every Fi&gure…", commands.export_all, when=loaded),
            Command("binarize", "Write the &Binarized Images…", commands.binarize, when=loaded),
            Command("report", "Write a &PDF Report…", commands.write_report, when=loaded),
            Command("methods", "Met&hods and References…", commands.methods, when=loaded),
            None,
            Command("quit", "&Quit", window.close, "Ctrl+Q"),
        ],
        "&Edit": [
            stepping("undo", "&Undo", state.undo, Key.Undo, lambda: state.history.past),
            stepping("redo", "&Redo", state.redo, Key.Redo, lambda: state.history.future),
            None,
            Command("copy_command", "Copy as &Command", commands.copy_command, "Ctrl+Shift+C", opened),
            None,
            Command("preferences", "&Preferences…", commands.preferences, "Ctrl+,"),
        ],
        "&Run": [
            Command("run", "&Run", runner.run, "Ctrl+R", runner.wanted),
            Command("cancel", "&Cancel All Runs", runner.cancel, "Ctrl+.", lambda: runner.busy),
            *(
                Command(name, text, partial(do, state, runner), keys, can_go_on)
                for name, (text, keys, do) in RUN_COMMANDS.items()
            ),
            Command("reload", "Read the Images A&gain", runner.reload, when=idle_and(opened)),
            None,
            *adding,
            Command("add_pages", "Add &Pages to This Run…", commands.add_pages, when=idle_and(loaded)),
            Command("duplicate", "&Duplicate This Run", commands.duplicate_run, "Ctrl+D", opened),
            Command("apply", "&Apply What It Learned to a Folder…", commands.apply, when=can_apply),
            Command("rename", "Re&name This Run…", commands.rename_run, when=opened),
            Command("remove", "Remo&ve This Run", commands.remove_run, when=idle_and(opened)),
        ],
        "&View": [
            *(Command(f"step_{key}", step.title, partial(state.show, key), when=opened) for key, step in STEPS.items()),
            None,
            Command("previous_image", "&Previous Image", partial(state.turn_image, -1), "Alt+Left", loaded),
            Command("next_image", "&Next Image", partial(state.turn_image, 1), "Alt+Right", loaded),
            None,
            ("&Theme", themes),
            Command("larger", "&Larger Text", partial(commands.resize_text, 1), "Ctrl+Shift+Up"),
            Command("smaller", "&Smaller Text", partial(commands.resize_text, -1), "Ctrl+Shift+Down"),
            Command("reset_layout", "&Reset the Layout", window.reset_layout),
        ],
        "&Help": [
            Command("help", "&Help on This Step", window.toggle_help, "F1"),
            Command("start", "&Where to Start", partial(state.help_asked.emit, START)),
            Command("glossary", "&Glossary", partial(state.help_asked.emit, GLOSSARY)),
            Command("keys", "&Keys", partial(state.help_asked.emit, KEYS)),
            None,
            Command("desktop", "Add to the Desktop &Menu", commands.add_to_menu, when=lambda: sys.platform == "linux"),
            Command("about", "&About Compfeat", commands.about),
        ],
    }  # fmt: skip


class Menus:
    """Qt's menus and actions, made from their declaration."""

    def __init__(self, window: "Window") -> None:
        self.actions: dict[str, QAction] = {}
        self.menus: dict[str, QMenu] = {}
        self._window, self._commands = window, list[Command]()
        for title, entries in declare_menus(window).items():
            self._fill(window.menuBar().addMenu(title), entries)
        self.menus["Open Recent"].aboutToShow.connect(self._list_recent)

    def refresh(self) -> None:
        for command in self._commands:
            self.actions[command.name].setEnabled(bool(command.when()))
            if command.subject:
                self.actions[command.name].setText(f"{command.text} {literal(command.subject())}".strip())

    def keys_page(self) -> str:
        """As Markdown, in this system's own names for the keys."""
        native = QKeySequence.SequenceFormat.NativeText
        keys = {self.actions[each.name].shortcut().toString(native): each.text for each in self._commands}
        rows = (f"- **{key}**: {text.rstrip('…')}" for key, text in (keys | OTHER_KEYS).items() if key)
        return "\n".join(["# Keys", "", *rows]).replace("&", "")

    def _fill(self, menu: QMenu, entries: Entries) -> None:
        self.menus[menu.title().replace("&", "")] = menu
        for entry in entries:
            if entry is None:
                menu.addSeparator()
            elif isinstance(entry, tuple):
                self._fill(menu.addMenu(entry[0]), entry[1])
            else:
                menu.addAction(self.actions.get(entry.name) or self._action(entry))

    def _action(self, command: Command) -> QAction:
        action = self.actions[command.name] = QAction(command.text, self._window)
        keys = command.keys
        action.setShortcuts([QKeySequence(keys)] if isinstance(keys, str) else QKeySequence.keyBindings(keys))
        action.triggered.connect(lambda: self._do(command))
        self._commands.append(command)
        return action

    def _do(self, command: Command) -> None:
        finish_typing(self._window)
        if command.when():  # what was typed may have left nothing to do, such as to redo
            command.do()

    def _list_recent(self) -> None:
        menu, reopen = self.menus["Open Recent"], self._window.documents.open
        fill_menu(menu, [(str(path), partial(reopen, path)) for path in self._window.profile.recent])
        if menu.isEmpty():
            menu.addAction("Nothing has been saved yet").setEnabled(False)

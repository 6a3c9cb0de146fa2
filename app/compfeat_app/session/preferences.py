"""What belongs to the user rather than to an experiment: preferences, recent files and the window's layout."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSettings

from compfeat_core.errors import CompfeatError
from compfeat_core.pipeline import Options, setting

RECENT_FILES = 8


class Preferences(Options):
    """What the Preferences dialog offers."""

    theme: str = setting(
        "system", "Theme", "Follow the system, or stay light or dark.", choices=("system", "light", "dark")
    )
    text_size: int = setting(100, "Text size (%)", "Larger text suits a projector.", low=100, high=200)
    threads: int = setting(
        0, "Threads", "How many threads compute. Results do not depend on it.", high=1024, zero="one per core"
    )
    scheduler: str = setting(
        "", "Dask scheduler", "The address of a cluster to count on, such as tcp://10.0.0.1:8786. Empty to count here."
    )


class Profile(QSettings):
    """The saved preferences, recent files and layout, in one folder."""

    def __init__(self, folder: Path) -> None:
        super().__init__(str(folder / "compfeat.ini"), QSettings.Format.IniFormat)
        self.folder = folder

    @property
    def preferences(self) -> Preferences:
        saved = {name: self.value(f"preferences/{name}", default) for name, default in asdict(Preferences()).items()}
        try:
            return Preferences().changed(**saved)
        except CompfeatError:  # edited by hand
            return Preferences()

    def prefer(self, **changes: Any) -> None:
        for name, value in asdict(self.preferences.changed(**changes)).items():
            self.setValue(f"preferences/{name}", value)

    @property
    def recent(self) -> list[Path]:
        saved: Any = self.value("recent", [], list)
        return [Path(path) for path in saved]

    def note_recent(self, path: Path) -> None:
        paths = [path, *(each for each in self.recent if each != path)]
        self.setValue("recent", [str(each) for each in paths[:RECENT_FILES]])

    @property
    def export_format(self) -> str:
        """The suffix that was last chosen for a figure."""
        return str(self.value("export_format", ".pdf"))

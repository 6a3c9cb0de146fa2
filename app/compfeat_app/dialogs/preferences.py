from collections.abc import Callable
from typing import Any

from PySide6.QtWidgets import QDialog, QWidget

from compfeat_app.preferences import Preferences, Profile
from compfeat_app.widgets.basics import button, column, row
from compfeat_app.widgets.form import Form


class PreferencesDialog(QDialog):
    """Each change takes effect at once."""

    def __init__(self, parent: QWidget, profile: Profile, prefer: Callable[..., None]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Preferences")
        self.setMinimumWidth(420)
        self.form = Form(Preferences)
        self.form.show_values(profile.preferences, list(Preferences.declared()))

        def edited(name: str, value: Any) -> None:
            prefer(**{name: value})

        self.form.edited.connect(edited)
        self.setLayout(column(self.form, row(None, button("Close", self.accept)), margin=12))

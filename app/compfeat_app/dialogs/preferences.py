from collections.abc import Callable

from PySide6.QtWidgets import QDialog, QWidget

from compfeat_app.session.preferences import Preferences, Profile
from compfeat_app.widgets.basics import button
from compfeat_app.widgets.form import Form
from compfeat_app.widgets.layouts import column, row


class PreferencesDialog(QDialog):
    """Each change takes effect at once."""

    def __init__(self, parent: QWidget, profile: Profile, prefer: Callable[..., None]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Preferences")
        self.setMinimumWidth(420)
        self.form = Form(Preferences.declared(), prefer)
        self.form.show_values(profile.preferences, profile.preferences.as_dict())
        self.setLayout(column(self.form, row(None, button("Close", self.accept)), margin=12))

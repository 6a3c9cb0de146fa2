"""Light and dark. Widgets take their colours from the palette, and the few other colours from here."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QGuiApplication, QPalette
from PySide6.QtWidgets import QApplication, QLabel

Role = QPalette.ColorRole

# Each colour when light, and when dark.
COLOURS = {
    "window": ("#F3F4F6", "#22252A"),
    "base": ("#FFFFFF", "#191B1F"),
    "raised": ("#FDFDFE", "#33373E"),
    "text": ("#1B1F24", "#E6E8EB"),
    "muted": ("#5B6470", "#A0A8B3"),
    "disabled": ("#9AA1AA", "#6B727C"),
    "line": ("#D0D5DC", "#454B54"),
    "accent": ("#0B66B3", "#2F7FCB"),
    "link": ("#0B66B3", "#79B8F3"),
    "chosen": ("#DCEAF7", "#24405C"),
    "on accent": ("#FFFFFF", "#FFFFFF"),
    "canvas": ("#DDE1E6", "#2D3137"),
    "box": ("#FFFFFF", "#555C67"),
    "good": ("#1E7F4F", "#4CC38A"),
    "caution": ("#A15C00", "#F0B04A"),
    "caution fill": ("#FFF3D6", "#4A3A17"),
    "error fill": ("#FDE2E0", "#5A2523"),
}
ROLES = {
    "window": (Role.Window, Role.AlternateBase),
    "base": (Role.Base, Role.ToolTipBase),
    "raised": (Role.Button, Role.Light),
    "text": (Role.WindowText, Role.Text, Role.ButtonText, Role.ToolTipText),
    "muted": (Role.PlaceholderText,),
    "line": (Role.Mid, Role.Midlight, Role.Dark),
    "accent": (Role.Highlight, Role.Accent),
    "link": (Role.Link,),
    "on accent": (Role.HighlightedText,),
}

_dark, _text_size = False, 100


def colour(name: str) -> QColor:
    return QColor(COLOURS[name][_dark])


def size_text(percent: int) -> bool:
    """Whether that is a change. Widgets take their sizes from the font when they are made."""
    global _text_size
    before, _text_size = _text_size, percent
    if percent != before:
        font = QApplication.font()
        font.setPointSizeF(font.pointSizeF() * percent / before)
        QApplication.setFont(font)
    return percent != before


def apply(choice: str) -> None:
    """`choice` is "light", "dark" or "system"."""
    global _dark
    system_is_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
    _dark = system_is_dark if choice == "system" else choice == "dark"
    palette = QPalette(colour("raised"), colour("window"))
    for name, roles in ROLES.items():
        for role in roles:
            palette.setColor(role, colour(name))
    for role in ROLES["text"]:
        palette.setColor(QPalette.ColorGroup.Disabled, role, colour("disabled"))
    if QApplication.style().name() != "fusion":
        QApplication.setStyle("fusion")
    QApplication.setPalette(palette)
    # Fusion outlines a check box in a darker shade of the window, which cannot be seen in the dark.
    palette.setColor(Role.Base, colour("box"))
    QApplication.setPalette(palette, "QCheckBox")  # type: ignore[call-overload, arg-type, unused-ignore]
    for widget in QApplication.allWidgets():  # a link keeps the colour of the theme that it was set in
        if isinstance(widget, QLabel) and "<a " in (text := widget.text()):
            widget.clear()
            widget.setText(text)

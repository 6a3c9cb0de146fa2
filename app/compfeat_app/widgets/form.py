"""A form for some of a group's settings. The advanced ones stay folded away until asked for."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFormLayout, QToolButton, QWidget

from compfeat_app.widgets.basics import as_widget, column, label, tip
from compfeat_app.widgets.fields import Field, SwitchField, field_for
from compfeat_app.widgets.typed_text import finish_typing
from compfeat_core.pipeline import Option


class Form(QWidget):
    """It emits a setting's name and new value, and changes nothing itself."""

    edited = Signal(str, object)

    def __init__(self, declared: dict[str, Option]) -> None:
        super().__init__()
        self.fields: dict[str, Field] = {}
        self._declared, self._first = declared, list[str]()
        self._plain, self._folded = (QFormLayout(horizontalSpacing=8, verticalSpacing=5) for _ in range(2))
        for form in (self._plain, self._folded):
            form.setContentsMargins(0, 0, 0, 0)
            form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
            form.setRowWrapPolicy(QFormLayout.RowWrapPolicy.WrapLongRows)
        self.advanced = QToolButton(autoRaise=True, arrowType=Qt.ArrowType.RightArrow)
        self.advanced.setCheckable(True)
        self.advanced.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.advanced.toggled.connect(self._unfold)
        self._fold = as_widget(self._folded)
        self.setLayout(column(self._plain, self.advanced, self._fold, None, spacing=5))
        self._fold.hide()

    def show_values(self, settings: object, offered: dict[str, Any], most: int | None = None) -> None:
        """Offer some settings, with the values to display. Those that would have no effect are left out.

        The first `most` that are not advanced are in sight, and the rest are folded away.
        """
        names = [name for name in offered if self._declared[name].when(settings)]
        first = [name for name in names if not self._declared[name].advanced][:most]
        if (names, first) != (list(self.fields), self._first):
            if finish_typing(self):  # which has shown newer values than these
                return
            self._first = first
            self._build(names)
        for name, field in self.fields.items():
            field.show_value(offered[name])

    def _build(self, names: Sequence[str]) -> None:
        for form in (self._plain, self._folded):
            for item in [form.takeAt(0) for _ in range(form.count())]:
                if item and (widget := item.widget()):
                    widget.hide()
                    widget.deleteLater()  # not now: it may be the very field whose edit led here
            while form.rowCount():
                form.removeRow(0)
        self.fields = {}
        for name in names:
            option = self._declared[name]
            field = self.fields[name] = field_for(name, option, partial(self.edited.emit, name))
            form = self._plain if name in self._first else self._folded
            if isinstance(field, SwitchField):
                form.addRow(field)
            else:
                caption = label(option.label)
                caption.setToolTip(tip(option.help))
                form.addRow(caption, field)
        self.advanced.setText("More settings" if self._first else "Settings")
        self.advanced.setVisible(self._folded.rowCount() > 0)

    def _unfold(self, unfolded: bool) -> None:
        self._fold.setVisible(unfolded)
        self.advanced.setArrowType(Qt.ArrowType.DownArrow if unfolded else Qt.ArrowType.RightArrow)

"""A form for some of a group's settings, with an editor for each that is made from its declaration."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import partial
from pathlib import PurePath
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QDoubleSpinBox,
    QFileDialog,
    QFormLayout,
    QGridLayout,
    QLineEdit,
    QSlider,
    QToolButton,
    QWidget,
)

from compfeat_app.widgets.basics import ComboBox, Entry, MenuButton, Slot, label, literal, tip
from compfeat_app.widgets.layouts import as_widget, column, row
from compfeat_app.widgets.typed_text import Typing, finish_typing
from compfeat_core.errors import CompfeatError
from compfeat_core.pipeline import Option

FRACTION_STEPS, DECIMAL_STEPS = 120, 100  # 120ths include halves, thirds, quarters and fifths
CHOICES_IN_A_ROW = 3
Edited = Callable[[Any], object]


class ChoiceField(ComboBox):
    """One of a few values."""

    def __init__(self, option: Option, edited: Edited) -> None:
        super().__init__("", lambda index: edited(option.choices[index]), map(str, option.choices))
        self._choices = option.choices

    def show_value(self, value: object) -> None:
        self.setCurrentIndex(self._choices.index(value))


class ChoicesField(QWidget):
    """A box for each choice, of which any may be ticked."""

    def __init__(self, option: Option, edited: Edited) -> None:
        super().__init__()
        self.boxes = {choice: QCheckBox(choice) for choice in option.choices}
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(4)
        for index, box in enumerate(self.boxes.values()):
            grid.addWidget(box, *divmod(index, CHOICES_IN_A_ROW))
            box.clicked.connect(lambda: edited(tuple(name for name, each in self.boxes.items() if each.isChecked())))

    def show_value(self, chosen: tuple[str, ...]) -> None:
        for choice, box in self.boxes.items():
            box.setChecked(choice in chosen)


class SwitchField(QCheckBox):
    """On or off."""

    def __init__(self, option: Option, edited: Edited) -> None:
        super().__init__(option.label)
        self.clicked.connect(lambda: edited(self.isChecked()))

    def show_value(self, value: bool) -> None:
        self.setChecked(value)


class NumberField(QDoubleSpinBox):
    """A number within limits."""

    def __init__(self, option: Option, edited: Edited) -> None:
        whole = isinstance(option.default, int)
        super().__init__(decimals=0 if whole else 3, singleStep=_step(option))
        self.setKeyboardTracking(False)
        self.setRange(option.low, option.high)
        self.setSpecialValueText(option.zero if option.low == 0 else "")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumWidth(84)
        self._edited = lambda value: edited(int(value) if whole else value)
        self.valueChanged.connect(self._edited)
        self._typing = Typing(self, self.lineEdit(), self._commit, self._take_typed)
        self.editingFinished.connect(self._typing.finish)

    def _commit(self) -> bool:
        acceptable = self.hasAcceptableInput()
        self.interpretText()  # what is out of range gives way to the value in force
        self._take_typed()
        return acceptable

    def _take_typed(self) -> None:
        if self.hasAcceptableInput():
            self._edited(self.valueFromText(self.text()))

    def show_value(self, value: float) -> None:
        typed = self.hasFocus() and (self._typing.pause.isActive() or self.valueFromText(self.text()) == value)
        if not typed and (value != self.value() or self.lineEdit().isModified()):
            with QSignalBlocker(self):
                self.setValue(value)

    def textFromValue(self, value: float) -> str:
        return self.locale().toString(value, "g", 12).replace(self.locale().groupSeparator(), "")

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class TextField(QLineEdit):
    """Free text."""

    def __init__(self, _: Option, edited: Edited) -> None:
        super().__init__()
        self.textEdited.connect(edited)

    def show_value(self, value: str) -> None:
        if value != self.text():
            self.setText(value)


class _Slider(QSlider):
    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class SliderField(QWidget):
    """A slider to explore with, and a box for an exact value such as 1/3."""

    def __init__(self, option: Option, edited: Edited) -> None:
        super().__init__()
        exact = isinstance(option.default, Fraction)
        self._steps = steps = FRACTION_STEPS if exact else 1 if isinstance(option.default, int) else DECIMAL_STEPS
        self.slider, self.box = _Slider(Qt.Orientation.Horizontal), QLineEdit()
        self.slider.setRange(round(option.low * steps) or bool(option.zero), round(option.high * steps))
        self.slider.setPageStep(5)
        self.slider.setMinimumWidth(56)
        self.slider.valueChanged.connect(lambda step: edited(Fraction(step, steps) if exact else step / steps))
        self.box.setFixedWidth(self.fontMetrics().horizontalAdvance("119/120") + 6 if exact else 44)
        self._option, self._edited = option, edited
        self.box.editingFinished.connect(Typing(self.box, self.box, self._commit, self._take_typed).finish)
        self.setLayout(row(self.slider, self.box, spacing=4))

    def show_value(self, value: Fraction | float) -> None:
        with QSignalBlocker(self.slider):
            self.slider.setValue(round(value * self._steps))
        if not self.box.isModified():
            self.box.setText(str(value) if isinstance(value, Fraction) else f"{value:g}")

    def _is_acceptable(self) -> bool:
        try:
            self._option.checked(self.box.text())
        except CompfeatError:
            return False
        return True

    def _take_typed(self) -> None:
        if self._is_acceptable():
            self._edited(self.box.text())

    def _commit(self) -> bool:
        acceptable = self._is_acceptable()
        self.box.setModified(False)
        self._edited(self.box.text())  # if it is not acceptable, this says why
        return acceptable


class NamesField(MenuButton):
    """A count of names, whose menu takes any of them off the list."""

    def __init__(self, _: Option, edited: Edited) -> None:
        def entries() -> Iterator[Entry]:
            yield "Put all back", lambda: edited(())
            for name in self._names:
                yield f"Put back {name}", partial(edited, tuple(each for each in self._names if each != name))

        super().__init__("", entries)

    def show_value(self, names: tuple[str, ...]) -> None:
        self._names = names
        self.setText(str(len(names) or "none"))
        self.setEnabled(bool(names))


class FileField(MenuButton):
    """The name of a file, whose menu chooses another or none."""

    def __init__(self, option: Option, edited: Edited) -> None:
        def choose() -> None:
            if path := QFileDialog.getOpenFileName(self, option.label)[0]:
                edited(path)

        super().__init__("", lambda: [("Choose…", choose), ("None", lambda: edited(""))])

    def show_value(self, path: str) -> None:
        name = self.fontMetrics().elidedText(PurePath(path).name, Qt.TextElideMode.ElideMiddle, 90)
        self.setText(literal(name) or "none")


Field = ChoiceField | ChoicesField | SwitchField | NumberField | TextField | SliderField | NamesField | FileField


def field_for(name: str, option: Option, edit: Slot) -> Field:
    """The editor that suits a setting. It calls `edit(name=value)` with each new value."""
    by_type: dict[type, type[Field]] = {bool: SwitchField, str: TextField, tuple: NamesField}
    editor_class: type[Field] = by_type.get(type(option.default), NumberField)
    if option.choices:
        editor_class = ChoicesField if isinstance(option.default, tuple) else ChoiceField
    elif option.slider or option.file:
        editor_class = SliderField if option.slider else FileField
    field = editor_class(option, lambda value: edit(**{name: value}))
    field.setObjectName(name)
    field.setAccessibleName(option.label)
    field.setToolTip(tip(option.help))
    return field


def _step(option: Option) -> float:
    if option.high <= 1:
        return 0.05
    return 1 if option.default < 100 else 10 ** (len(str(int(option.default))) - 2)


class Form(QWidget):
    """It calls `edit(name=value)`, and changes nothing itself. The advanced settings stay folded until asked for."""

    def __init__(self, declared: dict[str, Option], edit: Slot) -> None:
        super().__init__()
        self._edit = edit
        self.fields: dict[str, Field] = {}
        self._declared, self._first = declared, list[str]()
        self._plain, self._folded = (QFormLayout(horizontalSpacing=8, verticalSpacing=5) for _ in range(2))
        for form in (self._plain, self._folded):
            form.setContentsMargins(0, 0, 0, 0)
            form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
            form.setRowWrapPolicy(QFormLayout.RowWrapPolicy.WrapLongRows)
        self.advanced = QToolButton(autoRaise=True, toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.advanced.setCheckable(True)
        self.advanced.toggled.connect(self._unfold)
        self._fold = as_widget(self._folded)
        self.setLayout(column(self._plain, self.advanced, self._fold, None, spacing=5))
        self._unfold(False)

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
            field = self.fields[name] = field_for(name, option, self._edit)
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

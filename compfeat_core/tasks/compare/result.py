"""Which compositions differ between groups of images: the result of the comparison."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from compfeat_core.compositions.hierarchy import Ref
from compfeat_core.tasks.compare.permutation_test import RateTest
from compfeat_core.text import format_count, format_names, format_percent

FEW_UNITS = 10


@dataclass(frozen=True, eq=False)
class Differences:
    """A row for each of the m kept compositions, the largest effect first."""

    groups: tuple[str, ...]
    images: np.ndarray
    """(groups,) how many each has."""
    refs: np.ndarray
    """(m, 2) order and rank; or, of parts, layer and id."""
    between: RateTest
    control: RateTest | None
    """Between two random halves of the largest group, if it has two units."""
    significance: float
    confounds: tuple[str, ...] = ()
    """Sentences on how the groups differ before anything is counted."""
    notices: tuple[str, ...] = ()
    """Sentences on which images were tested, and which as one."""
    of_parts: bool = False

    def __len__(self) -> int:
        return len(self.refs)

    def ref(self, row: int) -> Ref:
        """The composition of a row."""
        return Ref(*self.refs[row].tolist())

    @property
    def noun(self) -> str:
        """What a row is."""
        return "part" if self.of_parts else "composition"

    def name(self, row: int) -> str:
        """What users call a row's composition or part."""
        return str(self.refs[row, 1]) if self.of_parts else self.ref(row).name

    @property
    def key_columns(self) -> dict[str, np.ndarray]:
        """What (m,) identifies each row, under its name in JSON and CSV."""
        first, second = self.refs.T
        return {"layer": first, "id": second} if self.of_parts else {"order": first, "rank": second + 1}

    def row_of(self, ref: Ref) -> int | None:
        """The row of a composition; None if it was not compared."""
        return next(iter(np.flatnonzero((self.refs == ref).all(axis=1)).tolist()), None)

    @cached_property
    def differs(self) -> np.ndarray:
        """(m,) bool: whether the difference is significant."""
        return self.between.p <= self.significance

    @cached_property
    def commonest(self) -> np.ndarray:
        """(m,) the group with the highest rate."""
        return self.between.rates.argmax(axis=1)

    @property
    def test_columns(self) -> dict[str, np.ndarray]:
        """The outcomes (m,) of the test and of its control, under their names in JSON and CSV."""
        control = {"control_effect": self.control.effect, "control_p": self.control.p} if self.control else {}
        return {"effect": self.between.effect, "p": self.between.p, "differs": self.differs, **control}

    @property
    def halved(self) -> str:
        """The name of the group whose halves are the control."""
        return self.groups[self.between.units.argmax()]

    @property
    def control_differs(self) -> int:
        """How many compositions differ between those halves."""
        return int((self.control.p <= self.significance).sum()) if self.control else 0

    @property
    def verdict(self) -> str:
        """Sentences on how many compositions differ, and how many do in the control."""
        found = int(self.differs.sum())
        text = (
            f"{found:,} of {format_count(len(self), self.noun)} {'differs' if found == 1 else 'differ'} "
            f"between the groups, at a {format_percent(self.significance)} risk that any is false."
        )
        if self.control is None:
            return f"{text} No group is large enough to halve as a control."
        if self.control.least_p > self.significance:
            return f"{text} The control, two halves of {self.halved}, is too small to show anything."
        return f"{text} Between two random halves of {self.halved}, as a control: {self.control_differs or 'none'}."

    @property
    def warnings(self) -> list[str]:
        """Sentences on what limits the test: joined images, small groups and confounds."""
        units, warnings = self.between.units, []
        few = [f"{self.groups[group]} has {units[group]}" for group in np.flatnonzero(units < FEW_UNITS)]
        sizes = f"Counting independent images, {format_names(few)}." if few else ""
        if (units < np.minimum(self.images, FEW_UNITS)).any():
            sizes += " The pages of one file count as one, as do the frames of one shot and near copies of one picture."
        if self.between.least_p > self.significance:
            warnings.append(
                f"The groups are too small to show anything: p cannot fall below {self.between.least_p:.2g}. {sizes}"
            )
        elif few:
            warnings.append(f"Small groups can show only large differences, and their intervals are rough. {sizes}")
        return [*self.notices, *warnings, *self.confounds]

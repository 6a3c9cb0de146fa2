"""One set of compositions, counted in every image, and compared between the images' groups."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from compfeat_core.analysis.contrasts import Contrast, contrast
from compfeat_core.compositions.hierarchy import Ref
from compfeat_core.images.corpus import Corpus
from compfeat_core.job import Job
from compfeat_core.options import Seeded, setting
from compfeat_core.wording import counted, listed, percent

FEW_UNITS = 10


@dataclass(frozen=True, kw_only=True)
class DifferenceSettings(Seeded):
    significance: float = setting(
        0.01,
        "Significance",
        "The risk of reporting any difference at all between groups that have none.",
        low=0.001,
        high=0.2,
    )


@dataclass(frozen=True, eq=False)
class Differences:
    """A row for each of the m kept compositions, the largest effect first."""

    groups: tuple[str, ...]
    images: np.ndarray
    """(groups,) how many each has."""
    refs: np.ndarray
    """(m, 2) order and rank."""
    between: Contrast
    control: Contrast | None
    """Between two random halves of the largest group, if it has two units."""
    significance: float
    confounds: tuple[str, ...] = ()
    """Sentences on how the groups differ before anything is counted."""

    def __len__(self) -> int:
        return len(self.refs)

    def ref(self, row: int) -> Ref:
        return Ref(*self.refs[row].tolist())

    def row_of(self, ref: Ref) -> int | None:
        return next(iter(np.flatnonzero((self.refs == ref).all(axis=1)).tolist()), None)

    @cached_property
    def differs(self) -> np.ndarray:
        return self.between.p <= self.significance

    @cached_property
    def commonest(self) -> np.ndarray:
        """(m,) the group with the highest rate."""
        return self.between.rates.argmax(axis=1)

    @property
    def halved(self) -> str:
        return self.groups[self.between.units.argmax()]

    @property
    def control_differs(self) -> int:
        return int((self.control.p <= self.significance).sum()) if self.control else 0

    @property
    def verdict(self) -> str:
        found = int(self.differs.sum())
        text = (
            f"{found:,} of {counted(len(self), 'composition')} {'differs' if found == 1 else 'differ'} between the "
            f"groups, at a {percent(self.significance)} risk that any is false."
        )
        if self.control is None:
            return f"{text} No group is large enough to halve as a control."
        if self.control.least_p > self.significance:
            return f"{text} The control, two halves of {self.halved}, is too small to show anything."
        return f"{text} Between two random halves of {self.halved}, as a control: {self.control_differs or 'none'}."

    @property
    def warnings(self) -> list[str]:
        units, warnings = self.between.units, []
        few = [f"{self.groups[group]} has {units[group]}" for group in np.flatnonzero(units < FEW_UNITS)]
        sizes = f"Counting independent images, {listed(few)}." if few else ""
        if (units < np.minimum(self.images, FEW_UNITS)).any():
            sizes += " The pages of one file count as one, as do the frames of one shot and copies of one picture."
        if self.between.least_p > self.significance:
            warnings.append(
                f"The groups are too small to show anything: p cannot fall below {self.between.least_p:.2g}. {sizes}"
            )
        elif few:
            warnings.append(f"Small groups can show only large differences, and their intervals are rough. {sizes}")
        return [*warnings, *self.confounds]


def group_numbers(corpus: Corpus) -> np.ndarray:
    """(images,) indices into `corpus.group_names`."""
    numbers = {name: number for number, name in enumerate(corpus.group_names)}
    return np.array([numbers[name] for name in corpus.groups])


def find_differences(
    corpus: Corpus, refs: np.ndarray, rates: np.ndarray, positions: np.ndarray, settings: DifferenceSettings, job: Job
) -> Differences:
    """From the rates (images, m) of the compositions refs (m, 2), counted over so many positions (images,)."""
    groups, random, level = group_numbers(corpus), np.random.default_rng(settings.seed), settings.significance
    # A unit that lies in several groups counts once in each. That makes them more alike, and so errs on the safe side.
    pairs, unit = np.unique(np.column_stack([groups, corpus.units]), axis=0, return_inverse=True)
    labels, unit = pairs[:, 0], unit.ravel()
    means = np.zeros((len(pairs), len(refs)), np.float32)
    for image, own in enumerate(rates):
        means[unit[image]] += own
    means /= np.bincount(unit)[:, None]
    positions = np.bincount(unit, positions)

    between, control = contrast(means, labels, positions, level, random, job), None
    rows = np.argsort(-between.effect, kind="stable")
    if (largest := labels == between.units.argmax()).sum() > 1:
        halves = random.permutation(largest.sum()) % 2
        control = contrast(means[largest], halves, positions[largest], level, random, job).take(rows)
    return Differences(corpus.group_names, np.bincount(groups), refs[rows], between.take(rows), control, level)

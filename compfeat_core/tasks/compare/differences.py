"""One set of compositions, counted in every image, and compared between the images' groups."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from compfeat_core.compositions.hierarchy import Ref
from compfeat_core.images.corpus import Corpus
from compfeat_core.images.loader.groups import unlabelled_notice
from compfeat_core.images.settings import ImageSettings
from compfeat_core.images.split import copies_notice, independent_units
from compfeat_core.pipeline.options import Seeded, setting
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.compare.equal_samples import crop_images, equal_samples
from compfeat_core.tasks.compare.permutation_test import RateTest, Sample, compare_rates
from compfeat_core.text import format_count, format_names, format_percent

FEW_UNITS = 10
NOTABLE_SHARE = 0.9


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
    between: RateTest
    control: RateTest | None
    """Between two random halves of the largest group, if it has two units."""
    significance: float
    confounds: tuple[str, ...] = ()
    """Sentences on how the groups differ before anything is counted."""
    notices: tuple[str, ...] = ()
    """Sentences on which images were tested, and which as one."""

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
            f"{found:,} of {format_count(len(self), 'composition')} {'differs' if found == 1 else 'differ'} "
            f"between the groups, at a {format_percent(self.significance)} risk that any is false."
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


def find_differences(
    corpus: Corpus,
    refs: np.ndarray,
    count: Callable[[Corpus], Sample],
    settings: DifferenceSettings,
    loading: ImageSettings,
    job: Job,
) -> Differences:
    """Of the compositions refs (m, 2), whose rates in each image of a corpus `count` gives."""
    random, level = np.random.default_rng(settings.seed), settings.significance
    labelled = np.flatnonzero(corpus.group_numbers >= 0)
    groups, images = corpus.group_numbers[labelled], corpus.subset(labelled)
    # A unit that lies in several groups counts once in each. That makes them more alike, and so errs on the safe side.
    pairs, units = np.unique(
        np.column_stack([groups, independent_units(corpus, job)[labelled]]), axis=0, return_inverse=True
    )
    labels, units, each = pairs[:, 0], units.ravel(), count(images)
    whole, notices = _by_unit(each, units), [copies_notice(corpus), unlabelled_notice(corpus)]

    chosen, shapes = equal_samples(labels, units, images.shapes, random)
    each, large = each.take(chosen), (shapes != images.shapes[chosen]).any(axis=1)
    if large.any():
        crops = crop_images(images.subset(chosen[large]), shapes[large], loading, random, job)
        each.rates[large], each.positions[large] = count(crops)
    if (share := shapes.prod(axis=1).sum() / images.shapes.prod(axis=1).sum()) < NOTABLE_SHARE:
        notices.append(
            f"The groups' units differ in size, so the test takes equal samples of them: {format_percent(share)} "
            "of the pixels. The rates and their intervals are of all."
        )
    tested = _by_unit(each, units[chosen]) if share < 1 else whole
    del each

    between, control = compare_rates(whole, tested, labels, level, random, job), None
    rows = np.argsort(-between.effect, kind="stable")
    if (largest := labels == between.units.argmax()).sum() > 1:
        halves = random.permutation(largest.sum()) % 2
        control = compare_rates(whole.take(largest), tested.take(largest), halves, level, random, job).take(rows)
    sizes, told = np.bincount(groups), tuple(filter(None, notices))
    return Differences(corpus.group_names, sizes, refs[rows], between.take(rows), control, level, notices=told)


def _by_unit(images: Sample, units: np.ndarray) -> Sample:
    sums = np.zeros((units.max() + 1, images.rates.shape[1]), np.float32)
    for unit, own in zip(units, images.rates, strict=True):
        sums[unit] += own
    sums /= np.bincount(units)[:, None]
    return Sample(sums, np.bincount(units, images.positions))

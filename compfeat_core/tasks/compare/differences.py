"""Testing rates between groups: by independent units, on equal samples, and beside a control."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from compfeat_core.images.corpus import Corpus
from compfeat_core.images.loader.groups import unlabelled_notice
from compfeat_core.images.settings import ImageSettings
from compfeat_core.images.split import copies_notice, independent_units
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.compare.equal_samples import crop_images, equal_samples, images_per_unit
from compfeat_core.tasks.compare.permutation_test import Sample, compare_rates, design_effect
from compfeat_core.tasks.compare.result import Differences
from compfeat_core.tasks.compare.settings import DifferenceSettings
from compfeat_core.text import format_percent

NOTABLE_SHARE = 0.9
"""Of any one group's pixels."""


def find_differences(
    corpus: Corpus,
    refs: np.ndarray,
    count: Callable[[Corpus], Sample],
    settings: DifferenceSettings,
    loading: ImageSettings,
    job: Job,
    relearn: Callable[[Corpus], Sample] | None = None,
) -> Differences:
    """Test the compositions refs (m, 2) between the groups. `count` gives their rates in each image of a corpus.

    If they were learned from these very images, `relearn` learns others from a corpus, and gives their rates in it.
    """
    random, level = np.random.default_rng(settings.seed), settings.significance
    labelled = np.flatnonzero(corpus.group_numbers >= 0)
    groups, images = corpus.group_numbers[labelled], corpus.subset(labelled)
    # A unit that lies in several groups counts once in each, and the design effect allows for that.
    pairs, units = np.unique(
        np.column_stack([groups, independent_units(corpus, job)[labelled]]), axis=0, return_inverse=True
    )
    labels, units, each = pairs[:, 0], units.ravel(), count(images)
    whole, notices = _by_unit(each, units), [copies_notice(corpus), unlabelled_notice(corpus)]
    inflation = design_effect(*pairs.T)

    chosen, shapes = equal_samples(labels, units, images.shapes, images_per_unit(each.rates, labels, units), random)
    each, large = each.take(chosen), (shapes != images.shapes[chosen]).any(axis=1)
    sample = images.subset(chosen)
    if large.any():
        sample = crop_images(sample, shapes, loading, random, job)
        each.rates[large], each.positions[large] = count(sample.subset(large))
    taken, pixels = np.bincount(groups[chosen], shapes.prod(axis=1)), np.bincount(groups, images.shapes.prod(axis=1))
    if (share := (taken / pixels).min()) < NOTABLE_SHARE:
        notices.append(
            "The groups' units differ in size, shape or variety, so the test takes equal samples of them: "
            f"{format_percent(taken.sum() / pixels.sum())} of the pixels. The rates and their intervals are of all."
        )
    tested = _by_unit(each, units[chosen]) if share < 1 else whole
    del each

    between, control = compare_rates(whole, tested, labels, level, random, job, inflation), None
    if relearn and share < NOTABLE_SHARE:
        # What was learned favours the group that gave more pixels. So nothing is taken to differ unless something does
        # among what is learned from the equal samples, which favours no group.
        fair = _by_unit(relearn(sample), units[chosen])
        least = compare_rates(fair, fair, labels, level, random, job, inflation).p.min(initial=1)
        between = replace(between, p=np.maximum(between.p, least))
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

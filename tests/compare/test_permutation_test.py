"""The test and the intervals, against brute force and against data whose truth is known."""

import tracemalloc
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from scipy.stats import f_oneway

from compfeat_core.images.corpus import Corpus
from compfeat_core.images.settings import ImageSettings
from compfeat_core.tasks.compare import permutation_test
from compfeat_core.tasks.compare.differences import find_differences
from compfeat_core.tasks.compare.settings import DifferenceSettings
from tests.compositions.making import coin_flips
from tests.making import JOB

POSITIONS = 5000


def skewed(random, units, columns=40):
    """Correlated rates with a long tail; in the later columns most are 0."""
    shared = random.gamma(2, 0.5, (units, 1))
    return random.poisson(shared * random.gamma(1, np.geomspace(200, 0.2, columns), (units, columns))) / POSITIONS


def contrast(rates, labels, level=0.05, seed=0):
    sample = permutation_test.Sample(rates, np.full(len(rates), POSITIONS))
    return permutation_test.compare_rates(sample, sample, np.array(labels), level, np.random.default_rng(seed), JOB)


def effects(rates, labels):
    roots = np.sqrt(rates)
    fitted = np.array([roots[labels == label].mean(axis=0) for label in labels])
    return fitted.var(axis=0) / roots.var(axis=0)


@pytest.mark.parametrize("labels", [[0, 1, 0, 1, 1, 0, 1], [2, 0, 1, 1, 0, 2, 2]])
@pytest.mark.parametrize("dense", [0, 12])
def test_p_is_the_step_down_over_every_labelling(labels, dense, monkeypatch):
    monkeypatch.setattr(permutation_test, "MAX_BLOCK", 400)
    monkeypatch.setattr(permutation_test, "MAX_DENSE_GROUPS", dense)
    labels, rates = np.array(labels), np.random.default_rng(1).gamma(2, 0.01, (7, 10))
    rates[labels == 1] *= np.linspace(1, 20, 10)
    found, own = contrast(rates, labels), effects(rates, labels)
    null = np.array([effects(rates, np.array(each)) for each in set(permutations(labels))])
    single = np.array([(null[:, own <= effect].max(axis=1) >= effect - 1e-9).mean() for effect in own])
    np.testing.assert_allclose(found.p, [single[own >= effect].max() for effect in own])
    assert found.p.min() >= found.least_p
    groups = labels.max() + 1
    ratio = (
        f_oneway(*(np.sqrt(rates[labels == group]) for group in range(groups))).statistic * (groups - 1) / (7 - groups)
    )
    np.testing.assert_allclose(found.effect, ratio / (1 + ratio), rtol=1e-4)
    np.testing.assert_allclose(found.rates[:, 1], rates[labels == 1].mean(axis=0))


@pytest.mark.parametrize("sizes", [(12, 12), (3, 30), (6, 6, 6)])
def test_it_holds_its_level_on_skewed_rates_that_are_often_zero(sizes, monkeypatch):
    monkeypatch.setattr(permutation_test, "MIN_SHUFFLES", 200)
    random, labels = np.random.default_rng(0), np.repeat(range(len(sizes)), sizes)
    least = [contrast(skewed(random, len(labels)), labels, 0.1, seed).p.min() for seed in range(150)]
    assert 5 <= np.count_nonzero(np.array(least) <= 0.1) <= 25


def test_it_finds_what_was_planted_and_nothing_else():
    rates, labels = skewed(np.random.default_rng(0), 90), np.arange(90) % 3
    rates[labels == 1, 2:5] *= 8
    rates[:, 7], rates[:, 8], rates[:, 9] = 0, 0.3, 1e-12 * labels
    found = contrast(rates, labels)
    assert np.flatnonzero(found.p <= 0.01).tolist() == [2, 3, 4]
    assert not found.effect[7:10].any()
    assert (found.high[7] > 0).all()


@pytest.mark.parametrize("units", [12, 100])
def test_the_intervals_cover_the_true_rates(units):
    rates = skewed(np.random.default_rng(0), 100 * units)
    truth = np.geomspace(200, 0.2, 40) / POSITIONS
    mean, low, high = np.stack(
        [permutation_test._estimate(each, units * POSITIONS) for each in np.split(rates, 100)], axis=1
    )
    assert ((low <= mean) & (mean <= high)).all()
    assert 0.93 < ((low <= truth) & (truth <= high)).mean() < 0.99


def differences(images, groups, rates, level=0.01, **fields):
    corpus = replace(Corpus.from_arrays(images, groups=groups), **fields)
    refs, sample = np.array([[2, rank] for rank in range(rates.shape[1])]), (rates, np.full(len(images), POSITIONS))
    settings = DifferenceSettings(significance=level)
    return find_differences(corpus, refs, lambda _: permutation_test.Sample(*sample), settings, ImageSettings(), JOB)


@pytest.mark.parametrize(("side", "words"), [(1, "too small"), (4, "too small"), (5, "only large"), (12, "")])
def test_small_groups_are_said_to_be_so(side, words):
    rates = np.repeat([0.01, 0.5], side)[:, None] + np.random.default_rng(0).random((2 * side, 3)) / 1000
    found = differences(coin_flips([(9, 9)] * 2 * side, 0.5), ["a"] * side + ["b"] * side, rates)
    assert words in found.warnings[0] if words else not found.warnings
    assert found.differs.all() == (side >= 5)
    assert ("random halves of a" in found.verdict) == (side == 12)


def test_copies_of_a_picture_add_no_evidence():
    images, rates = coin_flips([(9, 9)] * 4, 0.5), np.array([[0.1], [0.11], [0.5], [0.51]])
    found = differences(images * 10, ["a", "a", "b", "b"] * 10, np.tile(rates, (10, 1)))
    assert (found.images.tolist(), found.between.units.tolist()) == ([20, 20], [2, 2])
    assert found.between.p[0] == pytest.approx(1 / 3)
    assert "count as one" in found.warnings[0]


@pytest.mark.parametrize("sizes", [(30, 30), (40, 8), (8, 40)])
def test_ten_pages_against_one_hold_the_level(sizes, monkeypatch):
    monkeypatch.setattr(permutation_test, "MIN_SHUFFLES", 200)
    units = np.repeat(range(sum(sizes)), [10] * sizes[0] + [1] * sizes[1])
    images, groups = coin_flips([(9, 9)] * len(units), 0.5), ["a"] * 10 * sizes[0] + ["b"] * sizes[1]
    random, names = np.random.default_rng(0), tuple(map(str, units))
    found = [differences(images, groups, skewed(random, len(units)), 0.1, unit_names=names) for _ in range(30)]
    assert sum(each.differs.any() for each in found) <= 7
    assert "equal samples" in found[0].warnings[0]


@pytest.mark.parametrize(("shots", "fewest", "most"), [(6, 0, 7), (1, 18, 20)])
def test_bursts_against_pages_hold_the_level_and_pages_against_pages_keep_their_power(shots, fewest, most, monkeypatch):
    monkeypatch.setattr(permutation_test, "MIN_SHUFFLES", 200)
    images, groups, random = coin_flips([(9, 9)] * 240, 0.5), ["a"] * 48 + ["b"] * 192, np.random.default_rng(0)
    names, found = tuple(str(image // 6) for image in range(240)), 0
    for _ in range(20):
        first = skewed(random, 48 // shots).repeat(shots, axis=0) * (2.2 if shots == 1 else 1)
        found += differences(
            images, groups, np.vstack([first, skewed(random, 192)]), 0.1, unit_names=names
        ).differs.any()
    assert fewest <= found <= most


def test_two_groups_that_share_their_units_hold_the_level_against_a_third(monkeypatch):
    monkeypatch.setattr(permutation_test, "MIN_SHUFFLES", 200)
    units, groups, random = [*range(10), *range(90)], ["a"] * 10 + ["b"] * 10 + ["c"] * 80, np.random.default_rng(0)
    images, names = coin_flips([(9, 9)] * 100, 0.5), tuple(map(str, units))
    found = [
        differences(images, groups, random.gamma(9, 0.01, (90, 200))[units], 0.1, unit_names=names) for _ in range(20)
    ]
    assert sum(each.differs.any() for each in found) <= 4
    # The copies' mean against the third group's: its variance is 1/10 + 1/80, where shuffling gives 1/20 + 1/80.
    assert permutation_test.design_effect(np.repeat(range(3), [10, 10, 80]), np.array(units)) == pytest.approx(9 / 5)
    assert permutation_test.design_effect(np.arange(30) // 10, np.arange(30) % 10) == 1


def test_memory_does_not_grow_with_the_shuffles():
    rates, labels = skewed(np.random.default_rng(0), 2000, 4), np.arange(2000) % 2
    rates[labels == 1] *= 2
    tracemalloc.start()
    found, (_, peak) = contrast(rates, labels, 0.001), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert found.p.min() == 1 / 20_000 and peak < 200e6  # every shuffle's labels at once are 320 MB

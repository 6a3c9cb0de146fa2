import numpy as np
import pytest

from compfeat_core.gray.measures import tuning


def gabors(orientation, frequency=0.2, row=6, column=9):
    """Even and odd; x runs right and y runs up."""
    rows, columns = np.indices((16, 16))
    x, y, angle = columns - column, row - rows, np.radians(orientation)
    wave = 2 * np.pi * frequency * (y * np.cos(angle) - x * np.sin(angle))
    return np.exp(-(x**2 + y**2) / 14) * np.stack([np.cos(wave), np.sin(wave)])


@pytest.mark.parametrize("orientation", [6, 30, 90, 120])
def test_a_gabor_pairs_preferences_are_read_back(orientation):
    pair = gabors(orientation)
    tuned = tuning.tuning_properties(pair, pair)
    np.testing.assert_allclose([tuned.row, tuned.column], [[6, 6], [9, 9]], atol=0.1)
    np.testing.assert_allclose(tuned.orientation, orientation, atol=2)
    np.testing.assert_allclose(tuned.frequency, 0.2, atol=0.015)
    np.testing.assert_allclose(tuned.phase, [0, 90], atol=5)
    frequency, best, modulation = tuning.best_gratings(pair[None])
    assert (frequency[0], best[0]) == pytest.approx((0.2, orientation), abs=0.011)
    assert modulation[0] < 0.02
    model = tuning.gabor_pair(pair, 0.2, orientation)
    assert tuning.best_gratings(model[None])[2][0] < 0.05


def test_phase_modulation_is_the_swing_of_energy_over_drawn_gratings():
    group = np.random.default_rng(0).standard_normal((1, 4, 16, 16))
    frequency, orientation, modulation = tuning.best_gratings(group)
    wave = tuning.gratings(16, frequency[0], orientation[0])
    energy = [np.sum(np.sum(group[0] * (wave * np.exp(1j * p)).real, (1, 2)) ** 2) for p in np.linspace(0, np.pi, 300)]
    assert modulation[0] == pytest.approx(np.ptp(energy) / (max(energy) + min(energy)), abs=1e-3)
    assert tuning.best_gratings(gabors(30)[None, :1])[2][0] == pytest.approx(1)


def test_the_best_grating_may_be_a_fine_one():
    group = np.concatenate([gabors(30, 0.15), 3 * gabors(120, 0.42)[:1]])[None]
    frequency, _, modulation = tuning.best_gratings(group)
    assert (frequency[0], modulation[0]) == pytest.approx((0.42, 1), abs=0.011)

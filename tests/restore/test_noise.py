import numpy as np
import pytest

from compfeat_core.tasks.restore.noise import Noise, Stabilizer, estimate_noise


@pytest.fixture
def camera(crop):
    return crop("natural/camera.png", 40, 120, 256)


def estimate(image, missing=None):
    return estimate_noise(image[None], np.zeros(image.shape, bool) if missing is None else missing)[0]


@pytest.mark.parametrize("sigma", [5, 25, 50])
def test_clipped_gaussian_noise_is_measured_as_it_was_before_clipping(camera, sigma):
    noise = estimate(np.random.default_rng(0).normal(camera, sigma).round().clip(0, 255))
    assert noise.sigma(np.array([20, 200])) == pytest.approx(sigma, rel=0.07)


def test_noise_that_grows_with_brightness_is_measured_above_a_cameras_offset(camera):
    random = np.random.default_rng(0)
    noise = estimate(random.normal(1000 + 30 * random.poisson(camera / 2), 40))
    signal = np.array([400, 3000])
    assert noise.sigma(1000 + signal) == pytest.approx(np.sqrt(30 * signal + 40**2), rel=0.08)


def test_noise_is_measured_between_missing_pixels(camera):
    random = np.random.default_rng(0)
    missing = random.random((96, 96)) < 0.5
    noise = estimate(random.normal(camera[:96, :96], 15) * ~missing, missing)
    assert noise.sigma(np.array(150)) == pytest.approx(15, rel=0.1)


def test_a_dark_field_is_clipped_if_it_is_gaussian_and_not_if_it_is_counted():
    random = np.random.default_rng(0)
    assert estimate(random.normal(10, 20, (64, 64)).round().clip(0)).low == 0
    assert estimate(random.poisson(1, (64, 64))).low == -np.inf


def test_a_small_bright_spot_does_not_outvote_the_sky():
    clean = np.full((160, 200), 60)
    clean[20:50, 20:50] = 255
    noise = estimate(np.random.default_rng(0).normal(clean, 30).round().clip(0, 255))
    assert noise.sigma(np.array(60)) == pytest.approx(30, rel=0.04)


def test_a_blank_border_does_not_hide_the_noise(camera):
    framed = np.pad(np.random.default_rng(0).normal(camera, 10), 60, constant_values=128)
    assert estimate(framed).sigma(np.array(128)) == pytest.approx(10, rel=0.1)


@pytest.mark.parametrize(
    ("noise", "levels", "record"),
    [
        (Noise(900, low=0, high=255), [5, 40, 128, 250], lambda random, x: random.normal(x, 30).clip(0, 255)),
        (Noise(1e-3, gain=1), [1.5, 5, 30, 200], lambda random, x: 1.0 * random.poisson(x)),
    ],
)
def test_the_stabilizer_evens_the_noise_out_and_is_undone_without_bias(noise, levels, record):
    values = record(np.random.default_rng(0), np.tile(levels, (20_000, 1)))
    curve = Stabilizer(noise, values.ravel())
    even = curve.forward(values)
    assert even.std(axis=0) == pytest.approx(1, abs=0.2)
    assert (abs(curve.inverse(even.mean(axis=0)) - levels) < 0.05 * noise.sigma(np.array(levels))).all()

import numpy as np
import pytest

from compfeat_core.errors import Cancelled, CompfeatError
from compfeat_core.gray.solvers.gaussian_mixture import GaussianMixture
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.restore import denoise
from compfeat_core.tasks.restore.restoration import restore

JOB = Job(threads=1)
PRINT, TEXTURE = "typeset/page-1.png", "natural/grass.png"


def error(image, truth):
    return np.sqrt(np.mean((image.astype(float) - truth) ** 2))


def with_noise(image, sigma):
    return np.random.default_rng(0).normal(image, sigma).round().clip(0, 255).astype(np.uint8)


@pytest.fixture
def face(crop):
    return crop("natural/astronaut.png", 70, 180, 72)


@pytest.fixture
def colour(crop):
    return crop("natural/astronaut.png", 70, 180, 56, "RGB")


def test_noise_is_found_and_removed_and_the_source_is_kept(face):
    noisy = with_noise(face, 25)
    restored = restore(noisy, JOB)
    assert restored.sigma == pytest.approx(25, rel=0.1)
    assert restored.image.dtype == np.uint8 and error(restored.image, face) < 9.5
    assert np.array_equal(noisy, with_noise(face, 25))


@pytest.mark.parametrize(
    ("dtype", "scale", "offset"), [("u2", 257, 0), (">i2", 16, -2000), ("f4", 1e-9, 0), ("f8", 1, 1e9)]
)
def test_units_do_not_matter(face, dtype, scale, offset):
    noisy = with_noise(face[:48, :48], 20).astype(float)
    restored = restore((noisy * scale + offset).astype(dtype), JOB).image
    assert restored.dtype == dtype
    assert error((restored.astype(float) - offset) / scale, restore(noisy, JOB).image) < 0.3


def test_colours_help_each_other_and_alpha_stays(colour):
    noisy = with_noise(np.dstack([colour, colour[..., 0]]), 25)
    restored = restore(noisy, JOB).image
    apart = np.dstack([restore(noisy[..., channel], JOB).image for channel in range(3)])
    assert error(restored[..., :3], colour) < 0.85 * error(apart, colour)
    assert np.array_equal(restored[..., 3], noisy[..., 3])


def test_a_black_frame_stays_black_and_does_no_harm(colour):
    noisy = with_noise(colour, 20)
    framed = restore(np.pad(noisy, [(0, 0), (24, 0), (0, 0)]), JOB).image
    assert framed[:, :20].max() <= 1
    assert error(framed[:, 24:], colour) < 1.1 * error(restore(noisy, JOB).image, colour)


def test_gray_saved_as_colour_is_restored_as_gray(face):
    noisy = with_noise(face, 25)
    assert error(restore(np.dstack([noisy] * 3), JOB).image, restore(noisy, JOB).image[..., None]) < 0.5


@pytest.mark.parametrize("file", [PRINT, TEXTURE, "natural/gravel.png", "natural/brick.png", "natural/camera.png"])
def test_a_clean_picture_is_nearly_unchanged(crop, file):
    clean = crop(file, 150, 150, 128)
    assert error(restore(clean, JOB).image, clean) < 1


@pytest.mark.parametrize(("file", "remaining"), [(PRINT, 0.65), (TEXTURE, 0.8)])
def test_print_and_texture_gain(crop, file, remaining):
    clean = crop(file, 150, 150, 128)
    noisy = with_noise(clean, 25)
    assert error(restore(noisy, JOB).image, clean) < remaining * error(noisy, clean)


def test_a_smooth_sky_gains_from_the_second_scale(monkeypatch):
    sky = np.add.outer(np.linspace(90, 130, 97), np.linspace(0, 30, 96))
    noisy = with_noise(sky, 25)
    both = error(restore(noisy, JOB).image, sky)
    monkeypatch.setattr(denoise, "_remove_at_two_scales", denoise._remove_white_noise)
    assert both < 0.9 * error(restore(noisy, JOB).image, sky)


def test_clipping_does_not_leave_black_gray():
    clean = np.repeat([[4, 251]], 40, axis=1).repeat(80, axis=0)
    restored = restore(with_noise(clean, 40), JOB).image
    assert restored[:, :35].mean() == pytest.approx(4, abs=3)  # the noisy picture has 18
    assert restored[:, 45:].mean() == pytest.approx(251, abs=3)


def test_faint_counts_keep_their_brightness_beside_a_bright_spot():
    rows, columns = np.mgrid[:128, :128]
    clean = 1 + columns / 8 + 1e5 * np.exp(-((rows - 64) ** 2 + (columns - 100) ** 2) / 8)
    restored = restore(np.random.default_rng(0).poisson(clean).astype(np.float32), JOB).image
    assert restored[:, :16].mean() == pytest.approx(clean[:, :16].mean(), rel=0.06)
    assert error(restored[:, :64], clean[:, :64]) < 0.5
    assert restored.max() == pytest.approx(1e5, rel=0.02)


def test_tiles_leave_no_seam_on_any_number_of_threads(face, monkeypatch):
    noisy = with_noise(face, 25)
    whole = restore(noisy, JOB).image
    monkeypatch.setattr(denoise, "TILE", 40)
    tiled = restore(noisy, JOB).image
    assert np.array_equal(tiled, restore(noisy, Job(threads=3)).image)
    assert error(tiled[30:42], face[30:42]) < 1.05 * error(whole[30:42], face[30:42])


def test_progress_is_reported_and_cancel_stops(face):
    seen = []
    restore(face, Job(on_progress=seen.append), sigma=5)
    assert seen[-1].done == seen[-1].total > 0
    job = Job(on_progress=lambda progress: progress.total and job.cancel())
    with pytest.raises(Cancelled):
        restore(face, job, sigma=5)


def test_scattered_pixels_are_filled_better_than_by_the_biharmonic_equation(crop):
    clean = crop("natural/camera.png", 120, 230, 72)
    peer = pytest.importorskip("skimage.restoration")
    mask = np.random.default_rng(0).random(clean.shape) < 0.5
    restored = restore(clean * ~mask, JOB, mask=mask, sigma=0).image
    assert np.array_equal(restored[~mask], clean[~mask])
    assert error(restored, clean) < 0.92 * error(peer.inpaint_biharmonic(1.0 * clean, mask), clean)


@pytest.mark.parametrize("sigma", [0, 10])
def test_a_scratch_and_a_hole_are_filled_whatever_they_held(sigma):
    rows, columns = np.mgrid[:64, :64]
    clean = 60 + columns + 80 * (rows > 20)
    mask = (abs(columns - 12) < 2) | (np.hypot(rows - 45, columns - 40) < 10)
    black, white = (restore(np.where(mask, x, with_noise(clean, sigma)), JOB, mask=mask).image for x in (0, 255))
    assert np.array_equal(black, white)
    assert error(black[mask], clean[mask]) < 5


def test_values_that_are_not_numbers_stay_and_do_not_spread(face):
    noisy = with_noise(face, 15).astype(float)
    noisy[5, 5], noisy[30:34, 40] = np.inf, np.nan
    restored, finite = restore(noisy, JOB).image, np.isfinite(noisy)
    assert np.array_equal(restored[~finite], noisy[~finite], equal_nan=True)
    assert error(restored[finite], face[finite]) < 8
    assert np.isfinite(restore(noisy, JOB, mask=~finite, sigma=0).image).all()


@pytest.mark.parametrize("shape", [(1, 2), (3, 40), (9, 9, 3), (30, 8, 1)])
@pytest.mark.parametrize("sigma", [None, 10])
def test_tiny_and_blank_pictures_keep_their_shape_and_level(shape, sigma):
    blank, mask = np.full(shape, 100, np.uint8), np.zeros(shape[:2])
    mask[0, 0] = 1
    assert np.array_equal(restore(blank, JOB, sigma=sigma, mask=mask).image, blank)
    restored = restore(with_noise(blank, 10), JOB, sigma=sigma).image
    assert restored.shape == shape and error(restored, blank) <= error(with_noise(blank, 10), blank) + 0.5


def test_the_users_own_mixture_is_used(face):
    noisy = with_noise(face, 25)
    white = GaussianMixture(np.ones(1), 1e4 * np.eye(36)[None])
    assert error(restore(noisy, JOB, mixture=white).image, face) > 1.1 * error(restore(noisy, JOB).image, face)


@pytest.mark.parametrize(
    ("image", "options", "cause"),
    [
        (np.zeros(5), {}, "shape"),
        (np.zeros((3, 40, 40)), {}, "channels"),
        (np.zeros((9, 9), bool), {}, "bool"),
        (np.eye(9), {"sigma": np.nan}, "noise"),
        (np.eye(9), {"mask": np.ones((9, 8))}, "mask has the shape"),
        (np.eye(9), {"mask": np.ones((9, 9))}, "Every pixel"),
        (np.eye(9), {"sigma": 1, "mixture": GaussianMixture(np.ones(1), np.eye(10)[None])}, "square patches"),
    ],
)
def test_bad_input_is_refused_with_its_cause(image, options, cause):
    with pytest.raises(CompfeatError, match=cause):
        restore(image, JOB, **options)


def test_a_hot_pixel_leaves_no_ring(face):
    image, clean = with_noise(face, 15).astype(np.uint16), face.astype(float)
    image[20, 20] = clean[20, 20] = image[50, 8] = clean[50, 8] = 65535
    assert np.abs(restore(image, JOB).image - clean).max() < 5 * 15

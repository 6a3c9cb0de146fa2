"""Each model's figures on real photographs, beside its control. To be quick, the fits are smaller than the defaults."""

from functools import cache

import pytest

from compfeat_core.gray.inputs.images import GrayImages
from compfeat_core.gray.models import sparse
from compfeat_core.gray.solvers import orthogonal
from compfeat_core.gray.stage import gray_images
from compfeat_core.images.loader.load import load_corpus
from compfeat_core.images.runs import new_run
from compfeat_core.images.settings import ImageSettings
from compfeat_core.runtime.job import Job
from tests.gray.pictures import MODELS, ArrayImages, learn, settings_of

JOB = Job(threads=1)


@cache
def scenes(shared):
    paths = sorted(map(str, (shared / "data/scenes").iterdir()))[::4]
    images = GrayImages(load_corpus(paths, ImageSettings(), JOB), ImageSettings())
    return ArrayImages(map(images.gray, range(len(images))))


@pytest.fixture(autouse=True)
def fewer_noisy_steps(monkeypatch):
    """These small fits need only a third of them. The planted rotations test the whole schedule."""
    monkeypatch.setattr(orthogonal, "BATCHES_PER_STEP", 12)


@pytest.fixture
def measure(shared):
    def fit(name, control=False, **changes):
        settings = settings_of(name, **{"gray_patches": 20_000, "gray_patch_size": 12, "gray_steps": 10} | changes)
        return (
            MODELS[name].fit(scenes(shared), settings, JOB) if control else learn(name, scenes(shared), settings)
        ).measures

    return fit


def test_wavelets(measure):
    found = measure("wavelets", control=True, gray_images=100)
    assert found["kurtosis"] > 5 > 1 > abs(found["kurtosis_noise"])
    assert found["bowtie_ratio"] > 3 > 1.4 > found["bowtie_ratio_noise"]


def test_gsm(measure):
    found = measure("gsm", control=True, gray_images=80, gray_patches=10_000, wavelet_scales=2)
    assert found["gain_bits"] > 0.2 > 0.1 > abs(found["gain_bits_noise"])
    assert found["kurtosis_removed"] > 0.8
    assert found["kurtosis_shuffled"] > found["kurtosis"]


def test_mixture(measure):
    found = measure("mixture", gray_patches=5000, gray_components=8, gray_steps=5)
    assert found["gain_bits"] > 0.8


def test_ica(measure):
    found = measure("ica")
    assert found["log_cosh"] < found["log_cosh_random"] - 0.02
    assert found["correlation"] < 0.05 < found["energy_correlation"] < 0.7 * found["energy_correlation_random"]
    assert found["spread"] < 0.7 * found["spread_random"]
    assert found["orientation_selectivity"] > 0.6 > 0.3 > found["orientation_selectivity_random"]


def test_sparse(measure, monkeypatch):
    monkeypatch.setattr(sparse, "MAX_MEASURED_PATCHES", 512)
    found = measure("sparse", gray_steps=70)
    assert found["error_ratio"] < 1 < found["error_ratio_random"]
    assert found["cost_gap"] < 1e-4


@pytest.mark.parametrize("name", ["isa", "tica"])
def test_pools(measure, name):
    found = measure(name)
    assert found["energy_within"] - found["energy_between"] > 0.05
    assert abs(found["energy_within_ica"] - found["energy_between_ica"]) < 0.025
    if name == "isa":
        assert found["phase_modulation_wide"] < found["phase_modulation_wide_ica"] and "phase_modulation" not in found
    else:
        assert found["orientation_step"] < 35 < found["orientation_step_ica"]


def test_variance(measure):
    found = measure("variance", variance_patch_size=12, variance_units=30, gray_steps=30)
    assert found["gain_bits"] > 0.01 > found["gain_bits_random"]


def test_whitening(measure):
    found = measure("whitening", control=True)
    assert -2.5 < found["slope"] < -1.7 and abs(found["slope_noise"]) < 0.05
    assert found["correlation"] < 0.2 * found["correlation_pixels"] and found["kurtosis"] > 3


def test_slow(measure):
    found = measure("slow", slow_dimensions=25, slow_units=15)
    assert found["modulation"] < 0.3 < 1 < found["modulation_random"]
    assert found["change"] < 0.5 * found["change_random"]


def test_predictive(measure):
    found = measure("predictive", control=True, gray_steps=60)
    assert found["suppression"] > max(0.3, 2 * found["suppression_without_feedback"])
    assert max(found["suppression_untrained"], found["suppression_noise"]) < 0.12


def test_contours(measure):
    found = measure("contours", control=True, cell_places=4, gray_steps=30)
    assert found["collinear_ratio"] > max(2, 1.3 * found["collinear_ratio_noise"])


def test_bands(measure):
    found = measure("bands", control=True, cell_places=4)
    assert found["band_pooling"] > 1.3 * found["band_pooling_noise"]


def test_bubbles():
    settings = {"max_side": 128, "gray_patches": 15_000, "gray_patch_size": 10, "gray_steps": 8, "last_frame": 150}
    film = gray_images(new_run("sample:video", **settings).compute("images", job=JOB))
    found = learn("bubbles", film, settings_of("bubbles", **settings)).measures
    assert found["gain"] > 0.03 > max(found["gain_shuffled"], found["gain_ica"])

"""Each model's figures on real photographs, beside its control. To be quick, the fits are smaller than the defaults."""

from functools import cache

import pytest

from compfeat_core.gray.model import GrayImages
from compfeat_core.images.loading import load_corpus
from compfeat_core.images.settings import ImageSettings
from compfeat_core.job import Job
from tests.gray.pictures import MODELS, settings_of

JOB = Job(threads=1)


@cache
def scenes(shared):
    paths = sorted(map(str, (shared / "data/scenes").iterdir()))[::4]
    return GrayImages(load_corpus(paths, ImageSettings(), JOB), ImageSettings())


@pytest.fixture
def measure(shared):
    def fit(name, **changes):
        settings = settings_of(name, **{"gray_patches": 20_000, "gray_patch_size": 12, "gray_steps": 10} | changes)
        return MODELS[name].fit(scenes(shared), settings, JOB).measures

    return fit


def test_wavelets(measure):
    found = measure("wavelets")
    assert found["kurtosis"] > 5 > 0.2 > abs(found["kurtosis_noise"])
    assert found["bowtie_ratio"] > 3 > 1.1 > found["bowtie_ratio_noise"]


def test_gsm(measure):
    found = measure("gsm", gray_patches=10_000, wavelet_scales=2)
    assert found["gain_bits"] > 0.2 > 0.01 > abs(found["gain_bits_noise"])
    assert found["kurtosis_removed"] > 0.8
    assert found["kurtosis_shuffled"] > found["kurtosis"]


def test_ica(measure):
    found = measure("ica")
    assert found["log_cosh"] < found["log_cosh_random"] - 0.02
    assert found["correlation"] < 0.05 < found["energy_correlation"] < 0.7 * found["energy_correlation_random"]
    assert found["spread"] < 0.7 * found["spread_random"]
    assert found["orientation_selectivity"] > 0.6 > 0.3 > found["orientation_selectivity_random"]


def test_sparse(measure):
    found = measure("sparse", gray_steps=70)
    assert found["error_ratio"] < 1 < found["error_ratio_random"]
    assert found["cost_gap"] < 1e-4


@pytest.mark.parametrize("name", ["isa", "tica"])
def test_pools(measure, name):
    found = measure(name)
    assert found["energy_within"] - found["energy_between"] > 0.05
    assert abs(found["energy_within_ica"] - found["energy_between_ica"]) < 0.025
    if name == "isa":
        assert found["phase_modulation"] < 0.5 < min(found["phase_modulation_ica"], found["phase_modulation_random"])
    else:
        assert found["orientation_step"] < 35 < found["orientation_step_ica"]


def test_variance(measure):
    found = measure("variance", variance_patch_size=12, variance_units=30, gray_steps=30)
    assert found["gain_bits"] > 0.01 > found["gain_bits_random"]

import pytest

from tests.invariance.making import saved, scene


@pytest.fixture(scope="session")
def grains(tmp_path_factory):
    """Two groups of six, whose blobs lie and stand."""
    folder = tmp_path_factory.mktemp("features") / "grains"
    saved(folder / "lying", [scene((50, 64), seed, (1.5, 5)) for seed in range(6)])
    saved(folder / "upright", [scene((50, 64), seed, (5, 1.5)) for seed in range(6, 12)])
    return folder

import pytest

from tests.invariance.making import EVERY, learned, saved, scene


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    shapes = [(61, 83), (70, 50), (64, 64), (9, 95), (55, 77)]
    return saved(tmp_path_factory.mktemp("invariance") / "scenes", [scene(shape, n) for n, shape in enumerate(shapes)])


@pytest.fixture(scope="session")
def symmetric(scenes):
    return learned(scenes, symmetry=EVERY, levels=4)


@pytest.fixture(scope="session")
def everything(scenes):
    return learned(scenes, symmetry=EVERY, scales=3, cuts=3, threshold="local", slack=1, alignments="all")

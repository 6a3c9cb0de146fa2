import pytest

from tests.compositions.making import blobs, patch_layer, searched


@pytest.fixture(scope="session")
def blob_layer():
    return patch_layer(blobs([(90, 120)] * 10 + [(75, 61), (31, 200)]))


@pytest.fixture(scope="session")
def blob_hierarchy(blob_layer):
    return searched(blob_layer, levels=5)

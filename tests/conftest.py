import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of reference corpora and expected results, which may not ship with the project."""
    folder = os.environ.get("COMPFEAT_DATA")
    if not folder:
        pytest.skip("COMPFEAT_DATA does not name the folder of reference corpora")
    return Path(folder)

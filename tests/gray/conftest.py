import pytest

from compfeat_core.gray.solvers import orthogonal, unit_order
from compfeat_core.presentation import presenter_of
from tests.gray.pictures import MODELS


@pytest.fixture
def short_solvers(monkeypatch):
    """For tests of what surrounds a fit, which need no good optimum."""
    monkeypatch.setattr(orthogonal, "BATCHES_PER_ROUND", 4)
    monkeypatch.setattr(unit_order, "SWEEPS", 10)
    for model in MODELS.values():
        monkeypatch.setattr(presenter_of(model), "probe_size", 600, raising=False)

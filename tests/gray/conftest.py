import pytest
from threadpoolctl import threadpool_limits

from compfeat_core.gray import presenter
from compfeat_core.gray.solvers import contrasts, orthogonal
from compfeat_core.presentation import presenter_of
from tests.gray.pictures import MODELS


@pytest.fixture
def short_solvers(monkeypatch):
    """For tests of what surrounds a fit, which need no good optimum."""
    monkeypatch.setattr(orthogonal, "BATCHES_PER_STEP", 4)
    monkeypatch.setattr(contrasts, "SWEEPS", 10)
    monkeypatch.setattr(presenter, "MAX_INFERRED_POSITIONS", 200)
    for model in MODELS.values():
        monkeypatch.setattr(presenter_of(model), "probe_size", 600, raising=False)


@pytest.fixture(autouse=True, scope="module")
def one_blas_thread():
    """As in a stage. On a busy machine, BLAS's waiting threads make small products twenty times as costly."""
    with threadpool_limits(1):
        yield
